"""Hamiltonian Monte Carlo on the whitened abilities and the structure, with the profiles marginalized out."""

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
from skillsight.inference.sampled.abilities import compute_abilities
from skillsight.inference.sampled.layout import RowLayout
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.inference.sampled.profile_tree import ProfileTree, marginalize_profiles
from skillsight.model import Model
from skillsight.numerics.elementary import add_matrix_product, dot, sum_values
from skillsight.numerics.jit import jit_internal, jit_no_alloc

_INITIAL_STEP_SIZE = 0.1
_TARGET_ACCEPTANCE = 0.75
_TRAJECTORY_LENGTH = 2.5
_MAX_LEAPFROG_STEPS = 24


class CoordinateVector(NamedTuple):
    """`flat` is [coordinate], and the other fields are views of it."""

    flat: np.ndarray
    whitened_ability: np.ndarray
    parameters: LogisticParameters


class HMCState(NamedTuple):
    """
    is_free      [coordinate] 1, or 0 for a fixed coordinate
    lower_bound  [coordinate] 0 where a trajectory reflects at 0, and otherwise −∞
    mass         [coordinate] the diagonal mass matrix, adapted to the mean squared gradient
    step_size    [1] adapted to `_TARGET_ACCEPTANCE`
    """

    position: CoordinateVector
    gradient: CoordinateVector
    is_free: np.ndarray
    lower_bound: np.ndarray
    mass: np.ndarray
    step_size: np.ndarray


def initialize_hmc_state(
    model: Model, z: np.ndarray, parameters: LogisticParameters, row_count: int
) -> HMCState:
    """`z` is the whitened ability [occasion, student]."""
    arrays = (z, *parameters)
    flat_position = np.concatenate([array.ravel() for array in arrays])
    boundaries = np.cumsum([array.size for array in arrays[:-1]])

    def create_views(flat: np.ndarray) -> CoordinateVector:
        segments = zip(np.split(flat, boundaries), arrays, strict=True)
        z_view, *parameter_views = (segment.reshape(array.shape) for segment, array in segments)
        return CoordinateVector(flat, z_view, LogisticParameters(*parameter_views))

    is_free = create_views(np.ones_like(flat_position))
    is_free.parameters.slope[:] = model.structure.has_slope
    is_free.parameters.occasion_mean[0] = 0
    is_free.parameters.cholesky_factor[:] = np.tril(is_free.parameters.cholesky_factor)
    is_free.parameters.cholesky_factor[0, 0] = 0
    lower_bound = create_views(np.full_like(flat_position, -np.inf))
    lower_bound.parameters.slope[:] = 0
    np.fill_diagonal(lower_bound.parameters.cholesky_factor, 0)
    mass = np.ones_like(flat_position)
    mass[z.size :] = row_count
    return HMCState(
        position=create_views(flat_position),
        gradient=create_views(np.ones_like(flat_position)),
        is_free=is_free.flat,
        lower_bound=lower_bound.flat,
        mass=mass,
        step_size=np.array([_INITIAL_STEP_SIZE]),
    )


@jit_no_alloc
def adapt_hmc(state: HMCState, acceptance_probability: float, iteration: int) -> None:
    """A Robbins–Monro update of the step size and the mass matrix."""
    mass = state.mass
    gradient = state.gradient.flat
    learning_rate = 6 / (20 + iteration)
    state.step_size[0] *= math.exp(3 * learning_rate * (acceptance_probability - _TARGET_ACCEPTANCE))
    for index in range(len(mass)):
        mass[index] += learning_rate * (min(gradient[index] ** 2 + 0.1, 10 * mass[index]) - mass[index])


@jit_internal
def run_hmc_step(
    rng: np.random.Generator,
    rows: RowLayout,
    ability: np.ndarray,
    state: HMCState,
    tree: ProfileTree,
    priors: StructuralPriors,
) -> float:
    """Returns the acceptance probability. Leaves `ability` [row] and the gradient at the new position."""
    position = state.position.flat
    gradient = state.gradient.flat
    initial_position = position.copy()
    # The momentum is whitened, so the mass matrix scales each coordinate's step size.
    momentum = np.empty(len(position))
    step_sizes = np.empty(len(position))
    jittered_step_size = state.step_size[0] * (0.6 + 0.8 * rng.random())
    for index in range(len(position)):
        momentum[index] = rng.standard_normal()
        step_sizes[index] = jittered_step_size * state.is_free[index] / math.sqrt(state.mass[index])
    log_ratio = 0.5 * dot(momentum, momentum) - _evaluate_log_posterior(rows, ability, state, tree, priors)
    log_density = 0.0
    leapfrog_step_count = min(int(_TRAJECTORY_LENGTH / state.step_size[0]) + 1, _MAX_LEAPFROG_STEPS)
    for _ in range(leapfrog_step_count):
        for index in range(len(position)):
            new_momentum = momentum[index] + 0.5 * step_sizes[index] * gradient[index]
            new_position = position[index] + step_sizes[index] * new_momentum
            is_reflected = new_position < state.lower_bound[index]
            position[index] = -new_position if is_reflected else new_position
            momentum[index] = -new_momentum if is_reflected else new_momentum
        log_density = _evaluate_log_posterior(rows, ability, state, tree, priors)
        for index in range(len(position)):
            momentum[index] += 0.5 * step_sizes[index] * gradient[index]
    log_ratio += log_density - 0.5 * dot(momentum, momentum)
    # The negated comparison also rejects a trajectory that diverged to NaN.
    if not log_ratio + rng.standard_exponential() > 0:
        for index in range(len(position)):
            position[index] = initial_position[index]
        _evaluate_log_posterior(rows, ability, state, tree, priors)
    return math.exp(min(log_ratio, 0.0)) if log_ratio > -np.inf else 0.0


@jit_internal
def _evaluate_log_posterior(
    rows: RowLayout, ability: np.ndarray, state: HMCState, tree: ProfileTree, priors: StructuralPriors
) -> float:
    """The log density at `state.position`. Also fills `ability` [row] and `state.gradient`."""
    _, z, parameters = state.position
    _, z_gradient, gradient = state.gradient
    row_log_likelihood = np.empty(len(ability))
    row_gradient = np.empty(len(ability))
    ability_gradient = np.zeros(z.shape)
    compute_abilities(rows, parameters, z, ability)
    marginalize_profiles(rows, parameters, tree, ability, row_log_likelihood, row_gradient)
    log_density = sum_values(row_log_likelihood)
    for row in range(len(row_gradient)):
        ability_gradient[rows.occasion[row], rows.student[row]] = row_gradient[row]
    for group in range(len(parameters.slope)):
        start, stop = rows.group_offsets[group], rows.group_offsets[group + 1]
        for attribute in range(len(priors.has_slope)):
            difficulty = parameters.difficulty[group, attribute]
            slope = parameters.slope[group, attribute]
            logit_gradient = tree.gradient[attribute, start:stop]
            gradient.difficulty[group, attribute] = -sum_values(logit_gradient)
            gradient.slope[group, attribute] = dot(logit_gradient, ability[start:stop])
            difficulty_log_prior = compute_normal_log_density(difficulty, priors.difficulty)
            log_density += difficulty_log_prior + compute_normal_log_density(slope, priors.slope)
            gradient.difficulty[group, attribute] += compute_normal_gradient(difficulty, priors.difficulty)
            gradient.slope[group, attribute] += compute_normal_gradient(slope, priors.slope)
    for occasion in range(len(z)):
        occasion_z = z[occasion]
        occasion_z_gradient = z_gradient[occasion]
        occasion_gradient = ability_gradient[occasion]
        occasion_log_prior = compute_occasion_log_prior(parameters, priors, occasion) if occasion else 0.0
        log_density += occasion_log_prior - 0.5 * dot(occasion_z, occasion_z)
        mean_gradient = compute_normal_gradient(parameters.occasion_mean[occasion], priors.occasion_mean)
        gradient.occasion_mean[occasion] = sum_values(occasion_gradient) + mean_gradient
        for student in range(len(occasion_z)):
            occasion_z_gradient[student] = -occasion_z[student]
        for column in range(occasion + 1):
            prior_gradient = compute_factor_gradient(parameters, occasion, column)
            gradient.cholesky_factor[occasion, column] = dot(occasion_gradient, z[column]) + prior_gradient
    add_matrix_product(parameters.cholesky_factor, ability_gradient, z_gradient, True)
    return log_density
