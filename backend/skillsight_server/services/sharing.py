"""Grants and revokes the access of users and teams to an assessment."""

from typing import Literal

from sqlalchemy import select

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, AssessmentShare, UserTeam
from skillsight_server.services import accounts, audit, link_access, visibility

SharedRole = Literal["viewer", "editor"]


def list_shares(db: Session, assessment: Assessment) -> list[AssessmentShare]:
    query = select(AssessmentShare).filter_by(assessment_id=assessment.id)
    return list(db.scalars(query.order_by(AssessmentShare.created_at)))


def share_assessment(
    db: Session, assessment: Assessment, role: SharedRole, email: str = "", team_id: str = ""
) -> AssessmentShare:
    """Grant `role` to the user with `email` or to the team `team_id`, replacing any earlier role."""
    if bool(email) == bool(team_id):
        raise InputError("Give either a colleague's email address or a team.")
    user = accounts.get_user_by_email(db, email) if email else None
    team = db.scalar(visibility.select_visible_teams(assessment.owner).where(UserTeam.id == team_id))
    if not (user or team):
        raise InputError("You can share only with a team that you are in.")
    if user is assessment.owner:
        raise InputError("You own this assessment already.")
    grant_key = {"assessment_id": assessment.id, "user": user, "team": team}
    grant = db.scalar(select(AssessmentShare).filter_by(**grant_key)) or AssessmentShare(**grant_key)
    db.add(grant)
    grant.role = role
    db.flush()
    audit.record_action(db, assessment.owner, "shared", assessment, f"with {grant.grantee_label} as {role}")
    link_access.revoke_unauthorized_links(db, assessment.owner)
    return grant


def revoke_share(db: Session, assessment: Assessment, share_id: str) -> None:
    grant = db.scalar(select(AssessmentShare).filter_by(assessment_id=assessment.id, id=share_id))
    if grant is None:
        raise NotFound
    audit.record_action(db, assessment.owner, "unshared", assessment, f"with {grant.grantee_label}")
    db.delete(grant)
    link_access.revoke_unauthorized_links(db, assessment.owner)
