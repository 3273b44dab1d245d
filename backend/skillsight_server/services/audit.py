"""The audit log of views, exports, shares, deletions, and changes to rosters and accounts."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import insert, select
from sqlalchemy.exc import OperationalError

from skillsight_server.database import Session
from skillsight_server.disk_space import is_disk_full_error
from skillsight_server.models import Assessment, AuditEntry, User, get_utc_now
from skillsight_server.models.base import generate_id

log = logging.getLogger(__name__)

AuditAction = Literal["viewed", "exported", "shared", "unshared", "changed", "deleted", "account"]
VIEW_DEDUPLICATION_WINDOW = timedelta(minutes=30)
PAGE_SIZE = 100


def record_action(
    db: Session, user: User | None, action: AuditAction, assessment: Assessment | None, description: str
) -> None:
    """Add an audit entry. `description` is a phrase such as "class reports", and never names a student.

    `user` is None for a request through a student link.
    """
    entry = {
        "user_id": user and user.id,
        "action": action,
        "description": description,
        "assessment_id": assessment and assessment.id,
    }
    recent_duplicates = (
        select(AuditEntry.id)
        .filter_by(**entry)
        .where(AuditEntry.created_at > get_utc_now() - VIEW_DEDUPLICATION_WINDOW)
    )
    if action == "viewed" and db.scalar(recent_duplicates.limit(1)):
        return
    actor_label = user.label if user else "a student link"
    entry |= {"actor_label": actor_label, "assessment_name": assessment and assessment.name}
    if action in ("viewed", "deleted") and db.settings.database_url:
        _insert_unless_disk_full(db, entry)
    else:
        db.add(AuditEntry(**entry))


def _insert_unless_disk_full(db: Session, entry: Mapping[str, object]) -> None:
    """Postgres has no reserve file, and a full disk must not block a deletion or the pages before it."""
    connection = db.connection()
    try:
        with connection.begin_nested():
            connection.execute(insert(AuditEntry).values(id=generate_id(), created_at=get_utc_now(), **entry))
    except OperationalError as error:
        if not is_disk_full_error(error):
            raise
        log.error(
            "the disk is full, so this audit entry was not stored: user_id=%s action=%s assessment_id=%s",
            *(entry[name] for name in ("user_id", "action", "assessment_id")),
        )


def list_audit_entries(
    db: Session, assessment: Assessment | None, before: datetime | None
) -> list[AuditEntry]:
    """Return one page of entries, newest first, of `assessment` or of all. `before` is in UTC."""
    query = select(AuditEntry).order_by(AuditEntry.created_at.desc()).limit(PAGE_SIZE)
    if assessment:
        query = query.where(AuditEntry.assessment_id == assessment.id)
    if before:
        query = query.where(AuditEntry.created_at < before.replace(tzinfo=None))
    return list(db.scalars(query))
