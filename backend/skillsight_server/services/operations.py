"""The status of the queue, the workers and the storage, for admins. It exposes no assessment data."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import func, select

from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Job, User, Worker, get_utc_now
from skillsight_server.models.jobs import ACTIVE_STATES
from skillsight_server.queue import enqueueing
from skillsight_server.services import accounts, audit
from skillsight_server.services.storage_usage import count_bytes_by_owner


@dataclass
class StorageUsage:
    user: User
    assessments: int
    size: int


@dataclass
class OperationsStatus:
    queue: list[Job]
    ended_in_a_day: dict[str, int]
    workers: list[Worker]
    storage: list[StorageUsage]


def get_operations_status(db: Session) -> OperationsStatus:
    active_jobs = select(Job).where(Job.state.in_(ACTIVE_STATES), Job.parent_id.is_(None))
    ended_counts = (
        select(Job.state, func.count())
        .where(Job.ended_at > get_utc_now() - timedelta(days=1))
        .group_by(Job.state)
    )
    assessment_counts = Counter(db.scalars(select(Assessment.owner_id)))
    byte_counts = count_bytes_by_owner(db)
    storage = [
        StorageUsage(user, assessment_counts[user.id], byte_counts[user.id])
        for user in accounts.list_users(db)
        if assessment_counts[user.id]
    ]
    return OperationsStatus(
        queue=list(db.scalars(active_jobs.order_by(Job.state.desc(), Job.created_at))),
        ended_in_a_day=dict(db.execute(ended_counts).all()),
        workers=list_live_workers(db),
        storage=sorted(storage, key=lambda usage: -usage.size),
    )


def cancel_job_as_admin(db: Session, admin: User, job_id: str) -> None:
    if not (job := db.get(Job, job_id)):
        raise NotFound
    enqueueing.cancel_job(db, job)
    audit.record_action(db, admin, "account", None, f"cancelled a job of {job.owner.label}")


def list_live_workers(db: Session) -> list[Worker]:
    is_alive = Worker.seen_at > get_utc_now() - timedelta(seconds=db.settings.lost_seconds)
    return list(db.scalars(select(Worker).where(is_alive).order_by(Worker.host, Worker.queue_name.desc())))
