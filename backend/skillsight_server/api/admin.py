"""API routes for server administration. The admin role grants no access to assessments."""

from typing import Annotated

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, Field

from skillsight_server.api.schemas import Account, LogEntry, OrmSchema, Person, UtcDatetime
from skillsight_server.services import accounts, audit, operations
from skillsight_server.web.access import Admin, Db
from skillsight_server.web.rendering import build_absolute_url

router = APIRouter(prefix="/admin", tags=["admin"])


class PasswordLink(BaseModel):
    user: Account
    url: str


class QueuedJob(OrmSchema):
    id: str
    kind: str
    state: str
    lane: str = Field(validation_alias="queue_name")
    owner: Person
    seconds: float
    created_at: UtcDatetime


class WorkerSlot(OrmSchema):
    host: str
    lane: str = Field(validation_alias="queue_name")
    seen_at: UtcDatetime


class Usage(OrmSchema):
    user: Person
    assessments: int
    size: int


class ServerStatus(OrmSchema):
    queue: list[QueuedJob]
    ended_in_a_day: dict[str, int]
    workers: list[WorkerSlot]
    storage: list[Usage]


@router.get("/status")
def read_status(admin: Admin, db: Db) -> ServerStatus:
    """The queue, the workers, and each user's storage in bytes."""
    return ServerStatus.model_validate(operations.get_operations_status(db))


@router.post("/jobs/{job_id}/cancel", status_code=204)
def cancel_any_job(job_id: str, admin: Admin, db: Db) -> None:
    operations.cancel_job_as_admin(db, admin, job_id)


@router.get("/users")
def list_users(admin: Admin, db: Db) -> list[Account]:
    return [Account.model_validate(user) for user in accounts.list_users(db)]


@router.post("/users", status_code=201, name="invite")
def invite_user(
    email: Annotated[str, Body()],
    request: Request,
    admin: Admin,
    db: Db,
    name: Annotated[str, Body()] = "",
    is_admin: Annotated[bool, Body()] = False,
) -> PasswordLink:
    """Hand the link to its owner. It works once, within a week."""
    user, path = accounts.invite_user(db, admin, email, name, is_admin)
    return PasswordLink(user=Account.model_validate(user), url=build_absolute_url(request, path))


@router.post("/users/{user_id}/reset", name="make_reset_link")
def create_reset_link(user_id: str, request: Request, admin: Admin, db: Db) -> PasswordLink:
    user = accounts.get_user_by_id(db, user_id)
    path = accounts.create_reset_link(db, admin, user)
    return PasswordLink(user=Account.model_validate(user), url=build_absolute_url(request, path))


@router.patch("/users/{user_id}")
def change_user(
    user_id: str,
    admin: Admin,
    db: Db,
    is_admin: Annotated[bool | None, Body()] = None,
    active: Annotated[bool | None, Body()] = None,
) -> Account:
    """`active: false` suspends the account and ends its sessions and tokens."""
    user = accounts.get_user_by_id(db, user_id)
    accounts.update_user(db, admin, user, is_admin, active)
    return Account.model_validate(user)


@router.delete("/users/{user_id}", status_code=204)
def delete_user(user_id: str, admin: Admin, db: Db) -> None:
    """Deletes a suspended account with all its assessments."""
    accounts.delete_user(db, admin, accounts.get_user_by_id(db, user_id))


@router.get("/audit", name="read_whole_audit_log")
def read_server_audit_log(admin: Admin, db: Db, before: UtcDatetime | None = None) -> list[LogEntry]:
    """A hundred entries, newest first. For older ones, pass the last `created_at` as `before`."""
    return [LogEntry.model_validate(entry) for entry in audit.list_audit_entries(db, None, before)]
