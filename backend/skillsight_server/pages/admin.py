"""Admin pages: server status, users and the audit log."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from skillsight_server.api.schemas import UtcDatetime
from skillsight_server.database import Session
from skillsight_server.services import accounts, audit, credentials, operations
from skillsight_server.web.access import Admin, Db
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_absolute_url, build_redirect, render_page

router = APIRouter(prefix="/admin")

OptionalFormFlag = Annotated[bool | None, Form()]


def _render_users(request: Request, db: Session, **context: Any) -> Response:
    return render_page(request, "admin/users.html", users=accounts.list_users(db), **context)


@router.get("")
def show_server_status(request: Request, admin: Admin, db: Db) -> Response:
    return render_page(request, "admin/server.html", status=operations.get_operations_status(db))


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, admin: Admin, db: Db) -> Response:
    operations.cancel_job_as_admin(db, admin, job_id)
    return build_redirect("/admin")


@router.get("/users")
def show_users(request: Request, admin: Admin, db: Db) -> Response:
    return _render_users(request, db)


def _render_password_link(request: Request, db: Session, path: str) -> Response:
    """Render the user list with the link at `path`, or redirect if that link was consumed or replaced."""
    db.flush()
    if credential := credentials.find_credential(db, "password", path.rpartition("/")[2]):
        return _render_users(
            request, db, invited_user=credential.user, password_url=build_absolute_url(request, path)
        )
    return build_redirect("/admin/users")


@router.post("/users")
def invite_user(
    request: Request,
    admin: Admin,
    db: Db,
    submission: IdempotentForm,
    email: FormText = "",
    name: FormText = "",
    is_admin: OptionalFormFlag = None,
) -> Response:
    def show_link() -> Response:
        path = submission.run_once(lambda: accounts.invite_user(db, admin, email, name, bool(is_admin))[1])
        return _render_password_link(request, db, path)

    return handle_form_submission(
        db, show_link, partial(_render_users, request, db, email=email, name=name, is_admin=is_admin)
    )


@router.post("/users/{user_id}/reset")
def create_reset_link(
    request: Request, user_id: str, admin: Admin, db: Db, submission: IdempotentForm
) -> Response:
    path = submission.run_once(
        lambda: accounts.create_reset_link(db, admin, accounts.get_user_by_id(db, user_id))
    )
    return _render_password_link(request, db, path)


@router.post("/users/{user_id}")
def change_user(
    user_id: str, admin: Admin, db: Db, is_admin: OptionalFormFlag = None, active: OptionalFormFlag = None
) -> Response:
    accounts.update_user(db, admin, accounts.get_user_by_id(db, user_id), is_admin, active)
    return build_redirect("/admin/users")


@router.post("/users/{user_id}/delete")
def delete_user(user_id: str, admin: Admin, db: Db) -> Response:
    accounts.delete_user(db, admin, accounts.get_user_by_id(db, user_id))
    return build_redirect("/admin/users")


@router.get("/audit")
def show_audit_log(request: Request, admin: Admin, db: Db, before: UtcDatetime | None = None) -> Response:
    return render_page(
        request,
        "admin/audit.html",
        entries=audit.list_audit_entries(db, None, before),
        page_size=audit.PAGE_SIZE,
    )
