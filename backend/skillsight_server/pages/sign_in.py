"""Pages for sign-in, sign-out and setting a password by link."""

from functools import partial

from fastapi import APIRouter, Request, Response

from skillsight_server.errors import NotFound
from skillsight_server.services import accounts, credentials, passwords
from skillsight_server.web import sessions
from skillsight_server.web.access import Db, OptionalUser, SignedIn, allow_public_access
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect, render_page
from skillsight_server.web.return_path import sanitize_return_path

router = APIRouter()


@router.get("/sign-in")
def show_sign_in_form(request: Request, user: OptionalUser) -> Response:
    return build_redirect("/") if user else render_page(request, "accounts/sign_in.html")


@router.post("/sign-in", dependencies=[allow_public_access])
def sign_in(
    request: Request, db: Db, email: FormText = "", password: FormText = "", back: FormText = "/"
) -> Response:
    def start_user_session() -> Response:
        user = passwords.authenticate_user(db, email, password, sessions.get_client_address(request))
        return sessions.start_session(request, build_redirect(sanitize_return_path(back)), db, user)

    return handle_form_submission(
        db, start_user_session, partial(render_page, request, "accounts/sign_in.html", email=email, back=back)
    )


@router.get("/sign-in/{secret}")
def sign_in_by_link(request: Request, secret: str, current_user: OptionalUser, db: Db) -> Response:
    if user := credentials.consume_credential(db, "sign-in", secret):
        return sessions.start_session(request, build_redirect("/"), db, user)
    if current_user:
        return build_redirect("/")
    raise NotFound("This link was used or has expired. Run “skillsight link” for a new one.")


@router.post("/sign-out")
def sign_out(request: Request, user: SignedIn, db: Db) -> Response:
    return sessions.end_session(request, build_redirect("/"), db, user)


@router.get("/password/{secret}", dependencies=[allow_public_access])
def show_password_form(request: Request, secret: str, db: Db) -> Response:
    """Only the POST consumes the link, so a mail scanner's GET does not invalidate it."""
    return render_page(
        request, "accounts/password.html", invited_user=passwords.get_user_by_link(db, secret), secret=secret
    )


@router.post("/password/{secret}", dependencies=[allow_public_access])
def set_password(
    request: Request,
    secret: str,
    db: Db,
    submission: IdempotentForm,
    password: FormText = "",
    name: FormText = "",
    email: FormText = "",
) -> Response:
    def start_user_session() -> Response:
        user_id = submission.run_once(
            lambda: passwords.set_password_by_link(db, secret, password, name, email).id
        )
        user = accounts.get_user_by_id(db, user_id)
        # A repeated submission signs in only while its password is still valid.
        if not (
            user.active
            and user.password_hash
            and passwords.PASSWORD_HASHER.verify(password, user.password_hash)
        ):
            raise NotFound(passwords.INVALID_LINK_MESSAGE)
        return sessions.start_session(request, build_redirect("/"), db, user)

    def render_form(error: str) -> Response:
        context = {
            "invited_user": passwords.get_user_by_link(db, secret),
            "secret": secret,
            "name": name,
            "email": email,
        }
        return render_page(request, "accounts/password.html", error=error, **context)

    return handle_form_submission(db, start_user_session, render_form)
