"""Updates of the hierarchical item priors given the coefficients. `Prior` defines the hyperparameters.

Hyperparameters are sampled on an unconstrained scale: identity for a mean, logit for a mode, otherwise log.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.item_state import (
    MAX_HYPERPARAMETERS,
    Hyperprior,
    HyperpriorWorkspace,
    ItemLayout,
    ItemState,
    PriorFamily,
)
from skillsight.estimation.mcmc.updates.joint_hyperprior_move import propose_joint_move
from skillsight.model.priors import LOG_WEIGHT, MEAN_VARIANCE, SHAPE_RANGE
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.slice_sampling import build_slice_sampler
from skillsight.numerics.special import log_beta, log_beta_cdf

_MIN_PROPORTION = 1e-300
_SLICE_WIDTH = 3.0


class _HyperparameterTarget(NamedTuple):
    """The conditional posterior of `state.hyperparameters[prior_index, hyperparameter_index]`."""

    layout: ItemLayout
    state: ItemState
    statistics: np.ndarray
    prior_index: int
    hyperparameter_index: int


@jit_no_alloc
def sample_hyperparameters(
    rng: np.random.Generator,
    layout: ItemLayout,
    state: ItemState,
    workspace: HyperpriorWorkspace,
    counts: np.ndarray,
) -> None:
    """`counts` is [latent_group, response]."""
    statistics = workspace.statistics
    for prior_index, prior in enumerate(layout.priors):
        if prior.hyperprior == Hyperprior.NONE:
            continue
        is_dirichlet = prior.family == PriorFamily.DIRICHLET
        _clear_statistics(statistics)
        if is_dirichlet:
            _accumulate_increments(layout, state, statistics)
        else:
            _accumulate_coefficients(layout, state, prior_index, statistics[0])
        hyperparameter_count = 3 if is_dirichlet else 2
        for index in range(hyperparameter_count):
            target = _HyperparameterTarget(layout, state, statistics, prior_index, index)
            value = _sample_slice(
                rng, target, _get_unconstrained_value(target), -np.inf, np.inf, _SLICE_WIDTH
            )
            _set_unconstrained_value(value, target)
        if prior.hyperprior == Hyperprior.POOLED:
            for index in range(hyperparameter_count):
                target = _HyperparameterTarget(layout, state, statistics, prior_index, index)
                _sample_jointly_with_items(rng, target, workspace, counts)


@jit_no_alloc
def _sample_jointly_with_items(
    rng: np.random.Generator,
    target: _HyperparameterTarget,
    workspace: HyperpriorWorkspace,
    counts: np.ndarray,
) -> None:
    """A random-walk Metropolis–Hastings step that also moves the count-based items."""
    layout = target.layout
    state = target.state
    current_value = _get_unconstrained_value(target)
    for index in range(MAX_HYPERPARAMETERS):
        workspace.current_parameters[index] = state.prior_parameters[target.prior_index, index]
    if layout.priors[target.prior_index].family == PriorFamily.DIRICHLET:
        max_step = 3.0
    else:
        max_step = 1.5 if target.hyperparameter_index else 0.6
    max_step *= min(math.sqrt(20 / len(layout.steps)), 1.5)
    current_log_prior = _set_unconstrained_value(current_value, target)
    proposed_log_prior = _set_unconstrained_value(current_value + max_step * (2 * rng.random() - 1), target)
    item_log_ratio = propose_joint_move(layout, state, workspace, target.prior_index, counts)
    if math.log(rng.random()) < proposed_log_prior - current_log_prior + item_log_ratio:
        for index, coefficient in enumerate(workspace.proposed_coefficients):
            state.coefficients[index] = coefficient
    else:
        _set_unconstrained_value(current_value, target)


@jit_no_alloc
def _clear_statistics(statistics: np.ndarray) -> None:
    for sums in statistics:
        sums.item_count = sums.total = sums.square_total = 0.0
        sums.log_first = sums.log_all = sums.log_last = 0.0


@jit_no_alloc
def _accumulate_coefficients(layout: ItemLayout, state: ItemState, prior_index: int, sums: np.record) -> None:
    """Adds Σx and Σx² for a normal. For a beta, `log_first` is Σ log x and `log_last` is Σ log(1 − x)."""
    family = layout.priors[prior_index].family
    for index, coefficient in enumerate(state.coefficients):
        if layout.prior_index[index] != prior_index:
            continue
        sums.item_count += 1
        if family == PriorFamily.NORMAL:
            sums.total += coefficient
            sums.square_total += coefficient * coefficient
            continue
        native_value = coefficient
        if family == PriorFamily.BETA_OF_COMPLEMENT:
            native_value = 1 - coefficient
        elif family == PriorFamily.BETA_OF_EXP:
            native_value = math.exp(coefficient)
        sums.log_first += math.log(max(native_value, _MIN_PROPORTION))
        sums.log_last += math.log(max(1 - native_value, _MIN_PROPORTION))


@jit_no_alloc
def _accumulate_increments(layout: ItemLayout, state: ItemState, statistics: np.ndarray) -> None:
    """Adds the log proportions of the first, all and last increments to `statistics` [increment count]."""
    for item_step in layout.steps:
        increment_count = item_step.term_count - 1
        if not item_step.is_count_based or increment_count < 2:
            continue
        probabilities = state.coefficients[item_step.first_coefficient :]
        discrimination = probabilities[increment_count] - probabilities[0]
        sums = statistics[increment_count]
        sums.item_count += 1
        for increment in range(increment_count):
            proportion = (probabilities[increment + 1] - probabilities[increment]) / discrimination
            log_proportion = math.log(max(proportion, _MIN_PROPORTION))
            sums.log_first += log_proportion * (increment == 0)
            sums.log_all += log_proportion
            sums.log_last += log_proportion * (increment == increment_count - 1)


@jit_no_alloc
def _get_unconstrained_value(target: _HyperparameterTarget) -> float:
    prior = target.layout.priors[target.prior_index]
    value = target.state.hyperparameters[target.prior_index, target.hyperparameter_index]
    is_first = target.hyperparameter_index == 0
    if is_first and prior.family == PriorFamily.NORMAL:
        return value
    is_mode = is_first and prior.hyperprior == Hyperprior.POOLED and prior.family != PriorFamily.DIRICHLET
    return math.log(value / (1 - value) if is_mode else value)


@jit_no_alloc
def _set_unconstrained_value(unconstrained_value: float, target: _HyperparameterTarget) -> float:
    """Sets the hyperparameter and the prior's parameters. Returns the log hyperprior density."""
    prior = target.layout.priors[target.prior_index]
    hyperparameters = target.state.hyperparameters[target.prior_index]
    prior_parameters = target.state.prior_parameters[target.prior_index]
    index = target.hyperparameter_index
    value = hyperparameters[index] = prior_parameters[index] = math.exp(unconstrained_value)
    mean, variance = prior.a, prior.b
    if prior.family == PriorFamily.NORMAL:
        if index:
            return unconstrained_value - value
        hyperparameters[0] = prior_parameters[0] = unconstrained_value
        variance = MEAN_VARIANCE
    elif prior.hyperprior != Hyperprior.POOLED:
        return unconstrained_value if SHAPE_RANGE[0] < value < SHAPE_RANGE[1] else -np.inf
    elif prior.family != PriorFamily.DIRICHLET:
        if index:
            mean, variance = LOG_WEIGHT
        else:
            hyperparameters[0] = value / (1 + value)
        mode, weight = hyperparameters[0], hyperparameters[1]
        prior_parameters[0] = 1 + weight * mode
        prior_parameters[1] = 1 + weight * (1 - mode)
    return -((unconstrained_value - mean) ** 2) / (2 * variance)


@jit_no_alloc
def _compute_hyperparameter_log_density(unconstrained_value: float, target: _HyperparameterTarget) -> float:
    log_hyperprior = _set_unconstrained_value(unconstrained_value, target)
    if log_hyperprior == -np.inf:
        return log_hyperprior
    prior = target.layout.priors[target.prior_index]
    prior_parameters = target.state.prior_parameters[target.prior_index]
    if prior.family == PriorFamily.DIRICHLET:
        return log_hyperprior + _compute_dirichlet_log_likelihood(prior_parameters, target.statistics)
    if prior.family == PriorFamily.NORMAL:
        sums = target.statistics[0]
        return log_hyperprior + _compute_normal_log_likelihood(prior_parameters, sums, prior.is_positive)
    return log_hyperprior + _compute_beta_log_likelihood(prior_parameters, target)


@jit_no_alloc
def _compute_dirichlet_log_likelihood(weights: np.ndarray, statistics: np.ndarray) -> float:
    any_weight, even_weight, all_weight = weights[0], weights[1], weights[2]
    log_likelihood = 0.0
    for increment_count in range(2, len(statistics)):
        sums = statistics[increment_count]
        if not sums.item_count:
            continue
        base_shape = 1 + even_weight / increment_count
        log_normalizer = math.lgamma(increment_count + any_weight + even_weight + all_weight)
        log_normalizer -= math.lgamma(base_shape + any_weight) + math.lgamma(base_shape + all_weight)
        if increment_count > 2:
            log_normalizer -= (increment_count - 2) * math.lgamma(base_shape)
        log_likelihood += sums.item_count * log_normalizer + even_weight / increment_count * sums.log_all
        log_likelihood += any_weight * sums.log_first + all_weight * sums.log_last
    return log_likelihood


@jit_no_alloc
def _compute_normal_log_likelihood(prior_parameters: np.ndarray, sums: np.record, is_positive: bool) -> float:
    mean, precision = prior_parameters[0], prior_parameters[1]
    squared_deviations = sums.square_total - 2 * mean * sums.total + sums.item_count * mean * mean
    log_likelihood = (sums.item_count * math.log(precision) - precision * squared_deviations) / 2
    if is_positive:
        log_likelihood -= sums.item_count * math.log(math.erfc(-mean * math.sqrt(precision / 2)))
    return log_likelihood


@jit_no_alloc
def _compute_beta_log_likelihood(shapes: np.ndarray, target: _HyperparameterTarget) -> float:
    """Includes the normalizer of each guess that is truncated at 1 − slip."""
    layout = target.layout
    a, b = shapes[0], shapes[1]
    sums = target.statistics[0]
    log_likelihood = (a - 1) * sums.log_first + (b - 1) * sums.log_last - sums.item_count * log_beta(a, b)
    if layout.priors[target.prior_index].hyperprior == Hyperprior.POOLED:
        return log_likelihood
    for item_step in layout.steps:
        guess_index = item_step.first_coefficient
        if item_step.is_guess_truncated and layout.prior_index[guess_index] == target.prior_index:
            bound = 1.0
            for term in range(1, item_step.term_count):
                bound = min(bound, target.state.coefficients[guess_index + term])
            log_likelihood -= log_beta_cdf(bound, a, b)
    return log_likelihood


_sample_slice = build_slice_sampler(_compute_hyperparameter_log_density)
