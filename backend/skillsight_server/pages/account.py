"""Pages for the user's name, password, sessions and API tokens."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from skillsight_server.database import Session
from skillsight_server.models import User
from skillsight_server.services import accounts, credentials, passwords
from skillsight_server.web import sessions
from skillsight_server.web.access import Db, SignedIn
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect, render_page

router = APIRouter(prefix="/account")

# Set by a successful change and removed when it is shown, so that a URL cannot spoof the message.
PASSWORD_CHANGED_COOKIE = "skillsight-password-changed"


def _render_account(request: Request, db: Session, user: User, **context: Any) -> Response:
    db.flush()
    context |= {
        "sessions": credentials.list_credentials(db, user, "session"),
        "token_count": len(credentials.list_credentials(db, user, "token")),
    }
    return render_page(request, "accounts/account.html", **context)


def _render_tokens(request: Request, db: Session, user: User, **context: Any) -> Response:
    db.flush()
    return render_page(
        request, "accounts/tokens.html", tokens=credentials.list_credentials(db, user, "token"), **context
    )


@router.get("")
def show_account(request: Request, user: SignedIn, db: Db) -> Response:
    response = _render_account(
        request, db, user, is_password_changed=PASSWORD_CHANGED_COOKIE in request.cookies
    )
    response.delete_cookie(PASSWORD_CHANGED_COOKIE, path="/account")
    return response


@router.post("")
def change_name(request: Request, user: SignedIn, db: Db, name: FormText = "") -> Response:
    def update_name() -> Response:
        user.name = accounts.validate_name(name)
        return _render_account(request, db, user, success_message="Your name is saved.")

    return handle_form_submission(db, update_name, partial(_render_account, request, db, user))


@router.post("/password")
def change_password(
    request: Request,
    user: SignedIn,
    db: Db,
    current: FormText = "",
    new: FormText = "",
    revoke_tokens: Annotated[bool, Form()] = False,
) -> Response:
    def update_password() -> Response:
        passwords.change_password(db, user, current, new, sessions.get_client_address(request), revoke_tokens)
        response = build_redirect("/account")
        response.set_cookie(
            PASSWORD_CHANGED_COOKIE, "1", 60, path="/account", secure=db.settings.uses_tls, httponly=True
        )
        return sessions.start_session(request, response, db, user)

    return handle_form_submission(db, update_password, partial(_render_account, request, db, user))


@router.get("/password")
def redirect_to_account(user: SignedIn) -> Response:
    """A rejected change leaves the browser at this URL, which it may then request again."""
    return build_redirect("/account")


@router.post("/sessions/{credential_id}/revoke")
def revoke_session(credential_id: str, user: SignedIn, db: Db) -> Response:
    credentials.revoke_credential(db, user, credential_id)
    return build_redirect("/account")


@router.get("/tokens")
def show_tokens(request: Request, user: SignedIn, db: Db) -> Response:
    return _render_tokens(request, db, user)


@router.post("/tokens")
def create_token(
    request: Request,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    name: FormText = "",
    days: Annotated[int, Form()] = 90,
) -> Response:
    def show_token() -> Response:
        token = submission.run_once(lambda: accounts.create_api_token(db, user, name, days))
        db.flush()
        # The page may be reloaded after the token was revoked.
        is_valid = credentials.find_credential(db, "token", token) is not None
        return _render_tokens(request, db, user, new_token=token if is_valid else None)

    return handle_form_submission(db, show_token, partial(_render_tokens, request, db, user))


@router.post("/tokens/{credential_id}/revoke")
def revoke_token(credential_id: str, user: SignedIn, db: Db) -> Response:
    credentials.revoke_credential(db, user, credential_id)
    return build_redirect("/account/tokens")
