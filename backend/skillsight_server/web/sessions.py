"""Sets and clears the session cookie."""

from fastapi import Request, Response

from skillsight_server.database import Session
from skillsight_server.models import User
from skillsight_server.services import credentials
from skillsight_server.web.access import get_cookie_name


def start_session(request: Request, response: Response, db: Session, user: User) -> Response:
    lifetime_days = db.settings.session_days
    secret = credentials.issue_credential(
        db, user, "session", lifetime_days, request.headers.get("user-agent", "")
    )
    response.set_cookie(
        get_cookie_name(db.settings),
        secret,
        lifetime_days * 86400,
        secure=db.settings.uses_tls,
        httponly=True,
    )
    return response


def end_session(request: Request, response: Response, db: Session, user: User) -> Response:
    credentials.revoke_credential(db, user, request.state.credential.id)
    response.delete_cookie(get_cookie_name(db.settings), secure=db.settings.uses_tls, httponly=True)
    return response


def get_client_address(request: Request) -> str:
    return request.client.host if request.client else ""
