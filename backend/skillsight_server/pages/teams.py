"""Pages for teams and their members."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from skillsight_server.database import Session
from skillsight_server.models import User
from skillsight_server.services import teams
from skillsight_server.web.access import Db, JoinedTeam, OwnedTeam, SignedIn
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect, render_page

router = APIRouter(prefix="/teams")


def _render_teams(request: Request, db: Session, user: User, **context: Any) -> Response:
    return render_page(request, "accounts/teams.html", teams=teams.list_teams(db, user), **context)


@router.get("")
def show_teams(request: Request, user: SignedIn, db: Db) -> Response:
    return _render_teams(request, db, user)


@router.post("")
def create_team(
    request: Request, user: SignedIn, db: Db, submission: IdempotentForm, name: FormText = ""
) -> Response:
    action = partial(submission.run_once, lambda: teams.create_team(db, user, name).id)
    return handle_form_submission(db, action, partial(_render_teams, request, db, user), "/teams")


@router.post("/{team_id}/members")
def add_member(request: Request, team: OwnedTeam, user: SignedIn, db: Db, email: FormText = "") -> Response:
    render_form = partial(_render_teams, request, db, user, submitted_emails={team.id: email})
    return handle_form_submission(db, partial(teams.add_member, db, team, email), render_form, "/teams")


@router.post("/{team_id}/members/{user_id}/remove")
def remove_member(team: JoinedTeam, user_id: str, user: SignedIn, db: Db) -> Response:
    teams.remove_member(db, user, team, user_id)
    return build_redirect("/teams")


@router.post("/{team_id}/delete")
def delete_team(team: OwnedTeam, db: Db) -> Response:
    teams.delete_team(db, team)
    return build_redirect("/teams")
