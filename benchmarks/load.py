"""Load test of a deployment with dedicated Postgres, Redis and Celery workers on loopback.

Clients upload, fit and request pages during a long fit. One batch is timed with one worker and with two.
"""

import argparse
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np

from tests.support.deployment import Deployment, get_job_status, simulate_csv_files, start_fit
from tests.support.servers import PostgresServer, wait_until

TEACHER_COUNT = 50
POLL_SECONDS = 1
LONG_FIT_OPTIONS = {"model": "gdina", "engine": "mcmc", "iterations": 2_000_000, "chains": 2, "threads": 1}
BATCH_FIT_OPTIONS = {"model": "dina", "engine": "mcmc", "iterations": 10_000, "chains": 2, "threads": 1}


def wait_for_job(client: httpx2.Client, job: dict, poll_seconds: float = POLL_SECONDS) -> dict:
    """A job that fails or times out stops the benchmark."""
    deadline = time.monotonic() + 600
    while not (job := get_job_status(client, job))["ended_at"] and time.monotonic() < deadline:
        time.sleep(poll_seconds)
    assert job["state"] == "done", job
    return job


def upload_simulated_class(
    client: httpx2.Client, seed: int, student_count: int = 30, poll_seconds: float = POLL_SECONDS
) -> str:
    responses, q = simulate_csv_files(np.random.default_rng(seed), student_count)
    response = client.post("/api/assessments", files={"file": ("r.csv", responses), "q": ("q.csv", q)})
    return wait_for_job(client, response.raise_for_status().json(), poll_seconds)["assessment_id"]


def read_pages(client: httpx2.Client, job: dict, pause_seconds: float) -> list[float]:
    fit_path, seconds = f"/fits/{job['fit_id']}", []
    for path in (
        fit_path,
        f"{fit_path}/students",
        f"{fit_path}/questions",
        f"/assessments/{job['assessment_id']}/fits",
        "/",
    ):
        start_time = time.perf_counter()
        client.get(path, follow_redirects=True).raise_for_status()
        seconds.append(time.perf_counter() - start_time)
        time.sleep(pause_seconds)
    return seconds


def simulate_teacher(
    client: httpx2.Client, seed: int, pause_seconds: float, poll_seconds: float = POLL_SECONDS
) -> tuple[float, list[float]]:
    """Return the fit's latency and the latency of each subsequent page request, in seconds."""
    assessment_id = upload_simulated_class(client, seed, poll_seconds=poll_seconds)
    start_time = time.perf_counter()
    job = wait_for_job(client, start_fit(client, assessment_id), poll_seconds)
    return time.perf_counter() - start_time, read_pages(client, job, pause_seconds)


def measure_batch_seconds(teacher_clients: list[httpx2.Client], assessment_ids: list[str]) -> float:
    start_time = time.perf_counter()
    jobs = [
        start_fit(*arguments, **BATCH_FIT_OPTIONS)
        for arguments in zip(teacher_clients, assessment_ids, strict=True)
    ]
    for client, job in zip(teacher_clients, jobs, strict=True):
        wait_for_job(client, job, poll_seconds=0.1)
    return time.perf_counter() - start_time


def print_timings(label: str, timings: list[tuple[float, list[float]]]) -> None:
    fit_seconds, page_latencies = (
        [fit_latency for fit_latency, _ in timings],
        1000 * np.concatenate([page_latencies for _, page_latencies in timings]),
    )
    print(
        f"| {label} | {len(timings)} | {np.median(page_latencies):.0f} "
        f"| {np.percentile(page_latencies, 95):.0f} "
        f"| {np.median(fit_seconds):.2f} | {np.percentile(fit_seconds, 95):.2f} |",
        flush=True,
    )


def run_load_test(deployment: Deployment, round_count: int) -> None:
    teacher_clients = [deployment.create_teacher(f"teacher{number}") for number in range(TEACHER_COUNT)]
    batch_clients = teacher_clients[: 8 * round_count]
    assessment_ids = [
        upload_simulated_class(client, 0, student_count=500, poll_seconds=0.05) for client in batch_clients
    ]
    simulate_teacher(teacher_clients[0], 0, pause_seconds=0, poll_seconds=0.05)

    print("| Load | Fits | Page median, ms | Page 95%, ms | Fit median, s | Fit 95%, s |")
    print("|---|--:|--:|--:|--:|--:|")
    print_timings(
        "Idle",
        [simulate_teacher(teacher_clients[0], seed, pause_seconds=0, poll_seconds=0.05) for seed in range(6)],
    )
    one_worker_seconds = measure_batch_seconds(batch_clients, assessment_ids)

    deployment.start_service("worker")
    wait_until(lambda: deployment.admin.get("/ready").json()["workers"] == 4)
    two_worker_seconds = measure_batch_seconds(batch_clients, assessment_ids)

    long_job = start_fit(
        deployment.admin, upload_simulated_class(deployment.admin, 0, student_count=1000), **LONG_FIT_OPTIONS
    )
    wait_until(lambda: get_job_status(deployment.admin, long_job)["state"] == "running")
    print_timings(
        "Beside a long fit",
        [simulate_teacher(teacher_clients[0], seed, pause_seconds=0, poll_seconds=0.05) for seed in range(3)],
    )
    with ThreadPoolExecutor(TEACHER_COUNT) as pool:
        teacher_timings = pool.map(
            lambda teacher_index: [
                simulate_teacher(teacher_clients[teacher_index], teacher_index + round_index, pause_seconds=1)
                for round_index in range(round_count)
            ],
            range(TEACHER_COUNT),
        )
        print_timings(
            f"{TEACHER_COUNT} teachers at once, beside a long fit",
            [timing for round_timings in teacher_timings for timing in round_timings],
        )
    assert get_job_status(deployment.admin, long_job)["state"] == "running"

    print("\nNo request failed and no job was lost.\n")
    print("| Batch | One worker, s | Two workers, s | Ratio |\n|---|--:|--:|--:|")
    print(
        f"| {len(batch_clients)} sampled fits | {one_worker_seconds:.1f} | "
        f"{two_worker_seconds:.1f} | {one_worker_seconds / two_worker_seconds:.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="three times the fits")
    round_count = 3 if parser.parse_args().full else 1
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stops the servers on SIGTERM.
    with (
        tempfile.TemporaryDirectory() as log_directory,
        PostgresServer() as postgres,
        Deployment(postgres, Path(log_directory)) as deployment,
    ):
        run_load_test(deployment.start_all(), round_count)


if __name__ == "__main__":
    main()
