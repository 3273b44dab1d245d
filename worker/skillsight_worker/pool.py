"""`skillsight worker`: runs one machine's slots, separately from the web process."""

import contextlib
import signal
import subprocess
import sys
import time

from skillsight.errors import InputError
from skillsight_server import logs, schema
from skillsight_server.database import Database
from skillsight_server.queue.broker import Broker
from skillsight_worker.embedded import EmbeddedWorker


def run_worker_pool(database: Database) -> None:
    logs.configure_logging(log_requests=True)
    settings = database.settings
    if schema.get_current_revision(database) != schema.get_head_revision():
        raise InputError("The database is not at this version of Skillsight. Run `skillsight migrate` first.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        if settings.broker_url:
            # Validates the URL once, instead of failing with a traceback in each slot.
            Broker(settings.broker_url)
            settings.check_worker_memory()
            _run_celery_workers(settings.slot_queue_names)
        else:
            _run_embedded_worker(database)


def _run_celery_workers(queue_names: list[str]) -> None:
    """If one process exits, all are terminated, so that the service manager restarts the worker."""
    # A slot shuts down at EOF on its standard input, which the kernel delivers even after a SIGKILL here.
    command = [sys.executable, "-m", "skillsight_worker"]
    processes = [
        subprocess.Popen([*command, queue_name], stdin=subprocess.PIPE) for queue_name in queue_names
    ]
    try:
        while all(process.poll() is None for process in processes):
            time.sleep(0.5)
        sys.exit("A slot of this worker ended.")
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()


def _run_embedded_worker(database: Database) -> None:
    with EmbeddedWorker(database) as worker:
        worker.start_processes()
        while True:
            time.sleep(60)
