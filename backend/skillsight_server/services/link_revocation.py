"""Deletes the term links that an unpairing or a student's deletion invalidates."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import select

from skillsight_server.database import Session
from skillsight_server.models import Assessment, CourseStudent, TermLink, User
from skillsight_server.services import audit
from skillsight_server.services.identity.snapshots import SnapshotResolver, get_link_snapshot


def load_links(db: Session, assessment: Assessment) -> Sequence[TermLink]:
    query = select(TermLink).filter_by(assessment_id=assessment.id)
    return db.scalars(query.order_by(TermLink.created_at)).all()


def revoke_link(db: Session, user: User, link: TermLink) -> None:
    audit.record_action(db, user, "unshared", link.assessment, f"one report, by link {link.id}")
    db.delete(link)


def revoke_split_links(
    db: Session, user: User, assessment: Assessment, students: Mapping[int, CourseStudent], student_id: int
) -> None:
    """Call after an unpairing of `student_id`. Revokes the links whose holder could be either student."""
    resolver = SnapshotResolver(db, assessment, students)
    for link in load_links(db, assessment):
        if student_id in (candidate_ids := resolver.find_candidate_ids(get_link_snapshot(link))):
            is_identified = students[student_id].is_imported or resolver.find_owner_ids(link.record_ids)
            if len(candidate_ids) > 1 or not is_identified:
                revoke_link(db, user, link)


def erase_links(
    db: Session, assessment: Assessment, student_ids: Collection[int], record_ids: set[int]
) -> None:
    """Delete the links that refer to a deleted student's ids or records."""
    for link in load_links(db, assessment):
        if link.student_id in student_ids or not record_ids.isdisjoint(link.record_ids):
            db.delete(link)
