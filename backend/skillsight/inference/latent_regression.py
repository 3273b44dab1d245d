"""An item's success probability in each latent group, given each row's probabilities of membership."""

from typing import NamedTuple

import numpy as np

from skillsight.numerics.elementary import dot
from skillsight.numerics.jit import jit_entry, jit_internal, jit_no_alloc
from skillsight.numerics.linear_algebra import factorize_cholesky, solve_lower, solve_lower_transposed

# Added to each latent group's correct and incorrect responses, so that an empty group has an estimate.
_PSEUDOCOUNT = 0.25
_MAX_ITERATIONS = 60
# Of the squared Newton decrement.
_TOLERANCE = 0.01
# A step covers at most this fraction of a probability's distance to 0 or 1.
_MAX_BOUNDARY_FRACTION = 0.8
_NORMAL_QUANTILE_975 = 1.96


class LatentRegressionFit(NamedTuple):
    """
    probabilities    [latent_group] of a correct response
    information      [latent_group, latent_group] the observed information of `probabilities`
    expected_counts  [latent_group] of students
    likelihood       [row]
    weight           [row]
    """

    probabilities: np.ndarray
    information: np.ndarray
    expected_counts: np.ndarray
    likelihood: np.ndarray
    weight: np.ndarray

    @property
    def log_likelihood(self) -> float:
        return float(np.log(self.likelihood) @ self.weight)


def fit_latent_regression(
    membership: np.ndarray, responses: np.ndarray, weight: np.ndarray
) -> LatentRegressionFit:
    """Fits P(correct) = probabilities @ `membership` [latent_group, row] to the binary `responses` [row]."""
    return LatentRegressionFit(*_run_newton(np.ascontiguousarray(membership), responses, weight), weight)


@jit_entry
def compute_attribute_wald_test(
    probabilities: np.ndarray, information: np.ndarray, expected_counts: np.ndarray, bit: int
) -> tuple[float, int, float, float]:
    """Tests whether `probabilities` are equal within each pair of latent groups that differ only in `bit`.

    The arrays are those of a `LatentRegressionFit` whose latent groups are indexed by bit patterns.
    Returns the Wald statistic, its degrees of freedom, the proportion of the between-group variance that
    the attribute explains, and the upper limit of the 95% interval of its effect in the last pair.
    """
    group_count = len(probabilities)
    lower_groups = np.empty(group_count, np.int64)
    pair_count = 0
    for group in range(group_count):
        if not group & bit and expected_counts[group] > 0 and expected_counts[group + bit] > 0:
            lower_groups[pair_count] = group
            pair_count += 1

    information_factor = _compute_cholesky_factor(information)
    effects = np.empty(pair_count)
    covariance = np.empty((pair_count, pair_count))
    contrast = np.empty(group_count)
    explained_squares = 0.0
    upper_limit = np.inf
    for pair in range(pair_count):
        lower = lower_groups[pair]
        upper = lower + bit
        contrast[:] = 0.0
        contrast[lower] = -1.0
        contrast[upper] = 1.0
        _solve_factorized(information_factor, contrast)
        for column in range(pair_count):
            covariance[pair, column] = contrast[lower_groups[column] + bit] - contrast[lower_groups[column]]
        effects[pair] = probabilities[upper] - probabilities[lower]
        explained_squares += effects[pair] ** 2 / (1 / expected_counts[lower] + 1 / expected_counts[upper])
        upper_limit = effects[pair] + _NORMAL_QUANTILE_975 * np.sqrt(covariance[pair, pair])

    statistic = _solve_factorized(_compute_cholesky_factor(covariance), effects)
    total_squares = _compute_sum_of_squares(probabilities, expected_counts)
    return statistic, pair_count, explained_squares / max(total_squares, 1e-9), upper_limit


@jit_entry
def _run_newton(
    membership: np.ndarray, responses: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Maximizes the concave penalized log-likelihood, and returns the first four fields of the fit."""
    group_count, row_count = membership.shape
    probabilities = np.empty(group_count)
    expected_counts = np.empty(group_count)
    for group in range(group_count):
        correct_count = 0.0
        member_count = 0.0
        for row in range(row_count):
            correct_count += membership[group, row] * weight[row] * responses[row]
            member_count += membership[group, row] * weight[row]
        probabilities[group] = (correct_count + _PSEUDOCOUNT) / (member_count + 2 * _PSEUDOCOUNT)
        expected_counts[group] = member_count

    likelihood = np.empty(row_count)
    # The first and the negated second derivative of each row's log-likelihood with respect to P(correct).
    row_gradient = np.empty(row_count)
    row_curvature = np.empty(row_count)
    step = np.empty(group_count)
    information = np.empty((group_count, group_count))
    for _ in range(_MAX_ITERATIONS):
        likelihood[:] = 0.0
        for group in range(group_count):
            probability = probabilities[group]
            for row in range(row_count):
                likelihood[row] += membership[group, row] * probability
        for row in range(row_count):
            # P(correct) for a correct response, and −P(incorrect) otherwise.
            signed_likelihood = likelihood[row] + responses[row] - 1
            likelihood[row] = abs(signed_likelihood)
            row_gradient[row] = weight[row] / signed_likelihood
            row_curvature[row] = row_gradient[row] / signed_likelihood
        for group in range(group_count):
            probability = probabilities[group]
            gradient = dot(membership[group], row_gradient)
            step[group] = gradient + _PSEUDOCOUNT / probability - _PSEUDOCOUNT / (1 - probability)
            for column in range(group + 1):
                curvature = 0.0
                for row in range(row_count):
                    curvature += membership[group, row] * membership[column, row] * row_curvature[row]
                information[group, column] = information[column, group] = curvature
            information[group, group] += _PSEUDOCOUNT / probability**2 + _PSEUDOCOUNT / (1 - probability) ** 2
        if _solve_factorized(_compute_cholesky_factor(information), step) < _TOLERANCE:
            break
        _apply_bounded_step(probabilities, step)
    return probabilities, information, expected_counts, likelihood


@jit_no_alloc
def _apply_bounded_step(probabilities: np.ndarray, step: np.ndarray) -> None:
    """Adds `step` to `probabilities`, shortened so that they stay inside (0, 1)."""
    step_length = 1.0
    for group in range(len(step)):
        distance = 1 - probabilities[group] if step[group] > 0 else probabilities[group]
        step_length = min(step_length, _MAX_BOUNDARY_FRACTION * distance / max(abs(step[group]), 1e-300))
    for group in range(len(step)):
        probabilities[group] += step_length * step[group]


@jit_no_alloc
def _compute_sum_of_squares(values: np.ndarray, weights: np.ndarray) -> float:
    """Σ weight·(value − weighted mean)²"""
    total_weight = 0.0
    first_moment = 0.0
    second_moment = 0.0
    for index in range(len(values)):
        total_weight += weights[index]
        first_moment += weights[index] * values[index]
        second_moment += weights[index] * values[index] ** 2
    return second_moment - first_moment**2 / total_weight


@jit_internal
def _compute_cholesky_factor(matrix: np.ndarray) -> np.ndarray:
    factor = matrix.copy()
    factorize_cholesky(factor)
    return factor


@jit_no_alloc
def _solve_factorized(factor: np.ndarray, vector: np.ndarray) -> float:
    """Overwrites v = `vector` with M⁻¹v and returns vᵀM⁻¹v, given the Cholesky `factor` of M."""
    solve_lower(factor, vector, vector)
    quadratic_form = dot(vector, vector)
    solve_lower_transposed(factor, vector, vector)
    return quadratic_form
