import json
import subprocess
import sys

import pytest

import skillsight
from skillsight.options import FitOptions
from skillsight_cli import main
from tests.support import shared_data

DINA_EM_ARGUMENTS = ("--model", "dina", "--engine", "em")


@pytest.fixture
def run_command(monkeypatch, capsys):
    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["skillsight", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, *capsys.readouterr()

    return run_command


def get_fraction15_paths(*names):
    return [shared_data.get_path("data", "fraction15", name) for name in names or ("responses.csv", "q.csv")]


def test_read_prints_expected_csv_without_importing_heavy_dependencies():
    export_path = shared_data.get_path("exports", "moodle_grades.csv")
    script = "from skillsight_cli import main; main()"
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, "read", export_path], capture_output=True
    )
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.decode().splitlines()}

    assert (process.returncode, process.stdout) == (0, export_path.with_suffix(".expected.csv").read_bytes())
    assert b"Left out (unfinished): row 2." in process.stderr
    assert "numpy" in imported_modules
    assert not imported_modules & {"numba", "scipy", "pandas", "sqlalchemy", "fastapi"}


def test_repeated_priors_flag_accumulates_and_rejects_duplicate_parameter(run_command):
    arguments = (
        "fit",
        *get_fraction15_paths(),
        *DINA_EM_ARGUMENTS,
        "--json",
        "--priors",
        "slip=beta(2,9)",
        "--priors",
    )
    priors = json.loads(run_command(*arguments, "guess=beta(2,5)")[1])["priors"]
    assert {record["prior"] for record in priors} == {"beta(2, 9)", "beta(2, 5)"}
    exit_code, _, error = run_command(*arguments, "slip=beta(5,5)")
    assert exit_code != 0
    assert "slip is set twice" in error


def test_read_accepts_key_file_and_repeated_missing_flag(run_command, tmp_path):
    export_path = shared_data.get_path("exports", "qualtrics.csv")
    _, stdout, _ = run_command("read", export_path, "--key", export_path.with_suffix(".key.csv"))
    assert stdout == export_path.with_suffix(".expected.csv").read_text(encoding="utf-8")

    (file := tmp_path / "r.csv").write_text("student,Q1,Q2,Q3\n=1+1,9,-1,1\n")
    assert (
        run_command("read", file, "--missing", "9", "--missing", "-1")[1] == "student,Q1,Q2,Q3\n'=1+1,,,1\n"
    )


def test_fit_json_output_equals_library_result(run_command):
    exit_code, stdout, _ = run_command(
        "fit", *get_fraction15_paths(), *DINA_EM_ARGUMENTS, "--no-monotone", "--starts", "2", "--json"
    )
    expected = skillsight.fit(
        shared_data.load_dataset("fraction15"), model="dina", engine="em", monotone=False, starts=2
    )
    actual, expected = json.loads(stdout), json.loads(json.dumps(expected.to_dict()))
    del actual["fit"]["seconds"], expected["fit"]["seconds"]
    assert (exit_code, actual) == (0, expected)


def test_fit_help_lists_flag_for_every_fit_option(run_command):
    stdout = run_command("fit", "--help")[1]
    assert all(f"--{name.replace('_', '-')}" in stdout for name in FitOptions.model_fields)


def test_fit_writes_output_directory_and_score_reads_its_calibration(run_command, tmp_path):
    export_path, q = (shared_data.get_path("exports", name) for name in ("canvas_classic.csv", "q.csv"))
    exit_code, stdout, _ = run_command("fit", export_path, q, *DINA_EM_ARGUMENTS, "--out", tmp_path / "fit")
    assert exit_code == 0
    assert all(
        expected_text in stdout
        for expected_text in ("24 students", "deviance", "Equivalent fractions", "Zoë Elm")
    )
    assert {"students.csv", "calibration.json", "reports.pdf"} <= {
        f.name for f in (tmp_path / "fit").iterdir()
    }

    (new_responses_path := tmp_path / "new.csv").write_text("student,Q1,Q4,Q7\n[bold]007,1,1,1\n")
    calibration_path = tmp_path / "fit" / "calibration.json"
    (student,) = json.loads(
        run_command("score", calibration_path, new_responses_path, "--partial", "--json")[1]
    )["students"]
    assert student["mastery"]["Equivalent fractions"] > 0.8
    assert student["calls"]["Multiplying"] == "not assessed"
    assert "[bold]007" in run_command("score", calibration_path, new_responses_path, "--partial")[1]


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (lambda: ["fit", *get_fraction15_paths("q.csv", "responses.csv")], "responses.csv"),
        (lambda: ["fit", *get_fraction15_paths(), "--model", "dyna"], "'dyna' is not a model"),
        (lambda: ["fit", *get_fraction15_paths(), "--starts", "many"], "Option starts"),
        (
            lambda: ["fit", *get_fraction15_paths(), "--out", *get_fraction15_paths("q.csv")],
            "Cannot write to",
        ),
        (lambda: ["read", "absent.csv"], "absent.csv cannot be opened"),
        (lambda: ["read", shared_data.get_path("exports", "qualtrics.csv")], "row 4, column Q1"),
        (
            lambda: ["score", *get_fraction15_paths("q.csv", "responses.csv")],
            "q.csv: This is not a Skillsight calibration",
        ),
    ],
    ids=range(7),
)
def test_invalid_input_exits_with_code_2_and_one_error_line(run_command, arguments, expected_text):
    exit_code, stdout, stderr = run_command(*arguments())
    assert (exit_code, stdout, stderr.count("\n")) == (2, "", 1)
    assert expected_text in stderr


def test_fit_joins_a_roster_for_covariates_and_links_to_a_calibration(run_command, tmp_path):
    (tmp_path / "r.csv").write_text(
        "student,Q1,Q2,Q3\n" + "".join(f"s{n},{n % 2},{n // 2 % 2},{n % 3 % 2}\n" for n in range(30))
    )
    (tmp_path / "q.csv").write_text("item,a,b\nQ1,1,0\nQ2,0,1\nQ3,1,1\n")
    (tmp_path / "students.csv").write_text("id,age\n" + "".join(f"s{n},{n % 7}\n" for n in range(30)))
    files = (tmp_path / "r.csv", tmp_path / "q.csv")
    source_result = skillsight.fit(skillsight.load(*files), model="dina", engine="em", fixed="guess=0.2")
    (tmp_path / "calibration.json").write_text(source_result.calibration.to_json())
    flags = (
        "--roster",
        tmp_path / "students.csv",
        "--covariates",
        "age",
        "--link-to",
        tmp_path / "calibration.json",
    )
    exit_code, stdout, _ = run_command("fit", *files, "--engine", "em", *flags)
    assert exit_code == 0
    assert all(
        text in stdout for text in ("Model dina", " 5 parameters", "effect on ability", "one unit less")
    )
