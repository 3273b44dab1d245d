"""The Celery app of one slot."""

from celery.signals import worker_shutting_down

from skillsight_server import logs
from skillsight_server.database import Database
from skillsight_server.queue.broker import CELERY_TASK_NAME, Broker
from skillsight_server.settings import Settings
from skillsight_worker.supervisor import WorkerSupervisor


def run_celery_worker(settings: Settings, queue_name: str) -> None:
    logs.configure_logging(log_requests=True)
    broker = Broker(str(settings.broker_url))
    supervisor = WorkerSupervisor(Database(settings), [queue_name], broker.notify_queue)
    supervisor.start_processes()
    with supervisor:
        [runner] = supervisor.runners

        @broker.celery.task(name=CELERY_TASK_NAME)
        def drain_queue() -> None:
            runner.drain_queue()

        @worker_shutting_down.connect(weak=False)
        def requeue_on_shutdown(**signal_arguments: object) -> None:
            runner.is_closing = True

        # The solo pool fetches no message during a task, so idle workers receive the messages.
        standalone_flags = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        broker.celery.start(["--quiet", "worker", "--pool=solo", f"--queues={queue_name}", *standalone_flags])
