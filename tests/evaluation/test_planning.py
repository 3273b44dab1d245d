from dataclasses import replace

import numpy as np
import pytest

from skillsight import InputError
from skillsight.data import QMatrix
from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation import analyse
from skillsight.evaluation.planning.generating_model import build_generating_model
from skillsight.evaluation.settings import PopulationSettings
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.model.simulate import simulate
from tests.support.analysis_checks import assert_valid_result
from tests.support.evaluation_designs import BASIC_Q, STEPS_Q, TESTLETS_Q, EvaluationDesign

UNBALANCED_Q = QMatrix.from_array(
    np.array([[1, 0, 0]] * 6 + [[0, 1, 0]] * 2), list("12345678"), ["well", "thinly", "never"]
)


@pytest.mark.parametrize(("q", "item_model"), [(STEPS_Q, "gdina"), (TESTLETS_Q, "llm")])
def test_simulated_pattern_frequencies_match_likelihood(q, item_model):
    model, point = build_generating_model(
        replace(q, rows=q.rows[:7]), item_model, PopulationSettings(hierarchy="a>b")
    )
    patterns, counts = np.unique(
        simulate(model, point, 50_000, np.random.default_rng(1)).responses, axis=0, return_counts=True
    )
    rows = np.zeros(len(patterns), int)
    pattern_evaluator = LikelihoodEvaluator(model, EncodedResponses(patterns, rows, rows + 1.0, rows, rows))
    expected = 50_000 * np.exp(
        pattern_evaluator.compute_log_likelihood(
            model.compute_node_probabilities(point), model.structure.compute_class_proportions(point)
        )
    )
    assert abs((counts - expected) / np.sqrt(expected)).max() < 4


def test_plan_identifies_low_accuracy_skill_and_best_additional_item():
    actual = analyse("plan", UNBALANCED_Q, students=600, replications=2)
    assert_valid_result(actual)
    six_item_accuracy, two_item_accuracy, unmeasured_accuracy = actual["skills"]["Accuracy at 0.5"]
    assert six_item_accuracy > 0.96 > 0.92 > two_item_accuracy > 0.82
    assert unmeasured_accuracy is None
    assert "never" in actual.notes[0]
    assert actual["best_question"] == "thinly"
    extended_q = replace(UNBALANCED_Q, rows=(*UNBALANCED_Q.rows, UNBALANCED_Q.rows[-1]._replace(item="9")))
    accuracy_before, accuracy_after = (
        analyse("plan", q, students=2000, replications=4)["skills"]["Accuracy at 0.5"][1]
        for q in (UNBALANCED_Q, extended_q)
    )
    assert actual["added"]["Gain there"][0] == pytest.approx(accuracy_after - accuracy_before, abs=0.015)


def test_plan_raises_on_invalid_settings():
    with pytest.raises(InputError, match="testlet"):
        analyse("plan", TESTLETS_Q, rule="acdm")
    with pytest.raises(InputError, match="add up to less than 1"):
        analyse("plan", BASIC_Q, guess=0.6, slip=0.5)


def test_recovery_analysis_recovers_true_model():
    design = EvaluationDesign()
    actual = analyse("recovery", design.fit(design.simulate_dataset(1)), replications=20)
    assert actual["mad"] < 0.01
    assert actual["coverage"] == pytest.approx(0.95, abs=0.03)
    assert actual["skills"]["Found"] == pytest.approx(actual["skills"]["Claimed"], abs=0.01)


def test_study_rmse_is_lower_with_true_model_and_larger_sample():
    actual = analyse("study", BASIC_Q, students=[100, 1000], fitted_rules=["dina", "dino"], replications=4)
    assert_valid_result(actual)
    small_sample_rmse, large_sample_rmse, _, misspecified_rmse = actual["conditions"]["RMSE of guess"]
    assert large_sample_rmse < small_sample_rmse / 2
    assert large_sample_rmse < misspecified_rmse / 2


def test_strategies_study_runs_24_conditions_and_reproduces_published_results():
    actual = analyse("strategies", replications=3)
    assert_valid_result(actual)
    assert actual["fits"] == 24 * 3
    assert [len(actual[table]["N"]) for table in ("deviations", "errors")] == [6, 6]
    # A single-strategy model fitted to two-strategy data overestimates guess.
    deviations = actual["deviations"]
    assert (
        deviations["Multiple fitted by Single: g"][-1] > 3 * deviations["Multiple fitted by Multiple: g"][-1]
    )
    single_accuracy, single_as_multiple_accuracy, multiple_as_single_accuracy, multiple_accuracy = actual[
        "classification"
    ]["N = 2,000, J = 20"]
    assert single_accuracy > single_as_multiple_accuracy
    assert multiple_accuracy > multiple_as_single_accuracy
