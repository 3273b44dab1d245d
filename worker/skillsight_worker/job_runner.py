"""Runs one queue's jobs in sequence, within the time and memory limits."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from skillsight_server.database import Database, Session
from skillsight_server.queue import claims
from skillsight_server.queue.claims import JobClaim
from skillsight_worker.job_process import JobProcess

log = logging.getLogger(__name__)

HEARTBEAT_INTERVAL_SECONDS = 0.25
GRACE_PERIOD_SECONDS = 3
# After STALL_SECONDS without a progress report, a job shows the progress of any running compilation.
STALL_SECONDS = 1
# The exit codes of SIGKILL and SIGTERM, which are external. Any other exit would recur on a retry.
EXTERNAL_KILL_EXIT_CODES = (-9, -15)

JobTransition = Callable[[Session], Any]


class JobRunner:
    def __init__(self, database: Database, queue_name: str) -> None:
        self.database = database
        self.settings = database.settings
        self.queue_name = queue_name
        self.is_closing = False
        self._should_precompile = False
        self._memory_limit_mb = self.settings.get_slot_memory_mb(queue_name)
        self._busy_lock = threading.Lock()
        self._job_process: JobProcess | None = None

    @property
    def is_idle(self) -> bool:
        return not self._busy_lock.locked()

    def start_process(self) -> None:
        self._should_precompile = True
        # A busy runner already has a child process.
        if self._busy_lock.acquire(timeout=HEARTBEAT_INTERVAL_SECONDS):
            self._ensure_job_process()
            self._busy_lock.release()

    def drain_queue(self) -> None:
        """Run jobs until the queue is empty."""
        with self._busy_lock:
            while not self.is_closing and (
                claim := self._commit_transition(partial(claims.claim_next_job, queue_name=self.queue_name))
            ):
                start_time = time.monotonic()
                job_process = self._ensure_job_process()
                if transition := self._monitor_job(job_process, claim):
                    job_process.kill()
                    self._commit_transition(transition)
                    if self._should_precompile and not self.is_closing:
                        self._ensure_job_process()
                log.info("job %s ran for %.2f s", claim.job_id, time.monotonic() - start_time)

    def close(self) -> None:
        """Requeue the running job, and kill the child process."""
        self.is_closing = True
        with self._busy_lock:
            if self._job_process:
                self._job_process.kill()

    def _ensure_job_process(self) -> JobProcess:
        if not (self._job_process and self._job_process.process.is_alive()):
            self._job_process = JobProcess(self.settings, self.queue_name, self._should_precompile)
        return self._job_process

    def _monitor_job(self, job_process: JobProcess, claim: JobClaim) -> JobTransition | None:
        """Returns None when the job ends, or the transition to apply after killing the child process."""
        start_time = heartbeat_time = report_time = time.monotonic()
        stage = ""
        fraction = 0.0
        work_seconds = 0.0
        interrupt_time = None
        job_process.measure_work_seconds()  # Resets the measurement for this job.
        try:
            job_process.pipe.send(claim)
            while True:
                match job_process.pipe.recv() if job_process.pipe.poll(HEARTBEAT_INTERVAL_SECONDS) else None:
                    case "ended":
                        return None
                    case "lost":
                        self._commit_transition(
                            partial(claims.retry_or_fail_jobs, condition=claim.validity_condition)
                        )
                        return None
                    case (stage, fraction):
                        report_time = time.monotonic()
                if (current_time := time.monotonic()) - heartbeat_time < HEARTBEAT_INTERVAL_SECONDS:
                    continue
                heartbeat_time = current_time
                work_seconds += job_process.measure_work_seconds()
                if transition := self._check_limits(job_process, claim, current_time - start_time):
                    return transition
                if self.queue_name == "quick" and work_seconds > self.settings.quick_seconds:
                    self._commit_transition(partial(claims.move_to_long_queue, claim=claim))
                is_stalled = current_time - report_time > STALL_SECONDS
                displayed_stage = (is_stalled and job_process.compilation_counts.get_stage()) or stage
                if interrupt_time is not None:
                    if current_time - interrupt_time > GRACE_PERIOD_SECONDS:
                        return partial(claims.requeue_jobs, condition=claim.validity_condition)
                elif (
                    self._commit_transition(
                        partial(
                            claims.send_heartbeat,
                            claim=claim,
                            stage=displayed_stage,
                            progress_fraction=fraction,
                        )
                    )
                    is False
                ):
                    job_process.pipe.send(None)
                    interrupt_time = current_time
        except EOFError, ConnectionError:
            job_process.process.join()
            if job_process.process.exitcode not in EXTERNAL_KILL_EXIT_CODES:
                return _build_failure_transition(
                    claim, "This job crashed. If it was reading a file, save that again as CSV."
                )
            return partial(claims.retry_or_fail_jobs, condition=claim.validity_condition)

    def _check_limits(
        self, job_process: JobProcess, claim: JobClaim, elapsed_seconds: float
    ) -> JobTransition | None:
        timeout = self.settings.job_seconds
        limit_mb = self._memory_limit_mb
        if self.is_closing:
            return partial(claims.requeue_jobs, condition=claim.validity_condition)
        if elapsed_seconds > timeout:
            return _build_failure_transition(
                claim, f"This job was stopped at the time limit of {timeout:,.0f} seconds."
            )
        if job_process.get_resident_bytes() >> 20 > limit_mb:
            if limit_mb < self.settings.job_memory_mb:
                return partial(claims.requeue_jobs, condition=claim.validity_condition, queue_name="long")
            return _build_failure_transition(
                claim, f"This job was stopped at the memory limit of {limit_mb:,} MB."
            )
        return None

    def _commit_transition(self, transition: Callable[[Session], Any]) -> Any:
        """Returns None if the database is unavailable. The supervisor later recovers the stale job."""
        with contextlib.suppress(SQLAlchemyError), self.database.open_session() as db:
            return_value = transition(db)
            db.commit()
            return return_value
        return None


def _build_failure_transition(claim: JobClaim, message: str) -> JobTransition:
    return partial(claims.finish_job, claim=claim, state="failed", error=message)
