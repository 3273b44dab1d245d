"""Updates of θ and of its regression on the covariates, given the attributes."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.structural_priors import (
    NormalPrior,
    StructuralPriors,
    compute_normal_gradient,
    compute_normal_log_density,
)
from skillsight.inference.sampled.abilities import evaluate_abilities
from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.model.priors import Prior
from skillsight.numerics.elementary import dot
from skillsight.numerics.jit import jit_entry, jit_no_alloc

_SCALE_PROPOSAL_COUNT = 3


class RegressionLayout(NamedTuple):
    """Given θ, the effects are normal with the mean `projection` @ θ + `offset`.

    design      [row, effect]
    projection  [effect, row]
    factor      [effect, effect] the Cholesky factor of the effects' covariance
    """

    design: np.ndarray
    projection: np.ndarray
    offset: np.ndarray
    factor: np.ndarray
    prior: NormalPrior


def build_regression_layout(design: np.ndarray, prior: Prior) -> RegressionLayout:
    covariance = np.linalg.inv(design.T @ design + np.eye(design.shape[1]) / prior.b)
    return RegressionLayout(
        design=np.ascontiguousarray(design),
        projection=np.ascontiguousarray(covariance @ design.T),
        offset=covariance.sum(1) * prior.a / prior.b,
        factor=np.ascontiguousarray(np.linalg.cholesky(covariance)),
        prior=NormalPrior(float(prior.a), float(prior.b)),
    )


@jit_entry
def sample_latent_regression(
    rng: np.random.Generator,
    rows: RowLayout,
    layout: RegressionLayout,
    latent: LatentState,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    effects: np.ndarray,
) -> None:
    """Updates `latent.ability` and `effects`. Row r must belong to student r."""
    ability = latent.ability
    row_count = len(ability)
    means = np.empty(row_count)
    z = latent.whitened_ability
    for row in range(row_count):
        means[row] = dot(layout.design[row], effects)
        z[0, row] = ability[row]

    # A Metropolis–Hastings step for each θ, with a normal proposal that drifts along the Newton direction.
    step_size = 0.3 + 0.7 * rng.random()
    variance_factor = step_size * (2 - step_size)
    current_evaluation = evaluate_abilities(rows, latent, parameters, None, z)
    log_ratios = np.empty(row_count)
    for row in range(row_count):
        precision = 1 + current_evaluation.information[row]
        residual = ability[row] - means[row]
        noise = rng.standard_normal()
        drift = step_size * (current_evaluation.gradient[row] - residual) / precision
        z[0, row] += drift + noise * math.sqrt(variance_factor / precision)
        log_ratios[row] = (residual**2 + noise**2 - math.log(precision)) / 2 - current_evaluation.log_density[
            row
        ]
    proposed_evaluation = evaluate_abilities(rows, latent, parameters, None, z)
    for row in range(row_count):
        precision = 1 + proposed_evaluation.information[row]
        residual = z[0, row] - means[row]
        drift = step_size * (proposed_evaluation.gradient[row] - residual) / precision
        squared_noise = (ability[row] - z[0, row] - drift) ** 2 * precision / variance_factor
        log_ratio = (
            proposed_evaluation.log_density[row] - (residual**2 + squared_noise - math.log(precision)) / 2
        )
        if log_ratios[row] + log_ratio + rng.standard_exponential() > 0:
            ability[row] = z[0, row]

    for effect in range(len(effects)):
        effects[effect] = layout.offset[effect] + dot(layout.projection[effect], ability)
    for column in range(len(effects)):
        noise = rng.standard_normal()
        for effect in range(column, len(effects)):
            effects[effect] += layout.factor[effect, column] * noise

    residual_sum = 0.0
    sum_of_squares = 0.0
    for row in range(row_count):
        residual = ability[row] - dot(layout.design[row], effects)
        residual_sum += residual
        sum_of_squares += residual**2
    shift = _sample_shift(rng, parameters, priors, row_count, residual_sum)
    sum_of_squares += shift * (2 * residual_sum + row_count * shift)
    scale = _sample_scale(rng, layout, parameters, priors, effects, sum_of_squares)
    for row in range(row_count):
        ability[row] = (ability[row] + shift) * scale


@jit_no_alloc
def _sample_shift(
    rng: np.random.Generator,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    row_count: int,
    residual_sum: float,
) -> float:
    """A Gibbs draw of a constant to add to every θ. The difficulties shift to keep the logits."""
    precision = float(row_count)
    gradient = -residual_sum
    for index, slope in enumerate(parameters.slope.flat):
        precision += slope**2 / priors.difficulty.variance
        gradient += slope * compute_normal_gradient(parameters.difficulty.flat[index], priors.difficulty)
    shift = (gradient + math.sqrt(precision) * rng.standard_normal()) / precision
    for index, slope in enumerate(parameters.slope.flat):
        parameters.difficulty.flat[index] += shift * slope
    return shift


@jit_no_alloc
def _sample_scale(
    rng: np.random.Generator,
    layout: RegressionLayout,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    effects: np.ndarray,
    sum_of_squares: float,
) -> float:
    """A Metropolis draw of a scale factor for θ. Multiplies `effects` and divides the slopes by it."""
    row_count = len(layout.design)
    log_scale = 0.0
    current_log_density = -np.inf
    for proposal_index in range(1 + _SCALE_PROPOSAL_COUNT):
        proposed_log_scale = (
            log_scale + rng.standard_normal() * 1.7 / math.sqrt(row_count) if proposal_index else 0.0
        )
        scale = math.exp(proposed_log_scale)
        log_density = proposed_log_scale * (row_count + len(effects)) - scale**2 * sum_of_squares / 2
        for effect in effects:
            log_density += compute_normal_log_density(effect * scale, layout.prior)
        for slope in parameters.slope.flat:
            if slope:
                log_density += compute_normal_log_density(slope / scale, priors.slope) - proposed_log_scale
        if log_density + rng.standard_exponential() > current_log_density:
            log_scale = proposed_log_scale
            current_log_density = log_density
    scale = math.exp(log_scale)
    for index in range(len(effects)):
        effects[index] *= scale
    for index in range(parameters.slope.size):
        parameters.slope.flat[index] /= scale
    return scale
