"""A request's side of a delegated call (see services/delegation): it queues the job and waits for it."""

import hashlib
import json
import threading
import time
from datetime import timedelta
from typing import Any

from fastapi import Request
from sqlalchemy import select

from skillsight.errors import InputError
from skillsight_server import errors
from skillsight_server.database import POOL_SIZE, Session
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Fit, Job, ResultPart, User, get_utc_now
from skillsight_server.queue import enqueueing
from skillsight_server.services.delegation import encoding
from skillsight_server.services.delegation.calls import DelegatedCall
from skillsight_server.services.streaming import open_stream

WAIT_TIMEOUT_SECONDS = 25  # Below the usual proxy timeouts of 30 and 60 seconds.
POLL_INTERVAL_SECONDS = 0.1
BYTES_PER_SECOND = 20e6
# The memory estimate is approximate, so it only selects the queue and never rejects the call.
BASE_MEMORY = 300_000_000
MEMORY_PER_BYTE = 12
CACHE_LIFETIME = timedelta(hours=1)
# A page reloads when its job ends. Within this interval, the reload shows the failure without a retry.
FAILURE_LIFETIME = timedelta(seconds=10)

# A waiting request occupies one of the app's connection slots, so most slots are never used for waiting.
_waiting_slots = threading.BoundedSemaphore(POOL_SIZE // 4)


class JobPendingError(Exception):
    """The job is still queued or running. It continues after the response."""

    def __init__(self, job_id: str, is_read: bool) -> None:
        self.job_id = job_id
        self.is_read = is_read


def run_call(request: Request, db: Session, call: DelegatedCall) -> Any:
    """Run `call` in a job and return its value or raise its error. Identical calls share a job."""
    job = _find_or_enqueue_job(request, db, call)
    _wait_for_job(db, job)
    if job.is_active:
        raise JobPendingError(job.id, call.mode == "read")
    if job.state != "done":
        error_class = getattr(errors, (job.outcome or {}).get("error_type", ""), InputError)
        raise error_class(job.error or "This was cancelled.")
    assert job.outcome
    if call.mode == "write":
        db.expire_all()
        value = job.outcome["value"]
    elif not (part := db.get(ResultPart, job.outcome["part"])):
        raise errors.Conflict("These results changed while they were being read. Try again.")
    elif job.outcome["is_file"]:
        return open_stream(db, part)
    else:
        value = json.loads(part.content)
    value = encoding.decode_value(db, value, encoding.get_return_type(call.function))
    if isinstance(value, Fit) and value.job:
        # A job process cannot notify the workers of a job that it enqueues.
        request.app.state.notify_queue(value.job.queue_name)
    return value


def _find_or_enqueue_job(request: Request, db: Session, call: DelegatedCall) -> Job:
    user: User = request.state.user
    function_name = f"{call.function.__module__}:{call.function.__qualname__}"
    content = encoding.encode_arguments(call.function, call.arguments)
    digest = hashlib.sha256(function_name.encode() + content).hexdigest()
    assessment_id = call.subject.assessment_id if isinstance(call.subject, Fit) else call.subject.id
    if call.mode == "write":
        db.rollback()
    lock_assessment(db, assessment_id)

    matching_jobs = select(Job).where(
        Job.assessment_id == assessment_id,
        Job.owner_id == user.id,
        Job.kind == "call",
        Job.arguments["digest"].as_string() == digest,
    )
    job = db.scalar(matching_jobs.order_by(Job.created_at.desc()).limit(1))
    if not job or not (job.is_active or (call.mode == "read" and _has_reusable_outcome(db, job))):
        job = enqueueing.enqueue_job(
            db,
            user,
            "call",
            call.subject,
            {"function": function_name, "digest": digest, "mode": call.mode},
            seconds=1 + call.data_size / BYTES_PER_SECOND,
            memory_bytes=min(BASE_MEMORY + MEMORY_PER_BYTE * call.data_size, db.settings.job_memory_mb << 20),
            files={"arguments": content},
        )
    db.commit()
    for queue_name in db.info.pop("queues_to_notify", ()):
        request.app.state.notify_queue(queue_name)
    return job


def _has_reusable_outcome(db: Session, job: Job) -> bool:
    assert job.ended_at
    if job.state != "done" or not job.outcome:
        return get_utc_now() - job.ended_at < FAILURE_LIFETIME
    return (
        get_utc_now() - job.ended_at < CACHE_LIFETIME and db.get(ResultPart, job.outcome["part"]) is not None
    )


def _wait_for_job(db: Session, job: Job) -> None:
    """Returns with `job` refreshed: when it has ended, at the timeout, or immediately if no slot is free."""
    has_slot = _waiting_slots.acquire(blocking=False)
    deadline = time.monotonic() + (WAIT_TIMEOUT_SECONDS if has_slot else 0)
    try:
        while True:
            if not db.scalar(select(Job).filter_by(id=job.id).execution_options(populate_existing=True)):
                raise errors.NotFound
            db.commit()
            if not job.is_active or time.monotonic() >= deadline:
                return
            time.sleep(POLL_INTERVAL_SECONDS)
    finally:
        if has_slot:
            _waiting_slots.release()
