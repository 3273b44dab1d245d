"""Gibbs updates of the students' testlet and anchor effects.

An effect is its standard deviation times a node of the quadrature rule that EM integrates over. The
responses therefore reduce to counts by node, and no update of a parameter iterates over the students.
"""

from typing import NamedTuple

import numpy as np

from skillsight.inference.sampled.latent_state import LatentState
from skillsight.inference.sampled.layout import RowLayout, SparseResponses
from skillsight.model import Model
from skillsight.numerics.elementary import log
from skillsight.numerics.jit import jit_entry, jit_internal
from skillsight.numerics.simd import LANE_COUNT, broadcast, load, pad_to_lanes, reduce_sum, store

# A product of this many probabilities cannot underflow.
_RESCALE_INTERVAL = 32


class RandomEffectLayout(NamedTuple):
    """A block is one student's observations under one random effect. [member] concatenates the blocks.

    block_offsets   [block + 1]
    observation     [member] index into the axis [observation] of `SparseResponses`
    pattern_offset  [member] its item step's entry of `SparseResponses.pattern_offsets`
    effect_index    [latent_group] as `Model.random_effect_index`
    nodes           [node]
    weights         [1, padded node]
    """

    block_offsets: np.ndarray
    observation: np.ndarray
    pattern_offset: np.ndarray
    effect_index: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray


class ProbabilityTables(NamedTuple):
    """
    log_probabilities  flat [node, latent_group, response]
    outcome_table         [2·latent_group + response, padded node] the probabilities themselves
    """

    log_probabilities: np.ndarray
    outcome_table: np.ndarray


def build_random_effect_layout(
    model: Model, rows: RowLayout, responses: SparseResponses
) -> RandomEffectLayout:
    has_effect = model.random_effect_index >= 0
    observation_counts = np.diff(responses.observation_offsets)
    item_steps = np.repeat(np.flatnonzero(has_effect), observation_counts[has_effect])
    observations = np.flatnonzero(np.repeat(has_effect, observation_counts))
    students = rows.student[responses.row[observations]]
    block_keys = model.random_effect_index[item_steps] * len(rows.student) + students
    order = np.argsort(block_keys, kind="stable")
    nodes, weights = model.effect_quadrature
    return RandomEffectLayout(
        block_offsets=np.flatnonzero(np.diff(block_keys[order], prepend=-1, append=-1)).astype(np.uint32),
        observation=observations[order].astype(np.uint32),
        pattern_offset=responses.pattern_offsets[item_steps[order]].astype(np.uint32),
        effect_index=np.repeat(model.random_effect_index, np.diff(model.latent_group_offsets)),
        nodes=nodes,
        weights=np.pad(weights, (0, pad_to_lanes(len(nodes)) - len(nodes)))[None],
    )


def allocate_probability_tables(effects: RandomEffectLayout) -> ProbabilityTables:
    outcome_count = 2 * len(effects.effect_index)
    return ProbabilityTables(
        log_probabilities=np.zeros(len(effects.nodes) * outcome_count),
        outcome_table=np.zeros((outcome_count, effects.weights.shape[1])),
    )


@jit_entry
def fill_probability_tables(probabilities: np.ndarray, tables: ProbabilityTables) -> None:
    """From the success `probabilities` [node, latent_group]."""
    flat_probabilities = probabilities.ravel()
    for index in range(len(flat_probabilities)):
        probability = flat_probabilities[index]
        tables.log_probabilities[2 * index] = log(1 - probability)
        tables.log_probabilities[2 * index + 1] = log(probability)
    for node in range(len(probabilities)):
        for latent_group in range(probabilities.shape[1]):
            probability = probabilities[node, latent_group]
            tables.outcome_table[2 * latent_group, node] = 1 - probability
            tables.outcome_table[2 * latent_group + 1, node] = probability


@jit_internal
def sample_random_effects(
    rng: np.random.Generator,
    effects: RandomEffectLayout,
    responses: SparseResponses,
    latent: LatentState,
    tables: ProbabilityTables,
) -> None:
    """Samples each block's node given the attributes, and writes it to `latent.table_offset`."""
    table_offset = latent.table_offset
    joint_likelihood = np.empty(effects.weights.shape)
    for block in range(len(effects.block_offsets) - 1):
        start, stop = np.uint64(effects.block_offsets[block]), np.uint64(effects.block_offsets[block + 1])
        marginal_likelihood = 1.0
        for lane in range(0, joint_likelihood.shape[1], LANE_COUNT):
            store(joint_likelihood, 0, lane, load(effects.weights, 0, lane))
        for member in range(start, stop):
            observation = effects.observation[member]
            pattern = effects.pattern_offset[member] + latent.pattern[observation]
            outcome = responses.outcome_by_pattern[pattern] + (table_offset[observation] & 1)
            scale = broadcast(1 / marginal_likelihood if (member - start) % _RESCALE_INTERVAL == 0 else 1.0)
            lane_sums = broadcast(0.0)
            for lane in range(0, joint_likelihood.shape[1], LANE_COUNT):
                product = load(joint_likelihood, 0, lane) * (
                    load(tables.outcome_table, outcome, lane) * scale
                )
                store(joint_likelihood, 0, lane, product)
                lane_sums += product
            marginal_likelihood = reduce_sum(lane_sums)
        threshold = rng.random() * marginal_likelihood
        sampled_node = 0
        for node in range(len(effects.nodes) - 1):
            threshold -= joint_likelihood[0, node]
            sampled_node += threshold > 0
        for member in range(start, stop):
            observation = effects.observation[member]
            response = table_offset[observation] & 1
            table_offset[observation] = sampled_node * len(tables.outcome_table) + response
