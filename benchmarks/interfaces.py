"""Times a default fit through each interface, on held-out data shapes. `--full` adds 1,000,000 students.

Times are end-to-end wall seconds. `fit` is the minimum of three runs.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import skillsight
from skillsight.exports import technical_report
from skillsight.fitting import compile_default_kernels, compile_remaining_kernels
from tests.support.deployment import ServerProcess, create_http_client
from tests.support.servers import wait_until
from tests.support.simulated_data import DESIGNS, simulate_dataset

EXECUTABLE_PATH = Path(sys.executable).with_name("skillsight")
# Students, items, skills, missing rate.
SHAPES = [
    (27, 18, 5, 0),
    (31, 36, 10, 0),
    (140, 9, 1, 0),
    (260, 70, 20, 0),
    (900, 200, 6, 0),
    (4_000, 48, 7, 0.5),
    (10_000, 40, 8, 0),
    (100_000, 40, 8, 0),
]
MILLION_STUDENT_SHAPE = (1_000_000, 40, 8, 0)


class Stopwatch:
    def __init__(self):
        self.last_time = time.perf_counter()

    def record_interval(self):
        previous_time, self.last_time = self.last_time, time.perf_counter()
        return self.last_time - previous_time


def write_input_files(directory, student_count, item_count, skill_count, missing_rate):
    data, _ = simulate_dataset(DESIGNS["mixed rules"], student_count, 2027, item_count, skill_count)
    is_missing = np.random.default_rng(2027).random(data.scores.shape) < missing_rate
    ZipFile(
        BytesIO(
            technical_report.build_input_archive(replace(data, scores=np.where(is_missing, -1, data.scores)))
        )
    ).extractall(directory)
    return directory / "responses.csv", directory / "q.csv"


def measure_library(files):
    stopwatch = Stopwatch()
    data = skillsight.load(*files)
    load_seconds, result, _ = stopwatch.record_interval(), skillsight.fit(data), stopwatch.record_interval()
    summary, summary_seconds = result.summary(), stopwatch.record_interval()
    one_thread_seconds, two_thread_seconds = np.min(
        [
            [
                timeit.timeit(partial(skillsight.fit, data, threads=thread_count), number=1)
                for thread_count in (1, 2)
            ]
            for _ in range(3)
        ],
        axis=0,
    )
    engine = summary["engine"] + ("" if summary["fit"]["converged"] else ", not converged")
    return engine, load_seconds, two_thread_seconds, summary_seconds, one_thread_seconds / two_thread_seconds


def measure_command(files):
    """Return the wall seconds and peak RSS in MB of `skillsight fit` on `files`."""
    stopwatch, peak_rss = Stopwatch(), 0
    process = psutil.Popen([EXECUTABLE_PATH, "fit", *files], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak_rss = max(peak_rss, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0
    return stopwatch.record_interval(), peak_rss >> 20


@contextmanager
def start_server(directory):
    command = [EXECUTABLE_PATH, "serve", "--port", "0", "--no-browser", "--data-dir", directory / "data"]
    process = ServerProcess(command, directory)
    try:
        sign_in_url = process.wait_for_output(r"http\S+/sign-in/\S+")
        base_url = sign_in_url.partition("/sign-in")[0]
        with create_http_client(base_url) as client, sync_playwright() as playwright:
            client.get(sign_in_url)
            context = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context(
                base_url=base_url
            )
            context.add_cookies(
                [{"name": name, "value": value, "url": base_url} for name, value in client.cookies.items()]
            )
            context.set_default_timeout(600_000)
            yield client, context.new_page()
    finally:
        process.kill()


def measure_web(client, page, files):
    """Return the seconds to the dashboard from an API upload, and from a click on Fit in the browser."""

    def wait_for_job(job):
        wait_until(lambda: client.get(f"/api/jobs/{job['id']}").json()["ended_at"], 600)
        job = client.get(f"/api/jobs/{job['id']}").json()
        assert job["state"] == "done", job["error"]
        return job

    stopwatch, multipart_files = (
        Stopwatch(),
        {key: (file.name, file.read_bytes()) for key, file in zip(("file", "q"), files, strict=True)},
    )
    upload_job = wait_for_job(client.post("/api/assessments", files=multipart_files).json())
    assessment_path = f"/assessments/{upload_job['outcome']['assessment_id']}"
    fit_id = wait_for_job(client.post(f"/api{assessment_path}/fits", json={}).json()["job"])["fit_id"]
    client.get(f"/fits/{fit_id}").raise_for_status()
    api_seconds = stopwatch.record_interval()
    page.goto(f"{assessment_path}/fit")
    stopwatch.record_interval()
    page.locator("main form button.primary").first.click()
    page.get_by_role("link", name="Tomorrow").wait_for()
    return api_seconds, stopwatch.record_interval()


def main():
    compile_default_kernels()
    compile_remaining_kernels()
    print(
        "| Students × items × skills | Engine | `load` | `fit` | Errors and diagnoses | Two threads "
        "| Command | Its peak MB | API: upload to dashboard | Browser: button to dashboard |\n"
        + "|---" * 10
        + "|"
    )
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        start_server(Path(temporary_directory)) as (client, page),
    ):
        for shape in SHAPES + [MILLION_STUDENT_SHAPE] * ("--full" in sys.argv):
            files = write_input_files(Path(temporary_directory), *shape)
            if shape[0] < 1000:
                measure_library(files)  # loads the readers, and any kernels that only this shape needs
            engine, *seconds, thread_speedup = measure_library(files)
            (command_seconds, peak_rss), web_seconds = (
                measure_command(files),
                measure_web(client, page, files),
            )
            label = "{:,} × {} × {}".format(*shape) + (f", {shape[3]:.0%} blank" if shape[3] else "")
            cells = [
                label,
                engine,
                *(f"{value:.2f}" for value in seconds),
                f"{thread_speedup:.1f}×",
                f"{command_seconds:.1f}",
                f"{peak_rss:,}",
            ]
            print("|", " | ".join(cells + [f"{value:.1f}" for value in web_seconds]), "|", flush=True)


if __name__ == "__main__":
    main()
