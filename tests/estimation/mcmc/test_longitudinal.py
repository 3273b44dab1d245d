from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import log_expit
from scipy.stats import qmc

import skillsight
from tests.support import shared_data
from tests.support.extension_designs import build_growth_design, compute_coverage, simulate_two_occasions
from tests.support.simulated_data import DESIGNS, compute_recovery

SHORT_RUN_OPTIONS = {"structure": "higher-order", "model": "rdina", "chains": 2, "iterations": 300}


def test_the_means_covariance_and_anchors_are_recovered():
    growth_design = build_growth_design(student_count=500, occasion_count=3)
    data, true_profiles = growth_design.simulate_dataset(seed=1)
    result = skillsight.fit(data, model="rdina", chains=2, iterations=800, warmup=200)

    summary = result.summary()
    assert [entry["mean"] for entry in summary["occasions"]] == pytest.approx(
        growth_design.true_parameters.occasion_mean, abs=0.2
    )
    assert len(summary["anchors"]) == len(growth_design.true_parameters.anchor_sd)
    assert (
        np.concatenate(list(compute_coverage(result, growth_design.true_parameters).values())).mean() > 0.88
    )
    assert ((result.diagnosis.mastery > 0.5) == true_profiles).mean() > 0.85


def test_gained_minus_lost_equals_the_change_since_the_previous_observed_occasion():
    data, _ = build_growth_design(student_count=20, occasion_count=3, absence_rate=0.3).simulate_dataset(
        seed=2
    )
    diagnosis = skillsight.fit(data, **SHORT_RUN_OPTIONS).diagnosis

    previous_row_by_student = {}
    for row, student in enumerate(data.students):
        expected_change = (
            diagnosis.mastery[row] - diagnosis.mastery[previous_row_by_student[student]]
            if student in previous_row_by_student
            else [np.nan] * 4
        )
        assert diagnosis.gained[row] - diagnosis.lost[row] == pytest.approx(
            expected_change, abs=0.01, nan_ok=True
        )
        previous_row_by_student[student] = row


def test_the_result_is_the_same_on_any_number_of_threads():
    data, _ = build_growth_design(student_count=20, occasion_count=2).simulate_dataset(seed=3)
    serial_result, threaded_result = (
        skillsight.fit(data, threads=threads, **SHORT_RUN_OPTIONS) for threads in (1, 2)
    )
    assert np.array_equal(serial_result.draws.values, threaded_result.draws.values)
    assert np.array_equal(serial_result.diagnosis.mastery, threaded_result.diagnosis.mastery)
    assert serial_result.estimate.deviance == threaded_result.estimate.deviance


def collect_no_anchor_notices(data):
    return [notice for notice in skillsight.fit(data, **SHORT_RUN_OPTIONS).notices if "No anchors" in notice]


def test_occasions_without_common_items_produce_a_notice():
    assert not collect_no_anchor_notices(
        build_growth_design(student_count=15, occasion_count=3).simulate_dataset(seed=4)[0]
    )
    (notice,) = collect_no_anchor_notices(
        build_growth_design(student_count=15, occasion_count=2, anchor_count=0).simulate_dataset(seed=4)[0]
    )
    assert "easier or harder" in notice


def test_the_notice_names_the_unlinked_occasion():
    data, _ = build_growth_design(student_count=15, occasion_count=3).simulate_dataset(seed=4)
    data.scores[data.occasion == 2, :4] = -1
    (notice,) = collect_no_anchor_notices(replace(data, occasions=("autumn", "winter", "spring")))
    assert "tie spring to autumn and winter" in notice


def integrate_rdina_deviance(data, point):
    """Long-DINA without anchors, from its definition: all profiles, and quasi-Monte Carlo over θ."""
    q_entries = data.q.required_levels
    profiles = np.array(list(product([0, 1], repeat=q_entries.shape[1])))
    intercepts, effects = point.coefficients.reshape(-1, 2).T
    item_logits = intercepts + effects * (profiles @ q_entries.T == q_entries.sum(1))
    # [row, profile]
    likelihoods = np.exp(
        (data.scores == 1) @ log_expit(item_logits).T + (data.scores == 0) @ log_expit(-item_logits).T
    )
    abilities = qmc.MultivariateNormalQMC(point.occasion_mean, point.occasion_covariance, rng=1).random(2**13)
    # [student, point]
    student_likelihoods = np.ones((len(data.latest_rows), len(abilities)))
    for occasion, ability in enumerate(abilities.T):
        logits = point.slope * ability[:, None] - point.difficulty
        profile_probabilities = np.exp(profiles @ log_expit(logits).T + (1 - profiles) @ log_expit(-logits).T)
        rows = data.occasion == occasion
        student_likelihoods[data.student_index[rows]] *= likelihoods[rows] @ profile_probabilities
    return -2 * np.log(student_likelihoods.mean(1)).sum()


def test_rotation_is_linked_by_items_administered_to_different_students_on_different_occasions():
    result = skillsight.fit(shared_data.load_dataset("rotation"), **SHORT_RUN_OPTIONS)
    summary = result.summary()
    means = [entry["mean"] for entry in summary["occasions"]]
    assert len(means) == 5
    assert means[0] == 0 < min(means[1:])
    assert summary["anchors"] == []
    assert not any("No anchors" in notice for notice in result.notices)
    assert summary["fit"]["deviance"] == pytest.approx(
        integrate_rdina_deviance(result.data, result.estimate.point),
        abs=1 + 4 * summary["fit"]["deviance_error"],
    )


def test_two_quizzes_of_a_class_are_calibrated_by_default_under_an_additive_model():
    simulations = [simulate_two_occasions(DESIGNS["additive"], seed) for seed in range(4)]
    fits = [
        skillsight.fit(data, structure="higher-order", chains=1, iterations=1_000) for data, _ in simulations
    ]
    assert set(fits[0].model.item_model_name.values()) == {"flexible", "llm"}
    mastery, true_profiles = (
        np.vstack([fit.diagnosis.mastery for fit in fits]),
        np.vstack([true_profiles for _, true_profiles in simulations]),
    )
    actual = compute_recovery(mastery, true_profiles)
    assert actual.confident_error_rate < 0.04
    assert actual.expected_accuracy == pytest.approx(actual.accuracy, abs=0.04)
