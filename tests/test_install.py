"""Installed outside the checkout, Skillsight migrates, serves, fits and writes PDFs.

By default a wheel is installed for `sys.executable`. INSTALL_FROM=git and INSTALL_PYTHON override this.
"""

import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.support.deployment import ServerProcess, create_http_client
from tests.support.servers import wait_until

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


@pytest.fixture
def installed_executable(tmp_path):
    """The path of the `skillsight` executable in a new virtual environment."""
    if not UV.exists():
        pytest.skip("uv, which ./run installs, is not beside this Python")

    def run_uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], check=True, cwd=tmp_path)

    if os.environ.get("INSTALL_FROM") == "git":
        source = f"git+{ROOT.as_uri()}"
    else:
        run_uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        (source,) = tmp_path.glob("*.whl")
    run_uv("venv", "--python", os.environ.get("INSTALL_PYTHON", sys.executable), "venv")
    run_uv("pip", "install", "--python", "venv/bin/python", "--constraint", ROOT / "requirements.txt", source)
    return tmp_path / "venv/bin/skillsight"


def test_fresh_install_serves_pages_fits_example_and_renders_pdfs(installed_executable, tmp_path):
    (log_directory := tmp_path / "elsewhere").mkdir()
    command = [installed_executable, "serve", "--port", "0", "--no-browser", "--data-dir", tmp_path / "data"]
    server = ServerProcess(command, log_directory, {"PYTHONDONTWRITEBYTECODE": ""})
    try:
        sign_in_url = server.wait_for_output(r"http\S+/sign-in/\S+")
        with create_http_client(sign_in_url.partition("/sign-in")[0]) as client:

            def wait_for_job_success(job_id):
                wait_until(lambda: client.get(f"/api/jobs/{job_id}").json()["ended_at"])
                status = client.get(f"/api/jobs/{job_id}").json()
                assert status["state"] == "done", server.log.read_text()
                return status

            client.get(sign_in_url)
            fit_id = wait_for_job_success(client.post("/api/assessments/example").json()["job"]["id"])[
                "fit_id"
            ]
            for page_path in (
                f"/fits/{fit_id}",
                f"/fits/{fit_id}/convergence",
                "/help",
                "/static/css/base.css",
            ):
                assert client.get(page_path).status_code == 200
            report_file_name = wait_for_job_success(client.post(f"/api/fits/{fit_id}/reports").json()["id"])[
                "outcome"
            ]["file"]
            for pdf_path, min_page_count in [
                (f"reports/{report_file_name}", 25),
                ("technical-report.pdf", 2),
            ]:
                assert (
                    len(PdfReader(BytesIO(client.get(f"/api/fits/{fit_id}/{pdf_path}").content)).pages)
                    >= min_page_count
                )
    finally:
        server.kill()
