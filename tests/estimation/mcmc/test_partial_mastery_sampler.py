import numpy as np
import pytest
from scipy import special, stats

from skillsight.data import MISSING
from skillsight.estimation.mcmc.partial_mastery.log_density import evaluate_log_density
from skillsight.estimation.mcmc.partial_mastery.target import (
    allocate_workspace,
    build_target,
    constrain_draws,
    sample_initial_position,
    shift_centering,
)
from skillsight.estimation.plan import plan_fit
from skillsight.inference.partial_mastery.blocks import build_response_blocks
from skillsight.model import partial_mastery_priors as priors
from skillsight.model.partial_mastery import compute_degrees, compute_response_probabilities
from skillsight.numerics.jit import jit_entry
from skillsight.options import FitOptions
from tests.support.partial_mastery import CASES, compare_with_jags, compute_rank_z_scores, simulate_case


@jit_entry
def evaluate_kernel(target, workspace, position, gradient):
    return evaluate_log_density(target, workspace, position, gradient, np.bool_(True))


def compute_reference_log_density(model, encoded, target, student_offsets, position):
    """Compute the log density at `position` in double precision from SciPy's distributions."""
    layout = target.layout
    parameters = constrain_draws(model, layout, position[None, : layout.padded_size]).parameters.select(0)
    latents = position[layout.padded_size :].reshape(len(model.attributes) + 1, -1)[:, student_offsets]
    ability = latents[-1, :, None]
    means = parameters.slope[encoded.group] * ability - parameters.difficulty[encoded.group]
    noise = latents[:-1].T - target.centering * means
    degrees = compute_degrees(model, means + noise, parameters.temperature)
    probabilities = compute_response_probabilities(model, parameters.coefficients, degrees)
    is_observed = encoded.responses != MISSING

    hyperparameters = dict(zip(priors.HYPERPRIORS, position[layout.hyperparameter_mean :], strict=False))
    shifts = {
        "log_effect_mean": priors.EFFECT_TEMPERATURE_EXPONENT
        * np.log1p(parameters.temperature[0] - priors.MIN_TEMPERATURE)
    }
    location_sd = priors.MIN_LOCATION_SD + np.exp(hyperparameters["log_location_sd"])
    weight_means = [hyperparameters["conjunctive_mean"], hyperparameters["disjunctive_mean"]]
    difficulty, slope, temperature = (
        model.priors.by_name[name] for name in ("difficulty", "slope", "temperature")
    )
    normal_log_density = stats.norm.logpdf
    terms = [
        stats.bernoulli.logpmf(encoded.responses[is_observed], probabilities[is_observed]),
        stats.logistic.logpdf(noise),
        normal_log_density(ability),
        *(
            normal_log_density(hyperparameters[name] - shifts.get(name, 0), *prior)
            for name, prior in priors.HYPERPRIORS.items()
        ),
        normal_log_density(position[: layout.log_effect], hyperparameters["location_mean"], location_sd),
        normal_log_density(
            position[layout.log_effect : layout.weight_logit],
            hyperparameters["log_effect_mean"],
            priors.LOG_EFFECT_SD,
        ),
        normal_log_density(
            position[layout.weight_logit : layout.difficulty].reshape(-1, 2),
            weight_means,
            priors.WEIGHT_LOGIT_SD,
        ),
        normal_log_density(
            special.logit((parameters.temperature - priors.MIN_TEMPERATURE) / priors.TEMPERATURE_RANGE),
            temperature.a,
            temperature.b**0.5,
        ),
    ]
    if difficulty.hyperprior:
        terms.append(
            normal_log_density(
                parameters.difficulty, hyperparameters["difficulty_mean"], priors.DIFFICULTY_SD
            )
        )
        terms.append(
            normal_log_density(
                np.log(parameters.slope), hyperparameters["log_slope_mean"], priors.LOG_SLOPE_SD
            )
        )
    else:
        terms.append(normal_log_density(parameters.difficulty, difficulty.a, difficulty.b**0.5))
        terms.append(normal_log_density(parameters.slope, slope.a, slope.b**0.5) + np.log(parameters.slope))
    return sum(np.sum(term) for term in terms)


@pytest.mark.parametrize("case_name", CASES)
def test_log_density_and_gradient_match_the_numpy_reference(case_name):
    rng = np.random.default_rng(1)
    data, _, _ = simulate_case(case_name, 21, rng)
    plan = plan_fit(data, FitOptions(partial_mastery=True, **CASES[case_name][1]))
    blocks = build_response_blocks(plan.encoded.responses, plan.encoded.group)
    target = build_target(plan.model, blocks)
    target.centering[:] = rng.random(len(target.centering))
    workspace = allocate_workspace(plan.model, target)
    first_position, second_position = (
        sample_initial_position(plan.model, target, blocks, rng) for _ in range(2)
    )
    gradient = np.empty_like(first_position)

    def compute_reference(position):
        return compute_reference_log_density(
            plan.model, plan.encoded, target, blocks.slot, position.astype(float)
        )

    difference = evaluate_kernel(target, workspace, second_position, gradient) - evaluate_kernel(
        target, workspace, first_position, gradient
    )
    assert difference == pytest.approx(
        compute_reference(second_position) - compute_reference(first_position), abs=2e-3
    )
    steps = 1e-5 * np.eye(len(first_position))
    expected = [
        (compute_reference(first_position + step) - compute_reference(first_position - step)) / 2e-5
        for step in steps
    ]
    np.testing.assert_allclose(gradient, expected, rtol=1e-3, atol=3e-3)


def test_shifting_the_centering_preserves_the_log_density():
    rng = np.random.default_rng(1)
    data, _, _ = simulate_case("hierarchy and groups", 21, rng)
    plan = plan_fit(data, FitOptions(partial_mastery=True, **CASES["hierarchy and groups"][1]))
    blocks = build_response_blocks(plan.encoded.responses, plan.encoded.group)
    target = build_target(plan.model, blocks)
    workspace = allocate_workspace(plan.model, target)
    position = sample_initial_position(plan.model, target, blocks, rng)
    gradient = np.empty_like(position)
    expected = evaluate_kernel(target, workspace, position, gradient)

    centering = np.array([0.9, 0, 0.4], np.float32)
    shift_centering(target, position, centering)
    actual = evaluate_kernel(target._replace(centering=centering), workspace, position, gradient)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_true_parameters_have_uniform_ranks():
    z_scores = compute_rank_z_scores("hierarchy and groups", student_count=16, replication_count=60)
    assert np.abs(list(z_scores.values())).max() < 4


def test_rank_test_detects_responses_from_another_model():
    z_scores = compute_rank_z_scores("basic", student_count=16, replication_count=40, flipped_fraction=0.3)
    assert np.abs(list(z_scores.values())).max() > 5


@pytest.mark.parametrize("case_name", ["hierarchy and groups", "levels and user priors"])
def test_sampler_agrees_with_jags(case_name):
    native_result, jags_result, z_scores = compare_with_jags(case_name, student_count=12, draw_count=1_500)
    assert np.abs(z_scores).max() < 4.5
    assert np.sqrt(np.mean(z_scores**2)) < 1.5
    native_fit, jags_fit = native_result.summary()["fit"], jags_result.summary()["fit"]
    assert native_fit["ppp"] == pytest.approx(jags_fit["ppp"], abs=0.08)
    assert native_fit["mean_deviance"] == pytest.approx(jags_fit["mean_deviance"], abs=1.5)
