"""Stored bytes and the web process's peak memory for a long file in which most responses are missing.

The argument is the `skillsight` command to measure, by default this environment's. Linux only.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.deployment import ServerProcess, create_http_client, wait_for_job_end
from tests.support.servers import find_free_port

STUDENT_COUNT, ITEM_COUNT, RESPONSES_PER_STUDENT, SKILL_COUNT = 50_000, 2_000, 20, 4
FIT_OPTIONS = {"model": "dina", "engine": "em", "starts": 1, "iterations": 5}
JOB_TIMEOUT_SECONDS = 900


def build_files():
    rng = np.random.default_rng(1)
    mastery = rng.random((STUDENT_COUNT, SKILL_COUNT)) < 0.6
    responses = ["student,item,score"]
    for student in range(STUDENT_COUNT):
        items = rng.choice(ITEM_COUNT, RESPONSES_PER_STUDENT, replace=False)
        is_correct = rng.random(len(items)) < 0.2 + 0.7 * mastery[student, items % SKILL_COUNT]
        responses += [f"S{student},Q{item},{score:d}" for item, score in zip(items, is_correct, strict=True)]
    q = ["item," + ",".join(f"skill {skill}" for skill in range(SKILL_COUNT))]
    q += [
        f"Q{item}," + ",".join(f"{item % SKILL_COUNT == skill:d}" for skill in range(SKILL_COUNT))
        for item in range(ITEM_COUNT)
    ]
    return {"file": ("responses.csv", "\n".join(responses)), "q": ("q.csv", "\n".join(q))}


def read_peak_memory_mb(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def wait_for_job(client, job):
    job = wait_for_job_end(client, job, JOB_TIMEOUT_SECONDS)
    assert job["state"] == "done", job["error"]
    return job


def send_request(client, method, path, **arguments):
    """Retry the request on status 503. On status 202, wait for the job and return it."""
    while (response := client.request(method, path, **arguments)).status_code == 503:
        time.sleep(int(response.headers["Retry-After"]))
    if response.raise_for_status().status_code == 202:
        return wait_for_job(client, response.json().get("job") or response.json())
    return None


def run_steps(client, files):
    """Yields the name of each step once it has ended."""
    yield "Starting the server"
    job = send_request(client, "POST", "/api/assessments", files=files)
    assessment_path = f"/api/assessments/{job['assessment_id']}"
    yield "Uploading"
    send_request(client, "PATCH", f"{assessment_path}/responses", json={"missing": ["9"]})
    yield "Changing a choice"
    job = send_request(client, "POST", f"{assessment_path}/fits", json=FIT_OPTIONS)
    fit_path = f"/api/fits/{job['fit_id'] or job['outcome']['fit_id']}"
    wait_for_job(client, client.get(f"{fit_path}/progress").json()["job"])
    yield "Fitting"
    for page in ("", "/students", "/student?id=S7", "/questions", "/downloads"):
        send_request(client, "GET", fit_path.removeprefix("/api") + page)
    yield "Reading five pages"
    for download in ("tables/students.csv", "result"):
        send_request(client, "GET", f"{fit_path}/{download}")
        yield f"Downloading `{download}`"
    send_request(client, "POST", f"{assessment_path}/delete-student", json={"student": "S7"})
    yield "Deleting a student"


def main():
    executable = sys.argv[1] if len(sys.argv) > 1 else "skillsight"
    files, port = build_files(), find_free_port()
    print(f"The file has {len(files['file'][1]) / 1e6:.1f} MB.\n")
    with tempfile.TemporaryDirectory() as directory:
        command = [
            executable,
            "serve",
            "--no-browser",
            "--port",
            str(port),
            "--data-dir",
            f"{directory}/data",
        ]
        server = ServerProcess(command, Path(directory))
        try:
            sign_in_url = server.wait_for_output(r"http\S+/sign-in/\S+")
            with create_http_client(f"http://127.0.0.1:{port}") as client:
                client.get(sign_in_url)
                print("| After | Seconds | Database file, MB | Web process's peak, MB |\n|---|--:|--:|--:|")
                start_time = time.monotonic()
                for step in run_steps(client, files):
                    stored_mb = Path(directory, "data/skillsight.sqlite").stat().st_size / 1e6
                    peak_mb, seconds = read_peak_memory_mb(server.process.pid), time.monotonic() - start_time
                    print(f"| {step} | {seconds:.1f} | {stored_mb:,.1f} | {peak_mb:,.0f} |", flush=True)
                    start_time = time.monotonic()
        except Exception:
            print(server.log.read_text(), file=sys.stderr)
            raise
        finally:
            server.kill()


if __name__ == "__main__":
    main()
