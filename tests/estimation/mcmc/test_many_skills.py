from dataclasses import replace

import numpy as np
import pytest

import skillsight
from tests.support.simulated_data import DESIGNS, compute_recovery, simulate_dataset

SHORT_RUN_OPTIONS = {"chains": 2, "iterations": 600}


@pytest.fixture(scope="module")
def fit_with_true_profiles():
    data, true_profiles = simulate_dataset(DESIGNS["DINA"], 60, seed=1, item_count=150, skill_count=50)
    data.scores[1] = data.scores[0]
    data.scores[2] = -1
    return skillsight.fit(data, **SHORT_RUN_OPTIONS), true_profiles


def test_auto_fit_with_50_skills_is_accurate_and_calibrated(fit_with_true_profiles):
    result, true_profiles = fit_with_true_profiles
    assert (result.options.engine, result.options.structure) == ("mcmc", "higher-order")
    actual = compute_recovery(result.diagnosis.mastery[3:], true_profiles[3:])
    assert actual.accuracy > 0.83
    assert actual.expected_accuracy == pytest.approx(actual.accuracy, abs=0.03)
    assert actual.confident_error_rate < 0.04


def test_identical_responses_give_identical_mastery(fit_with_true_profiles):
    mastery = fit_with_true_profiles[0].diagnosis.mastery
    assert np.array_equal(mastery[0], mastery[1])


def test_student_without_responses_is_retained_as_not_assessed(fit_with_true_profiles):
    diagnosis = fit_with_true_profiles[0].diagnosis
    assert not diagnosis.is_assessed[2].any()
    assert np.isfinite(diagnosis.mastery[2]).all()


def test_score_matches_fit_on_same_responses(fit_with_true_profiles):
    result, _ = fit_with_true_profiles
    rows = np.arange(3, 8)
    scoring_result = result.score(result.data.take(rows))
    assert abs(scoring_result.diagnosis.mastery - result.diagnosis.mastery[rows]).mean() < 0.02


def test_profiles_and_mastery_probabilities_satisfy_hierarchy():
    data, _ = simulate_dataset(DESIGNS["additive"], 30, seed=2, item_count=60, skill_count=20)
    diagnosis = skillsight.fit(
        data, hierarchy="A1>A10>A20", structure="independent", **SHORT_RUN_OPTIONS
    ).diagnosis
    assert (np.diff(diagnosis.profile[:, [0, 9, 19]]) <= 0).all()
    assert (np.diff(diagnosis.mastery[:, [0, 9, 19]]) < 0.03).all()


def test_fit_is_finite_with_one_student_and_1500_items():
    data, _ = simulate_dataset(DESIGNS["DINA"], 1, seed=3, item_count=1500, skill_count=17)
    result = skillsight.fit(replace(data, scores=np.ones_like(data.scores)), chains=1, iterations=40)
    assert np.isfinite(result.estimate.deviance)
    assert np.isfinite(result.diagnosis.mastery).all()
