"""API routes for teams and their members."""

from typing import Annotated

from fastapi import APIRouter, Body

from skillsight_server.api.schemas import OrmSchema, Person
from skillsight_server.services import teams
from skillsight_server.web.access import Db, JoinedTeam, OwnedTeam, SignedIn

router = APIRouter(tags=["teams"])


class Team(OrmSchema):
    id: str
    name: str
    label: str
    owner_id: str
    members: list[Person]


@router.get("/teams")
def list_teams(user: SignedIn, db: Db) -> list[Team]:
    """The teams that you are in."""
    return [Team.model_validate(team) for team in teams.list_teams(db, user)]


@router.post("/teams", status_code=201)
def create_team(name: Annotated[str, Body(embed=True)], user: SignedIn, db: Db) -> Team:
    return Team.model_validate(teams.create_team(db, user, name))


@router.post("/teams/{team_id}/members")
def add_member(team: OwnedTeam, email: Annotated[str, Body(embed=True)], db: Db) -> Team:
    teams.add_member(db, team, email)
    return Team.model_validate(team)


@router.delete("/teams/{team_id}/members/{user_id}", status_code=204)
def remove_member(team: JoinedTeam, user_id: str, user: SignedIn, db: Db) -> None:
    """The team's owner removes anyone else; a member can leave."""
    teams.remove_member(db, user, team, user_id)


@router.delete("/teams/{team_id}", status_code=204)
def delete_team(team: OwnedTeam, db: Db) -> None:
    teams.delete_team(db, team)
