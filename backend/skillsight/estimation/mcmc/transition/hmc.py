"""One iteration: a Hamiltonian trajectory with a free set summed out, then a Gibbs sweep."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.transition.log_density import Target, evaluate_log_density, fill_table
from skillsight.inference.transition import kernel
from skillsight.numerics.jit import jit_entry, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    accumulate,
    broadcast,
    generate_uniform,
    load,
    log,
    reduce_sum,
    select_if_less,
    store,
)

# The elements of `HMCState.tuning`. An ADAPTATION_COUNT of 0 stops the adaptation of the step size.
TUNING_SIZE = 4
STEP_SIZE, TRAJECTORY_LENGTH, ADAPTATION_COUNT, FREE_SET = range(TUNING_SIZE)
# The fraction of a step in each of its two outer momentum updates (Blanes, Casas and Sanz-Serna, 2014).
_OUTER_KICK = 0.22
_TARGET_ACCEPTANCE = 0.8
_MAX_STEP_COUNT = 100


class HMCState(NamedTuple):
    """The first six arrays are float32 [coordinate].

    scale             the inverse square root of the diagonal mass matrix; 0 for padding
    gradient_squares  sums over the starts of trajectories
    """

    position: np.ndarray
    scale: np.ndarray
    gradient_squares: np.ndarray
    proposal: np.ndarray
    momentum: np.ndarray
    gradient: np.ndarray
    tuning: np.ndarray


class Recorder(NamedTuple):
    """
    tables       float32 [draw, entry]
    coordinates  float32 [draw, prior coordinate]
    statistics   [draw, 2] the conditional deviance, and a replicate's excess of squared Pearson residuals
    counts       [latent_group, response] after the last iteration, or empty
    """

    tables: np.ndarray
    coordinates: np.ndarray
    statistics: np.ndarray
    counts: np.ndarray


@jit_entry
def run_iterations(
    rng: np.random.Generator, target: Target, hmc: HMCState, recorder: Recorder, thin: int
) -> None:
    layout, state, prior, table, _, _ = target
    set_count = len(layout.is_free)
    for iteration in range(len(recorder.tables) * thin):
        draw = iteration // thin
        first_set = int(hmc.tuning[FREE_SET])
        hmc.tuning[FREE_SET] = (first_set + 1) % set_count
        for block in range(len(layout.block_group)):
            kernel.assign_latent_groups(layout, state, block, first_set)
        _run_trajectory(rng, target, hmc, first_set)
        fill_table(target, hmc.position)
        recorder.statistics[draw, 0] = recorder.statistics[draw, 1] = 0
        for block in range(len(layout.block_group)):
            effects = hmc.position[prior.size + block * layout.effect_count * LANE_COUNT :]
            free_set = first_set
            for update_index in range(set_count):
                free_set = (first_set + update_index) % set_count
                if update_index:
                    kernel.assign_latent_groups(layout, state, block, free_set)
                # A literal False would make numba compile the filter a second time.
                kernel.filter_block(layout, state, table, effects, block, free_set, set_count < 0)
                kernel.sample_block(rng, layout, state, block)
            _record_responses(rng, target, recorder.statistics[draw], recorder.counts, block, free_set)
        for index in range(table.offsets.size // LANE_COUNT):
            store(recorder.tables[draw], index, load(table.entries, index))
        for index in range(prior.size // LANE_COUNT):
            store(recorder.coordinates[draw], index, load(hmc.position, index))


@jit_no_alloc
def _run_trajectory(rng: np.random.Generator, target: Target, hmc: HMCState, free_set: int) -> None:
    position, scale, gradient_squares, proposal, momentum, gradient, tuning = hmc
    vector_count = len(position) // LANE_COUNT
    # A random step size lets a chain escape a region where the tuned step size is unstable.
    step_size = tuning[STEP_SIZE] * (0.7 + 0.6 * rng.random())
    trajectory_length = tuning[TRAJECTORY_LENGTH] * (0.5 + rng.random())
    stage_count = 2 * int(min(trajectory_length / tuning[STEP_SIZE] + 1, _MAX_STEP_COUNT))
    energy_error = 0.0
    for index in range(len(position)):
        proposal[index] = position[index]
        momentum[index] = rng.standard_normal()
        energy_error -= momentum[index] ** 2 / 2
    for stage in range(stage_count + 1):
        is_last = stage == stage_count
        is_end = is_last or stage == 0
        log_density = evaluate_log_density(target, proposal, gradient, free_set, is_end)
        if is_end:
            energy_error += -log_density if is_last else log_density
        for index in range(0 if stage else vector_count):
            accumulate(gradient_squares, index, load(gradient, index) * load(gradient, index))
        kick = step_size * (1 - 2 * _OUTER_KICK if stage % 2 else _OUTER_KICK * (1 if is_end else 2))
        drift = 0.0 if is_last else step_size / 2
        for index in range(vector_count):
            accumulate(momentum, index, load(gradient, index) * load(scale, index) * kick)
            accumulate(proposal, index, load(momentum, index) * load(scale, index) * drift)
    for index in range(len(position)):
        energy_error += momentum[index] ** 2 / 2
    acceptance_probability = math.exp(min(-energy_error, 0.0)) if abs(energy_error) < math.inf else 0.0
    if rng.random() < acceptance_probability:
        for index in range(vector_count):
            store(position, index, load(proposal, index))
    if tuning[ADAPTATION_COUNT]:
        # Robbins-Monro on the log of the step size.
        tuning[ADAPTATION_COUNT] += 1
        learning_rate = 1.5 / tuning[ADAPTATION_COUNT] ** 0.75
        tuning[STEP_SIZE] *= math.exp(learning_rate * (acceptance_probability - _TARGET_ACCEPTANCE))


@jit_no_alloc
def _record_responses(
    rng: np.random.Generator,
    target: Target,
    statistics: np.ndarray,
    counts: np.ndarray,
    block: int,
    free_set: int,
) -> None:
    """Adds the block's responses to `statistics` and `counts`, given the values sampled for `free_set`."""
    layout = target.layout
    state = target.state
    keys = kernel.sample_keys(rng, state)
    log_likelihood = residual_excess = broadcast(0.0)
    first_cell = layout.cell_offsets[block]
    for index in range(first_cell, layout.cell_offsets[block + 1]):
        cell = layout.cells[index]
        owner_node = layout.owner_node[free_set, cell.administration]
        likelihood = select_if_less(
            load(state.values[block], owner_node),
            0.5,
            load(state.likelihoods, 2 * (index - first_cell)),
            load(state.likelihoods, 2 * (index - first_cell) + 1),
        )
        sign = load(layout.signs, index)
        log_likelihood += sign * sign * log(likelihood)
        # The squared residual is 1 / odds for the observed response, and odds for its opposite.
        odds = likelihood / (1.0 - likelihood)
        residual_excess += select_if_less(likelihood, generate_uniform(keys, index), odds - 1.0 / odds, 0.0)
        first_group = layout.steps[cell.item_step].first_latent_group
        for lane in range(LANE_COUNT if len(counts) else 0):
            if layout.signs[index, lane]:
                group = state.latent_groups[index, int(state.values[block, owner_node, lane]), lane]
                counts[first_group + int(group), int(layout.signs[index, lane] > 0)] += 1
    statistics[0] -= 2 * reduce_sum(log_likelihood)
    statistics[1] += reduce_sum(residual_excess)
