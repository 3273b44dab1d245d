"""The importance weight of an additive item, which has no conjugate prior.

P(correct | group) = β₀ + Σ βₖ·(bit k of the group). The prior of (β₀, β₁ … βₘ, 1 − Σβ) is
Dirichlet(1, a … a, 1) with a = EFFECT_CONCENTRATION, and the proposal is a multivariate t distribution around
the weighted least-squares estimate.
"""

import math

import numpy as np

from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.linear_algebra import solve_in_place, solve_lower_transposed

# Above 1, the prior density vanishes at an effect of 0, so an entry of 1 implies a non-negligible effect.
EFFECT_CONCENTRATION = 3.0
_DEGREES_OF_FREEDOM = 8
# The proposal's ridge penalty, and the lower bound of the Bernoulli variances in its weights.
_RIDGE_PRECISION = 30.0
_MIN_VARIANCE = 0.02


@jit_no_alloc
def compute_additive_log_weight(
    rng: np.random.Generator,
    counts: np.ndarray,
    rates: np.ndarray,
    skill_count: int,
    is_proposal: bool,
    scratch: np.ndarray,
) -> float:
    """log(prior · likelihood / proposal density) at `rates` [group], which are first drawn if `is_proposal`.

    `counts` is [group, response], and `scratch` is square with at least `skill_count` + 3 rows.
    """
    coefficient_count = skill_count + 1
    cholesky_factor = scratch[:coefficient_count, :coefficient_count]
    proposal_mean = scratch[coefficient_count][:coefficient_count]
    coefficients = scratch[coefficient_count + 1][:coefficient_count]
    _fit_least_squares(counts, cholesky_factor, proposal_mean)

    squared_distance = 0.0
    if is_proposal:
        chi_square = 0.0
        for _ in range(_DEGREES_OF_FREEDOM):
            chi_square += rng.standard_normal() ** 2
        for index in range(coefficient_count):
            coefficients[index] = rng.standard_normal() * math.sqrt(_DEGREES_OF_FREEDOM / chi_square)
            squared_distance += coefficients[index] ** 2
        solve_lower_transposed(cholesky_factor, coefficients, coefficients)
        for index in range(coefficient_count):
            coefficients[index] += proposal_mean[index]
    else:
        coefficients[0] = rates[0]
        for skill in range(skill_count):
            coefficients[1 + skill] = rates[1 << skill] - rates[0]
        for column in range(coefficient_count):
            whitened_value = 0.0
            for row in range(column, coefficient_count):
                whitened_value += cholesky_factor[row, column] * (coefficients[row] - proposal_mean[row])
            squared_distance += whitened_value**2

    log_weight = math.lgamma(2 + skill_count * EFFECT_CONCENTRATION)
    log_weight -= skill_count * math.lgamma(EFFECT_CONCENTRATION)
    for index in range(coefficient_count):
        if coefficients[index] < MIN_PROBABILITY:
            return -np.inf
        log_weight -= math.log(cholesky_factor[index, index])
        if index:
            log_weight += (EFFECT_CONCENTRATION - 1) * math.log(coefficients[index])
    for group in range(1 << skill_count):
        rate = _compute_rate(coefficients, skill_count, group)
        if rate > 1 - MIN_PROBABILITY:
            return -np.inf
        rates[group] = rate
        log_weight += counts[group, 1] * math.log(rate) + counts[group, 0] * math.log(1 - rate)
    exponent = (_DEGREES_OF_FREEDOM + coefficient_count) / 2
    log_weight += math.lgamma(_DEGREES_OF_FREEDOM / 2) - math.lgamma(exponent)
    log_weight += coefficient_count / 2 * math.log(_DEGREES_OF_FREEDOM * math.pi)
    return log_weight + exponent * math.log(1 + squared_distance / _DEGREES_OF_FREEDOM)


@jit_no_alloc
def _compute_rate(coefficients: np.ndarray, skill_count: int, group: int) -> float:
    rate = coefficients[0]
    for skill in range(skill_count):
        rate += coefficients[1 + skill] * (group >> skill & 1)
    return rate


@jit_no_alloc
def _fit_least_squares(counts: np.ndarray, cholesky_factor: np.ndarray, proposal_mean: np.ndarray) -> None:
    """Writes the estimate of β to `proposal_mean`, and factors its precision into `cholesky_factor`."""
    coefficient_count = len(cholesky_factor)
    for row in range(coefficient_count):
        for column in range(row):
            cholesky_factor[row, column] = 0.0
        cholesky_factor[row, row] = _RIDGE_PRECISION
        proposal_mean[row] = _RIDGE_PRECISION * (0.6 / (coefficient_count - 1) if row else 0.2)
    for group in range(1 << (coefficient_count - 1)):
        response_count = counts[group, 0] + counts[group, 1]
        smoothed_rate = (counts[group, 1] + 2) / (response_count + 4)
        precision = 1 / max(smoothed_rate * (1 - smoothed_rate), _MIN_VARIANCE)
        design_row = 2 * group + 1
        for row in range(coefficient_count):
            if design_row >> row & 1:
                proposal_mean[row] += precision * counts[group, 1]
                for column in range(row + 1):
                    cholesky_factor[row, column] += precision * response_count * (design_row >> column & 1)
    solve_in_place(cholesky_factor, proposal_mean)
