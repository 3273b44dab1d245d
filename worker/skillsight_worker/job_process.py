"""The child process in which jobs run. It is reused between jobs, and may be killed at any moment."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from pkgutil import resolve_name

import psutil
from sqlalchemy.exc import OperationalError

from skillsight.fitting import compile_default_kernels, compile_remaining_kernels
from skillsight.fitting.compilation_progress import CompilationCounts, count_compilations
from skillsight_server import logs
from skillsight_server.database import Database
from skillsight_server.queue.claims import JobClaim
from skillsight_server.settings import Settings
from skillsight_worker import execution
from skillsight_worker.registry import TASK_FUNCTIONS

PROGRESS_INTERVAL_SECONDS = 0.1
NICENESS_INCREMENT = 5


class JobProcess:
    """The parent's handle on the child.

    The parent sends a JobClaim to start a job, and None to interrupt it. The child sends (stage, fraction)
    for progress, and then "ended", or "lost" if the database was unavailable.
    """

    def __init__(self, settings: Settings, queue_name: str, precompile: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, child_pipe = context.Pipe()
        self._ready_reader, ready_writer = context.Pipe(duplex=False)
        self.compilation_counts = context.RawValue(CompilationCounts)
        arguments = (
            child_pipe,
            ready_writer,
            self.compilation_counts,
            settings,
            TASK_FUNCTIONS,
            queue_name,
            precompile,
        )
        self.process = context.Process(target=_run_child, args=arguments)
        self.process.start()
        child_pipe.close()
        ready_writer.close()
        self._last_wall_seconds = time.monotonic()
        self._last_cpu_seconds = 0.0

    def wait_until_ready(self, timeout: float | None) -> bool:
        """Waits for the child to close its end of the pipe, by becoming ready or by exiting."""
        return bool(wait([self._ready_reader], timeout))

    @property
    def is_initializing(self) -> bool:
        return self.compilation_counts.active_count > 0 or not self.wait_until_ready(0)

    def measure_work_seconds(self) -> float:
        """The lesser of CPU and wall time since the previous call; 0 during start-up and compilation."""
        wall_seconds = time.monotonic()
        cpu_seconds = self._sum_over_process_tree(lambda process: sum(process.cpu_times()[:2]))
        seconds = min(wall_seconds - self._last_wall_seconds, cpu_seconds - self._last_cpu_seconds)
        self._last_wall_seconds = wall_seconds
        self._last_cpu_seconds = cpu_seconds
        return 0 if self.is_initializing else max(seconds, 0)

    def get_resident_bytes(self) -> int:
        return int(self._sum_over_process_tree(lambda process: process.memory_info().rss))

    def kill(self) -> None:
        if self.process.is_alive():
            _kill_process_tree(self.process.pid)
        self.process.join()

    def _sum_over_process_tree(self, measure: Callable[[psutil.Process], float]) -> float:
        """Includes JAGS and any other descendant of the child."""
        total = 0.0
        for process in _iterate_process_tree(self.process.pid):
            with contextlib.suppress(psutil.Error):
                total += measure(process)
        return total


def _iterate_process_tree(pid: int | None) -> Iterator[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        yield from [*process.children(recursive=True), process]


def _kill_process_tree(pid: int | None) -> None:
    for process in _iterate_process_tree(pid):
        with contextlib.suppress(psutil.Error):
            process.kill()


def _run_child(
    pipe: Connection,
    ready_writer: Connection,
    compilation_counts: CompilationCounts,
    settings: Settings,
    task_functions: dict[str, str],
    queue_name: str,
    precompile: bool,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and requeues the job.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.configure_logging()
    TASK_FUNCTIONS.update(task_functions)
    database = Database(settings)
    if queue_name == "long":
        _lower_priority()  # Requests and quick jobs take precedence.
    with count_compilations(compilation_counts), contextlib.suppress(EOFError):
        if precompile:
            _start_precompilation(queue_name)
        ready_writer.close()
        while True:
            if claim := pipe.recv():
                pipe.send(_run_job(database, claim, pipe))


def _lower_priority() -> None:
    process = psutil.Process()
    if psutil.WINDOWS:
        process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        return
    # The increment is relative, because only root may go below the niceness that the server started with.
    niceness = process.nice() + NICENESS_INCREMENT
    # Linux keeps a niceness per thread, and BLAS started its threads at import.
    for thread_id in [thread.id for thread in process.threads()] if psutil.LINUX else [process.pid]:
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread_id, niceness)


def _run_job(database: Database, claim: JobClaim, pipe: Connection) -> str:
    last_report_time = 0.0

    def report_progress(stage: str, fraction: float) -> None:
        nonlocal last_report_time
        if time.monotonic() - last_report_time > PROGRESS_INTERVAL_SECONDS:
            last_report_time = time.monotonic()
            if pipe.poll():
                raise execution.JobInterrupted
            pipe.send((stage, float(fraction)))

    try:
        execution.execute_job(database, claim, report_progress)
    except OperationalError:
        return "lost"
    return "ended"


def _start_precompilation(queue_name: str) -> None:
    """Compiles in the background, so jobs start immediately. The queues share the kernel cache."""
    for function in TASK_FUNCTIONS.values():
        resolve_name(function)
    compile_kernels = compile_default_kernels if queue_name == "quick" else compile_remaining_kernels
    threading.Thread(target=compile_kernels, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _kill_process_tree(None)
