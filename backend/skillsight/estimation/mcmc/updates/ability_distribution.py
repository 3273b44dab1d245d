"""Updates of the mean and covariance of θ over occasions, and of the location and scale of θ.

Two parameterizations are interwoven. The non-centered update fixes the whitened ability z, and mixes well
when the attributes have little information on θ. The centered update fixes the attributes' logits, and
mixes well when the attributes are informative.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.structural_priors import (
    StructuralPriors,
    compute_factor_gradient,
    compute_normal_gradient,
    compute_normal_log_density,
    compute_occasion_log_prior,
)
from skillsight.inference.sampled.abilities import (
    AbilityEvaluation,
    accept_proposals,
    compute_abilities,
    evaluate_abilities,
)
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.numerics.elementary import dot, sum_values
from skillsight.numerics.jit import jit_internal, jit_no_alloc


class _OccasionEvaluation(NamedTuple):
    """
    log_density  [occasion]
    information  [occasion], one value for all coordinates
    gradient     [occasion, coordinate] in the occasion's mean and then its row of Δ
    """

    log_density: np.ndarray
    information: np.ndarray
    gradient: np.ndarray


@jit_internal
def sample_noncentered(
    rng: np.random.Generator,
    rows: RowLayout,
    latent: LatentState,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    current_rows: AbilityEvaluation,
    is_greedy: bool,
) -> None:
    """A Metropolis-adjusted Langevin step for the mean and the row of Δ of each occasion after the first.

    `current_rows` is the evaluation at the current θ. `is_greedy` omits the Hastings correction.
    """
    z = latent.whitened_ability
    occasion_count = len(z)
    proposed_mean = parameters.occasion_mean.copy()
    proposed_factor = parameters.cholesky_factor.copy()
    step_size = (0.2 + 0.8 * rng.random()) * min(1.0, (5 / occasion_count) ** (1 / 3))
    noise_sd = math.sqrt(step_size * (2 - step_size))
    current_evaluation = _evaluate_occasions(rows, z, parameters, priors, current_rows)
    step = np.zeros(current_evaluation.gradient.shape)
    log_correction = np.zeros(occasion_count)
    for occasion in range(1, occasion_count):
        information = current_evaluation.information[occasion]
        for coordinate in range(occasion + 2):
            noise = rng.standard_normal()
            drift = step_size * current_evaluation.gradient[occasion, coordinate] / information
            step[occasion, coordinate] = drift + noise_sd * noise / math.sqrt(information)
            log_correction[occasion] += 0.5 * (noise**2 - math.log(information))
        proposed_mean[occasion] += step[occasion, 0]
        for column in range(occasion + 1):
            proposed_factor[occasion, column] += step[occasion, column + 1]
    proposal = LogisticParameters(parameters.difficulty, parameters.slope, proposed_mean, proposed_factor)
    proposed_rows = evaluate_abilities(rows, latent, proposal, None, z)
    proposed_evaluation = _evaluate_occasions(rows, z, proposal, priors, proposed_rows)
    acceptance_margin = np.zeros(occasion_count)
    for occasion in range(1, occasion_count):
        information = proposed_evaluation.information[occasion]
        for coordinate in range(occasion + 2):
            reverse_drift = step_size * proposed_evaluation.gradient[occasion, coordinate] / information
            residual = (step[occasion, coordinate] + reverse_drift) / noise_sd
            log_correction[occasion] += 0.5 * (math.log(information) - information * residual**2)
        log_ratio = proposed_evaluation.log_density[occasion] - current_evaluation.log_density[occasion]
        if not is_greedy:
            log_ratio += log_correction[occasion]
        acceptance_margin[occasion] = log_ratio + rng.standard_exponential()
        if acceptance_margin[occasion] > 0:
            parameters.occasion_mean[occasion] = proposed_mean[occasion]
            for column in range(occasion + 1):
                parameters.cholesky_factor[occasion, column] = proposed_factor[occasion, column]
    accept_proposals(latent, current_rows, proposed_rows, rows.occasion, acceptance_margin)


@jit_internal
def _evaluate_occasions(
    rows: RowLayout,
    z: np.ndarray,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    row_evaluation: AbilityEvaluation,
) -> _OccasionEvaluation:
    occasion_count = len(z)
    log_density = np.zeros(occasion_count)
    information = np.zeros(occasion_count)
    gradient = np.zeros((occasion_count, occasion_count + 1))
    ability_gradient = np.zeros(z.shape)
    for row in range(len(rows.student)):
        occasion = rows.occasion[row]
        log_density[occasion] += row_evaluation.log_density[row]
        information[occasion] += row_evaluation.information[row]
        gradient[occasion, 0] += row_evaluation.gradient[row]
        ability_gradient[occasion, rows.student[row]] = row_evaluation.gradient[row]
    for occasion in range(1, occasion_count):
        log_density[occasion] += compute_occasion_log_prior(parameters, priors, occasion)
        information[occasion] += max(1.0, 1 / priors.occasion_mean.variance)
        mean = parameters.occasion_mean[occasion]
        gradient[occasion, 0] += compute_normal_gradient(mean, priors.occasion_mean)
        for column in range(occasion + 1):
            prior_gradient = compute_factor_gradient(parameters, occasion, column)
            gradient[occasion, column + 1] = dot(ability_gradient[occasion], z[column]) + prior_gradient
    return _OccasionEvaluation(log_density, information, gradient)


@jit_internal
def sample_centered(
    rng: np.random.Generator,
    rows: RowLayout,
    latent: LatentState,
    parameters: LogisticParameters,
    priors: StructuralPriors,
) -> None:
    """Shifts, scales and shears z, and compensates in the parameters so that only the priors change.

    The first occasion's mean and variance are fixed, so the difficulties and slopes compensate for it.
    """
    z = latent.whitened_ability
    for occasion in range(len(z)):
        _sample_shift(rng, z[occasion], parameters, priors, occasion)
        _sample_scale(rng, z[occasion], parameters, priors, occasion)
        for earlier_occasion in range(occasion):
            _sample_shear(rng, z, parameters.cholesky_factor, occasion, earlier_occasion)
    compute_abilities(rows, parameters, z, latent.ability)


@jit_internal
def _sample_shift(
    rng: np.random.Generator,
    z: np.ndarray,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    occasion: int,
) -> None:
    """A Gibbs step that adds a constant to the occasion's `z` [student]."""
    mean = parameters.occasion_mean
    factor = parameters.cholesky_factor
    difficulty = parameters.difficulty.ravel()
    slope = parameters.slope.ravel()
    is_first = occasion == 0
    shifted_difficulty_count = len(difficulty) if is_first else 0
    precision = float(len(z))
    gradient = -sum_values(z)
    for other_occasion in range(1, len(mean)):
        rate = is_first - factor[other_occasion, occasion]
        precision += rate**2 / priors.occasion_mean.variance
        gradient += rate * compute_normal_gradient(mean[other_occasion], priors.occasion_mean)
    for index in range(shifted_difficulty_count):
        precision += slope[index] ** 2 / priors.difficulty.variance
        gradient += slope[index] * compute_normal_gradient(difficulty[index], priors.difficulty)
    shift = (gradient + math.sqrt(precision) * rng.standard_normal()) / precision
    for student in range(len(z)):
        z[student] += shift
    for other_occasion in range(1, len(mean)):
        mean[other_occasion] += shift * (is_first - factor[other_occasion, occasion])
    for index in range(shifted_difficulty_count):
        difficulty[index] += shift * slope[index]


@jit_no_alloc
def _sample_shear(
    rng: np.random.Generator, z: np.ndarray, factor: np.ndarray, occasion: int, earlier_occasion: int
) -> None:
    """A Gibbs step that adds a multiple of z[`earlier_occasion`] to z[`occasion`]."""
    sheared_z = z[occasion]
    earlier_z = z[earlier_occasion]
    precision = dot(earlier_z, earlier_z)
    gradient = -dot(sheared_z, earlier_z)
    for later_occasion in range(occasion, len(factor)):
        precision += factor[later_occasion, occasion] ** 2
        gradient += factor[later_occasion, occasion] * factor[later_occasion, earlier_occasion]
    shear = (gradient + math.sqrt(precision) * rng.standard_normal()) / precision
    for student in range(len(sheared_z)):
        sheared_z[student] += shear * earlier_z[student]
    for later_occasion in range(occasion, len(factor)):
        factor[later_occasion, earlier_occasion] -= shear * factor[later_occasion, occasion]


@jit_no_alloc
def _sample_scale(
    rng: np.random.Generator,
    z: np.ndarray,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    occasion: int,
) -> None:
    """A random-walk Metropolis step that multiplies the occasion's `z` [student] by a constant."""
    log_scale = rng.standard_normal() * 1.7 / math.sqrt(len(z) + parameters.slope.size * (occasion == 0))
    scale = math.exp(log_scale)
    current_log_prior = _compute_scaled_log_prior(parameters, priors)
    jacobian_power = len(z) + _compensate_scale(parameters, priors, occasion, scale)
    log_ratio = jacobian_power * log_scale - 0.5 * (scale**2 - 1) * dot(z, z)
    log_ratio += _compute_scaled_log_prior(parameters, priors) - current_log_prior
    if log_ratio + rng.standard_exponential() > 0:
        for student in range(len(z)):
            z[student] *= scale
    else:
        _compensate_scale(parameters, priors, occasion, 1 / scale)


@jit_no_alloc
def _compensate_scale(
    parameters: LogisticParameters, priors: StructuralPriors, occasion: int, scale: float
) -> int:
    """Keeps the logits fixed as z[`occasion`] is scaled. Returns the power of `scale` in the Jacobian."""
    factor = parameters.cholesky_factor
    occasion_count = len(factor)
    if occasion:
        for later_occasion in range(occasion, occasion_count):
            factor[later_occasion, occasion] /= scale
        return occasion - occasion_count
    jacobian_power = 0
    for later_occasion in range(1, occasion_count):
        parameters.occasion_mean[later_occasion] *= scale
        for column in range(1, later_occasion + 1):
            factor[later_occasion, column] *= scale
        jacobian_power += later_occasion + 1
    for group in range(len(parameters.slope)):
        for attribute in range(len(priors.has_slope)):
            parameters.slope[group, attribute] /= scale
            jacobian_power -= priors.has_slope[attribute]
    return jacobian_power


@jit_no_alloc
def _compute_scaled_log_prior(parameters: LogisticParameters, priors: StructuralPriors) -> float:
    """The log prior of the parameters that `_compensate_scale` changes."""
    log_prior = 0.0
    for slope in parameters.slope.flat:
        log_prior += compute_normal_log_density(slope, priors.slope)
    for occasion in range(1, len(parameters.occasion_mean)):
        log_prior += compute_occasion_log_prior(parameters, priors, occasion)
    return log_prior
