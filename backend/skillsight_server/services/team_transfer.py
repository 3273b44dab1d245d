"""Transfers a team's ownership when its owner's account is deleted, which preserves its shares."""

from sqlalchemy import select

from skillsight_server.database import Session
from skillsight_server.models import Assessment, AssessmentShare, User, UserTeam
from skillsight_server.services import audit


def transfer_owned_teams(db: Session, admin: User, owner: User) -> None:
    """Transfer each team of `owner` to another member. A team without one is deleted with `owner`."""
    for team in db.scalars(select(UserTeam).where(UserTeam.owner_id == owner.id)).all():
        if new_owner := _select_new_owner(db, team):
            description = f"passed the team {team.name} from {owner.label} to {new_owner.label}"
            audit.record_action(db, admin, "account", None, description)
            team.owner = new_owner
    db.flush()


def _select_new_owner(db: Session, team: UserTeam) -> User | None:
    """Prefer an active member, then one who has shared an assessment with `team`, then the oldest account."""
    sharer_ids = set(
        db.scalars(
            select(Assessment.owner_id).join(AssessmentShare).where(AssessmentShare.team_id == team.id)
        )
    )
    return min(
        (member for member in team.members if member.id != team.owner_id),
        key=lambda member: (not member.active, member.id not in sharer_ids, member.created_at),
        default=None,
    )
