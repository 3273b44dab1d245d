import numpy as np
import pytest
from numba import njit
from scipy.stats import beta

from skillsight.model.simulate import simulate
from skillsight.numerics.special import log_beta_cdf
from tests.support import rank_calibration
from tests.support.model_cases import CASES, FEATURE_CASES
from tests.support.rank_calibration import compute_rank_z_scores, uses_class_sampler

MAX_Z_SCORE = 4.2


@pytest.mark.parametrize("name", [name for name, case in FEATURE_CASES.items() if uses_class_sampler(case)])
def test_true_parameter_ranks_are_uniform(name):
    z_scores = compute_rank_z_scores(FEATURE_CASES[name], dataset_count=60, draw_count=9, thin=10)
    assert {check: score for check, score in z_scores.items() if not abs(score) < MAX_Z_SCORE} == {}


@pytest.mark.parametrize("case", ["dina, saturated", "priors by item, groups"])
def test_overrelaxed_draws_are_calibrated_with_150_students(case):
    z_scores = compute_rank_z_scores(
        CASES[case], dataset_count=100, draw_count=19, thin=11, student_count=150
    )
    assert {check: score for check, score in z_scores.items() if not abs(score) < MAX_Z_SCORE} == {}


def test_calibration_fails_when_responses_come_from_other_parameters(monkeypatch):
    def simulate_from_independent_draw(model, _true_parameters, student_count, rng):
        return simulate(model, rank_calibration.sample_prior(model, rng)[0], student_count, rng)

    monkeypatch.setattr(rank_calibration, "simulate", simulate_from_independent_draw)
    with np.errstate(divide="ignore"):  # The rank can be 0 in every replication.
        z_scores = compute_rank_z_scores(
            CASES["dina, saturated"], dataset_count=30, draw_count=9, thin=10, student_count=150
        )
    assert z_scores["log-likelihood: mean"] < -MAX_Z_SCORE


def test_log_beta_cdf_matches_scipy():
    compiled_log_beta_cdf = njit(lambda x, a, b: log_beta_cdf(x, a, b))
    for a, b in [(1.0, 1.0), (1.0, 3.0), (0.1, 5.0), (5.0, 0.1), (2.5, 2.5), (300.0, 900.0)]:
        for x in (0.01, 0.24, 0.26, 0.5, 0.999):
            assert np.exp(compiled_log_beta_cdf(x, a, b) - beta.logcdf(x, a, b)) == pytest.approx(
                1
            ) or not beta.cdf(x, a, b)
