import json

from typer.testing import CliRunner

from skillsight_cli import app
from tests.support.shared_data import get_path


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_written_q_matrix_is_read_by_fit_and_as_a_draft(tmp_path):
    responses_path = get_path("data", "fraction15", "responses.csv")
    estimate_arguments = ["estimate-q", responses_path, "--starts", 2, "--iterations", 40]
    stdout = run_command(*estimate_arguments, "--skills", "2-3", "--out", tmp_path)
    assert stdout.startswith("3 skills for 15 items, from 536 students.")
    assert "No more than 3 skills were tried" in stdout
    assert len((tmp_path / "skill_counts.csv").read_text().splitlines()) == 3

    q_path = tmp_path / "estimated_q.csv"
    fit = json.loads(
        run_command("fit", responses_path, q_path, "--model", "dina", "--engine", "em", "--json")
    )
    assert [skill["skill"] for skill in fit["skills"]] == ["Skill 1", "Skill 2", "Skill 3"]

    q_path.write_bytes(q_path.read_bytes().replace(b"Skill 1", b"Borrow").replace(b",0\r", b",?\r"))
    estimate = json.loads(run_command(*estimate_arguments, "--draft", q_path, "--json"))
    assert estimate["skills"] == ["Borrow", "Skill 2", "Skill 3"]
    assert {row[0] for row in estimate["probabilities"]} == {0, 1}
