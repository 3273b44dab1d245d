"""Samples the students' chains and effects, given draws of the parameters that they do not update.

Each iteration updates a student's effects by Hamiltonian Monte Carlo with a free set summed out, and then
samples every free set in turn.
"""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.transition import kernel
from skillsight.inference.transition.kernel import Table, allocate_table
from skillsight.inference.transition.layout import (
    ChainLayout,
    ChainState,
    allocate_chain_state,
    build_chain_layout,
)
from skillsight.inference.transition.table import TableIndex
from skillsight.model import Model, Parameters
from skillsight.model.partial_mastery import build_required_matrix
from skillsight.numerics.jit import as_runtime_int, jit_entry, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    accumulate,
    allocate_aligned,
    broadcast,
    generate_uniform,
    load,
    log,
    select_if_less,
    store,
)

_INITIAL_ITERATION_COUNT = 30
_ITERATIONS_PER_DRAW = 3
_LEAPFROG_STEP_COUNT = 3
# In conditional standard deviations. Each trajectory multiplies it by a factor from 0.5 to 1.5.
_STEP_SIZE = 0.5
# About the mean of p·(1 − p) for a response or an initial state, and for a transition.
_RESPONSE_INFORMATION = 0.15
_TRANSITION_INFORMATION = 0.03


class ConditionalDraws(NamedTuple):
    """
    chains   bool [draw, attribute, occasion, student] u
    mastery  [attribute, occasion, student] the mean of the conditional probabilities of mastery
    effects  [draw, effect, student]
    """

    chains: np.ndarray
    mastery: np.ndarray
    effects: np.ndarray


class _Outputs(NamedTuple):
    """`values` is uint8 [draw, node, slot]. The others are float32 [block, ..., lane]."""

    values: np.ndarray
    mastery_sum: np.ndarray
    effects: np.ndarray


def sample_conditional_draws(
    model: Model, draws: Parameters, encoded: EncodedResponses, rng: np.random.Generator
) -> ConditionalDraws:
    """`draws` is [draw], and the students of `encoded` are numbered from 0."""
    layout, flat_lane_index = build_chain_layout(model, encoded)
    index = TableIndex(model)
    draw_count = len(draws.coefficients)
    block_count = len(layout.block_group)
    outputs = _Outputs(
        values=np.empty((draw_count, layout.node_offsets[-1], block_count * LANE_COUNT), np.uint8),
        mastery_sum=allocate_aligned(block_count, *layout.node_index.shape, LANE_COUNT),
        effects=allocate_aligned(block_count, draw_count, layout.effect_count, LANE_COUNT),
    )
    block, lane = np.divmod(flat_lane_index, LANE_COUNT)
    step_sizes = allocate_aligned(block_count, layout.effect_count, LANE_COUNT)
    step_sizes[block, :, lane] = _STEP_SIZE / np.sqrt(_approximate_information(model, draws, encoded))
    _run_iterations(
        rng,
        layout,
        allocate_chain_state(layout),
        allocate_table(index.offsets, allocate_aligned(index.offsets.size)),
        index.to_tables(draws),
        step_sizes,
        allocate_aligned(4, layout.effect_count * LANE_COUNT),
        outputs,
    )
    return ConditionalDraws(
        chains=outputs.values.take(flat_lane_index, axis=2).view(bool).take(layout.node_index, axis=1),
        mastery=np.moveaxis(outputs.mastery_sum[block, ..., lane], 0, -1).clip(0, draw_count) / draw_count,
        effects=np.moveaxis(outputs.effects[block, ..., lane], 0, -1),
    )


def _approximate_information(model: Model, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
    """[student, effect] the inverse conditional variance. It affects only the efficiency."""
    response_counts = np.zeros((encoded.student.max() + 1, len(model.item_models)))
    np.add.at(response_counts, encoded.student, encoded.responses != MISSING)
    mean_squares = draws.map(lambda array: np.mean(array**2, axis=0))
    transition_count = mean_squares.gain_logit.shape[-1]
    information = np.full(
        (len(response_counts), 1),
        _RESPONSE_INFORMATION * mean_squares.slope[0].sum()
        + _TRANSITION_INFORMATION * transition_count * mean_squares.transition_slope.mean(),
    )
    if not draws.degree_sd.size:
        return 1 + information
    required_matrix = build_required_matrix(model)
    variances = [
        np.full((len(required_matrix), 1), mean_squares.degree_sd[0]),
        mean_squares.degree_sd[1] * required_matrix / required_matrix.sum(1, keepdims=True) ** 2,
        np.equal.outer(np.arange(len(required_matrix)), model.anchors) * mean_squares.anchor_sd,
    ]
    effect_information = _RESPONSE_INFORMATION * response_counts @ np.hstack(variances)
    effect_information[:, :1] += information
    return 1 + effect_information


@jit_entry
def _run_iterations(
    rng: np.random.Generator,
    layout: ChainLayout,
    state: ChainState,
    table: Table,
    tables: np.ndarray,
    step_sizes: np.ndarray,
    workspace: np.ndarray,
    outputs: _Outputs,
) -> None:
    set_count = len(layout.is_free)
    effects = workspace[0]
    free_set = as_runtime_int(0)
    for block in range(len(layout.block_group)):
        for draw in range(len(tables)):
            for index in range(len(table.entries) // LANE_COUNT):
                store(table.entries, index, load(tables[draw], index))
            kernel.update_odds(table)
            for remaining_count in range(_ITERATIONS_PER_DRAW if draw else _INITIAL_ITERATION_COUNT, 0, -1):
                for update in range(set_count):
                    kernel.assign_latent_groups(layout, state, block, free_set)
                    if update == 0:
                        _update_effects(
                            rng, layout, state, table, step_sizes[block], workspace, block, free_set
                        )
                    kernel.filter_block(layout, state, table, effects, block, free_set, set_count < 0)
                    kernel.sample_block(rng, layout, state, block)
                    if remaining_count == 1:
                        _accumulate_mastery(layout, state, outputs.mastery_sum[block], block, free_set)
                    if update < set_count - 1:
                        free_set = (free_set + 1) % set_count
            for effect in range(layout.effect_count):
                store(outputs.effects[block, draw], effect, load(effects, effect))
            for node in range(state.values.shape[1]):
                for lane in range(LANE_COUNT):
                    outputs.values[draw, node, block * LANE_COUNT + lane] = (
                        state.values[block, node, lane] > 0
                    )


@jit_no_alloc
def _update_effects(
    rng: np.random.Generator,
    layout: ChainLayout,
    state: ChainState,
    table: Table,
    step_sizes: np.ndarray,
    workspace: np.ndarray,
    block: int,
    free_set: int,
) -> None:
    """One leapfrog trajectory from the effects in `workspace[0]`, which each lane accepts separately."""
    effects, proposal, momentum, gradient = workspace[0], workspace[1], workspace[2], workspace[3]
    for index in range(len(effects)):
        proposal[index] = effects[index]
        momentum[index] = rng.standard_normal()
    scale = 0.5 + rng.random()
    log_ratio = 0.0 - log(generate_uniform(kernel.sample_keys(rng, state), 0))
    for step in range(_LEAPFROG_STEP_COUNT + 1):
        is_last = step == _LEAPFROG_STEP_COUNT
        is_end = is_last or step == 0
        log_density = kernel.filter_block(layout, state, table, proposal, block, free_set, is_end)
        kernel.differentiate_block(layout, state, table, proposal, gradient, block, free_set)
        for effect in range(layout.effect_count):
            step_size = load(step_sizes, effect) * scale
            old_momentum = load(momentum, effect)
            new_momentum = old_momentum + load(gradient, effect) * step_size * (0.5 if is_end else 1.0)
            store(momentum, effect, new_momentum)
            position = load(proposal, effect)
            log_density -= 0.5 * (
                position * position
                + (new_momentum * new_momentum if is_last else old_momentum * old_momentum)
            )
            if not is_last:
                store(proposal, effect, position + new_momentum * step_size)
        if is_end:
            log_ratio += log_density * (1.0 if is_last else -1.0)
    for effect in range(layout.effect_count):
        store(effects, effect, select_if_less(0.0, log_ratio, load(proposal, effect), load(effects, effect)))


@jit_no_alloc
def _accumulate_mastery(
    layout: ChainLayout, state: ChainState, mastery_sum: np.ndarray, block: int, free_set: int
) -> None:
    """Adds P(mastery | other chains) to `mastery_sum` [attribute, occasion, lane] for `free_set`'s chains."""
    attribute_count, occasion_count = layout.node_index.shape
    for attribute in range(attribute_count):
        if layout.primary_set[attribute] != free_set:
            continue
        for occasion in range(occasion_count):
            probability = load(state.probabilities, layout.node_index[attribute, occasion])
            for member in range(layout.closure_offsets[attribute], layout.closure_offsets[attribute + 1]):
                closure_attribute = layout.closure_attributes[member]
                value = load(state.values[block], layout.node_index[closure_attribute, occasion])
                probability *= broadcast(1.0) if closure_attribute == attribute else value
            accumulate(mastery_sum, attribute * occasion_count + occasion, probability)
