"""New students' responses are scored by the scoring rules of the calibration sample."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import skillsight
from skillsight import Calibration, InputError
from skillsight.data import MISSING
from skillsight.reading import File, add_occasion
from skillsight.serialization.dataset import deserialize_dataset, serialize_dataset
from skillsight_cli import app
from tests.fixtures import RELEASE_DIRECTORY

ITEMS = [f"Q{number}" for number in range(1, 7)]


def build_csv(rows):
    return File("table.csv", "\n".join(",".join(map(str, row)) for row in rows).encode())


Q_FILE = build_csv([["item", "a", "b"], *([item, n % 2, 1 - n % 2] for n, item in enumerate(ITEMS))])


def build_responses(rows, items=ITEMS, extra_rows=()):
    return build_csv([["student", *items], *extra_rows, *([f"s{n}", *row] for n, row in enumerate(rows))])


def sample_rows(values):
    return np.random.default_rng(0).choice(values, (40, len(ITEMS))).tolist()


def fit_calibration(responses, **read_options):
    """Fit, passing the dataset and the calibration through their stored formats."""
    data = deserialize_dataset(serialize_dataset(skillsight.load(responses, Q_FILE, **read_options)))
    result = skillsight.fit(data, model="dina", engine="em", starts=1)
    return result, Calibration.from_json(result.calibration.to_json())


def score_row(calibration, row, extra_rows=(), **options):
    responses = build_responses([row], ITEMS[: len(row)], extra_rows)
    return calibration.score(responses, **options).data.scores[0].tolist()


@pytest.mark.parametrize(
    ("values", "row", "read_options"),
    [
        ("012", "111111", {"marks": "full"}),
        ("012", "111111", {"maximums": 2}),
        ("01234", "121212", {"marks": "half"}),
        ("012", "101101", {"marks": "steps"}),
        (["0", "0.5", "1"], ["0.5"] * 6, {"marks": "steps"}),
        ("ABCD", "ABCAAA", {"key": "ABCDAB"}),
        ("1234", "111111", {"key": "1,2,3,4,1,2"}),
        ("019", "919101", {"missing": 9}),
        (["0", "1", ""], ["1", "", "0", "", "1", "1"], {"blanks": "wrong"}),
        (["A", "B", ""], ["A", "", "B", "", "A", "A"], {"key": "AAABBB", "skipped": "blank"}),
    ],
)
def test_a_new_student_gets_the_result_of_a_fitted_student_with_the_same_row(values, row, read_options):
    result, calibration = fit_calibration(
        build_responses([list(row), *sample_rows(list(values))]), **read_options
    )
    scoring_result = calibration.score(build_responses([list(row)]))
    assert scoring_result.data.scores[0].tolist() == result.data.scores[0].tolist()
    assert scoring_result.diagnosis.mastery[0] == pytest.approx(result.diagnosis.mastery[0], abs=1e-6)


def test_explicit_read_options_and_maximums_override_inherited_values():
    _, calibration = fit_calibration(build_responses(sample_rows([0, 1, 2])), marks="full")
    assert score_row(calibration, [1, 2] * 3, marks="half") == [1] * 6
    assert score_row(calibration, [1, 0] * 3, maximums=1) == [1, 0] * 3
    assert score_row(calibration, [2, 4] * 3, [["Points possible", *[4] * 6]]) == [0, 1] * 3


def test_a_corrected_key_overrides_the_same_key_row_in_the_new_file():
    key_row = [["key", *"AAAAAA"]]
    _, calibration = fit_calibration(build_responses(sample_rows(list("AB")), extra_rows=key_row), key="Q2=B")
    assert score_row(calibration, "AAAAAA", key_row) == [1, 0, 1, 1, 1, 1]
    assert score_row(calibration, "AAAAAA", key="Q1=B") == [0, 0, 1, 1, 1, 1]
    assert score_row(calibration, "101010") == [1, 0] * 3


def test_scores_outside_the_calibrated_range_are_rejected_and_add_no_steps():
    _, calibration = fit_calibration(build_responses(sample_rows([0, 1])), marks="steps")
    assert score_row(calibration, [0.5, 1] * 3) == [0, 1] * 3
    with pytest.raises(InputError, match="above the full marks, 1"):
        score_row(calibration, [2, 1] * 3)
    with pytest.raises(InputError, match="outside the earlier class's marks"):
        score_row(calibration, [-1, 1] * 3)
    assert score_row(calibration, [-1, 1] * 3, missing=-1) == [MISSING, 1] * 3


def test_a_single_student_with_a_reordered_version_is_reordered():
    headers = ["version", *ITEMS]
    rows = [["AB"[n % 2], *row] for n, row in enumerate(sample_rows([0, 1]))]
    _, calibration = fit_calibration(build_responses(rows, headers), order="B=6,5,4,3,2,1")
    scoring_result = calibration.score(build_responses([["B", 1, 1, 0, 0, 0, 0]], headers))
    assert scoring_result.data.scores.tolist() == [[0, 0, 0, 0, 1, 1]]
    with pytest.raises(InputError, match="version C"):
        calibration.score(build_responses([["C", 1, 1, 0, 0, 0, 0]], headers))


def test_a_file_with_few_of_the_questions_needs_confirmation():
    _, calibration = fit_calibration(build_responses(sample_rows([0, 1])))
    with pytest.raises(InputError, match="match 2 of 6 questions"):
        score_row(calibration, [1, 0])
    assert score_row(calibration, [1, 0], partial=True) == [1, 0, *[MISSING] * 4]
    assert score_row(calibration, [1, 0, 1, 0, 1])[-1] == MISSING
    with pytest.raises(InputError, match="match 5 of 6 questions"):
        score_row(calibration, [1, 0, 1, 0, 1], partial=False)


def test_scoring_rules_are_stored_per_quiz():
    first_dataset = skillsight.load(build_responses(sample_rows([0, 1])), Q_FILE)
    second_dataset = skillsight.load(build_responses(sample_rows([0, 1, 2])), Q_FILE, marks="half")
    quiz_scoring_rules = add_occasion(first_dataset, second_dataset, "May", {"Q1": "Q3"}).markings
    assert [scoring_rules.marks for scoring_rules in quiz_scoring_rules] == [None, "half"]
    assert [scoring_rules.items["Q3"].maximum for scoring_rules in quiz_scoring_rules] == [1, 2]
    assert quiz_scoring_rules[1].items["Q2 (May)"].maximum == 2


def test_version_1_calibration_raises_or_notifies_on_ambiguous_scores():
    calibration_record = fit_calibration(build_responses(sample_rows([0, 1, 2])), marks="half")[
        1
    ].to_dict() | {"version": 1}
    del calibration_record["markings"]
    calibration = Calibration.from_json(json.dumps(calibration_record))
    for row, options, message in [
        ([1] * 6, {}, "1 may be a partial mark"),
        ([0, 2] * 3, {"marks": "full"}, "State the full marks"),
        ([1, 2] * 3, {"maximums": 2}, "Say when an answer is right"),
    ]:
        with pytest.raises(InputError, match=message):
            score_row(calibration, row, **options)
    assert score_row(calibration, [1, 0] * 3, maximums=2, marks="half") == [1, 0] * 3
    notices = calibration.score(build_responses([[1, 0] * 3])).notices
    assert any("A mark of 1 was taken as full marks" in notice for notice in notices)


def test_release_dataset_has_no_scoring_rules():
    (path,) = (RELEASE_DIRECTORY / "archives").glob("dataset*")
    assert deserialize_dataset(path.read_bytes()).markings is None


def test_score_command_inherits_scoring_rules_and_accepts_partial(tmp_path):
    result, calibration = fit_calibration(build_responses(sample_rows([0, 1, 2])), marks="full")
    (tmp_path / "calibration.json").write_text(calibration.to_json())
    (tmp_path / "late.csv").write_bytes(build_responses([[1, 1]], ITEMS[:2]).content)
    arguments = ["score", str(tmp_path / "calibration.json"), str(tmp_path / "late.csv"), "--json"]
    assert CliRunner().invoke(app, arguments).exit_code != 0
    (student,) = json.loads(CliRunner().invoke(app, [*arguments, "--partial"]).stdout)["students"]
    expected = result.score(build_responses([[0, 0]], ITEMS[:2]), partial=True).to_dict()["students"][0]
    assert student["mastery"] == pytest.approx(expected["mastery"])
