"""Job state transitions. Each is one conditional update, so workers need no other lock."""

from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, delete, exists, func, select, update
from sqlalchemy.orm import aliased

from skillsight_server.database import Session
from skillsight_server.models import Job, JobFile, get_utc_now
from skillsight_server.models.jobs import ACTIVE_STATES

MAX_CRASH_COUNT = 3
# An idle job runner would have claimed a queued job within this time.
MAX_QUEUE_WAIT = timedelta(seconds=1)


class JobClaim(NamedTuple):
    job_id: str
    number: int

    @property
    def validity_condition(self) -> ColumnElement[bool]:
        """A SQL condition that is false once the job is cancelled, deleted or claimed again."""
        return and_(Job.id == self.job_id, Job.claim == self.number, Job.state == "running")


def update_jobs(db: Session, condition: ColumnElement[bool], **values: Any) -> bool:
    """Set `values` on the jobs that match `condition`, and return whether any matched.

    Setting `ended_at` also deletes their input files.
    """
    statement = update(Job).where(condition).values(**values).returning(Job.id)
    job_ids = db.scalars(statement.execution_options(synchronize_session=False)).all()
    if "ended_at" in values:
        db.execute(delete(JobFile).where(JobFile.job_id.in_(job_ids)))
    return bool(job_ids)


def find_next_job(db: Session, queue_name: str) -> Job | None:
    """Schedule round-robin: return the oldest job of the user whose last job started longest ago."""
    child_job, earlier_job = aliased(Job), aliased(Job)
    has_active_children = exists().where(child_job.parent_id == Job.id, child_job.state.in_(ACTIVE_STATES))
    last_started_at = select(func.max(earlier_job.started_at)).where(
        earlier_job.owner_id == Job.owner_id, earlier_job.queue_name == queue_name
    )
    return db.scalar(
        select(Job)
        .where(Job.state == "queued", Job.queue_name == queue_name, ~has_active_children)
        .order_by(last_started_at.scalar_subquery().nulls_first(), Job.created_at, Job.position)
        .limit(1)
        .execution_options(populate_existing=True)
    )


def claim_next_job(db: Session, queue_name: str) -> JobClaim | None:
    while job := find_next_job(db, queue_name):
        # Another worker may have read the same row. Only the first update matches that row.
        unchanged_condition = and_(Job.id == job.id, Job.claim == job.claim, Job.state == "queued")
        claim = JobClaim(job.id, job.claim + 1)
        is_claimed = update_jobs(
            db,
            unchanged_condition,
            state="running",
            claim=claim.number,
            started_at=get_utc_now(),
            heartbeat_at=get_utc_now(),
        )
        db.commit()
        if is_claimed:
            return claim
    return None


def send_heartbeat(db: Session, claim: JobClaim, stage: str, progress_fraction: float) -> bool:
    return update_jobs(
        db,
        claim.validity_condition,
        heartbeat_at=get_utc_now(),
        stage=stage,
        progress_fraction=progress_fraction,
    )


def finish_job(db: Session, claim: JobClaim, **values: Any) -> bool:
    return update_jobs(db, claim.validity_condition, ended_at=get_utc_now(), **values)


def requeue_jobs(db: Session, condition: ColumnElement[bool], **values: Any) -> None:
    update_jobs(
        db, and_(condition, Job.state == "running"), state="queued", stage="", progress_fraction=0.0, **values
    )


def move_to_long_queue(db: Session, claim: JobClaim) -> None:
    """Restart the claimed job in the long queue if it blocks another job in the quick queue."""
    waiting_job = find_next_job(db, "quick")
    if waiting_job and waiting_job.created_at < get_utc_now() - MAX_QUEUE_WAIT:
        requeue_jobs(db, claim.validity_condition, queue_name="long")


def retry_or_fail_jobs(db: Session, condition: ColumnElement[bool]) -> None:
    """Requeue the running jobs whose worker crashed, or fail those that reach MAX_CRASH_COUNT."""
    update_jobs(
        db,
        and_(condition, Job.state == "running", Job.crash_count + 1 >= MAX_CRASH_COUNT),
        state="failed",
        error=f"The worker stopped {MAX_CRASH_COUNT} times during this job. It may have run out of memory.",
        ended_at=get_utc_now(),
    )
    requeue_jobs(db, condition, crash_count=Job.crash_count + 1)


def recover_stale_jobs(db: Session) -> None:
    """Retry or fail the running jobs whose heartbeat has timed out."""
    heartbeat_deadline = get_utc_now() - timedelta(seconds=db.settings.lost_seconds)
    stale_condition = and_(Job.state == "running", Job.heartbeat_at < heartbeat_deadline)
    if db.scalar(select(exists().where(stale_condition))):
        retry_or_fail_jobs(db, stale_condition)
