"""Simulation-based calibration: ranks parameters drawn from the prior among their posterior draws."""

from collections import defaultdict

import numpy as np
from scipy.special import betainc, betaincinv, expit, logit, ndtr, ndtri

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.mcmc.samplers.class_gibbs import create_class_chain_factory
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.model import ItemModel, Link, Model, Parameters, build_model
from skillsight.model.priors import LOG_WEIGHT, MEAN_VARIANCE, SHAPE_RANGE, Prior
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions
from tests.support.model_cases import ModelCase


def sample_prior(model: Model, rng: np.random.Generator) -> tuple[Parameters, dict[str, float]]:
    """Returns (parameters, hyperparameters). With hyperpriors, one non-monotone item rejects the draw."""
    kinds = [term.prior_name for item in model.item_models for term in item.design.terms]
    attempt_count = 1 if any(prior.hyperprior for prior in model.priors.coefficients) else 4096
    while True:
        traces, prior_arguments = {}, {}
        for kind, prior in dict.fromkeys(zip(kinds, model.priors.coefficients, strict=True)):
            hyperparameters, prior_arguments[kind, prior] = _sample_prior_arguments(prior, rng)
            traces |= {
                f"{kind}_{name}": x for name, x in zip(prior.hyperparameters, hyperparameters, strict=True)
            }
        coefficients = []
        for item, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True):
            priors = [
                (key[1], prior_arguments[key])
                for key in zip(
                    kinds[coefficient_slice], model.priors.coefficients[coefficient_slice], strict=True
                )
            ]
            candidates = _sample_item_coefficients(item, priors, model.monotone, rng, attempt_count)
            if not len(valid_candidates := candidates[_is_in_support(item, candidates, model.monotone)]):
                break
            coefficients.append(valid_candidates[0])
        else:
            return Parameters(np.concatenate(coefficients), **_sample_structure(model, rng)), traces


def _sample_prior_arguments(prior: Prior, rng: np.random.Generator) -> tuple[tuple, tuple]:
    if not prior.hyperprior:
        return (), (prior.a, prior.b)
    if prior.family == "normal":
        mean, precision = rng.normal(prior.a, MEAN_VARIANCE**0.5), rng.gamma(1)
        return (mean, precision), (mean, 1 / precision)
    if prior.hyperprior == "hyperpriors":
        return (tuple(rng.uniform(*SHAPE_RANGE, 2)),) * 2
    if prior.family == "dirichlet":
        return (tuple(rng.lognormal(prior.a, prior.b**0.5, 3)),) * 2
    mode, weight = (
        expit(rng.normal(prior.a, prior.b**0.5)),
        rng.lognormal(LOG_WEIGHT[0], LOG_WEIGHT[1] ** 0.5),
    )
    return (mode, weight), (1 + weight * mode, 1 + weight * (1 - mode))


def _sample_item_coefficients(
    item: ItemModel, priors: list, monotone: bool, rng: np.random.Generator, attempt_count: int
) -> np.ndarray:
    """[attempt, term], before truncation to the monotone region."""
    samples = rng.random((attempt_count, len(priors)))
    if item.type_name == "gdina":
        return np.linalg.solve(item.design.matrix, samples.T).T
    for index, (term, (prior, prior_arguments)) in reversed(
        list(enumerate(zip(item.design.terms, priors, strict=True)))
    ):
        if prior.family == "normal":
            samples[:, index] = _compute_normal_quantile(
                *prior_arguments, samples[:, index], monotone and term.kind in ("main", "effect")
            )
        elif prior.family == "beta":
            if (
                term.kind == "guess"
                and monotone
                and item.type_name != "flexible"
                and prior.hyperprior != "pooled"
            ):
                samples[:, index] *= betainc(*prior_arguments, samples[:, 1:].min(1))
            value = betaincinv(*prior_arguments, samples[:, index])
            samples[:, index] = np.log(value) if item.design.link is Link.LOG else term.to_native(value)
    if item.type_name == "flexible" and len(priors) > 2:
        (prior, weights), shapes = priors[1], np.ones(len(priors) - 1)
        if prior.hyperprior:
            shapes += weights[1] / len(shapes)
            shapes[[0, -1]] += weights[0], weights[2]
        cumulative_increments = rng.dirichlet(shapes, attempt_count).cumsum(1)[:, :-1]
        samples[:, 1:-1] = samples[:, :1] + (samples[:, -1:] - samples[:, :1]) * cumulative_increments
    return samples


def _compute_normal_quantile(
    mean: float, variance: float, uniform_draws: np.ndarray, is_positive: bool
) -> np.ndarray:
    return mean - variance**0.5 * ndtri(uniform_draws * (ndtr(mean / variance**0.5) if is_positive else 1))


def _is_in_support(item: ItemModel, coefficients: np.ndarray, monotone: bool) -> np.ndarray:
    probabilities = item.design.link.compute_probabilities(item.design.matrix, coefficients)
    is_monotone = (coefficients @ item.design.monotonicity_constraints.T >= 0).all(1)
    return ((probabilities >= 0) & (probabilities <= 1)).all(1) & (is_monotone | (not monotone))


def _sample_structure(model: Model, rng: np.random.Generator) -> dict[str, np.ndarray]:
    priors, shape = model.priors.by_name, (len(model.groups), len(model.attributes))
    if model.structure.is_saturated:
        return {
            "class_proportions": rng.dirichlet(
                priors["shares"].a * model.classes.profile_counts, len(model.groups)
            )
        }
    if model.structure.is_independent:
        return {"difficulty": -logit(rng.beta(*priors["mastery"][1:3], shape)), "slope": np.zeros(shape)}
    return {
        "difficulty": _compute_normal_quantile(
            *priors["difficulty"][1:3], rng.random(shape), is_positive=False
        ),
        "slope": _compute_normal_quantile(*priors["slope"][1:3], rng.random(shape), is_positive=True)
        * model.structure.has_slope,
    }


def compute_rank_z_scores(
    case: ModelCase, dataset_count: int, draw_count: int, thin: int, student_count: int = 16
) -> dict[str, float]:
    options, rng = FitOptions(engine="mcmc", **case.options), np.random.default_rng(1)
    model = build_model(case.q, options, ("x", "y") if options.group else ("",))
    kinds = np.array(
        [f"{item.type_name} {term.prior_name}" for item in model.item_models for term in item.design.terms]
    )
    rank_statistics = defaultdict(list)
    for _ in range(dataset_count):
        true_parameters, true_traces = sample_prior(model, rng)
        _, responses, group, student, occasion = simulate(model, true_parameters, student_count, rng)
        encoded = EncodedResponses(responses, group, np.ones(student_count), student, occasion)
        chain = create_class_chain_factory(model, encoded)(rng)
        chain.advance(1, 10 * thin)
        samples, traces = chain.advance(draw_count, thin)

        is_below_true_value = {
            kind: (samples.coefficients < true_parameters.coefficients)[:, kinds == kind]
            for kind in set(kinds)
        }
        is_below_true_value |= {name: traces[name] < value for name, value in true_traces.items()}
        for name in model.parameter_shapes.keys() - {"coefficients"}:
            is_below_true_value[name] = (getattr(samples, name) < getattr(true_parameters, name))[
                :, getattr(true_parameters, name) != 0
            ]
        log_likelihoods = _compute_log_likelihoods(model, encoded, samples)
        is_below_true_value["log-likelihood"] = log_likelihoods < _compute_log_likelihoods(
            model, encoded, true_parameters.map(lambda array: array[None])
        )
        for name, outcomes in is_below_true_value.items():
            if outcomes.size:
                rank = (outcomes.sum(0) + 0.5) / (draw_count + 1) - 0.5
                rank_statistics[f"{name}: mean"].append(np.mean(rank))
                rank_statistics[f"{name}: spread"].append(
                    np.mean(rank**2) - (1 - (draw_count + 1) ** -2) / 12
                )
    return {
        name: np.mean(values) / np.std(values, ddof=1) * dataset_count**0.5
        for name, values in rank_statistics.items()
    }


def _compute_log_likelihoods(model: Model, encoded: EncodedResponses, draws: Parameters) -> np.ndarray:
    evaluator, likelihood_inputs = (
        LikelihoodEvaluator(model, encoded),
        (model.compute_node_probabilities(draws), model.structure.compute_class_proportions(draws)),
    )
    return np.array(
        [evaluator.compute_log_likelihood(*values).sum() for values in zip(*likelihood_inputs, strict=True)]
    )


def uses_class_sampler(case: ModelCase) -> bool:
    """Whether `case` is fitted by the sampler over latent classes."""
    return not case.occasions and not case.q.testlets and len(case.q.skills) < 12
