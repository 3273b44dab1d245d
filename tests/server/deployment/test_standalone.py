"""`skillsight serve` with default settings: SQLite, the embedded worker and a sign-in link."""

import stat
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

from skillsight_server.database import Database
from skillsight_server.settings import Settings
from tests.support.deployment import (
    SLOW_FIT_OPTIONS,
    ServerProcess,
    create_http_client,
    get_job_status,
    load_stored_result,
    simulate_csv_files,
    start_fit,
    upload_assessment,
    wait_for_job_end,
)
from tests.support.servers import find_free_port, wait_until


def test_serve_writes_private_sign_in_file_and_recovers_fit_after_sigkill(tmp_path):
    data_directory, browser_arguments_path, port = tmp_path / "data", tmp_path / "opened", find_free_port()
    browser_script = tmp_path / "browser"
    browser_script.write_text(f'#!/bin/sh\necho "$@" > {browser_arguments_path}\n')
    browser_script.chmod(0o700)
    command = ["skillsight", "serve", "--port", str(port), "--data-dir", str(data_directory)]
    server = ServerProcess(
        command, tmp_path, {"BROWSER": str(browser_script), "SKILLSIGHT_LOST_SECONDS": "3"}
    )
    try:
        sign_in_url, client = (
            server.wait_for_output(r"http://127\.0\.0\.1:\d+/sign-in/\S+"),
            create_http_client(f"http://127.0.0.1:{port}"),
        )
        sign_in_file = Path(
            urlsplit(
                wait_until(
                    lambda: browser_arguments_path.exists() and browser_arguments_path.read_text().strip()
                )
            ).path
        )
        assert sign_in_url in sign_in_file.read_text()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (data_directory, sign_in_file)] == [
            0o700,
            0o600,
        ]
        assert "sign-in link" in client.get("/").raise_for_status().text

        client.get(sign_in_url)
        assessment_id = upload_assessment(
            client, *simulate_csv_files(np.random.default_rng(1), student_count=300)
        )
        long_fit_options = SLOW_FIT_OPTIONS | {"iterations": 3 * SLOW_FIT_OPTIONS["iterations"]}
        uninterrupted_job = wait_for_job_end(client, start_fit(client, assessment_id, **long_fit_options))
        job = start_fit(client, assessment_id, **long_fit_options)
        wait_until(lambda: get_job_status(client, job)["share"] > 0)
        child_processes = server.get_process_tree()[1:]
        server.process.kill()
        server.process.wait()
        wait_until(lambda: not any(map(is_alive, child_processes)))

        server.start()
        server.wait_for_output("is running")
        database = Database(Settings(data_dir=data_directory))
        assert load_stored_result(database, wait_for_job_end(client, job)) == load_stored_result(
            database, uninterrupted_job
        )
        server.process.terminate()
        assert server.process.wait(60) == 0
    finally:
        server.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
