"""The worker without a broker. Each runner polls the jobs table, and an event ends its wait early."""

import threading

from skillsight_server.database import Database
from skillsight_worker.job_runner import JobRunner
from skillsight_worker.supervisor import WorkerSupervisor

POLL_INTERVAL_SECONDS = 1


class EmbeddedWorker(WorkerSupervisor):
    def __init__(self, database: Database) -> None:
        database.settings.check_worker_memory()
        super().__init__(database, database.settings.slot_queue_names, self.notify_queue)
        self._wakeup_events = {runner: threading.Event() for runner in self.runners}
        for runner, wakeup_event in self._wakeup_events.items():
            threading.Thread(target=_run_poll_loop, args=(runner, wakeup_event), daemon=True).start()

    def notify_queue(self, queue_name: str) -> None:
        for runner, wakeup_event in self._wakeup_events.items():
            if runner.queue_name == queue_name:
                wakeup_event.set()


def _run_poll_loop(runner: JobRunner, wakeup_event: threading.Event) -> None:
    while not runner.is_closing:
        wakeup_event.clear()
        runner.drain_queue()
        wakeup_event.wait(POLL_INTERVAL_SECONDS)
