"""Leapfrog trajectories that are reflected at the linear constraints (Neal, 2011, section 5.1)."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.marginal_hmc.mass_matrix import MassMatrix
from skillsight.estimation.mcmc.marginal_hmc.target import (
    MarginalTarget,
    TargetWorkspace,
    compute_log_density,
    multiply_sparse,
)
from skillsight.numerics.elementary import dot
from skillsight.numerics.jit import jit_entry, jit_no_alloc

_MAX_LEAPFROG_STEPS = 48
# A trajectory with more reflections in one step is rejected. So is its reverse, which preserves the target.
_MAX_REFLECTIONS = 1_000


class TrajectorySettings(NamedTuple):
    """The means of the step size and of the integration time. Each trajectory jitters both."""

    step_size: float
    integration_time: float


@jit_entry
def run_trajectories(
    rng: np.random.Generator,
    target: MarginalTarget,
    workspace: TargetWorkspace,
    mass_matrix: MassMatrix,
    settings: TrajectorySettings,
    initial_position: np.ndarray,
    positions: np.ndarray,
    acceptance: np.ndarray,
) -> None:
    """Fills `positions` [iteration, coordinate] from `initial_position`, and `acceptance` [iteration]."""
    dimension = len(initial_position)
    position, gradient, proposal, proposal_gradient, velocity, scratch = (
        np.empty(dimension),
        np.empty(dimension),
        np.empty(dimension),
        np.empty(dimension),
        np.empty(dimension),
        np.empty(dimension),
    )
    slack = np.empty(len(mass_matrix.reflection_rates))
    slack_rates = np.empty(len(slack))
    for index in range(dimension):
        position[index] = initial_position[index]
    log_density = compute_log_density(target, workspace, position, gradient)
    for iteration in range(len(positions)):
        step_size = settings.step_size * (0.7 + 0.6 * rng.random())
        integration_time = settings.integration_time * (0.6 + 0.8 * rng.random())
        step_count = min(1 + int(integration_time / step_size), _MAX_LEAPFROG_STEPS)
        for index in range(dimension):
            scratch[index] = rng.standard_normal()
            proposal[index] = position[index]
        for index in range(dimension):
            velocity[index] = dot(mass_matrix.covariance_factor[index, index:], scratch[index:])

        kinetic_gain = _update_velocity(mass_matrix.covariance, gradient, step_size / 2, velocity)
        proposal_log_density = -np.inf
        for step in range(step_count):
            multiply_sparse(target.constraints, proposal, slack)
            multiply_sparse(target.constraints, velocity, slack_rates)
            if not _update_position(mass_matrix, step_size, proposal, velocity, slack, slack_rates):
                proposal_log_density = -np.inf
                break
            proposal_log_density = compute_log_density(target, workspace, proposal, proposal_gradient)
            duration = step_size / 2 if step == step_count - 1 else step_size
            kinetic_gain += _update_velocity(mass_matrix.covariance, proposal_gradient, duration, velocity)

        log_ratio = proposal_log_density - log_density - kinetic_gain
        acceptance[iteration] = math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
        if rng.random() < acceptance[iteration]:
            position, proposal = proposal, position
            gradient, proposal_gradient = proposal_gradient, gradient
            log_density = proposal_log_density
        for index in range(dimension):
            positions[iteration, index] = position[index]


@jit_no_alloc
def _update_velocity(
    covariance: np.ndarray, gradient: np.ndarray, duration: float, velocity: np.ndarray
) -> float:
    """Returns the increase of the kinetic energy."""
    kinetic_gain = 0.0
    for index in range(len(velocity)):
        velocity_change = duration * dot(covariance[index], gradient)
        kinetic_gain += duration * gradient[index] * (velocity[index] + velocity_change / 2)
        velocity[index] += velocity_change
    return kinetic_gain


@jit_no_alloc
def _update_position(
    mass_matrix: MassMatrix,
    duration: float,
    position: np.ndarray,
    velocity: np.ndarray,
    slack: np.ndarray,
    slack_rates: np.ndarray,
) -> bool:
    """Moves for `duration`, with reflections. Returns False if there are more than _MAX_REFLECTIONS."""
    for _ in range(_MAX_REFLECTIONS + 1):
        elapsed_time = duration
        active_index = -1
        for constraint in range(len(slack)):
            if slack[constraint] + elapsed_time * slack_rates[constraint] < 0 and slack_rates[constraint] < 0:
                elapsed_time = max(slack[constraint], 0.0) / -slack_rates[constraint]
                active_index = constraint
        for index in range(len(position)):
            position[index] += elapsed_time * velocity[index]
        if active_index < 0:
            return True
        duration -= elapsed_time
        direction = mass_matrix.reflection_direction[active_index]
        rate_changes = mass_matrix.reflection_rates[active_index]
        impulse = -2 * slack_rates[active_index] / rate_changes[active_index]
        for index in range(len(velocity)):
            velocity[index] += impulse * direction[index]
        for constraint in range(len(slack)):
            slack[constraint] += elapsed_time * slack_rates[constraint]
            slack_rates[constraint] += impulse * rate_changes[constraint]
    return False
