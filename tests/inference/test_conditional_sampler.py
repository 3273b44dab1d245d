"""Compare sampled posteriors and likelihoods with exact sums over all profiles."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, logit

from skillsight.data import QMatrix
from skillsight.estimation.chains.initial_values import sample_initial_coefficients
from skillsight.estimation.plan import plan_fit
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.posterior import compute_person_posterior
from skillsight.inference.sampled import (
    estimate_marginal_log_likelihood,
    profile_limit,
    sample_person_posterior,
)
from skillsight.model import Parameters, build_model
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions
from tests.support.brute_force import generate_random_case


@pytest.fixture(params=["attribute by attribute", "whole profiles"], autouse=True)
def sampling_method(request, monkeypatch):
    if request.param == "attribute by attribute":
        monkeypatch.setattr(profile_limit, "MAX_SUMMED_PROFILES", 0)


def add_draw_axis(parameters):
    return parameters.map(lambda array: array[None])


@pytest.mark.parametrize("seed", range(8))
def test_sampled_posterior_and_likelihood_match_exact_on_random_models(seed):
    data, options = generate_random_case(seed, student_count=20, testlets=seed % 3 == 0)
    options |= {"structure": "independent" if seed % 4 == 1 else "higher-order"}
    model, encoded, *_ = plan_fit(data, FitOptions(**options))
    rng, shape = np.random.default_rng(seed), (len(model.groups), len(model.attributes))
    true_parameters = Parameters(
        sample_initial_coefficients(model, rng),
        difficulty=rng.normal(size=shape),
        slope=rng.uniform(0.5, 2.5, shape) * model.structure.has_slope,
        testlet_sd=rng.uniform(0.5, 1.5, len(data.q.testlets)),
    )
    exact_posterior, sampled_posterior = (
        compute_posterior(model, add_draw_axis(true_parameters), encoded, 1, threads=1)
        for compute_posterior in (compute_person_posterior, sample_person_posterior)
    )
    attribute_errors, strategy_errors = np.split(
        abs(sampled_posterior.reported_quantities - exact_posterior.reported_quantities),
        [len(model.attributes)],
        axis=1,
    )
    assert attribute_errors.max() < 0.05
    assert attribute_errors.mean() < 0.008
    assert strategy_errors.max(initial=0) < 0.08
    has_dominant_mode = exact_posterior.map_probability > 0.65
    assert (
        sampled_posterior.map_profile[has_dominant_mode] == exact_posterior.map_profile[has_dominant_mode]
    ).all()

    expected = LikelihoodEvaluator(model, encoded).compute_log_likelihood(
        model.compute_node_probabilities(true_parameters),
        model.structure.compute_class_proportions(true_parameters),
    )
    log_likelihood, standard_error = estimate_marginal_log_likelihood(
        model, true_parameters, encoded, 1, draw_count=3000
    )
    assert np.all(abs(log_likelihood - expected) < 0.02 + 5 * standard_error)
    assert np.median(standard_error) < 0.05
    assert abs(log_likelihood.sum() - expected.sum()) < 4 * np.linalg.norm(standard_error) + 1e-3


Q_ENTRIES = np.array([[1, 0], [0, 1], [1, 1], [1, 0], [0, 1]])
ANCHOR_INDEX = 2
TRUE_PARAMETERS = Parameters(
    np.array([-1.5, 3.0] * 5),
    difficulty=np.array([[0.5, -0.3]]),
    slope=np.array([[1.0, 2.0]]),
    occasion_mean=np.array([0.0, 0.3, 0.8]),
    occasion_covariance=np.array([[1, 0.8, 0.7], [0.8, 1.2, 0.9], [0.7, 0.9, 1.5]]),
    anchor_sd=np.array([1.5]),
)


def enumerate_trajectories(responses):
    """Return all profile trajectories [trajectory, occasion, skill] and their joint probabilities.

    `responses` has shape [occasion, item].
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    weights = weights / weights.sum()
    node_coordinates = np.array(list(product(nodes, repeat=3)))
    ability = (
        TRUE_PARAMETERS.occasion_mean
        + node_coordinates @ np.linalg.cholesky(TRUE_PARAMETERS.occasion_covariance).T
    )
    mastery_probability = expit(ability[..., None] * TRUE_PARAMETERS.slope - TRUE_PARAMETERS.difficulty)
    trajectories = np.array(list(product([False, True], repeat=6))).reshape(-1, 3, 2)
    prior = np.where(trajectories[:, None], mastery_probability, 1 - mastery_probability).prod(
        (2, 3)
    ) @ np.prod(list(product(weights, repeat=3)), 1)
    base_logit = logit(np.where(trajectories @ Q_ENTRIES.T == Q_ENTRIES.sum(1), expit(1.5), expit(-1.5)))
    success_probability = expit(
        base_logit[:, None] + 1.5 * nodes[:, None, None] * (np.arange(5) == ANCHOR_INDEX)
    )
    return trajectories, prior * (
        np.where(responses < 0, 1, np.where(responses, success_probability, 1 - success_probability)).prod(
            (2, 3)
        )
        @ weights
    )


def test_longitudinal_posterior_with_anchor_and_missing_occasion_matches_enumeration():
    q = QMatrix.from_array(Q_ENTRIES, "vwxyz", "ab")
    options = FitOptions(model="rdina", structure="higher-order", engine="mcmc")
    model = build_model(q, options, occasions=("1", "2", "3"), repeated_steps=(ANCHOR_INDEX,))
    simulation = simulate(model, TRUE_PARAMETERS, 6, np.random.default_rng(0))
    simulation.responses[1] = -1
    is_observed = np.arange(18) != 1
    encoded = plan_fit(simulation.to_dataset(model).take(np.flatnonzero(is_observed)), options).encoded

    mastery, gained, lost, likelihood = [], [], [], []
    for student, responses in enumerate(simulation.responses.reshape(6, 3, 5)):
        trajectories, joint_probabilities = enumerate_trajectories(responses)
        observed_trajectories, posterior = (
            trajectories[:, is_observed.reshape(6, 3)[student]],
            joint_probabilities / joint_probabilities.sum(),
        )
        likelihood.append(joint_probabilities.sum())
        mastery += list(np.tensordot(posterior, observed_trajectories, 1))
        gained += [
            [np.nan] * 2,
            *np.tensordot(posterior, observed_trajectories[:, 1:] & ~observed_trajectories[:, :-1], 1),
        ]
        lost += [
            [np.nan] * 2,
            *np.tensordot(posterior, ~observed_trajectories[:, 1:] & observed_trajectories[:, :-1], 1),
        ]

    actual = sample_person_posterior(model, add_draw_axis(TRUE_PARAMETERS), encoded, 1)
    for sampled_posterior, exact_posterior in [
        (actual.reported_quantities, mastery),
        (actual.gained, gained),
        (actual.lost, lost),
    ]:
        assert sampled_posterior == pytest.approx(np.array(exact_posterior), abs=0.02, nan_ok=True)
    assert estimate_marginal_log_likelihood(model, TRUE_PARAMETERS, encoded, 1, draw_count=3000)[
        0
    ] == pytest.approx(np.log(likelihood), abs=0.1)
