"""Hamiltonian Monte Carlo with a two-stage integrator, after Blanes, Casas and Sanz-Serna (2014)."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.partial_mastery.log_density import evaluate_log_density
from skillsight.estimation.mcmc.partial_mastery.records import Target, Workspace
from skillsight.numerics.jit import jit_entry, jit_no_alloc
from skillsight.numerics.simd_float32 import LANE_COUNT, accumulate, broadcast, load, reduce_sum, store

# The elements of `HMCState.tuning`.
TUNING_SIZE = 4
STEP_SIZE, TRAJECTORY_LENGTH, ADAPTATION_COUNT, GRADIENT_COUNT = range(TUNING_SIZE)
# The fraction of a step in each of its two outer momentum updates. At 1/4 it is two leapfrog steps.
_OUTER_KICK = 0.235
_TARGET_ACCEPTANCE = 0.8
_MAX_STEP_COUNT = 200


class MassMatrix(NamedTuple):
    """Block diagonal: a dense block for the leading coordinates, and a diagonal for the others.

    dense_inverse     [dense, dense] of the block, whose size is a multiple of LANE_COUNT and may be 0
    dense_factor      [dense, dense] U, where the block is UᵀU
    inverse_diagonal  [coordinate]; 0 for padding, which therefore never moves
    """

    dense_inverse: np.ndarray
    dense_factor: np.ndarray
    inverse_diagonal: np.ndarray


class HMCState(NamedTuple):
    """`position` persists between calls. The other arrays [coordinate], except `tuning`, are scratch."""

    position: np.ndarray
    gradient: np.ndarray
    proposal: np.ndarray
    proposal_gradient: np.ndarray
    momentum: np.ndarray
    velocity: np.ndarray
    tuning: np.ndarray


class GradientRecord(NamedTuple):
    """Gradients along accepted trajectories, from which the mass matrix is estimated.

    parameters  [sample, padded parameter], a ring buffer. With no rows, nothing is recorded
    squares     [coordinate] sums over the ends of iterations
    """

    parameters: np.ndarray
    squares: np.ndarray


@jit_entry
def run_hmc(
    rng: np.random.Generator,
    target: Target,
    workspace: Workspace,
    mass: MassMatrix,
    state: HMCState,
    record: GradientRecord,
    is_adapting: bool,
    thin: int,
    draws: np.ndarray,
) -> None:
    """Fills `draws` [draw, padded parameter], with `thin` iterations for each."""
    position, gradient, proposal, proposal_gradient, momentum, velocity, tuning = state
    vector_count = len(position) // LANE_COUNT
    # A literal True would make numba compile the density a second time.
    log_density = evaluate_log_density(target, workspace, position, gradient, vector_count > 0)
    for iteration in range(len(draws) * thin):
        # A random step size lets a chain escape a region where the tuned step size is unstable.
        step_size = tuning[STEP_SIZE] * (0.7 + 0.6 * rng.random())
        trajectory_length = tuning[TRAJECTORY_LENGTH] * (0.5 + rng.random())
        step_count = int(min(trajectory_length / tuning[STEP_SIZE] + 1, _MAX_STEP_COUNT))
        _sample_momentum(rng, mass, momentum, velocity)
        initial_energy = _compute_kinetic_energy(mass, momentum, velocity) - log_density
        for index in range(vector_count):
            store(proposal, index, load(position, index))
            store(proposal_gradient, index, load(gradient, index))

        proposal_log_density = 0.0
        sample_count = int(tuning[GRADIENT_COUNT])
        for stage in range(2 * step_count):
            kick = 1 - 2 * _OUTER_KICK if stage % 2 else _OUTER_KICK * (2 if stage else 1)
            _advance_stage(mass, state, kick * step_size, step_size / 2)
            is_last = stage == 2 * step_count - 1
            proposal_log_density = evaluate_log_density(
                target, workspace, proposal, proposal_gradient, is_last
            )
            if stage % 2 and len(record.parameters):
                _copy_to_row(proposal_gradient, record.parameters, sample_count % len(record.parameters))
                sample_count += 1
        for index in range(vector_count):
            accumulate(momentum, index, load(proposal_gradient, index) * (_OUTER_KICK * step_size))

        energy_error = (
            _compute_kinetic_energy(mass, momentum, velocity) - proposal_log_density - initial_energy
        )
        acceptance_probability = math.exp(min(-energy_error, 0.0)) if abs(energy_error) < math.inf else 0.0
        if rng.random() < acceptance_probability:
            log_density = proposal_log_density
            tuning[GRADIENT_COUNT] = sample_count
            for index in range(vector_count):
                store(position, index, load(proposal, index))
                store(gradient, index, load(proposal_gradient, index))
        if is_adapting:
            # Robbins-Monro on the log of the step size.
            tuning[ADAPTATION_COUNT] += 1
            learning_rate = 1.5 / (1 + tuning[ADAPTATION_COUNT]) ** 0.75
            tuning[STEP_SIZE] *= math.exp(learning_rate * (acceptance_probability - _TARGET_ACCEPTANCE))
        for index in range(len(record.squares) // LANE_COUNT):
            accumulate(record.squares, index, load(gradient, index) * load(gradient, index))
        _copy_to_row(position, draws, iteration // thin)


@jit_no_alloc
def _copy_to_row(source: np.ndarray, matrix: np.ndarray, row: int) -> None:
    row_length = matrix.shape[1] // LANE_COUNT
    for index in range(row_length):
        store(matrix, row * row_length + index, load(source, index))


@jit_no_alloc
def _multiply_transposed(matrix: np.ndarray, vector: np.ndarray, product: np.ndarray) -> None:
    """Writes `matrix`ᵀ·`vector` to the leading elements of `product`."""
    row_length = len(matrix) // LANE_COUNT
    for index in range(row_length):
        # Four accumulators hide the latency of the additions.
        sum_0 = sum_1 = sum_2 = sum_3 = broadcast(0.0)
        for row_block in range(len(matrix) // 4):
            row = 4 * row_block
            offset = row * row_length + index
            sum_0 += load(matrix, offset) * vector[row]
            sum_1 += load(matrix, offset + row_length) * vector[row + 1]
            sum_2 += load(matrix, offset + 2 * row_length) * vector[row + 2]
            sum_3 += load(matrix, offset + 3 * row_length) * vector[row + 3]
        store(product, index, (sum_0 + sum_1) + (sum_2 + sum_3))


@jit_no_alloc
def _sample_momentum(
    rng: np.random.Generator, mass: MassMatrix, momentum: np.ndarray, scratch: np.ndarray
) -> None:
    for index in range(len(momentum)):
        scratch[index] = rng.standard_normal()
        inverse_mass = mass.inverse_diagonal[index]
        momentum[index] = scratch[index] / np.sqrt(inverse_mass) if inverse_mass > 0 else 0.0
    _multiply_transposed(mass.dense_factor, scratch, momentum)


@jit_no_alloc
def _compute_kinetic_energy(mass: MassMatrix, momentum: np.ndarray, velocity: np.ndarray) -> float:
    _multiply_transposed(mass.dense_inverse, momentum, velocity)
    energy = 0.0
    for index in range(len(momentum) // LANE_COUNT):
        if index >= len(mass.dense_inverse) // LANE_COUNT:
            store(velocity, index, load(momentum, index) * load(mass.inverse_diagonal, index))
        energy += reduce_sum(load(momentum, index) * load(velocity, index))
    return energy / 2


@jit_no_alloc
def _advance_stage(mass: MassMatrix, state: HMCState, kick_time: float, drift_time: float) -> None:
    """Updates the momentum for `kick_time`, and then the proposal for `drift_time`."""
    _, _, proposal, gradient, momentum, velocity, _ = state
    kick = broadcast(kick_time)
    drift = broadcast(drift_time)
    dense_vector_count = len(mass.dense_inverse) // LANE_COUNT
    for index in range(dense_vector_count):
        accumulate(momentum, index, load(gradient, index) * kick)
    _multiply_transposed(mass.dense_inverse, momentum, velocity)
    for index in range(dense_vector_count):
        accumulate(proposal, index, load(velocity, index) * drift)
    for index in range(dense_vector_count, len(proposal) // LANE_COUNT):
        updated_momentum = load(momentum, index) + load(gradient, index) * kick
        store(momentum, index, updated_momentum)
        accumulate(proposal, index, updated_momentum * load(mass.inverse_diagonal, index) * drift)
