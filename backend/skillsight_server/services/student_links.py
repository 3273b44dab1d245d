"""Secret links that grant access to the report of one student."""

from datetime import timedelta

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import contains_eager, selectinload

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Fit, StudentReportLink, User, get_utc_now
from skillsight_server.services import audit, credentials, link_access, results
from skillsight_server.services.identity.index import load_index
from skillsight_server.services.index_backfill import backfill_assessment

DEFAULT_LIFETIME_DAYS = 30


def create_student_link(
    db: Session, user: User, fit: Fit, student: str, days: int
) -> tuple[StudentReportLink, str]:
    """Return the link and its path. Only the secret's digest is stored, so the path cannot be retrieved."""
    reader = results.get_result_reader(db, fit)
    if (student_index := reader.find_student_index(student)) is None:
        raise InputError("This fit has no student with that id.")
    if student not in load_index(fit).labels.values:
        backfill_assessment(db, fit.assessment)
    secret = credentials.generate_secret()
    expires_at = get_utc_now() + timedelta(days=credentials.validate_lifetime_days(days))
    link = StudentReportLink(
        fit=fit,
        student=student,
        student_id=load_index(fit).get_student_id(student),
        student_name=reader.read_students(np.array([student_index]))[student_index].name,
        creator=user,
        digest=credentials.compute_digest(secret),
        expires_at=expires_at,
    )
    db.add(link)
    db.flush()
    audit.record_action(db, user, "shared", fit.assessment, f"one report, by link {link.id}")
    return link, f"/report/{secret}"


def list_active_links(db: Session, assessment: Assessment) -> list[StudentReportLink]:
    query = select(StudentReportLink).join(StudentReportLink.fit).where(Fit.assessment_id == assessment.id)
    unexpired_query = query.where(StudentReportLink.expires_at > get_utc_now())
    load_options = contains_eager(StudentReportLink.fit), selectinload(StudentReportLink.creator)
    links = db.scalars(
        unexpired_query.options(*load_options).order_by(StudentReportLink.created_at.desc())
    ).all()
    creators = {link.creator for link in links}
    authorized_creators = {
        creator for creator in creators if link_access.is_authorized(db, creator, assessment)
    }
    return [link for link in links if link.creator in authorized_creators]


def revoke_student_link(db: Session, user: User, assessment: Assessment, link_id: str) -> None:
    link = db.get(StudentReportLink, link_id)
    if link is None or link.fit.assessment_id != assessment.id:
        raise NotFound
    db.delete(link)
    audit.record_action(db, user, "unshared", assessment, f"one report, by link {link.id}")
