import io
import json
import zipfile

import pytest
from typer.testing import CliRunner

import skillsight
from skillsight.exports import technical_report
from skillsight_cli import app as command


def test_evaluate_and_plan_commands_output_analysis_results(tmp_path, result):
    zipfile.ZipFile(io.BytesIO(technical_report.build_input_archive(result.data))).extractall(tmp_path)
    input_paths = [str(tmp_path / name) for name in ("responses.csv", "q.csv")]

    def run_command(*arguments):
        return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout

    fit_arguments = [*input_paths, "--model=gdina", "--engine=em"]
    analysis_results = json.loads(
        run_command(
            "evaluate", *fit_arguments, "--json", f"--out={tmp_path}/out", f"--report={tmp_path}/t.pdf"
        )
    )
    assert analysis_results["m2"] == pytest.approx(skillsight.evaluate(result, ["m2"]).to_dict()["m2"])
    assert (tmp_path / "out/pvaf.xlsx").exists()
    assert (tmp_path / "t.pdf").read_bytes().startswith(b"%PDF")
    assert "Q12" in run_command("evaluate", *fit_arguments, "--analysis", "pvaf;cutoff=0.9")
    assert "gdina" in run_command(
        "plan", input_paths[1], "--analysis", "study;students=50,80;replications=2"
    ).lower().replace("-", "")
    with pytest.raises(skillsight.InputError, match="needs a Q-matrix"):
        run_command("plan")
