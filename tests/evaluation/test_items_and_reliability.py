from functools import cache

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from skillsight.evaluation import analyse
from skillsight.evaluation.planning.generating_model import build_generating_model
from skillsight.evaluation.reliability.correlations import compute_tetrachoric
from skillsight.evaluation.settings import PopulationSettings
from skillsight.model.simulate import sample_responses, simulate
from tests.support.evaluation_designs import EvaluationDesign


@cache
def simulate_and_fit():
    generating_model = build_generating_model(
        EvaluationDesign().q, "dina", PopulationSettings(guess=0.3, slip=0.2, correlation=0.6)
    )
    simulation = simulate(*generating_model, 4000, np.random.default_rng(1))
    return generating_model, simulation, EvaluationDesign().fit(simulation.to_dataset(generating_model.model))


def test_success_analysis_labels_latent_groups_and_intervals_cover_true_values():
    groups = analyse("success", simulate_and_fit()[2])["groups"]
    assert groups["Skills held"][:2] + groups["Skills held"][12:14] == ["none", "a", "not all", "a + b"]
    true_values = np.tile([0.3, 0.8], 15)
    assert np.mean((groups["Low"] < true_values) & (true_values < groups["High"])) >= 0.85
    assert np.max(np.subtract(groups["High"], groups["Low"])) < 0.07


def test_classical_item_statistics_match_formulas():
    result = simulate_and_fit()[2]
    scores, items = result.data.scores, analyse("quality", result)["items"]
    assert items["Share right"] == pytest.approx(scores.mean(0))
    for header, item_weight in [("Item-total correlation", 0), ("Item-rest correlation", 1)]:
        assert items[header] == pytest.approx(
            [np.corrcoef(item, scores.sum(1) - item_weight * item)[0, 1] for item in scores.T]
        )
    assert items["Discrimination"] == pytest.approx([0.5] * 15, abs=0.05)


@pytest.mark.parametrize(("lower_threshold", "upper_threshold"), [(0.5, 0.5), (0.2, 0.8)])
def test_accuracy_and_consistency_match_simulation_at_thresholds(lower_threshold, upper_threshold):
    generating_model, simulation, result = simulate_and_fit()
    retest = simulation._replace(
        responses=sample_responses(
            *generating_model, simulation.profiles, simulation, np.random.default_rng(2)
        )
    )
    first_statuses, retest_statuses = (
        np.select([entry.mastery >= upper_threshold, entry.mastery <= lower_threshold], [1, 0], -1)
        for entry in (result.diagnosis, result.score(retest.to_dataset(generating_model.model)).diagnosis)
    )
    actual = analyse("accuracy", result, not_yet=lower_threshold, mastered=upper_threshold)
    assert actual["call_accuracy"] == pytest.approx(
        (first_statuses == simulation.profiles).sum() / (first_statuses >= 0).sum(), abs=0.01
    )
    assert actual["call_consistency"] == pytest.approx((first_statuses == retest_statuses).mean(), abs=0.015)
    assert actual["profile_accuracy"] == pytest.approx(
        (result.diagnosis.profile == simulation.profiles).all(1).mean(), abs=0.02
    )


def test_compute_tetrachoric_inverts_bivariate_normal_cdf():
    true_values, thresholds = np.array([-0.7, 0, 0.5, 0.95]), [0.5, -0.3]
    joint_probabilities = np.array(
        [multivariate_normal.cdf(thresholds, cov=[[1, entry], [entry, 1]]) for entry in true_values]
    )
    assert compute_tetrachoric(
        *np.tile(norm.cdf(thresholds), (4, 1)).T, joint_probabilities
    ) == pytest.approx(true_values, abs=0.002)
    assert analyse("correlations", simulate_and_fit()[2])["mean_correlation"] == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize("student_count", [1500, 40_000])
def test_bootstrap_errors_match_analytic_errors_under_true_model(student_count):
    design = EvaluationDesign(student_count=student_count)
    actual = analyse("bootstrap", design.fit(design.simulate_dataset(1)), replications=60)
    assert actual["ratio"] == pytest.approx(1, abs=0.08)
