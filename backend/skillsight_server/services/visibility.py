"""Queries restricted by a user's role. Every read of an assessment's data starts from one."""

from typing import Literal

from sqlalchemy import ColumnElement, Select, and_, or_, select

from skillsight_server.database import Session
from skillsight_server.models import Assessment, AssessmentShare, Fit, Job, TeamMember, User, UserTeam

Role = Literal["viewer", "editor", "owner"]


def _build_role_condition(user: User, role: Role) -> ColumnElement[bool]:
    is_owner = Assessment.owner_id == user.id
    if role == "owner":
        return is_owner
    team_ids = select(TeamMember.team_id).where(TeamMember.user_id == user.id)
    shared_assessment_ids = select(AssessmentShare.assessment_id).where(
        or_(AssessmentShare.user_id == user.id, AssessmentShare.team_id.in_(team_ids)),
        AssessmentShare.role.in_([role, "editor"]),
    )
    return or_(is_owner, Assessment.id.in_(shared_assessment_ids))


def select_visible_assessments(user: User, role: Role = "viewer") -> Select[Assessment]:
    return select(Assessment).where(_build_role_condition(user, role))


def select_visible_fits(user: User, role: Role = "viewer") -> Select[Fit]:
    return select(Fit).join(Fit.assessment).where(_build_role_condition(user, role))


def select_visible_jobs(user: User, role: Role = "viewer") -> Select[Job]:
    """Select the jobs of assessments in which `user` has `role`, and the jobs that `user` created.

    The latter require the viewer role if they belong to an assessment.
    """

    def build_job_condition(role: Role) -> ColumnElement[bool]:
        return Job.assessment_id.in_(select(Assessment.id).where(_build_role_condition(user, role)))

    is_visible_to_creator = and_(
        Job.owner_id == user.id, or_(Job.assessment_id.is_(None), build_job_condition("viewer"))
    )
    return select(Job).where(or_(is_visible_to_creator, build_job_condition(role)))


def select_visible_teams(user: User, role: Role = "viewer") -> Select[UserTeam]:
    return select(UserTeam).where(
        UserTeam.owner_id == user.id if role == "owner" else UserTeam.members.contains(user)
    )


def has_role(db: Session, user: User, assessment: Assessment, role: Role) -> bool:
    """Return whether `user` has at least `role` in `assessment`."""
    query = select_visible_assessments(user, role).where(Assessment.id == assessment.id)
    return bool(db.scalar(select(query.exists())))
