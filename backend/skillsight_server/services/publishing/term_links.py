"""Creates, lists and revokes the links that show a student's report from the published fit."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, and_, delete, select

from skillsight.errors import InputError
from skillsight.exports import spreadsheets
from skillsight.formatting import format_count
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, CourseStudent, TermLink, User, get_utc_now
from skillsight_server.services import audit, credentials, link_access
from skillsight_server.services.course import roster_views
from skillsight_server.services.identity.snapshots import SnapshotResolver, get_link_snapshot
from skillsight_server.services.link_revocation import load_links, revoke_link

DEFAULT_LIFETIME_DAYS = 180


class LinkRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    students: Literal["without_link", "all"] = Field(
        "without_link", description="With `all`, a student who has a link gets another, and both work."
    )
    class_name: str = Field("", description="Only this class, or the classes of this teacher.")
    student_id: int | None = Field(None, description="Only this student of the roster.")
    days: int = DEFAULT_LIFETIME_DAYS


class LinkHolder(BaseModel):
    student_id: int
    name: str
    email: str
    class_name: str


class LinkStatus(LinkHolder):
    link_ids: list[str] = Field(description="The student's working links, as the audit log names them.")
    creator_names: list[str]
    expires_at: datetime | None = Field(description="When the last of them expires.")


class NewTermLink(LinkHolder):
    id: str
    url: str
    expires_at: datetime


class LinkDirectory:
    """An assessment's students in alphabetical order, with the valid links of each."""

    def __init__(self, db: Session, assessment: Assessment) -> None:
        self.students = roster_views.load_students(db, assessment)
        self.resolver = SnapshotResolver(db, assessment, self.students)
        self.links: dict[int, list[TermLink]] = {student_id: [] for student_id in self.students}
        query = select(TermLink).where(build_validity_condition(db, assessment)).order_by(TermLink.created_at)
        for link in db.scalars(query):
            if student := self.resolver.resolve_student(get_link_snapshot(link)):
                self.links[student.student_id].append(link)

    def list_unlinked_students(self) -> list[CourseStudent]:
        return [student for student_id, student in self.students.items() if not self.links[student_id]]

    def get_status(self, student_id: int) -> LinkStatus:
        return build_status(self.students[student_id], self.links[student_id])


def build_validity_condition(db: Session, assessment: Assessment) -> ColumnElement[bool]:
    """Return the SQL condition for the unexpired links of `assessment` whose creator is authorized."""
    is_in_assessment = TermLink.assessment_id == assessment.id
    creators = db.scalars(
        select(User).where(User.id.in_(select(TermLink.creator_id).where(is_in_assessment)))
    )
    creator_ids = [
        creator.id for creator in creators.all() if link_access.is_authorized(db, creator, assessment)
    ]
    return and_(is_in_assessment, TermLink.expires_at > get_utc_now(), TermLink.creator_id.in_(creator_ids))


def build_status(
    student: CourseStudent | roster_views.RosterStudent, links: Sequence[TermLink]
) -> LinkStatus:
    return LinkStatus(
        **dict(_describe_holder(student)),
        link_ids=[link.id for link in links],
        creator_names=sorted({link.creator.name for link in links}),
        expires_at=max((link.expires_at.replace(tzinfo=UTC) for link in links), default=None),
    )


def create_links(db: Session, user: User, assessment: Assessment, request: LinkRequest) -> dict[str, str]:
    """Return each new link's secret by its id. Only digests are stored, and no existing link changes."""
    roster_views.check_roster_size(assessment)
    expires_at = get_utc_now() + timedelta(days=credentials.validate_lifetime_days(request.days))
    class_names = _resolve_class_names(assessment, request.class_name)
    directory = LinkDirectory(db, assessment)
    if request.student_id is not None and request.student_id not in directory.students:
        raise NotFound(roster_views.UNKNOWN_STUDENT_MESSAGE)
    candidate_students = (
        directory.students.values() if request.students == "all" else directory.list_unlinked_students()
    )
    students = [
        student
        for student in candidate_students
        if student.class_name in class_names and request.student_id in (None, student.student_id)
    ]
    secret_by_link_id = {}
    for snapshot in directory.resolver.create_snapshots(students):
        secret = credentials.generate_secret()
        link = TermLink(
            assessment_id=assessment.id,
            creator_id=user.id,
            digest=credentials.compute_digest(secret),
            expires_at=expires_at,
            **snapshot._asdict(),
        )
        db.add(link)
        secret_by_link_id[link.id] = secret
    if secret_by_link_id:
        db.flush()
        description = f"reports, by {format_count(len(secret_by_link_id), 'term link')}"
        audit.record_action(db, user, "shared", assessment, description)
    return secret_by_link_id


def describe_new_links(
    directory: LinkDirectory, secret_by_link_id: dict[str, str], base_url: str
) -> list[NewTermLink]:
    """`secret_by_link_id` is from `create_links`. Links that are no longer valid are omitted."""
    return [
        NewTermLink(
            **dict(_describe_holder(directory.students[student_id])),
            id=link.id,
            url=f"{base_url}/report/{secret_by_link_id[link.id]}",
            expires_at=link.expires_at.replace(tzinfo=UTC),
        )
        for student_id, links in directory.links.items()
        for link in links
        if link.id in secret_by_link_id
    ]


def build_mail_merge_file(links: Sequence[NewTermLink]) -> bytes:
    field_by_header = {"name": "name", "email": "email", "class": "class_name", "link": "url"}
    return spreadsheets.to_csv(
        {header: [getattr(link, field) for link in links] for header, field in field_by_header.items()}
    )


def revoke_student_links(db: Session, user: User, assessment: Assessment, student_id: int) -> None:
    """Includes links that changed matches have made ambiguous, which a later change could reactivate."""
    students = roster_views.load_students(db, assessment)
    if student_id not in students:
        raise NotFound(roster_views.UNKNOWN_STUDENT_MESSAGE)
    resolver = SnapshotResolver(db, assessment, students)
    for link in load_links(db, assessment):
        if student_id in resolver.find_candidate_ids(get_link_snapshot(link)):
            revoke_link(db, user, link)


def revoke_all_links(db: Session, user: User, assessment: Assessment) -> None:
    if db.scalars(delete(TermLink).filter_by(assessment_id=assessment.id).returning(TermLink.id)).all():
        audit.record_action(db, user, "unshared", assessment, "reports, by all term links")


def _resolve_class_names(assessment: Assessment, name: str) -> set[str]:
    """`name` is a class or, if no class has that name, a teacher. An empty `name` selects all classes."""
    class_names = set(roster_views.get_summary(assessment).class_sizes)
    if not name:
        return class_names
    if name in class_names:
        return {name}
    classes = roster_views.list_classes(assessment)
    if teacher_classes := {school_class.name for school_class in classes if school_class.teacher == name}:
        return teacher_classes
    raise InputError(f"There is no class or teacher {name!r}.")


def _describe_holder(student: CourseStudent | roster_views.RosterStudent) -> LinkHolder:
    return LinkHolder(
        student_id=student.student_id,
        name=student.name or student.label,
        email=student.email,
        class_name=student.class_name,
    )
