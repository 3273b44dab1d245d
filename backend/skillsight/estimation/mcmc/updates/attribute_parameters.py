"""The update of one attribute's difficulty and slope given θ, with the attribute marginalized out.

Where few items measure an attribute, conditioning on its sampled values would slow the mixing.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.structural_priors import (
    StructuralPriors,
    compute_normal_gradient,
    compute_normal_log_density,
)
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.numerics.elementary import exp, log
from skillsight.numerics.jit import jit_no_alloc


class _QuadraticExpansion(NamedTuple):
    """The expansion of the log posterior in (difficulty, slope).

    The information has the Cholesky factor L = [[difficulty_factor, 0], [cross_factor, slope_factor]],
    and (difficulty_drift, slope_drift) is L⁻¹·gradient.
    """

    log_density: float
    difficulty_factor: float
    cross_factor: float
    slope_factor: float
    difficulty_drift: float
    slope_drift: float


@jit_no_alloc
def sample_attribute_parameters(
    rng: np.random.Generator,
    rows: RowLayout,
    ability: np.ndarray,
    likelihood_ratio: np.ndarray,
    parameters: LogisticParameters,
    priors: StructuralPriors,
    attribute: int,
    is_greedy: bool,
) -> None:
    """One Metropolis–Hastings step in each group, with a proposal that drifts along the Newton direction.

    `ability` and `likelihood_ratio` are [row]. `is_greedy` omits the Hastings correction.
    """
    has_slope = priors.has_slope[attribute]
    for group in range(len(rows.group_offsets) - 1):
        start, stop = rows.group_offsets[group], rows.group_offsets[group + 1]
        group_ability = ability[start:stop]
        group_ratio = likelihood_ratio[start:stop]
        difficulty = parameters.difficulty[group, attribute]
        slope = parameters.slope[group, attribute]
        current_expansion = _expand_log_posterior(
            group_ability, group_ratio, difficulty, slope, has_slope, priors
        )
        step_size = math.sqrt(rng.random())
        noise_sd = math.sqrt(step_size * (2 - step_size))
        difficulty_noise = rng.standard_normal()
        slope_noise = rng.standard_normal() * has_slope
        slope_step = (
            step_size * current_expansion.slope_drift + noise_sd * slope_noise
        ) / current_expansion.slope_factor
        whitened_step = step_size * current_expansion.difficulty_drift + noise_sd * difficulty_noise
        difficulty_step = (
            whitened_step - current_expansion.cross_factor * slope_step
        ) / current_expansion.difficulty_factor
        if has_slope and slope + slope_step <= 0:
            continue
        proposed_expansion = _expand_log_posterior(
            group_ability, group_ratio, difficulty + difficulty_step, slope + slope_step, has_slope, priors
        )
        log_ratio = proposed_expansion.log_density - current_expansion.log_density
        if not is_greedy:
            log_ratio += _compute_proposal_log_density(
                proposed_expansion, -difficulty_step, -slope_step, step_size
            )
            log_ratio -= _compute_proposal_log_density(
                current_expansion, difficulty_step, slope_step, step_size
            )
        if math.log(rng.random()) < log_ratio:
            parameters.difficulty[group, attribute] += difficulty_step
            parameters.slope[group, attribute] += slope_step


@jit_no_alloc
def _compute_proposal_log_density(
    origin: _QuadraticExpansion, difficulty_step: float, slope_step: float, step_size: float
) -> float:
    """Up to a constant that depends only on `step_size`."""
    whitened_step = origin.difficulty_factor * difficulty_step + origin.cross_factor * slope_step
    difficulty_residual = whitened_step - step_size * origin.difficulty_drift
    slope_residual = origin.slope_factor * slope_step - step_size * origin.slope_drift
    squared_distance = (difficulty_residual**2 + slope_residual**2) / (step_size * (2 - step_size))
    return math.log(origin.difficulty_factor * origin.slope_factor) - 0.5 * squared_distance


@jit_no_alloc
def _expand_log_posterior(
    ability: np.ndarray,
    likelihood_ratio: np.ndarray,
    difficulty: float,
    slope: float,
    has_slope: bool,
    priors: StructuralPriors,
) -> _QuadraticExpansion:
    """The likelihood's information is the outer product of the rows' scores."""
    log_density = difficulty_gradient = slope_gradient = 0.0
    difficulty_information = cross_information = slope_information = 0.0
    for row in range(len(ability)):
        prior_odds = exp(slope * ability[row] - difficulty)
        prior_complement = 1 / (1 + prior_odds)
        posterior_normalizer = 1 + prior_odds * likelihood_ratio[row]
        # The posterior probability of mastery minus the prior probability.
        score = prior_complement - 1 / posterior_normalizer
        log_density += log(posterior_normalizer * prior_complement)
        difficulty_gradient -= score
        slope_gradient += score * ability[row]
        difficulty_information += score**2
        cross_information -= score**2 * ability[row]
        slope_information += (score * ability[row]) ** 2
    if priors.is_independent:
        a, b = priors.mastery
        mastery = 1 / (1 + math.exp(difficulty))
        log_density += b * difficulty + (a + b) * math.log(mastery)
        difficulty_gradient += b - (a + b) * (1 - mastery)
        difficulty_information += a * b / (a + b + 1)
    else:
        log_density += compute_normal_log_density(difficulty, priors.difficulty)
        difficulty_gradient += compute_normal_gradient(difficulty, priors.difficulty)
        difficulty_information += 1 / priors.difficulty.variance
    difficulty_factor = math.sqrt(difficulty_information)
    difficulty_drift = difficulty_gradient / difficulty_factor
    if not has_slope:
        return _QuadraticExpansion(log_density, difficulty_factor, 0.0, 1.0, difficulty_drift, 0.0)
    log_density += compute_normal_log_density(slope, priors.slope)
    slope_gradient += compute_normal_gradient(slope, priors.slope)
    cross_factor = cross_information / difficulty_factor
    slope_factor = math.sqrt(slope_information + 1 / priors.slope.variance - cross_factor * cross_factor)
    slope_drift = (slope_gradient - cross_factor * difficulty_gradient / difficulty_factor) / slope_factor
    return _QuadraticExpansion(
        log_density, difficulty_factor, cross_factor, slope_factor, difficulty_drift, slope_drift
    )
