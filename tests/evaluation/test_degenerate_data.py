"""On degenerate data, undefined statistics report a reason and the other statistics are computed."""

from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING, QMatrix
from skillsight.evaluation import analyse
from tests.support.analysis_checks import assert_valid_result, run_every_analysis
from tests.support.evaluation_designs import EvaluationDesign, build_q_matrix

ENGINE_OPTIONS = [{}, {"engine": "mcmc", "starts": None, "chains": 1, "iterations": 100}]
SINGLE_CANDIDATE_SETTINGS = {"candidates": [{"structure": "independent"}]}


def parse_q_rows(*rows):
    required_levels = np.array([list(row) for row in rows], int)
    return QMatrix.from_array(
        required_levels,
        [f"I{index}" for index in range(len(required_levels))],
        "abcd"[: required_levels.shape[1]],
    )


def test_disjoint_booklets_use_only_observed_item_pairs():
    design = EvaluationDesign(q=parse_q_rows(*["10", "01", "11"] * 6))
    data = design.simulate_dataset(1)
    data.scores[::2, :9] = data.scores[1::2, 9:] = MISSING
    analysis_results = run_every_analysis(design.fit(data), compare=SINGLE_CANDIDATE_SETTINGS)
    assert analysis_results["m2"]["m2_df"] == 2 * 45 - 36 - 3
    assert analysis_results["pairs"].to_dict()["plots"][0]["values"][0][9] is None
    assert analysis_results["pairs"].notes[0].startswith("81 of the 153 pairs have no value")


def test_evaluate_omits_m2_without_degrees_of_freedom():
    design = EvaluationDesign(q=parse_q_rows("100", "010", "001", "111"))
    result = design.fit(design.simulate_dataset(1))
    actual = skillsight.evaluate(result).to_dict()
    assert (actual["m2"], actual["m2_df"], actual["rmsea2"]) == (None, None, None)
    assert "no degrees of freedom" in actual["reasons"]["rmsea2"]
    assert actual["srmsr"] < 0.05
    run_every_analysis(result)


def set_first_item_correct(data):
    data.scores[:, 0] = 1


def set_all_incorrect(data):
    data.scores[:] = 0


def set_first_item_missing(data):
    data.scores[:, 0] = MISSING


def set_first_skill_missing(data):
    data.scores[:, data.q.required_levels[:, 0] > 0] = MISSING


def retain_one_response_per_student(data):
    data.scores[np.arange(len(data))[:, None] % 15 != np.arange(15)] = MISSING


@pytest.mark.parametrize("engine", ENGINE_OPTIONS, ids=["em", "mcmc"])
@pytest.mark.parametrize(
    "corrupt_data",
    [
        set_first_item_correct,
        set_all_incorrect,
        set_first_item_missing,
        set_first_skill_missing,
        retain_one_response_per_student,
    ],
)
def test_analyses_succeed_on_degenerate_responses(corrupt_data, engine):
    design = EvaluationDesign("gdina", 150)
    data = design.simulate_dataset(1)
    corrupt_data(data)
    assert not run_every_analysis(design.fit(data, **engine), compare=SINGLE_CANDIDATE_SETTINGS)[
        "accuracy"
    ].reason


@pytest.mark.parametrize("engine", ENGINE_OPTIONS, ids=["em", "mcmc"])
@pytest.mark.parametrize(
    "design",
    [
        EvaluationDesign(student_count=1),
        EvaluationDesign(student_count=150, q=parse_q_rows("1")),
        EvaluationDesign(student_count=150, q=parse_q_rows(*"11111")),
        EvaluationDesign(student_count=150, q=parse_q_rows(*["100", "001"] * 3)),
    ],
    ids=["one student", "one item", "one skill", "a skill that no item needs"],
)
def test_analyses_succeed_on_minimal_designs(design, engine):
    assert not run_every_analysis(
        design.fit(design.simulate_dataset(1), **engine), compare=SINGLE_CANDIDATE_SETTINGS
    )["success"].reason


def test_accuracy_is_none_for_unmeasured_skill():
    design = EvaluationDesign(q=parse_q_rows(*["100", "001"] * 3))
    accuracy = analyse("accuracy", design.fit(design.simulate_dataset(1)))["skills"]["Accuracy of the calls"]
    assert [skill_accuracy is None for skill_accuracy in accuracy] == [False, True, False]


def test_analyses_handle_1500_items():
    design = EvaluationDesign(student_count=120, q=build_q_matrix(item_count=1500))
    analysis_results = skillsight.evaluate(
        design.fit(design.simulate_dataset(1)), ["m2", "persons", "rmsd", "pairs"]
    )
    for analysis_result in analysis_results.values():
        assert_valid_result(analysis_result)
    assert "at most 130 items" in analysis_results.to_dict()["reasons"]["m2"]
    assert analysis_results["persons"]["unusual_share"] < 0.1
    assert len(analysis_results["pairs"].plots[0].names) == 100


def test_m2_df_excludes_group_with_zero_weights():
    design = EvaluationDesign(student_count=300, options={"group": "half", "weight": "weight"})
    data = design.simulate_dataset(1)
    data = replace(data, roster=data.roster | {"weight": data.roster["half"]})
    assert run_every_analysis(design.fit(data), compare=SINGLE_CANDIDATE_SETTINGS)["m2"]["m2_df"] == 120 - 37
