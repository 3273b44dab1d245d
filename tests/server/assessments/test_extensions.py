"""End-to-end tests of each model extension: input CSV files to CLI output, dashboard and student report."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from skillsight.exports.spreadsheets import to_csv
from skillsight_cli import app as command
from tests.support import extension_designs

SHORT_RUN_OPTIONS = {"chains": "2", "iterations": "300"}
# Values: (design, fit options, dashboard page path, expected page text, expected report text).
CASES = {
    "testlets": (extension_designs.build_testlet_design(40), SHORT_RUN_OPTIONS, "/model", "T4", "A1"),
    "growth": (
        extension_designs.build_growth_design(40),
        SHORT_RUN_OPTIONS,
        "/growth",
        "Who gained or lost",
        "Over time",
    ),
    "groups": (
        extension_designs.build_group_design(40),
        SHORT_RUN_OPTIONS | {"group": "group"},
        "/groups",
        ">y<",
        "A1",
    ),
    "steps": (
        extension_designs.build_step_design(40),
        SHORT_RUN_OPTIONS,
        "/items",
        "I12 step 2",
        "I3 step 2",
    ),
    "separate": (
        extension_designs.build_strategy_design("separate", 40),
        SHORT_RUN_OPTIONS | {"strategies": "separate"},
        "/items",
        "slip[B]",
        "strategy",
    ),
    "kept": (
        extension_designs.build_strategy_design("kept", 40),
        SHORT_RUN_OPTIONS | {"strategies": "kept"},
        "/students",
        "able to use",
        "strategy",
    ),
    "many skills": (
        extension_designs.build_many_skills_design(40),
        SHORT_RUN_OPTIONS,
        "/students",
        "A30",
        "A30",
    ),
}


def write_input_files(design, output_directory):
    data, _ = design.simulate_dataset(seed=1)
    responses = {"student": data.students, **data.roster}
    if data.occasions:
        responses["occasion"] = [data.occasions[index] for index in data.occasion]
    for item, scores in zip(data.q.items, data.scores.T.tolist(), strict=True):
        responses[item] = ["" if score < 0 else str(score) for score in scores]
    q = {
        key: [str(getattr(row, key) or "") for row in data.q.rows]
        for key in ("item", "strategy", "step", "testlet")
    }
    q = {key: column for key, column in q.items() if any(column)}
    q |= {
        skill: [row.required_levels[index] for row in data.q.rows]
        for index, skill in enumerate(data.q.skills)
    }
    for name, table in [("responses.csv", responses), ("q.csv", q)]:
        (output_directory / name).write_bytes(to_csv(table))
    return output_directory / "responses.csv", output_directory / "q.csv"


@pytest.mark.sqlite_only
@pytest.mark.parametrize("name", CASES)
def test_web_form_and_cli_produce_same_fit_and_pages_render(
    name, client, create_assessment, run_jobs, tmp_path
):
    design, options, page_path, expected_page_text, expected_report_text = CASES[name]
    files = write_input_files(design, tmp_path)
    assessment_path = create_assessment(*files)
    assert client.post(f"{assessment_path}/fit", data=options | {"monotone": "true"}).status_code == 200
    run_jobs()
    fit_path = f"/fits/{client.get(f'/api{assessment_path}/fits').json()[0]['id']}"

    for subpath in (
        "",
        "/students",
        "/questions",
        "/model",
        "/items",
        "/profiles",
        "/convergence",
        "/student?id=S1",
    ):
        assert client.get(fit_path + subpath).status_code == 200, subpath
    assert expected_page_text in client.get(fit_path + page_path).text
    pdf = client.get(f"/api{fit_path}/student.pdf?id=S1").content
    assert (
        expected_report_text
        in subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    )

    flags = [argument for option, value in options.items() for argument in (f"--{option}", value)]
    fit_output = CliRunner().invoke(
        command, ["fit", *map(str, files), *flags, "--json", "--out", str(tmp_path / "out")]
    )
    assert (
        json.loads(fit_output.stdout)["students"] == client.get(f"/api{fit_path}/result").json()["students"]
    )
    score_output = CliRunner().invoke(
        command, ["score", str(tmp_path / "out/calibration.json"), str(files[0]), "--json"]
    )
    assert len(json.loads(score_output.stdout)["students"]) == len(json.loads(fit_output.stdout)["students"])
