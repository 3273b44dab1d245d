"""Recovery from a sequence of injected failures in one deployment on real Postgres, Redis and Celery."""

import re
import socket
import sys
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import psycopg
import pytest
import redis

from skillsight.estimation import jags
from skillsight_server.database import Database
from skillsight_server.models import Job
from skillsight_server.queue.broker import CELERY_TASK_NAME, Broker
from skillsight_server.settings import Settings
from tests.support.deployment import (
    COMPOSE_FILE,
    SLOW_FIT_OPTIONS,
    Deployment,
    ServerProcess,
    get_job_status,
    load_stored_result,
    simulate_csv_files,
    start_fit,
    upload_assessment,
    wait_for_job_end,
)
from tests.support.servers import PostgresServer, wait_until

FILES = simulate_csv_files(np.random.default_rng(1), student_count=300)


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    if not (PostgresServer.is_installed and Deployment.is_installed):
        pytest.skip("Postgres or Redis is not installed")
    with (
        PostgresServer() as postgres,
        Deployment(postgres, tmp_path_factory.mktemp("logs"), lost_seconds=5) as deployment,
    ):
        deployment.start_all()
        deployment.database = Database(Settings(database_url=deployment.database_url))
        deployment.teacher_client = deployment.create_teacher("ada")
        deployment.assessment_id = upload_assessment(deployment.teacher_client, *FILES)
        baseline_job = wait_for_job_end(
            deployment.teacher_client,
            start_fit(deployment.teacher_client, deployment.assessment_id, **SLOW_FIT_OPTIONS),
        )
        deployment.expected_result = load_stored_result(deployment.database, baseline_job)
        yield deployment


@pytest.fixture
def start_verified_fit(deployment):
    """Starts a fit when called. At teardown, each fit's result must equal `deployment.expected_result`."""
    jobs = []

    def start_verified_fit():
        jobs.append(start_fit(deployment.teacher_client, deployment.assessment_id, **SLOW_FIT_OPTIONS))
        return jobs[-1]

    yield start_verified_fit
    assert jobs
    for job in jobs:
        assert (
            load_stored_result(deployment.database, wait_for_job_end(deployment.teacher_client, job))
            == deployment.expected_result
        )


@contextmanager
def keep_fit_running(deployment, start_verified_fit):
    """Starts a fit and yields its running job. A lock on the `results` table blocks its completion."""
    with suppress(psycopg.OperationalError), psycopg.connect(deployment.database_url) as lock_connection:
        lock_connection.execute("LOCK results IN SHARE MODE")
        job = start_verified_fit()
        wait_until(lambda: get_job_status(deployment.teacher_client, job)["share"] > 0)
        yield job


def wait_for_claim_count(deployment, job):
    wait_for_job_end(deployment.teacher_client, job)
    with deployment.database.open_session() as db:
        return db.get_one(Job, job["id"]).claim


def test_the_health_checks_of_the_compose_file_pass(deployment):
    assert all(deployment.is_healthy(service) for service in ("redis", "web", "worker"))


@pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")
def test_a_celery_worker_runs_jags(deployment):
    job = start_fit(
        deployment.teacher_client,
        deployment.assessment_id,
        model="dina",
        engine="jags",
        chains=1,
        iterations=10,
    )
    assert wait_for_job_end(deployment.teacher_client, job)["outcome"]["engine"] == "jags"


def test_the_script_in_the_manual_runs_with_a_token(deployment, tmp_path):
    for name, text in zip(("responses.csv", "q.csv"), FILES, strict=True):
        (tmp_path / name).write_text(text)
    [script] = re.findall(r"```py\n(.*?)```", (COMPOSE_FILE.parent / "docs/api.md").read_text(), re.DOTALL)
    token = deployment.admin.post("/api/account/tokens", json={"name": "script"}).json()["token"]
    environment = {"SERVER": deployment.url, "TOKEN": token, "NO_PROXY": "127.0.0.1"}
    assert ServerProcess([sys.executable, "-c", script], tmp_path, environment).wait_for_output(
        r"skill 4 0\.[4-7]"
    )


def test_a_task_delivered_twice_runs_its_job_once(deployment, start_verified_fit):
    broker = Broker(deployment.services["web"]["environment"]["SKILLSIGHT_BROKER_URL"])
    with keep_fit_running(deployment, start_verified_fit) as job:
        for queue_name in ("quick", "long") * 2:
            broker.celery.send_task(CELERY_TASK_NAME, queue=queue_name)
    assert wait_for_claim_count(deployment, job) == 1


def test_a_worker_killed_mid_fit_is_replaced(deployment, start_verified_fit):
    with keep_fit_running(deployment, start_verified_fit) as job:
        deployment.workers[0].kill()
    deployment.workers[0].start()
    assert wait_for_claim_count(deployment, job) == 2


def test_killing_only_the_parent_process_of_a_worker_stops_its_children(deployment, start_verified_fit):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    [worker] = deployment.workers
    with keep_fit_running(deployment, start_verified_fit) as job:
        parent_process, *children = worker.get_process_tree()
        parent_process.kill()
        wait_until(lambda: not any(map(is_running, children)))
    assert get_job_status(deployment.teacher_client, job)["state"] == "queued"
    worker.start()


def test_a_web_process_killed_mid_upload_leaves_no_partial_upload_and_loses_no_job(
    deployment, start_verified_fit
):
    start_verified_fit()
    request = deployment.teacher_client.build_request(
        "POST", "/api/assessments", files={"file": ("r.csv", FILES[0])}
    )
    header_lines = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", deployment.port)) as connection:
        connection.sendall(
            f"POST /api/assessments HTTP/1.1\r\n{header_lines}\r\n".encode() + request.read()[:5000]
        )
        deployment.teacher_client.get("/health")
        deployment.web.kill()
    deployment.web.start()
    deployment.web.wait_for_output("is running")
    assert len(deployment.teacher_client.get("/api/assessments").json()) == 1
    assert [job["kind"] for job in deployment.teacher_client.get("/api/jobs").json()].count("read") == 1


def test_jobs_complete_after_redis_is_flushed_and_restarted(deployment, start_verified_fit):
    with keep_fit_running(deployment, start_verified_fit):
        start_verified_fit()
        redis.Redis("127.0.0.1", deployment.redis_port, password="test").flushall()
        deployment.redis.kill()
        assert deployment.teacher_client.get("/ready").status_code == 503
        start_verified_fit()
    deployment.redis.start()


def test_a_fit_completes_after_a_restart_of_postgres(deployment, start_verified_fit):
    with keep_fit_running(deployment, start_verified_fit) as job:
        deployment.postgres.stop()
        assert deployment.teacher_client.get(f"/api/jobs/{job['id']}").status_code == 503
        assert deployment.teacher_client.get("/ready").status_code == 503
        assert deployment.teacher_client.get("/health").status_code == 200
        deployment.postgres.start()
    assert wait_for_claim_count(deployment, job) >= 2


def test_a_worker_requeues_its_job_on_sigterm_and_no_log_names_a_student(deployment):
    worker = deployment.workers[0]
    with keep_fit_running(
        deployment, lambda: start_fit(deployment.teacher_client, deployment.assessment_id, **SLOW_FIT_OPTIONS)
    ) as job:
        worker.process.terminate()
        assert worker.process.wait(60) == 0
    assert get_job_status(deployment.teacher_client, job)["state"] == "queued"
    with deployment.database.open_session() as db:
        assert db.get_one(Job, job["id"]).crash_count == 0
    assert not any("pupil-" in log.read_text() for log in deployment.log_directory.glob("*.log"))
