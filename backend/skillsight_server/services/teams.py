"""Teams of users that assessments can be shared with. The owner manages the members."""

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import Forbidden, NotFound
from skillsight_server.models import User, UserTeam
from skillsight_server.services import accounts, audit, link_access, visibility


def list_teams(db: Session, user: User) -> list[UserTeam]:
    return list(db.scalars(visibility.select_visible_teams(user).order_by(UserTeam.name)))


def create_team(db: Session, user: User, name: str) -> UserTeam:
    db.add(team := UserTeam(name=accounts.validate_name(name), owner=user, members=[user]))
    db.flush()
    return team


def add_member(db: Session, team: UserTeam, email: str) -> None:
    if (member := accounts.get_user_by_email(db, email)) not in team.members:
        team.members.append(member)
        audit.record_action(db, team.owner, "shared", None, f"added {member.label} to the team {team.name}")


def remove_member(db: Session, user: User, team: UserTeam, member_id: str) -> None:
    if user.id not in (team.owner_id, member_id):
        raise Forbidden("Only the team's owner can remove someone else.")
    if member_id == team.owner_id:
        raise InputError("A team's owner cannot leave it. Delete the team instead.")
    if not (member := next((member for member in team.members if member.id == member_id), None)):
        raise NotFound
    team.members.remove(member)
    audit.record_action(db, user, "unshared", None, f"removed {member.label} from the team {team.name}")
    link_access.revoke_unauthorized_links(db, user)


def delete_team(db: Session, team: UserTeam) -> None:
    audit.record_action(db, team.owner, "unshared", None, f"deleted the team {team.name}")
    db.delete(team)
    link_access.revoke_unauthorized_links(db, team.owner)
