"""The conditional sampler, against importance sampling from the prior in NumPy."""

from functools import cache

import numpy as np
import pytest

from skillsight.data import MISSING
from skillsight.data.encoding import encode_responses
from skillsight.inference.partial_mastery import marginal_likelihood, posterior
from skillsight.model import partial_mastery
from skillsight.progress import ignore_progress
from tests.support.partial_mastery import CASES, build_case_model, simulate_case

ROW_COUNT = 20
SAMPLE_COUNT = 100_000


@cache
def compute_reference(case_name):
    """Return the model, its parameters as one draw, the responses, and the expected values by name."""
    rng = np.random.default_rng(3)
    model = build_case_model(case_name)
    data, parameters, _ = simulate_case(case_name, ROW_COUNT, rng)
    encoded = encode_responses(data, model.groups, group_column=CASES[case_name][1].get("group"))
    rows = {}
    population_rates = {"guess": [], "slip": []}
    required_matrix = partial_mastery.build_required_matrix(model)
    for group in range(len(model.groups)):
        propensities = partial_mastery.sample_propensities(parameters, np.full(SAMPLE_COUNT, group), rng)
        profiles = (propensities > 0) & model.attributes.has_prerequisites(propensities > 0)
        degrees = partial_mastery.compute_degrees(model, propensities, parameters.temperature)
        probabilities = partial_mastery.compute_response_probabilities(
            model, parameters.coefficients, degrees
        )
        population_rates["guess"].append(
            np.where((propensities > 0) @ required_matrix.T, np.nan, probabilities)
        )
        population_rates["slip"].append(np.where(~profiles @ required_matrix.T, np.nan, 1 - probabilities))
        for row in np.flatnonzero(encoded.group == group):
            responses = encoded.responses[row]
            weights = np.where(responses == 1, probabilities, 1 - probabilities)[
                :, responses != MISSING
            ].prod(1)
            rows[row] = (
                weights @ profiles / weights.sum(),
                weights @ probabilities / weights.sum(),
                np.log(weights.mean()),
            )
    columns = map(np.array, zip(*(rows[row] for row in range(ROW_COUNT)), strict=True))
    expected = dict(zip(("mastery", "predictions", "log_likelihoods"), columns, strict=True))
    expected |= {
        name: np.nanmean(np.concatenate(values), axis=0) for name, values in population_rates.items()
    }
    return model, parameters.map(lambda array: array[None]), encoded, expected


@pytest.mark.parametrize("case_name", CASES)
def test_mastery_and_predictions_match_importance_sampling(case_name):
    model, draws, encoded, expected = compute_reference(case_name)
    mastery = posterior.sample_person_posterior(model, draws, encoded, 1, 1).reported_quantities
    np.testing.assert_allclose(mastery, expected["mastery"], atol=0.035)
    assert abs(np.mean(mastery - expected["mastery"])) < 0.005
    predictions = posterior.predict_responses(model, draws, encoded, 1, 1)
    np.testing.assert_allclose(predictions, expected["predictions"], atol=0.025)


@pytest.mark.parametrize("case_name", CASES)
def test_joint_profiles_have_the_posterior_means_and_satisfy_the_prerequisites(case_name):
    model, draws, encoded, expected = compute_reference(case_name)
    repeated_draws = draws.select(np.zeros(2_000, int))
    profiles = np.concatenate(
        [chunk for _, chunk in posterior.sample_joint_profiles(model, repeated_draws, encoded, 1, 1)]
    )
    np.testing.assert_allclose(profiles.mean(1), expected["mastery"], atol=0.045)
    assert model.attributes.has_prerequisites(profiles)[profiles].all()


@pytest.mark.parametrize("case_name", CASES)
def test_marginal_likelihood_matches_importance_sampling(case_name):
    model, draws, encoded, expected = compute_reference(case_name)
    estimates, errors = marginal_likelihood.estimate_marginal_log_likelihood(
        model, draws.select(0), encoded, 1
    )
    np.testing.assert_allclose(estimates, expected["log_likelihoods"], atol=0.25)
    assert abs(np.sum(estimates - expected["log_likelihoods"])) < 4 * np.linalg.norm(errors)


def test_pointwise_likelihoods_of_equal_draws_have_almost_no_variance():
    model, draws, encoded, expected = compute_reference("basic")
    chunks, inverse_indices = marginal_likelihood.estimate_pointwise_log_likelihoods(
        model, draws.select(np.zeros(100, int)), encoded, 1, ignore_progress, 1
    )
    estimates = np.concatenate(list(chunks))[inverse_indices]
    np.testing.assert_allclose(estimates.mean(1), expected["log_likelihoods"], atol=0.06)
    assert estimates.var(1).mean() < 0.002


@pytest.mark.parametrize("case_name", CASES)
def test_guess_and_slip_are_the_rates_of_nonmasters_and_masters(case_name):
    model, draws, _, expected = compute_reference(case_name)
    guess, slip = partial_mastery.compute_guess_and_slip(model, draws)
    np.testing.assert_allclose(guess[0], expected["guess"], atol=0.03)
    np.testing.assert_allclose(slip[0], expected["slip"], atol=0.03)


def test_equal_rows_get_equal_results():
    model, draws, encoded, _ = compute_reference("basic")
    mastery = posterior.sample_person_posterior(
        model, draws, encoded.take(np.array([0, 1, 0])), 1, 1
    ).reported_quantities
    np.testing.assert_array_equal(mastery[0], mastery[2])
