"""Owns a worker's job runners, and periodically recovers from dead workers and lost messages."""

import contextlib
import logging
import socket
import threading
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Self

from sqlalchemy import delete
from sqlalchemy.exc import SQLAlchemyError

from skillsight_server import disk_space
from skillsight_server.database import Database
from skillsight_server.models import Job, Worker, get_utc_now
from skillsight_server.queue import claims
from skillsight_server.services.assessments.mapping_drafts import delete_expired_drafts
from skillsight_worker.job_runner import JobRunner

log = logging.getLogger(__name__)

RECOVERY_CHECKS_PER_TIMEOUT = 10
REJECTED_UPLOAD_RETENTION = timedelta(days=1)


class WorkerSupervisor:
    def __init__(
        self, database: Database, queue_names: Iterable[str], notify_queue: Callable[[str], None]
    ) -> None:
        self.runners = [JobRunner(database, queue_name) for queue_name in queue_names]
        self._database = database
        self._notify_queue = notify_queue
        self._worker_rows = [
            Worker(host=socket.gethostname(), queue_name=runner.queue_name) for runner in self.runners
        ]
        self._closed_event = threading.Event()
        self._maintenance_thread = threading.Thread(target=self._run_maintenance_loop, daemon=True)

    def __enter__(self) -> Self:
        self._maintenance_thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closed_event.set()
        for runner in self.runners:
            runner.close()
        self._maintenance_thread.join()
        with contextlib.suppress(SQLAlchemyError), self._database.engine.begin() as connection:
            connection.execute(delete(Worker).where(Worker.id.in_(row.id for row in self._worker_rows)))

    def start_processes(self) -> None:
        """Starts each runner's child process ahead of its first job, without waiting for it."""
        for runner in self.runners:
            runner.start_process()

    def _run_maintenance_loop(self) -> None:
        while not self._closed_event.is_set():
            try:
                self._run_maintenance()
            except SQLAlchemyError as error:
                log.warning("maintenance could not use the database: %s", type(error).__name__)
            self._closed_event.wait(self._database.settings.lost_seconds / RECOVERY_CHECKS_PER_TIMEOUT)

    def _run_maintenance(self) -> None:
        with self._database.open_session() as db:
            disk_space.create_reserve(db)
            claims.recover_stale_jobs(db)
            is_stale = Worker.seen_at < get_utc_now() - timedelta(seconds=db.settings.lost_seconds)
            db.execute(delete(Worker).where(is_stale))
            # A rejected upload's error may quote it, and no assessment's deletion cascades to that job.
            is_expired_rejection = (
                Job.assessment_id.is_(None),
                Job.state == "failed",
                Job.ended_at < get_utc_now() - REJECTED_UPLOAD_RETENTION,
            )
            db.execute(delete(Job).where(*is_expired_rejection))
            delete_expired_drafts(db)
            for row in self._worker_rows:
                db.merge(row).seen_at = get_utc_now()
            db.commit()
            pending_queue_names = [
                runner.queue_name
                for runner in self.runners
                if runner.is_idle and claims.find_next_job(db, runner.queue_name)
            ]
        for queue_name in pending_queue_names:
            self._notify_queue(queue_name)
