"""Enqueues and cancels jobs, and reports their progress."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import and_, func, or_, select, update

from skillsight.errors import InputError
from skillsight_server import disk_space
from skillsight_server.database import Session
from skillsight_server.errors import QueueFull
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment, Fit, Job, JobFile, User, get_utc_now
from skillsight_server.models.jobs import ACTIVE_STATES
from skillsight_server.queue import claims
from skillsight_server.settings import Settings

MAX_CHILD_JOBS = 1000
MAX_NOTIFICATIONS = 32  # Further idle workers are notified by the periodic recovery check.


class JobSpec(NamedTuple):
    """The specification of one job. A child job without a `subject` inherits that of its parent."""

    kind: str
    arguments: dict[str, Any]
    estimated_seconds: float = 1.0
    estimated_bytes: int = 0
    subject: Fit | None = None
    files: dict[str, bytes] | None = None


def enqueue_job(
    db: Session,
    user: User,
    kind: str,
    subject: Assessment | Fit | None,
    arguments: dict[str, Any] | None = None,
    *,
    seconds: float = 1.0,
    memory_bytes: int = 0,
    files: dict[str, bytes] | None = None,
    child_specs: Sequence[JobSpec] = (),
) -> Job:
    """Enqueue a job, which starts once `db` is committed and is deleted with its `subject`.

    The estimates `seconds` and `memory_bytes` select the queue, and are checked against the job limits.
    The jobs of `child_specs` run first, in parallel; the job then reads their outcomes from `job.children`.
    """
    if len(child_specs) > MAX_CHILD_JOBS:
        raise InputError(
            f"This would take {len(child_specs):,} jobs, and the most is {MAX_CHILD_JOBS:,}. Ask for less."
        )
    parent_spec = JobSpec(kind, arguments or {}, seconds, memory_bytes, files=files)
    specs = [parent_spec, *child_specs]
    for spec in specs:
        _check_resource_limits(db.settings, spec)
    disk_space.require_sqlite_disk_space(db)
    if subject:
        lock_assessment(db, subject.assessment_id if isinstance(subject, Fit) else subject.id)
    _check_user_job_limit(db, user)

    queue_name = _select_queue(db.settings, specs)
    job = _build_job(parent_spec, user, subject, queue_name)
    job.children = [
        _build_job(spec, user, spec.subject or subject, queue_name, position)
        for position, spec in enumerate(child_specs)
    ]
    db.add(job)
    db.flush()
    notification_count = min(len(child_specs) or 1, MAX_NOTIFICATIONS)
    db.info.setdefault("queues_to_notify", []).extend([queue_name] * notification_count)
    return job


def cancel_job(db: Session, job: Job) -> None:
    """Cancel `job` and its children. A worker detects it at its next heartbeat, and cannot commit."""
    is_job_or_child = or_(Job.id == job.id, Job.parent_id == job.id)
    claims.update_jobs(
        db, and_(is_job_or_child, Job.state.in_(ACTIVE_STATES)), state="cancelled", ended_at=get_utc_now()
    )
    db.refresh(job)


def get_job_progress(db: Session, job: Job) -> tuple[str, float]:
    """Return the current stage of `job` and its progress fraction."""
    if job.state != "queued":
        return job.stage or ("Starting" if job.is_active else ""), job.progress_fraction
    children = db.execute(select(Job.state, Job.progress_fraction).where(Job.parent_id == job.id)).all()
    if all(child.state == "queued" for child in children):
        return "Waiting for a worker", 0.0
    ended_count = sum(child.state not in ACTIVE_STATES for child in children)
    running_progress = sum(child.progress_fraction for child in children if child.state == "running")
    return f"{ended_count} of {len(children)} finished", (ended_count + running_progress) / len(children)


def _select_queue(settings: Settings, specs: Sequence[JobSpec]) -> str:
    total_seconds = sum(spec.estimated_seconds for spec in specs)
    peak_memory_mb = max(spec.estimated_bytes for spec in specs) >> 20
    if total_seconds <= settings.quick_seconds and peak_memory_mb <= settings.get_slot_memory_mb("quick"):
        return "quick"
    return "long"


def _build_job(
    spec: JobSpec, owner: User, subject: Assessment | Fit | None, queue_name: str, position: int = 0
) -> Job:
    job = Job(
        kind=spec.kind,
        arguments=spec.arguments,
        owner=owner,
        position=position,
        queue_name=queue_name,
        seconds=spec.estimated_seconds,
        state="queued",
        files={key: JobFile(key=key, content=content) for key, content in (spec.files or {}).items()},
    )
    if isinstance(subject, Fit):
        job.fit_id = subject.id
        job.assessment_id = subject.assessment_id
    elif subject:
        job.assessment_id = subject.id
    return job


def _check_resource_limits(settings: Settings, spec: JobSpec) -> None:
    if spec.estimated_seconds > settings.job_seconds:
        raise InputError(
            f"This would take about {spec.estimated_seconds / 60:,.0f} minutes, and a job here may take "
            f"{settings.job_seconds / 60:,.0f}. Choose a faster engine or fewer iterations, or have "
            "SKILLSIGHT_JOB_SECONDS raised."
        )
    if spec.estimated_bytes >> 20 > settings.job_memory_mb:
        raise InputError(
            f"This would need about {spec.estimated_bytes >> 20:,} MB of memory, and a job here may use "
            f"{settings.job_memory_mb:,}. Use fewer students, skills or iterations, or have "
            "SKILLSIGHT_JOB_MEMORY_MB raised."
        )


def _check_user_job_limit(db: Session, user: User) -> None:
    # Locking the user's row serializes their concurrent requests.
    db.execute(update(User).where(User.id == user.id).values(active=User.active))
    active_count_query = select(func.count()).where(
        Job.owner_id == user.id, Job.state.in_(ACTIVE_STATES), Job.parent_id.is_(None)
    )
    if db.scalars(active_count_query).one() >= db.settings.jobs_per_user:
        raise QueueFull(
            f"You already have {db.settings.jobs_per_user} jobs waiting or running. "
            "Wait for one to end, or cancel one."
        )
