"""Small partial-mastery models, and a reference for their prior that shares no code with the sampler."""

from dataclasses import replace

import numpy as np
from scipy import special, stats

import skillsight
from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.estimation.plan import plan_fit
from skillsight.model import Parameters
from skillsight.model import partial_mastery_priors as priors
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions
from tests.support.engine_agreement import compute_z_scores

BINARY_LEVELS = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1], [0, 1, 0]]
# The Q-matrix entries and the fit options of each case.
CASES = {
    "basic": (BINARY_LEVELS, {}),
    "hierarchy and groups": (BINARY_LEVELS, {"hierarchy": "a>b,b>c", "group": "group"}),
    "levels and user priors": (
        [[1, 0], [2, 0], [0, 1], [2, 1], [1, 1], [0, 1], [2, 0]],
        {"priors": "difficulty=normal(0.5,1); slope=normal(1,0.5); temperature=logitnormal(0,1)"},
    ),
    "one skill": ([[1]] * 6, {}),
}


def build_dataset(required_levels, scores):
    """The rows alternate between two groups, in the roster column "group"."""
    item_count, skill_count = np.shape(required_levels)
    q = QMatrix.from_array(
        np.array(required_levels), [f"I{item}" for item in range(item_count)], list("abc"[:skill_count])
    )
    students = [f"S{row}" for row in range(len(scores))]
    return Dataset(
        students, scores.astype(np.int8), q, roster={"group": ["xy"[row % 2] for row in range(len(scores))]}
    )


def build_case_model(case_name):
    required_levels, options = CASES[case_name]
    data = build_dataset(required_levels, np.ones((2, len(required_levels))))
    return plan_fit(data, FitOptions(partial_mastery=True, **options)).model


def sample_prior(model, rng):
    """The parameters, and the hyperparameters by name."""
    priors_by_name = model.priors.by_name
    excess_temperature = priors.TEMPERATURE_RANGE * special.expit(
        rng.normal(priors_by_name["temperature"].a, priors_by_name["temperature"].b ** 0.5)
    )
    hyperparameters = {name: rng.normal(mean, sd) for name, (mean, sd) in priors.HYPERPRIORS.items()}
    hyperparameters["log_effect_mean"] += priors.EFFECT_TEMPERATURE_EXPONENT * np.log1p(excess_temperature)
    location_sd = priors.MIN_LOCATION_SD + np.exp(hyperparameters["log_location_sd"])
    coefficients = []
    for item_model in model.item_models:
        effect = rng.lognormal(hyperparameters["log_effect_mean"], priors.LOG_EFFECT_SD)
        coefficients.append(rng.normal(hyperparameters["location_mean"], location_sd) - effect / 2)
        weight_logits = [0.0]
        if len(item_model.attributes) > 1:
            means = [hyperparameters["conjunctive_mean"], hyperparameters["disjunctive_mean"]]
            weight_logits.extend(rng.normal(means, priors.WEIGHT_LOGIT_SD))
        coefficients.extend(effect * special.softmax(weight_logits))

    shape = (len(model.groups), len(model.attributes))
    difficulty = rng.normal(hyperparameters["difficulty_mean"], priors.DIFFICULTY_SD, shape)
    if not priors_by_name["difficulty"].hyperprior:
        difficulty = rng.normal(priors_by_name["difficulty"].a, priors_by_name["difficulty"].b ** 0.5, shape)
    slope = rng.lognormal(hyperparameters["log_slope_mean"], priors.LOG_SLOPE_SD, shape)
    if not priors_by_name["slope"].hyperprior:
        mean, sd = priors_by_name["slope"].a, priors_by_name["slope"].b ** 0.5
        slope = stats.truncnorm.rvs(-mean / sd, np.inf, mean, sd, size=shape, random_state=rng)
    temperature = np.array([priors.MIN_TEMPERATURE + excess_temperature])
    parameters = Parameters(
        np.array(coefficients), difficulty=difficulty, slope=slope, temperature=temperature
    )
    return parameters, hyperparameters


def simulate_case(case_name, student_count, rng, missing_fraction=0.1):
    """Returns (dataset, parameters, hyperparameters), with the parameters sampled from the prior."""
    model = build_case_model(case_name)
    parameters, hyperparameters = sample_prior(model, rng)
    responses = simulate(model, parameters, student_count, rng).responses
    responses[rng.random(responses.shape) < missing_fraction] = MISSING
    return build_dataset(CASES[case_name][0], responses), parameters, hyperparameters


def compute_rank_z_scores(case_name, student_count, replication_count, flipped_fraction=0.0):
    """Simulation-based calibration: z-scores of the mean and dispersion of the true values' ranks, by kind.

    A positive `flipped_fraction` of the responses makes a negative control.
    """
    rng = np.random.default_rng(0)
    deviations = {}
    for replication in range(replication_count):
        data, true_parameters, hyperparameters = simulate_case(case_name, student_count, rng)
        is_flipped = (rng.random(data.scores.shape) < flipped_fraction) & (data.scores != MISSING)
        data = replace(data, scores=data.scores ^ is_flipped)
        options = CASES[case_name][1] | {"chains": 1, "iterations": 120, "warmup": 20, "seed": replication}
        result = skillsight.fit(data, partial_mastery=True, threads=1, **options)
        draws = result.estimate.draws.pool_chains()
        kinds = np.array([term.kind for term in result.model.terms])
        comparisons = {
            kind: (draws.coefficients < true_parameters.coefficients)[:, kinds == kind] for kind in set(kinds)
        }
        comparisons |= {
            name: getattr(draws, name) < getattr(true_parameters, name)
            for name in ("difficulty", "slope", "temperature")
        }
        comparisons |= {
            name: trace[0] < hyperparameters[name] for name, trace in result.estimate.traces.items()
        }
        for name, is_below in comparisons.items():
            centered_ranks = (is_below.sum(0) + 0.5) / (len(is_below) + 1) - 0.5
            deviations.setdefault(name, []).append([centered_ranks.mean(), abs(centered_ranks).mean() - 0.25])
    return {name: stats.ttest_1samp(values, 0).statistic for name, values in deviations.items()}


def compare_with_jags(case_name, student_count, draw_count):
    """Return the native and JAGS results, and the z-scores of the differences between their draws."""
    data, _, _ = simulate_case(case_name, student_count, np.random.default_rng(2))
    options = CASES[case_name][1] | {
        "partial_mastery": True,
        "chains": 2,
        "iterations": draw_count + 200,
        "warmup": 200,
    }
    native_result, jags_result = (
        skillsight.fit(data, engine=engine, **options) for engine in ("mcmc", "jags")
    )
    column_indices = [jags_result.draws.names.index(name) for name in native_result.draws.names]
    return (
        native_result,
        jags_result,
        compute_z_scores(native_result.draws.values, jags_result.draws.values[..., column_indices]),
    )
