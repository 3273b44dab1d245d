import io
import json
import re
import subprocess
import zipfile

import pytest
from pypdf import PdfReader
from typer.testing import CliRunner

import skillsight
from skillsight.exports import technical_report
from skillsight_cli import app as command
from tests.support.dina_data import build_dataset, simulate_dina
from tests.support.model_fits import get_fit


def extract_command(pdf):
    """The `skillsight fit` command in the extracted text of `pdf`."""
    text = "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    return re.search(r"^skillsight fit.*?q\.csv", text, re.DOTALL | re.MULTILINE)[0]


def parse_in_shell(script):
    """The arguments that `skillsight` receives when `script` is pasted into a shell."""
    script = f"""skillsight() {{ printf '%s\\n' "$@"; }}\n{script}"""
    return subprocess.run(
        ["sh", "-ec", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()


def test_render_pdf_command_preserves_long_and_quoted_arguments():
    key_argument = "--key=" + "; ".join(f"Q{number}=it's $HOME-{number}" for number in range(30))
    arguments = ["my responses.csv", "q.csv", key_argument]
    pdf = technical_report.render_pdf(get_fit("weights, em"), "Quiz", {}, arguments=arguments)
    tokens = parse_in_shell(extract_command(pdf))
    assert [*tokens[-2:], tokens[1]] == arguments


@pytest.mark.parametrize("name", ["weights, em", "hierarchy, em", "Long-DINA, mcmc", "auto"])
def test_render_pdf_command_reproduces_item_parameters(name, tmp_path, monkeypatch):
    result = skillsight.fit(build_dataset(simulate_dina(30)[0])) if name == "auto" else get_fit(name)
    zipfile.ZipFile(io.BytesIO(technical_report.build_input_archive(result.data, result.options))).extractall(
        tmp_path
    )
    monkeypatch.chdir(tmp_path)
    tokens = parse_in_shell(extract_command(technical_report.render_pdf(result, "Quiz", {})))
    assert tokens == parse_in_shell((tmp_path / "command.sh").read_text())
    refit_summary = json.loads(
        CliRunner().invoke(command, [*tokens, "--json"], catch_exceptions=False).stdout
    )
    assert refit_summary["items"] == result.summary()["items"]


@pytest.mark.sqlite_only
def test_technical_report_endpoint_describes_fit_and_omits_student_ids(
    client, store_result, result, run_jobs
):
    fit_api_path = f"/api{store_result(result)}"
    client.post(f"{fit_api_path}/analyses")
    run_jobs()
    pages = PdfReader(io.BytesIO(client.get(f"{fit_api_path}/technical-report.pdf").content)).pages
    text = " ".join(" ".join(page.extract_text().split()) for page in pages)
    for expected_text in (
        "G-DINA model",
        f"{result.estimate.deviance:,.1f}",
        "RMSEA2",
        "delta[a*b]",
        "--seed=1",
    ):
        assert expected_text in text
    input_archive = zipfile.ZipFile(io.BytesIO(client.get(f"{fit_api_path}/inputs.zip").content))
    assert "--model=gdina" in input_archive.read("command.sh").decode()
    assert not set(result.data.students) & set(text.split())
