"""Forward filtering, its gradient and backward sampling, for one block of students at a time.

`layout.py` defines the terms. `effects` and `effect_gradient` are the block's, as flat [effect, lane].
The suffixes _0 and _1 give the value of the node on which a quantity is conditional.
"""

from typing import NamedTuple

import numpy as np

from skillsight.inference.transition.layout import ChainLayout, ChainState
from skillsight.inference.transition.table import TableOffsets
from skillsight.numerics.jit import jit_inline, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    Vector,
    accumulate,
    allocate_aligned,
    broadcast,
    clip,
    exp,
    generate_uniform,
    load,
    log,
    select_if_less,
    store,
)

# The bound on each of the two terms of a logit, which keeps products of two odds in single precision.
_MAX_LOGIT = 14.0
# Added to a normalized emission to prevent denormal numbers.
_MIN_EMISSION = 1e-18


class Table(NamedTuple):
    """
    entries   [entry] as `table.py` defines
    odds      [entry] their exponentials
    gradient  [entry, lane] of the log-likelihood
    """

    offsets: TableOffsets
    entries: np.ndarray
    odds: np.ndarray
    gradient: np.ndarray


def allocate_table(offsets: TableOffsets, entries: np.ndarray) -> Table:
    return Table(offsets, entries, allocate_aligned(offsets.size), allocate_aligned(offsets.size, LANE_COUNT))


@jit_no_alloc
def update_odds(table: Table) -> None:
    for index in range(table.offsets.size // LANE_COUNT):
        store(table.odds, index, exp(clip(load(table.entries, index), _MAX_LOGIT)))


@jit_no_alloc
def assign_latent_groups(layout: ChainLayout, state: ChainState, block: int, free_set: int) -> None:
    """Fills the block's `state.latent_groups`, given the values of the nodes outside `free_set`."""
    first_value = block * state.values.shape[1]
    for index in range(layout.cell_offsets[block], layout.cell_offsets[block + 1]):
        cell = layout.cells[index]
        step = layout.steps[cell.item_step]
        if step.is_simple:
            continue
        owner = layout.owner_node[free_set, cell.administration]
        pattern_0 = pattern_1 = broadcast(0.0)
        for bit in range(step.attribute_count):
            attribute = layout.step_attributes[step.first_attribute + bit]
            term = broadcast(1 << bit)
            requires_owner = False
            for member in range(layout.closure_offsets[attribute], layout.closure_offsets[attribute + 1]):
                node = layout.node_index[layout.closure_attributes[member], cell.occasion]
                if node == owner:
                    requires_owner = True
                else:
                    term *= load(state.values, first_value + node)
            pattern_1 += term
            if not requires_owner:
                pattern_0 += term
        store(state.latent_groups, 2 * index, pattern_0)
        store(state.latent_groups, 2 * index + 1, pattern_1)
        for value in range(2):
            for lane in range(LANE_COUNT):
                pattern = step.first_pattern + int(state.latent_groups[index, value, lane])
                state.latent_groups[index, value, lane] = layout.latent_group_by_pattern[pattern]


@jit_no_alloc
def filter_block(
    layout: ChainLayout,
    state: ChainState,
    table: Table,
    effects: np.ndarray,
    block: int,
    free_set: int,
    needs_likelihood: bool,
) -> Vector:
    """Runs the forward pass. With `needs_likelihood`, returns each lane's log P(responses, other nodes).

    That is conditional on the effects, and has an additive constant for the missing responses.
    """
    log_likelihood = _compute_emissions(layout, state, table, effects, block, free_set, needs_likelihood)
    offsets = table.offsets
    node_count = state.values.shape[1]
    first_gain = layout.block_group[block] * node_count
    ability = load(effects, 0)
    is_student = load(layout.is_student, block)
    gain_factor = exp(clip(ability * table.entries[offsets.transition_slope], _MAX_LOGIT))
    loss_factor = exp(clip(ability * table.entries[offsets.transition_slope + 1], _MAX_LOGIT))
    for attribute in range(len(layout.node_index)):
        factor = exp(clip(ability * table.entries[offsets.slope + attribute], _MAX_LOGIT))
        filtered_0 = broadcast(1.0)
        filtered_1 = broadcast(0.0)
        for node in range(layout.node_offsets[attribute], layout.node_offsets[attribute + 1]):
            gain_odds = factor * table.odds[first_gain + node]
            loss_odds = loss_factor * table.odds[offsets.loss + first_gain + node]
            factor = gain_factor
            inverse = 1.0 / ((1.0 + gain_odds) * (1.0 + loss_odds))
            no_gain = (1.0 + loss_odds) * inverse
            no_loss = (1.0 + gain_odds) * inverse
            store(state.rates, 2 * node, gain_odds * no_gain)
            store(state.rates, 2 * node + 1, loss_odds * no_loss)

            retention_mass = filtered_1 * no_loss
            loss_mass = retention_mass * loss_odds
            predicted_0 = filtered_0 * no_gain + loss_mass
            predicted_1 = filtered_0 * no_gain * gain_odds + retention_mass
            inverse = 1.0 / (predicted_0 * predicted_1)
            store(state.reverse_rates, 2 * node, loss_mass * predicted_1 * inverse)
            store(state.reverse_rates, 2 * node + 1, retention_mass * predicted_0 * inverse)

            filtered_0 = predicted_0 * load(state.emissions, 2 * node)
            filtered_1 = predicted_1 * load(state.emissions, 2 * node + 1)
            if not layout.is_free[free_set, node]:
                value = load(state.values, block * node_count + node)
                filtered_0 *= 1.0 - is_student * value
                filtered_1 *= 1.0 - is_student * (1.0 - value)
            total = filtered_0 + filtered_1
            inverse = 1.0 / total
            filtered_0 *= inverse
            filtered_1 *= inverse
            if needs_likelihood:
                log_likelihood += log(total)
        store(state.probabilities, layout.node_offsets[attribute + 1] - 1, filtered_1)
    return log_likelihood


@jit_no_alloc
def differentiate_block(
    layout: ChainLayout,
    state: ChainState,
    table: Table,
    effects: np.ndarray,
    effect_gradient: np.ndarray,
    block: int,
    free_set: int,
) -> None:
    """After `filter_block`, adds to `table.gradient`, and writes the log posterior's `effect_gradient`."""
    offsets = table.offsets
    first_gain = layout.block_group[block] * state.values.shape[1]
    ability = load(effects, 0)
    gain_total = loss_total = ability_gradient = broadcast(0.0)
    for attribute in range(len(layout.node_index)):
        first_node = layout.node_offsets[attribute]
        last_node = layout.node_offsets[attribute + 1] - 1
        smoothed_mastery = load(state.probabilities, last_node)
        for node in range(last_node, first_node, -1):
            loss_mass = (1.0 - smoothed_mastery) * load(state.reverse_rates, 2 * node)
            retention_mass = smoothed_mastery * load(state.reverse_rates, 2 * node + 1)
            gain_mass = smoothed_mastery - retention_mass
            smoothed_mastery = loss_mass + retention_mass
            store(state.probabilities, node - 1, smoothed_mastery)
            gain_residual = gain_mass - (1.0 - smoothed_mastery) * load(state.rates, 2 * node)
            loss_residual = loss_mass - smoothed_mastery * load(state.rates, 2 * node + 1)
            accumulate(table.gradient, first_gain + node, gain_residual)
            accumulate(table.gradient, offsets.loss + first_gain + node, loss_residual)
            gain_total += gain_residual
            loss_total += loss_residual
        residual = smoothed_mastery - load(state.rates, 2 * first_node)
        accumulate(table.gradient, first_gain + first_node, residual)
        accumulate(table.gradient, offsets.slope + attribute, residual * ability)
        ability_gradient += residual * table.entries[offsets.slope + attribute]
    accumulate(table.gradient, offsets.transition_slope, gain_total * ability)
    accumulate(table.gradient, offsets.transition_slope + 1, loss_total * ability)
    ability_gradient += gain_total * table.entries[offsets.transition_slope]
    ability_gradient += loss_total * table.entries[offsets.transition_slope + 1]

    _differentiate_cells(layout, state, table, block, free_set)
    for effect in range(layout.effect_count):
        entry = offsets.effect_sd + _get_effect_kind(layout, effect)
        residual = load(state.scratch, effect)
        accumulate(table.gradient, entry, residual * load(effects, effect))
        store(effect_gradient, effect, residual * table.entries[entry] - load(effects, effect))
    accumulate(effect_gradient, 0, ability_gradient)


@jit_no_alloc
def sample_block(rng: np.random.Generator, layout: ChainLayout, state: ChainState, block: int) -> None:
    """After `filter_block`, samples the free nodes backward, and smooths `state.probabilities`."""
    keys = sample_keys(rng, state)
    first_value = block * state.values.shape[1]
    for attribute in range(len(layout.node_index)):
        first_node = layout.node_offsets[attribute]
        last_node = layout.node_offsets[attribute + 1] - 1
        smoothed_mastery = conditional_mastery = load(state.probabilities, last_node)
        for node in range(last_node, first_node - 1, -1):
            # The margin keeps a fixed node's value although its probability has a rounding error.
            uniform = 1e-6 + (1 - 2e-6) * generate_uniform(keys, node)
            value = select_if_less(uniform, conditional_mastery, 1.0, 0.0)
            store(state.values, first_value + node, value)
            store(state.probabilities, node, smoothed_mastery)
            reverse_rate_0 = load(state.reverse_rates, 2 * node)
            difference = load(state.reverse_rates, 2 * node + 1) - reverse_rate_0
            conditional_mastery = reverse_rate_0 + value * difference
            smoothed_mastery = reverse_rate_0 + smoothed_mastery * difference


@jit_no_alloc
def sample_keys(rng: np.random.Generator, state: ChainState) -> Vector:
    """Random keys for `generate_uniform`. It overwrites `state.scratch`."""
    for lane in range(LANE_COUNT):
        state.scratch[0, lane] = rng.random()
    return load(state.scratch, 0)


@jit_inline
def _get_effect_kind(layout: ChainLayout, effect: int) -> int:
    """The index of the effect's standard deviation."""
    return int(effect > 0) + int(effect > len(layout.node_index))


@jit_no_alloc
def _compute_emissions(
    layout: ChainLayout,
    state: ChainState,
    table: Table,
    effects: np.ndarray,
    block: int,
    free_set: int,
    needs_likelihood: bool,
) -> Vector:
    """Fills `state.likelihoods` and `state.emissions`, and returns the log of the emissions' normalizers."""
    for index in range(2 * len(state.emissions)):
        store(state.emissions, index, broadcast(1.0))
    for effect in range(layout.effect_count):
        sd = table.entries[table.offsets.effect_sd + _get_effect_kind(layout, effect)]
        store(state.scratch, effect, load(effects, effect) * sd)
    log_normalizer = broadcast(0.0)
    first_cell = layout.cell_offsets[block]
    for index in range(first_cell, layout.cell_offsets[block + 1]):
        cell = layout.cells[index]
        step = layout.steps[cell.item_step]
        first_entry = table.offsets.success + step.first_latent_group
        odds_0 = broadcast(table.odds[first_entry])
        odds_1 = broadcast(table.odds[first_entry + 1])
        if not step.is_simple:
            odds_1 = odds_0
            for group in range(1, step.latent_group_count):
                odds = table.odds[first_entry + group]
                odds_0 = select_if_less(load(state.latent_groups, 2 * index), group, odds_0, odds)
                odds_1 = select_if_less(load(state.latent_groups, 2 * index + 1), group, odds_1, odds)
        if layout.effect_count > 1:
            shift = load(state.scratch, 1 + layout.step_attributes[step.first_attribute])
            if step.attribute_count > 1:
                for bit in range(1, step.attribute_count):
                    shift += load(state.scratch, 1 + layout.step_attributes[step.first_attribute + bit])
                shift *= 1 / step.attribute_count
            if step.anchor_effect >= 0:
                shift += load(state.scratch, step.anchor_effect)
            factor = exp(clip(shift + load(state.scratch, 0), _MAX_LOGIT))
            odds_0 *= factor
            odds_1 *= factor
        sign = load(layout.signs, index)
        odds_0 = select_if_less(sign * sign, 0.5, 1.0, odds_0)
        odds_1 = select_if_less(sign * sign, 0.5, 1.0, odds_1)
        inverse = 1.0 / ((1.0 + odds_0) * (1.0 + odds_1))
        likelihood_0 = select_if_less(sign, 0.0, 1.0, odds_0) * (1.0 + odds_1) * inverse
        likelihood_1 = select_if_less(sign, 0.0, 1.0, odds_1) * (1.0 + odds_0) * inverse
        store(state.likelihoods, 2 * (index - first_cell), likelihood_0)
        store(state.likelihoods, 2 * (index - first_cell) + 1, likelihood_1)

        owner = layout.owner_node[free_set, cell.administration]
        emission_0 = load(state.emissions, 2 * owner) * likelihood_0
        emission_1 = load(state.emissions, 2 * owner + 1) * likelihood_1
        total = emission_0 + emission_1
        inverse = 1.0 / total
        store(state.emissions, 2 * owner, emission_0 * inverse + _MIN_EMISSION)
        store(state.emissions, 2 * owner + 1, emission_1 * inverse + _MIN_EMISSION)
        if needs_likelihood:
            log_normalizer += log(total)
    return log_normalizer


@jit_no_alloc
def _differentiate_cells(
    layout: ChainLayout, state: ChainState, table: Table, block: int, free_set: int
) -> None:
    """Adds to the gradient of the items' logits, and writes that of each scaled effect to `state.scratch`."""
    for effect in range(layout.effect_count):
        store(state.scratch, effect, broadcast(0.0))
    total = broadcast(0.0)
    first_cell = layout.cell_offsets[block]
    for index in range(first_cell, layout.cell_offsets[block + 1]):
        cell = layout.cells[index]
        step = layout.steps[cell.item_step]
        sign = load(layout.signs, index)
        weight = sign * load(state.probabilities, layout.owner_node[free_set, cell.administration])
        residual_0 = (sign - weight) * (1.0 - load(state.likelihoods, 2 * (index - first_cell)))
        residual_1 = weight * (1.0 - load(state.likelihoods, 2 * (index - first_cell) + 1))
        residual = residual_0 + residual_1
        first_entry = table.offsets.success + step.first_latent_group
        if step.is_simple:
            accumulate(table.gradient, first_entry, residual_0)
            accumulate(table.gradient, first_entry + 1, residual_1)
        else:
            previous_tail_sum = residual
            for group in range(step.latent_group_count):
                tail_sum = select_if_less(group, load(state.latent_groups, 2 * index), residual_0, 0.0)
                tail_sum += select_if_less(group, load(state.latent_groups, 2 * index + 1), residual_1, 0.0)
                accumulate(table.gradient, first_entry + group, previous_tail_sum - tail_sum)
                previous_tail_sum = tail_sum
        if layout.effect_count > 1:
            total += residual
            if step.anchor_effect >= 0:
                accumulate(state.scratch, step.anchor_effect, residual)
            if step.attribute_count > 1:
                residual *= 1 / step.attribute_count
            for bit in range(step.attribute_count):
                accumulate(state.scratch, 1 + layout.step_attributes[step.first_attribute + bit], residual)
    store(state.scratch, 0, total)
