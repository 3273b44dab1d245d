"""Executes one claimed job."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from sqlalchemy.exc import OperationalError

from skillsight.errors import InputError
from skillsight.progress import ProgressCallback
from skillsight_server import disk_space, logs
from skillsight_server.database import Database, Session
from skillsight_server.models import Job
from skillsight_server.queue import claims
from skillsight_worker.registry import TASK_FUNCTIONS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobContext:
    """The argument of a task function.

    The task changes rows through `db` and never commits: the transaction that ends the job stores them.
    It returns a small JSON outcome or None, and raises InputError to fail with a message for the user.
    """

    db: Session
    job: Job
    report_progress: ProgressCallback


class JobFailedError(InputError):
    """Fails the job like any InputError, and stores `outcome` with it."""

    def __init__(self, message: str, outcome: dict[str, Any]) -> None:
        super().__init__(message)
        self.outcome = outcome


class JobInterrupted(BaseException):
    """Raised by the progress callback once this worker's claim is invalid."""


def execute_job(database: Database, claim: claims.JobClaim, progress: ProgressCallback) -> None:
    """Runs and ends the job. If the database is unavailable, raises OperationalError for a retry."""
    with database.open_session() as db:
        try:
            job = db.get_one(Job, claim.job_id)
            function: Callable[[JobContext], dict[str, Any] | None] = resolve_name(TASK_FUNCTIONS[job.kind])
            outcome = function(JobContext(db, job, progress))
            if claims.finish_job(db, claim, state="done", outcome=outcome, progress_fraction=1.0):
                db.commit()
            return
        except JobInterrupted:
            return
        except Exception as error:
            if isinstance(error, OperationalError) and not disk_space.is_disk_full_error(error):
                raise
            db.rollback()
            outcome = error.outcome if isinstance(error, JobFailedError) else None
            # A job that was deleted while running may fail on its missing rows. That error is not logged.
            if claims.finish_job(
                db, claim, state="failed", outcome=outcome, error=_format_error_message(error, claim.job_id)
            ):
                db.commit()
                if not isinstance(error, InputError):
                    log.error("job %s failed\n%s", claim.job_id, logs.format_redacted_traceback(error))


def _format_error_message(error: Exception, job_id: str) -> str:
    if isinstance(error, InputError):
        return str(error).replace("\0", "")  # It may quote a file, and Postgres stores no NUL.
    if disk_space.is_disk_full_error(error):
        return disk_space.DISK_FULL_MESSAGE
    if isinstance(error, MemoryError):
        return "This job ran out of memory. Try fewer students or skills."
    return f"Skillsight failed unexpectedly. The server's log has the details, under {job_id}."
