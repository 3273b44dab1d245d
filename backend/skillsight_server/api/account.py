"""API routes for sign-in, the caller's account, sessions and tokens."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel

from skillsight_server.api.schemas import Account, OrmSchema, UtcDatetime
from skillsight_server.services import accounts, credentials, passwords
from skillsight_server.web import sessions
from skillsight_server.web.access import Db, SignedIn, allow_public_access

router = APIRouter(tags=["account"])

BodyText = Annotated[str, Body(embed=True)]


class Held(OrmSchema):
    id: str
    label: str
    created_at: UtcDatetime
    expires_at: UtcDatetime


class NewToken(BaseModel):
    token: str


@router.post("/sign-in", dependencies=[allow_public_access])
def sign_in(email: BodyText, password: BodyText, request: Request, response: Response, db: Db) -> Account:
    """Sets a session cookie. A script can use it once to make a token."""
    user = passwords.authenticate_user(db, email, password, sessions.get_client_address(request))
    sessions.start_session(request, response, db, user)
    return Account.model_validate(user)


@router.post("/sign-out", status_code=204)
def sign_out(request: Request, response: Response, user: SignedIn, db: Db) -> None:
    """Revokes the session or token that made this request."""
    sessions.end_session(request, response, db, user)


@router.post("/password/{secret}", dependencies=[allow_public_access])
def set_password(
    secret: str, password: BodyText, db: Db, name: BodyText = "", email: BodyText = ""
) -> Account:
    """Accept an invitation or a reset link. Only the first admin gives an email address."""
    return Account.model_validate(passwords.set_password_by_link(db, secret, password, name, email))


@router.get("/account")
def read_account(user: SignedIn) -> Account:
    return Account.model_validate(user)


@router.patch("/account")
def change_name(name: BodyText, user: SignedIn) -> Account:
    user.name = accounts.validate_name(name)
    return Account.model_validate(user)


@router.post("/account/password", status_code=204)
def change_password(
    current: BodyText,
    new: BodyText,
    request: Request,
    user: SignedIn,
    db: Db,
    revoke_tokens: Annotated[bool, Body()] = False,
) -> None:
    """Ends every session. API tokens stay valid unless `revoke_tokens` is true."""
    passwords.change_password(db, user, current, new, sessions.get_client_address(request), revoke_tokens)


@router.get("/account/sessions")
def list_sessions(user: SignedIn, db: Db) -> list[Held]:
    return [Held.model_validate(session) for session in credentials.list_credentials(db, user, "session")]


@router.get("/account/tokens")
def list_tokens(user: SignedIn, db: Db) -> list[Held]:
    return [Held.model_validate(token) for token in credentials.list_credentials(db, user, "token")]


@router.post("/account/tokens", status_code=201, name="make_token")
def create_token(name: BodyText, user: SignedIn, db: Db, days: Annotated[int, Body()] = 90) -> NewToken:
    """Send it as `Authorization: Bearer TOKEN`. It is shown only now."""
    return NewToken(token=accounts.create_api_token(db, user, name, days))


@router.delete("/account/sessions/{credential_id}", status_code=204, name="revoke")
@router.delete("/account/tokens/{credential_id}", status_code=204, name="revoke")
def revoke_credential(credential_id: str, user: SignedIn, db: Db) -> None:
    credentials.revoke_credential(db, user, credential_id)
