"""Jobs in real child processes, under the embedded worker."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import func, select

from skillsight_server import memory_budget
from skillsight_server.models import UserTeam
from skillsight_server.queue import enqueueing
from skillsight_worker import job_runner
from skillsight_worker.embedded import EmbeddedWorker
from skillsight_worker.job_process import JobProcess
from tests.support.servers import wait_until

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def worker(database, enqueue_job):
    with EmbeddedWorker(database) as worker:
        yield worker


@pytest.fixture
def wait_for_condition(db):
    def wait_for_condition(job, condition):
        wait_until(lambda: db.refresh(job) or condition())
        return job

    return wait_for_condition


@pytest.fixture
def wait_for_completion(wait_for_condition):
    return lambda job: wait_for_condition(job, lambda: not job.is_active)


@pytest.fixture
def sentinel_path(tmp_path):
    return tmp_path / "go"


@pytest.fixture
def start_blocked_job(enqueue_job, wait_for_condition, sentinel_path):
    """Starts a job that runs until `sentinel_path` exists."""

    def start_blocked_job(**options):
        job = enqueue_job("wait_for_file", path=str(sentinel_path), operand=3, **options)
        return wait_for_condition(job, lambda: job.progress_fraction == 0.5)

    return start_blocked_job


def get_child_pid(worker):
    return worker.runners[0]._job_process.process.pid


def test_quick_job_completes_while_long_job_is_running(
    worker, start_blocked_job, enqueue_job, wait_for_completion, sentinel_path
):
    long_job = start_blocked_job(seconds=3600)
    assert long_job.stage == "Waiting for a file"
    assert wait_for_completion(enqueue_job("compute_square", operand=2)).state == "done"
    sentinel_path.touch()
    assert wait_for_completion(long_job).outcome == {"value": 9}


def test_cancel_job_kills_child_process_only_when_job_is_unresponsive(
    worker, start_blocked_job, enqueue_job, wait_for_condition, wait_for_completion, db, monkeypatch
):
    enqueueing.cancel_job(db, start_blocked_job())
    db.commit()
    original_pid = get_child_pid(worker)
    unresponsive_job = enqueue_job("sleep_past_timeout")
    wait_for_condition(unresponsive_job, lambda: unresponsive_job.state == "running")
    assert get_child_pid(worker) == original_pid
    monkeypatch.setattr(job_runner, "GRACE_PERIOD_SECONDS", 0)
    enqueueing.cancel_job(db, unresponsive_job)
    db.commit()
    assert wait_for_completion(enqueue_job("compute_square", operand=2)).state == "done"
    assert not psutil.pid_exists(original_pid)


def test_job_is_retried_after_sigkill_and_crash_does_not_affect_next_job(
    worker, start_blocked_job, enqueue_job, wait_for_completion, sentinel_path, db
):
    job = start_blocked_job()
    psutil.Process(get_child_pid(worker)).kill()
    sentinel_path.touch()
    assert (wait_for_completion(job).outcome, job.claim, db.scalar(select(func.count(UserTeam.id)))) == (
        {"value": 9},
        2,
        1,
    )
    assert "crashed" in wait_for_completion(enqueue_job("abort_process")).error
    assert wait_for_completion(enqueue_job("compute_square", operand=2)).state == "done"


@pytest.mark.settings(job_seconds=1)
def test_job_fails_when_time_limit_is_exceeded(worker, enqueue_job, wait_for_completion):
    assert "time limit" in wait_for_completion(enqueue_job("sleep_past_timeout")).error


@pytest.mark.settings(job_memory_mb=300)
def test_job_fails_when_memory_limit_is_exceeded(worker, enqueue_job, wait_for_completion):
    assert "memory limit of 300 MB" in wait_for_completion(enqueue_job("allocate_memory", mb=300)).error


@pytest.mark.settings(quick_seconds=0.001)
def test_job_exceeding_quick_seconds_moves_to_long_queue_and_unblocks_quick_job(
    worker, start_blocked_job, enqueue_job, wait_for_completion, sentinel_path
):
    slow_job, original_pid = start_blocked_job(seconds=0), get_child_pid(worker)
    assert wait_for_completion(enqueue_job("compute_square", operand=2, seconds=0)).queue_name == "quick"
    assert get_child_pid(worker) == original_pid
    sentinel_path.touch()
    assert (wait_for_completion(slow_job).outcome, slow_job.queue_name) == ({"value": 9}, "long")


def test_job_reports_compilation_as_its_stage_and_process_is_initializing(
    worker, enqueue_job, wait_for_condition, sentinel_path
):
    job = enqueue_job("compile_kernel", path=str(sentinel_path))
    wait_for_condition(job, lambda: job.stage.startswith("Preparing the statistics"))
    job_process = worker.runners[0]._job_process
    assert job_process.is_initializing
    sentinel_path.touch()
    wait_for_condition(job, lambda: not job.is_active)
    assert not job_process.is_initializing


def test_worker_shutdown_requeues_running_job(database, start_blocked_job, db):
    with EmbeddedWorker(database) as worker:
        job = start_blocked_job()
        pid = get_child_pid(worker)
    db.refresh(job)
    assert (job.state, job.crash_count, psutil.pid_exists(pid)) == ("queued", 0, False)


def test_job_exceeding_quick_memory_limit_restarts_in_long_queue(
    database, enqueue_job, wait_for_condition, wait_for_completion, sentinel_path, monkeypatch
):
    monkeypatch.setattr(
        memory_budget, "compute_slot_limits", lambda *counts: memory_budget.SlotLimits(1, 999)
    )
    with EmbeddedWorker(database):
        job = enqueue_job("wait_for_file", path=str(sentinel_path), operand=3)
        wait_for_condition(job, lambda: job.queue_name == "long")
        sentinel_path.touch()
        assert (wait_for_completion(job).outcome, job.crash_count) == ({"value": 9}, 0)


def test_long_job_process_adds_5_to_inherited_niceness_of_every_thread(database):
    def start_under_nice():
        # On Linux this affects only the calling thread, and the processes that it starts.
        return os.nice(10), JobProcess(database.settings, "long", precompile=False)

    with ThreadPoolExecutor(1) as executor:
        server_niceness, job_process = executor.submit(start_under_nice).result()
    try:
        job_process.wait_until_ready(None)
        threads = psutil.Process(job_process.process.pid).threads()
        thread_niceness_values = {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in threads}
        assert thread_niceness_values == {min(server_niceness + 5, 19)}
    finally:
        job_process.kill()
