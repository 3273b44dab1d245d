"""Wall time from an empty kernel cache to the example's dashboard, and of the `fit` command on one class.

Each argument is the path of another `skillsight` executable, such as that of a release, to time as well.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from tests.support.deployment import ServerProcess, create_http_client, simulate_csv_files, wait_for_job_end


def measure_first_start(executable: Path, directory: Path, environment: dict) -> tuple[float, float]:
    """The seconds from process start to the sign-in response, and to the example's dashboard response."""
    start_time = time.perf_counter()
    command = [executable, "serve", "--port", "0", "--no-browser", "--data-dir", directory / "data"]
    server = ServerProcess(command, directory, environment)
    try:
        sign_in_url = server.wait_for_output(r"http\S+/sign-in/\S+")
        with create_http_client(sign_in_url.partition("/sign-in")[0]) as client:
            client.get(sign_in_url, follow_redirects=True).raise_for_status()
            first_page_seconds = time.perf_counter() - start_time
            job = wait_for_job_end(client, client.post("/api/assessments/example").json()["job"])
            assert job["state"] == "done", job["error"]
            client.get(f"/fits/{job['fit_id']}").raise_for_status()
            return first_page_seconds, time.perf_counter() - start_time
    finally:
        server.kill()


def measure_fit_command(executable: Path, directory: Path, environment: dict) -> float:
    """The minimum wall seconds of five runs on 30 students × 20 items × 4 skills."""
    paths = [directory / "responses.csv", directory / "q.csv"]
    for path, content in zip(paths, simulate_csv_files(np.random.default_rng(1)), strict=True):
        path.write_text(content)
    command = [executable, "fit", *paths]
    return min(
        timeit.repeat(lambda: subprocess.check_output(command, env=os.environ | environment), number=1)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executables", nargs="*", type=Path)
    print("| Executable | First page | Example's dashboard | `fit` on a class |\n|---|--:|--:|--:|")
    for executable in (Path(sys.executable).with_name("skillsight"), *parser.parse_args().executables):
        with tempfile.TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            environment = {"NUMBA_CACHE_DIR": str(directory / "kernels"), "PYTHONDONTWRITEBYTECODE": ""}
            seconds = (
                *measure_first_start(executable, directory, environment),
                measure_fit_command(executable, directory, environment),
            )
        print(f"| {executable} | {' | '.join(f'{value:.1f} s' for value in seconds)} |", flush=True)


if __name__ == "__main__":
    main()
