"""`python -m skillsight_worker QUEUE_NAME` runs one slot. `skillsight worker` starts one for each."""

import os
import signal
import sys
import threading

from skillsight_server.settings import Settings
from skillsight_worker.celery_app import run_celery_worker


def terminate_with_parent() -> None:
    """Block until the parent's end of the stdin pipe closes, then shut down and requeue the running job."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


threading.Thread(target=terminate_with_parent, daemon=True).start()
run_celery_worker(Settings.from_environment(), queue_name=sys.argv[1])
