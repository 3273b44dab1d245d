"""A student link is valid only while its creator may edit the assessment."""

from sqlalchemy import delete, select

from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Fit, StudentReportLink, TermLink, User, get_utc_now
from skillsight_server.services import audit, credentials, visibility

INVALID_LINK_MESSAGE = "This link has expired or was withdrawn. Ask your teacher for a new one."


def get_valid_link(db: Session, secret: str) -> StudentReportLink | TermLink:
    digest = credentials.compute_digest(secret)
    term_link = db.scalar(select(TermLink).filter_by(digest=digest))
    link = term_link or db.scalar(select(StudentReportLink).filter_by(digest=digest))
    if not link or link.expires_at <= get_utc_now() or not is_authorized(db, link.creator, link.assessment):
        raise NotFound(INVALID_LINK_MESSAGE)
    return link


def is_authorized(db: Session, creator: User, assessment: Assessment) -> bool:
    """An owner's links, like the owner's shares, remain valid while the account is inactive."""
    if creator.id == assessment.owner_id:
        return True
    return creator.active and visibility.has_role(db, creator, assessment, "editor")


def revoke_unauthorized_links(db: Session, actor: User) -> None:
    """Call after `actor` reduces a user's access, so that a later grant does not reactivate their links."""
    db.flush()
    pairs = (
        select(StudentReportLink.creator_id, Fit.assessment_id)
        .join(StudentReportLink.fit)
        .join(Fit.assessment)
        .where(StudentReportLink.creator_id != Assessment.owner_id)
    )
    term_pairs = (
        select(TermLink.creator_id, TermLink.assessment_id)
        .join(TermLink.assessment)
        .where(TermLink.creator_id != Assessment.owner_id)
    )
    for creator_id, assessment_id in db.execute(pairs.union(term_pairs)).all():
        creator, assessment = db.get_one(User, creator_id), db.get_one(Assessment, assessment_id)
        if not is_authorized(db, creator, assessment):
            fit_ids = select(Fit.id).where(Fit.assessment_id == assessment_id)
            db.execute(
                delete(StudentReportLink).where(
                    StudentReportLink.creator_id == creator_id, StudentReportLink.fit_id.in_(fit_ids)
                )
            )
            db.execute(delete(TermLink).filter_by(creator_id=creator_id, assessment_id=assessment_id))
            audit.record_action(
                db, actor, "unshared", assessment, f"the student links made by {creator.label}"
            )
