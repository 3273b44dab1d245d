"""Degenerate datasets that caused failures in other tools, fitted with both native engines."""

import json

import numpy as np
import pytest

import skillsight
from skillsight import Calibration, InputError, Result
from skillsight.results.diagnosis import Diagnosis, MasteryStatus, Thresholds
from skillsight.serialization.dataset import serialize_dataset
from tests.support import shared_data
from tests.support.dina_data import Q_ENTRIES, build_dataset, simulate_dina


@pytest.fixture(params=[{"model": "dina", "engine": "em"}, {"model": "lcdm", "engine": "em"}, {}], ids=str)
def fit_dataset(request):
    def run_fit(data):
        result = skillsight.fit(data, **request.param)
        json.dumps(result.to_dict(), allow_nan=False)
        return result

    return run_fit


def test_fit_reports_not_assessed_for_unused_skill_or_missing_responses(fit_dataset):
    scores, _ = simulate_dina(60)
    scores[0, Q_ENTRIES[:, 1] > 0] = -1
    scores[1] = -1
    actual = fit_dataset(build_dataset(scores, np.pad(Q_ENTRIES, [(0, 0), (0, 1)]))).to_dict()
    partial_student, absent_student, complete_student = actual["students"][:3]
    assert [status == "not assessed" for status in partial_student["calls"].values()] == [False, True, True]
    assert (absent_student["evidence"], set(absent_student["calls"].values())) == (False, {"not assessed"})
    assert complete_student["evidence"]
    assert (
        complete_student["mastery"]["c"]
        is complete_student["profile"][2]
        is actual["skills"][2]["mastered_share"]
        is None
    )
    assert "No item needs c" in " ".join(actual["notices"])


def test_fit_adds_notices_for_all_correct_all_incorrect_and_unanswered_items(fit_dataset):
    scores, _ = simulate_dina(60)
    scores[:, :3] = [1, 0, -1]
    notices = " ".join(fit_dataset(build_dataset(scores)).notices)
    for expected_text in ("Everyone got Q1 right", "Nobody got Q2 right", "Nobody answered Q3"):
        assert expected_text in notices


@pytest.mark.parametrize(
    ("student_count", "q_entries"), [(1, Q_ENTRIES), (40, Q_ENTRIES[:1, :1]), (40, np.ones((5, 1), int))]
)
def test_fit_returns_valid_mastery_for_single_student_item_or_skill(fit_dataset, student_count, q_entries):
    mastery = fit_dataset(
        build_dataset(simulate_dina(student_count, q_entries)[0], q_entries)
    ).diagnosis.mastery
    assert mastery.shape == (student_count, q_entries.shape[1])
    assert ((mastery >= 0) & (mastery <= 1)).all()


def test_deserialized_calibration_scores_new_student_without_refit(fit_dataset, tmp_path):
    scores, _ = simulate_dina(200)
    result = fit_dataset(build_dataset(scores))
    calibration_json = result.calibration.to_json()
    assert '"s17"' not in calibration_json
    items = result.data.q.items[::-1]
    (tmp_path / "new.csv").write_text(
        f"student,{','.join(items)}\n007,{','.join(map(str, scores[17, ::-1]))}\n"
    )
    (student,) = Calibration.from_json(calibration_json).score(tmp_path / "new.csv").to_dict()["students"]
    assert student["student"] == "007"
    assert list(student["mastery"].values()) == pytest.approx(result.diagnosis.mastery[17])


def test_result_round_trips_through_bytes_and_drop_rows_removes_student(fit_dataset):
    result = fit_dataset(
        build_dataset(simulate_dina(50)[0], notices=("s49 sat the test twice.", "Blanks are not counted."))
    )
    restored_result = Result.from_bytes(result.to_bytes(), result.data)
    assert restored_result.to_dict() == result.to_dict()
    remaining_result = restored_result.drop_rows([49])
    serialized_value = remaining_result.to_bytes() + serialize_dataset(remaining_result.data)
    assert b'"s49' not in serialized_value
    assert remaining_result.to_dict()["students"] == result.to_dict()["students"][:49]
    assert remaining_result.summary()["items"] == result.summary()["items"]


@pytest.mark.parametrize(
    ("corrupt_calibration", "expected_text"),
    [
        (lambda serialized_value: serialized_value.update(version=99), "newer Skillsight"),
        (lambda serialized_value: serialized_value["draws"]["shares"][0][0].pop(), "has been changed"),
        (lambda serialized_value: serialized_value["q"]["rows"].pop(), "has been changed"),
        (lambda serialized_value: serialized_value.clear(), "not a Skillsight calibration"),
    ],
)
def test_calibration_from_json_raises_for_invalid_content(corrupt_calibration, expected_text):
    serialized_value = skillsight.fit(
        build_dataset(simulate_dina()[0]), model="dina", engine="em"
    ).calibration.to_dict()
    corrupt_calibration(serialized_value)
    with pytest.raises(InputError, match=expected_text):
        Calibration.from_json(json.dumps(serialized_value))


def test_fit_reports_skills_as_not_measured_when_map_profiles_tie():
    actual = skillsight.fit(shared_data.load_dataset("fraction15"), model="dina", engine="em").to_dict()
    tied_students = [student for student in actual["students"] if None in student["profile"]]
    assert len(tied_students) > 50
    for student in tied_students:
        skills = [
            skill
            for skill, level in zip(student["mastery"], student["profile"], strict=True)
            if level is None
        ]
        assert student["not_measured"] == skills


def test_item_parameters_table_uses_parameter_names_of_each_item_model():
    models = dict.fromkeys([f"Q{n + 1}" for n in range(12)][::-1], "dina") | {"Q3": "rrum", "Q6": "lcdm"}
    table = skillsight.fit(build_dataset(simulate_dina()[0]), model=models, engine="em").tables()[
        "item_parameters"
    ]
    parameter_names_by_item = {}
    for item, parameter in zip(table["item"], table["parameter"], strict=True):
        parameter_names_by_item.setdefault(item, []).append(parameter)
    assert parameter_names_by_item["Q2"] == ["guess", "slip"]
    assert parameter_names_by_item["Q3"] == ["pi_star", "r_star[a]", "r_star[b]"]
    assert parameter_names_by_item["Q6"] == ["intercept", "main[a]", "main[b]", "interaction[a*b]"]


def test_fit_reports_one_probability_per_skill_level():
    student = skillsight.fit(
        shared_data.load_dataset("levels"), model="dina", engine="em", starts=1
    ).to_dict()["students"][0]
    assert [len(probabilities) for probabilities in student["levels"].values()] == [3, 3, 3, 3, 2]
    for skill, probabilities in student["levels"].items():
        assert (sum(probabilities), probabilities[-1]) == pytest.approx((1, student["mastery"][skill]))


def test_compute_accuracy_depends_on_thresholds():
    mastery, all_true = np.array([[0.1], [0.2], [0.6], [0.8], [0.9]]), np.ones((5, 1), bool)
    diagnosis = Diagnosis(mastery, all_true.astype(np.int8), np.ones(5), all_true, all_true)
    assert (
        diagnosis.classify_mastery().ravel().tolist()
        == [MasteryStatus.NOT_YET] * 2 + [MasteryStatus.UNSURE] + [MasteryStatus.MASTERED] * 2
    )
    assert np.ravel(diagnosis.compute_accuracy()) == pytest.approx([0.8, 0.85])
    assert np.ravel(diagnosis.compute_accuracy(Thresholds(0.5, 0.5))) == pytest.approx([1, 0.8])
    with pytest.raises(InputError):
        Thresholds(0.9, 0.1)
