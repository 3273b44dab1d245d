"""The responses and the Markov chains of the transition structure, as arrays for the kernel.

node            an attribute's chain on one occasion, from its start on
block           LANE_COUNT students of one group, who share SIMD vectors
administration  an item step on one occasion
cell            an administration that some student of a block answered
effect          one of a student's standard normal variables: θ, then each attribute's ε and each anchor's γ
free set        nodes of which no administration depends on two. Given all other nodes, the chains are
                independent, so the forward algorithm sums a free set out exactly
"""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model
from skillsight.model.structural.transition import TransitionStructure, find_student_groups
from skillsight.numerics.simd_float32 import LANE_COUNT, allocate_aligned, copy_aligned

# `anchor_effect` is -1 for none. `is_simple` is true for a step that depends on one chain only.
_ITEM_STEP = np.dtype(
    [
        ("first_attribute", np.int64),
        ("attribute_count", np.int64),
        ("first_latent_group", np.int64),
        ("latent_group_count", np.int64),
        ("first_pattern", np.int64),
        ("anchor_effect", np.int64),
        ("is_simple", bool),
    ],
    align=True,
)
_CELL = np.dtype([("item_step", np.int32), ("occasion", np.int32), ("administration", np.int32)])


class ChainLayout(NamedTuple):
    """
    node_offsets             [attribute + 1]
    node_index               [attribute, occasion]; the first node on occasions before the start
    closure_offsets          [attribute + 1] into `closure_attributes`: itself and its prerequisites
    steps                    [item_step] of `_ITEM_STEP`, which indexes the next two fields
    step_attributes          the attributes of all item steps
    latent_group_by_pattern  the concatenated lookup tables of all item steps
    is_free                  bool [free set, node]
    primary_set              [attribute] a free set that contains its whole chain
    owner_node               [free set, administration] its node in the free set, or else any of its nodes
    block_group              [block]
    cell_offsets             [block + 1]
    cells                    [cell] of `_CELL`
    signs                    float32 [cell, lane]: 1 for a correct response, −1 for an incorrect one, or 0
    is_student               float32 [block, lane]: 0 for padding
    """

    node_offsets: np.ndarray
    node_index: np.ndarray
    closure_offsets: np.ndarray
    closure_attributes: np.ndarray
    steps: np.ndarray
    step_attributes: np.ndarray
    latent_group_by_pattern: np.ndarray
    is_free: np.ndarray
    primary_set: np.ndarray
    owner_node: np.ndarray
    block_group: np.ndarray
    cell_offsets: np.ndarray
    cells: np.ndarray
    signs: np.ndarray
    is_student: np.ndarray
    effect_count: int


class ChainState(NamedTuple):
    """All arrays are float32, with the last axis [lane]. Those without the axis [block] are one block's.

    values          [block, node] u, as 0 or 1
    latent_groups   [cell, 2] the cell's latent group if its owner node is 0 and if it is 1
    likelihoods     [cell of a block, 2] P(response | owner node)
    emissions       [node, 2] proportional to P(responses that it owns | u)
    rates           [node, 2] P(gain) and P(loss) into the node
    reverse_rates   [node, 2] P(previous u = 1 | u, earlier responses)
    probabilities   [node] P(u = 1), given the earlier responses and then given all
    scratch         [effect]
    """

    values: np.ndarray
    latent_groups: np.ndarray
    likelihoods: np.ndarray
    emissions: np.ndarray
    rates: np.ndarray
    reverse_rates: np.ndarray
    probabilities: np.ndarray
    scratch: np.ndarray


def get_structure(model: Model) -> TransitionStructure:
    assert isinstance(model.structure, TransitionStructure)
    return model.structure


def index_nodes(structure: TransitionStructure) -> tuple[np.ndarray, np.ndarray]:
    """`ChainLayout.node_offsets` and `node_index`."""
    elapsed_counts = np.arange(len(structure.occasions)) - structure.start_occasion[:, None]
    node_offsets = np.cumsum([0, *(elapsed_counts[:, -1] + 1)])
    return node_offsets, node_offsets[:-1, None] + elapsed_counts.clip(min=0)


def build_chain_layout(model: Model, encoded: EncodedResponses) -> tuple[ChainLayout, np.ndarray]:
    """The layout, and the flat lane index [student], which is LANE_COUNT·block + lane."""
    structure = get_structure(model)
    step_count = len(model.item_models)
    rows, item_steps = np.nonzero(encoded.responses != MISSING)
    administration_keys, administration = np.unique(
        encoded.occasion[rows] * step_count + item_steps, return_inverse=True
    )
    occasion_by_administration, step_by_administration = np.divmod(administration_keys, step_count)
    is_answered = np.zeros((encoded.student.max() + 1, len(administration_keys)), bool)
    is_answered[encoded.student[rows], administration] = True
    flat_lane_index, block_group = _assign_lanes(find_student_groups(encoded), is_answered)

    block, lane = np.divmod(flat_lane_index[encoded.student[rows]], LANE_COUNT)
    cell_keys, cell_index = np.unique(block * len(administration_keys) + administration, return_inverse=True)
    cell_block, cell_administration = np.divmod(cell_keys, max(len(administration_keys), 1))
    cells = np.empty(len(cell_keys), _CELL)
    cells["item_step"] = step_by_administration[cell_administration]
    cells["occasion"] = occasion_by_administration[cell_administration]
    cells["administration"] = cell_administration
    signs = allocate_aligned(len(cells), LANE_COUNT)
    signs[cell_index, lane] = 2 * encoded.responses[rows, item_steps] - 1
    is_student = allocate_aligned(len(block_group), LANE_COUNT)
    is_student.flat[flat_lane_index] = 1

    node_offsets, node_index = index_nodes(structure)
    # bool [item_step, attribute]
    dependencies = np.array([structure.closure[list(item.attributes)].any(0) for item in model.item_models])
    incidence = np.zeros((len(administration_keys), node_offsets[-1]), bool)
    indices, attributes = np.nonzero(dependencies[step_by_administration])
    incidence[indices, node_index[attributes, occasion_by_administration[indices]]] = True
    is_free, primary_set = _select_free_sets(incidence, node_offsets)
    patterns = [item_model.design.latent_group_by_pattern for item_model in model.item_models]
    layout = ChainLayout(
        node_offsets=node_offsets,
        node_index=node_index,
        closure_offsets=np.cumsum([0, *structure.closure.sum(1)]),
        closure_attributes=np.nonzero(structure.closure)[1].copy(),
        steps=_build_steps(model, dependencies),
        step_attributes=np.concatenate([item_model.attributes for item_model in model.item_models]),
        latent_group_by_pattern=np.concatenate(patterns).astype(np.float32),
        is_free=is_free,
        primary_set=primary_set,
        owner_node=np.array([(incidence * (1 + mask.astype(np.int8))).argmax(1) for mask in is_free]),
        block_group=block_group,
        cell_offsets=np.searchsorted(cell_block, np.arange(len(block_group) + 1)),
        cells=cells,
        signs=signs,
        is_student=is_student,
        effect_count=1 + (len(model.attributes) + len(model.anchors)) * structure.has_degrees,
    )
    return layout, flat_lane_index


def allocate_chain_state(layout: ChainLayout) -> ChainState:
    node_count = int(layout.node_offsets[-1])
    emissions, rates, reverse_rates = allocate_aligned(3, node_count, 2, LANE_COUNT)
    # A simple step's latent groups equal the value of its owner node, and are never assigned again.
    latent_groups = np.broadcast_to([[0], [1]], (len(layout.cells), 2, LANE_COUNT))
    return ChainState(
        values=allocate_aligned(len(layout.block_group), node_count, LANE_COUNT),
        latent_groups=copy_aligned(latent_groups),
        likelihoods=allocate_aligned(int(np.diff(layout.cell_offsets).max()), 2, LANE_COUNT),
        emissions=emissions,
        rates=rates,
        reverse_rates=reverse_rates,
        probabilities=allocate_aligned(node_count, LANE_COUNT),
        scratch=allocate_aligned(layout.effect_count, LANE_COUNT),
    )


def _assign_lanes(group: np.ndarray, is_answered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat lane index [student] and the group [block]. Sorting by `is_answered` reduces the cells."""
    sort_order = np.lexsort((*np.packbits(is_answered, axis=1).T[::-1], group))
    student_counts = np.bincount(group)
    block_counts = -(-student_counts // LANE_COUNT)
    padding_counts = LANE_COUNT * block_counts - student_counts
    flat_lane_index = np.empty(len(group), int)
    flat_lane_index[sort_order] = (
        np.arange(len(group)) + (padding_counts.cumsum() - padding_counts)[group[sort_order]]
    )
    return flat_lane_index, np.repeat(np.arange(len(block_counts)), block_counts)


def _build_steps(model: Model, dependencies: np.ndarray) -> np.ndarray:
    steps = np.empty(len(model.item_models), _ITEM_STEP)
    attribute_counts = np.array([len(item_model.attributes) for item_model in model.item_models])
    steps["attribute_count"] = attribute_counts
    steps["first_attribute"] = attribute_counts.cumsum() - attribute_counts
    steps["first_pattern"] = (2**attribute_counts).cumsum() - 2**attribute_counts
    steps["first_latent_group"] = model.latent_group_offsets[:-1]
    steps["latent_group_count"] = np.diff(model.latent_group_offsets)
    anchor_index = model.random_effect_index
    steps["anchor_effect"] = np.where(anchor_index < 0, -1, 1 + len(model.attributes) + anchor_index)
    steps["is_simple"] = dependencies.sum(1) == 1
    return steps


def _select_free_sets(incidence: np.ndarray, node_offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ChainLayout.is_free` and `primary_set`, by greedy coloring of `incidence` [administration, node]."""
    incidence = incidence[incidence.sum(1) > 1]
    shared_nodes = np.flatnonzero(incidence.any(0))
    # bool [attribute, administration]
    chain_incidence = np.logical_or.reduceat(incidence.T, node_offsets[:-1])
    primary_set = np.full(len(chain_incidence), -1)
    free_sets: list[np.ndarray] = []
    while (primary_set < 0).any():
        is_free = ~incidence.any(0)
        is_covered = np.zeros(len(incidence), bool)
        for attribute in np.lexsort((-chain_incidence.sum(1), primary_set >= 0)):
            if not (is_covered & chain_incidence[attribute]).any():
                is_covered |= chain_incidence[attribute]
                is_free[node_offsets[attribute] : node_offsets[attribute + 1]] = True
                if primary_set[attribute] < 0:
                    primary_set[attribute] = len(free_sets)
        for node in shared_nodes:
            if not (is_covered & incidence[:, node]).any():
                is_covered |= incidence[:, node]
                is_free[node] = True
        free_sets.append(is_free)
    return np.array(free_sets), primary_set
