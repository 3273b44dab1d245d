"""Access policies. Every route declares one as a parameter type and receives only authorized rows.

A row that the caller may not view gives 404; one that the caller may view but not change gives 403.
A non-GET request on an assessment or a fit holds `lock_assessment` until it ends. Those policies depend
on `LargeForm` so that the body is received first, and a slow client cannot hold the lock.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Select

from skillsight_server.database import Session
from skillsight_server.errors import Forbidden, NotFound
from skillsight_server.locking import lock_assessment
from skillsight_server.models import (
    Assessment,
    Fit,
    Job,
    StudentReportLink,
    TermLink,
    User,
    UserTeam,
)
from skillsight_server.services import audit, credentials, link_access, visibility
from skillsight_server.services.delegation.calls import CALL_RUNNER_KEY
from skillsight_server.services.visibility import Role
from skillsight_server.settings import Settings
from skillsight_server.web.delegation import run_call
from skillsight_server.web.forms import LargeForm

# Maps each access-policy dependency to its policy name.
ACCESS_POLICIES: dict[Callable[..., Any], str] = {}


def register_access_policy(name: str) -> Callable[[Callable[..., Any]], Any]:
    def register_dependency(check_access: Callable[..., Any]) -> Any:
        ACCESS_POLICIES[check_access] = name
        return Depends(check_access)

    return register_dependency


async def _acquire_connection_slot(request: Request) -> AsyncIterator[None]:
    """Wait in the event loop: blocking in the thread pool could starve requests that hold a connection."""
    async with request.app.state.connections:
        yield


def _open_session(
    request: Request, _: Annotated[None, Depends(_acquire_connection_slot, scope="function")]
) -> Iterator[Session]:
    """Commits when the route returns, before the response is sent; an error rolls everything back."""
    with request.app.state.database.open_session() as db:
        db.info[CALL_RUNNER_KEY] = partial(run_call, request)
        yield db
        db.commit()
    for queue_name in db.info.get("queues_to_notify", ()):
        request.app.state.notify_queue(queue_name)


Db = Annotated[Session, Depends(_open_session, scope="function")]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def get_cookie_name(settings: Settings) -> str:
    # The prefix prevents a sibling subdomain from setting the cookie.
    return "__Host-skillsight" if settings.uses_tls else "skillsight"


def _authenticate_request(request: Request, db: Db, bearer: Bearer) -> User | None:
    if bearer:
        credential = credentials.find_credential(db, "token", bearer.credentials)
    else:
        secret = request.cookies.get(get_cookie_name(db.settings))
        credential = credentials.find_credential(db, "session", secret) if secret else None
    request.state.credential = credential
    user = credential.user if credential else None
    request.state.user = user
    # The error page is rendered after the session has closed, when `user` may no longer be readable.
    request.state.navigation_user = user and SimpleNamespace(is_admin=user.is_admin)
    return user


@register_access_policy("public")
async def allow_public_access() -> None:
    """Declare a route public, as `dependencies=[allow_public_access]`."""


@register_access_policy("public")
async def _get_optional_user(user: Annotated[User | None, Depends(_authenticate_request)]) -> User | None:
    return user


@register_access_policy("signed in")
async def _require_user(user: Annotated[User | None, Depends(_authenticate_request)]) -> User:
    if user is None:
        raise HTTPException(401, "Sign in, or send an API token.", {"WWW-Authenticate": "Bearer"})
    return user


OptionalUser = Annotated[User | None, _get_optional_user]
SignedIn = Annotated[User, _require_user]


@register_access_policy("admin")
async def _require_admin(user: SignedIn) -> User:
    if not user.is_admin:
        raise Forbidden("Only an admin can do this.")
    return user


Admin = Annotated[User, _require_admin]


def _load_authorized_row(db: Session, build_query: Callable[[Role], Select[Any]], role: Role) -> Any:
    """Return the row of `build_query(role)`. Raise Forbidden if only a viewer has it, otherwise NotFound."""
    if row := db.scalar(build_query(role)):
        return row
    if role != "viewer" and db.scalar(build_query("viewer")):
        raise Forbidden(f"Only {'an editor' if role == 'editor' else 'the owner'} can do this.")
    raise NotFound


def _build_assessment_policy(role: Role) -> Any:
    def check_access(
        assessment_id: str, request: Request, user: SignedIn, db: Db, _: LargeForm
    ) -> Assessment:
        def load_authorized_row() -> Assessment:
            return _load_authorized_row(
                db,
                lambda required_role: visibility.select_visible_assessments(user, required_role).filter_by(
                    id=assessment_id
                ),
                role,
            )

        assessment = load_authorized_row()
        if request.method == "GET":
            audit.record_action(db, user, "viewed", assessment, "the assessment")
            return assessment
        lock_assessment(db, assessment_id)
        return load_authorized_row()  # The previous lock holder may have revoked the share.

    return register_access_policy(role)(check_access)


def _build_fit_policy(role: Role) -> Any:
    def check_access(fit_id: str, request: Request, user: SignedIn, db: Db, _: LargeForm) -> Fit:
        def load_authorized_row() -> Fit:
            return _load_authorized_row(
                db,
                lambda required_role: visibility.select_visible_fits(user, required_role).where(
                    Fit.id == fit_id
                ),
                role,
            )

        fit = load_authorized_row()
        if request.method == "GET":
            audit.record_action(db, user, "viewed", fit.assessment, "results")
            return fit
        lock_assessment(db, fit.assessment_id)
        return load_authorized_row()  # The previous lock holder may have deleted the share or the fit.

    return register_access_policy(role)(check_access)


def _build_job_policy(role: Role) -> Any:
    def check_access(job_id: str, user: SignedIn, db: Db) -> Job:
        return _load_authorized_row(
            db,
            lambda required_role: visibility.select_visible_jobs(user, required_role).where(Job.id == job_id),
            role,
        )

    return register_access_policy(role)(check_access)


def _build_team_policy(role: Role) -> Any:
    def check_access(team_id: str, user: SignedIn, db: Db) -> UserTeam:
        return _load_authorized_row(
            db,
            lambda required_role: visibility.select_visible_teams(user, required_role).where(
                UserTeam.id == team_id
            ),
            role,
        )

    return register_access_policy(role)(check_access)


@register_access_policy("student link")
def _require_student_link(secret: str, db: Db) -> StudentReportLink | TermLink:
    link = link_access.get_valid_link(db, secret)
    audit.record_action(db, None, "viewed", link.assessment, f"one report, by link {link.id}")
    return link


ViewedAssessment = Annotated[Assessment, _build_assessment_policy("viewer")]
EditedAssessment = Annotated[Assessment, _build_assessment_policy("editor")]
OwnedAssessment = Annotated[Assessment, _build_assessment_policy("owner")]
ViewedFit = Annotated[Fit, _build_fit_policy("viewer")]
EditedFit = Annotated[Fit, _build_fit_policy("editor")]
ViewedJob = Annotated[Job, _build_job_policy("viewer")]
EditedJob = Annotated[Job, _build_job_policy("editor")]
JoinedTeam = Annotated[UserTeam, _build_team_policy("viewer")]
OwnedTeam = Annotated[UserTeam, _build_team_policy("owner")]
LinkedStudent = Annotated[StudentReportLink | TermLink, _require_student_link]
