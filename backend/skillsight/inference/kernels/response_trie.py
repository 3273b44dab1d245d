"""The responses as a prefix tree for each block of item steps. It is built once per fit."""

from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model
from skillsight.numerics.jit import jit_entry
from skillsight.numerics.simd import pad_to_lanes

# A product of this many probabilities of at least MIN_PROBABILITY cannot underflow.
_MAX_STEPS_PER_SEGMENT = 48
_BLOCK_WIDTHS = range(2, 11)
# The approximate number of float64 values that fit in the CPU cache.
_CACHE_CAPACITY = 100_000
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class ResponseTrie(NamedTuple):
    """A trie node extends its parent's response pattern by one response, and has a larger index.

    The first trie nodes are the roots of block 0, one for each group, and their likelihood is the group's
    class proportions. The next one, with a likelihood of 1, is the root of all other blocks.

    leaves              [row, block] the trie node of the row's responses in the block
    weight              [row]
    parent              [trie_node]
    outcome             [trie_node] 2·item_step + response
    block_offsets       [block + 1] into the trie nodes
    plain_block_count   the blocks outside testlets. Each later block is one testlet
    rescale_offsets     [segment + 1] into the blocks. A row's likelihood is rescaled between segments
    latent_group_index  [item_step, class], padded to a multiple of LANE_COUNT
    quadrature_weights  [node] of a testlet's effect
    """

    leaves: np.ndarray
    weight: np.ndarray
    parent: np.ndarray
    outcome: np.ndarray
    block_offsets: np.ndarray
    plain_block_count: int
    rescale_offsets: np.ndarray
    latent_group_index: np.ndarray
    quadrature_weights: np.ndarray


def merge_equal_rows(encoded: EncodedResponses) -> tuple[EncodedResponses, np.ndarray]:
    """The distinct rows with their summed weights, and the index [row] of each row among them."""
    first_rows, distinct_index = _find_distinct_rows(
        np.ascontiguousarray(encoded.responses), np.ascontiguousarray(encoded.group)
    )
    summed_weight = np.bincount(distinct_index, encoded.weight)
    return encoded.take(first_rows)._replace(weight=summed_weight), distinct_index


def build_response_trie(
    model: Model, encoded: EncodedResponses, group_count: int | None = None
) -> ResponseTrie:
    return build_trie_from_arrays(
        encoded.responses,
        encoded.weight,
        encoded.group,
        group_count or len(model.groups),
        model.latent_group_index,
        np.resize(model.testlet_index, len(model.latent_group_index)),  # A StackedModel repeats its steps.
        model.effect_quadrature.weights,
    )


def build_trie_from_arrays(
    responses: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    group_count: int,
    latent_group_index: np.ndarray,
    testlet_index: np.ndarray,
    quadrature_weights: np.ndarray,
) -> ResponseTrie:
    """The arguments have the shapes of the same fields of `EncodedResponses` and `Model`."""
    step_count, class_count = latent_group_index.shape
    padded_index = np.zeros((step_count, pad_to_lanes(class_count)), np.uint32)
    padded_index[:, :class_count] = latent_group_index

    non_testlet_step_count, *testlet_sizes = np.bincount(testlet_index + 1).tolist()
    plain_block_count = _choose_block_count(responses, non_testlet_step_count, padded_index.shape[1])
    non_testlet_sizes = [
        (non_testlet_step_count + block) // plain_block_count for block in range(plain_block_count)
    ]
    block_sizes = non_testlet_sizes + testlet_sizes
    leaves, parent, outcome, block_offsets = _insert_rows(
        np.ascontiguousarray(responses),
        np.ascontiguousarray(group),
        group_count,
        np.argsort(testlet_index, kind="stable"),
        np.array(block_sizes),
    )
    return ResponseTrie(
        leaves=leaves,
        weight=np.ascontiguousarray(weight),
        parent=parent,
        outcome=outcome,
        block_offsets=block_offsets,
        plain_block_count=plain_block_count,
        rescale_offsets=_compute_rescale_offsets(block_sizes),
        latent_group_index=padded_index,
        quadrature_weights=quadrature_weights,
    )


def _choose_block_count(responses: np.ndarray, step_count: int, class_count: int) -> int:
    """Minimizes a cost model: wide blocks need fewer products per row, but have more patterns to compute."""
    row_count = len(responses)
    subsample = responses[:: 1 + row_count // 64]
    missing_rate = np.count_nonzero(subsample < 0) / max(subsample.size, 1)
    branching_factor = 2 + min(1.0, 4 * missing_rate)

    def estimate_cost(block_count: int) -> float:
        leaf_count = min(branching_factor ** (step_count / block_count), row_count)
        cache_penalty = max(1.0, block_count * leaf_count * class_count / _CACHE_CAPACITY) ** 0.2
        return block_count * (row_count + 3 * leaf_count) * cache_penalty

    return min((max(1, -(-step_count // width)) for width in _BLOCK_WIDTHS), key=estimate_cost)


def _compute_rescale_offsets(block_sizes: list[int]) -> np.ndarray:
    offsets = [0]
    segment_size = 0
    for block, block_size in enumerate(block_sizes):
        if block and segment_size + block_size > _MAX_STEPS_PER_SEGMENT:
            offsets.append(block)
            segment_size = 0
        segment_size += block_size
    return np.array([*offsets, len(block_sizes)])


@jit_entry
def _insert_rows(
    responses: np.ndarray,
    group: np.ndarray,
    group_count: int,
    step_order: np.ndarray,
    block_sizes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The trie's `leaves`, `parent`, `outcome` and `block_offsets`. Missing responses add no trie node."""
    row_count = len(responses)
    root_count = group_count + 1
    capacity = root_count
    for block_size in block_sizes:
        capacity += min(row_count * block_size, group_count * 3 ** min(block_size, 20))
    leaves = np.empty((row_count, len(block_sizes)), np.uint32)
    parent = np.empty(capacity, np.uint32)
    outcome = np.empty(capacity, np.uint32)
    block_offsets = np.empty(len(block_sizes) + 1, np.int64)
    current_node = np.empty(row_count, np.int64)
    # [trie_node, response] for the current item step; 0 for no child.
    children = np.empty((capacity, 2), np.int64)

    trie_size = root_count
    step_offset = 0
    for block, block_size in enumerate(block_sizes):
        block_offsets[block] = trie_size
        for row in range(row_count):
            current_node[row] = group_count if block else group[row]
        for step in step_order[step_offset : step_offset + block_size]:
            children[:root_count] = 0
            children[block_offsets[block] : trie_size] = 0
            for row in range(row_count):
                response = responses[row, step]
                if response >= 0:
                    if children[current_node[row], response] == 0:
                        children[current_node[row], response] = trie_size
                        parent[trie_size] = current_node[row]
                        outcome[trie_size] = 2 * step + response
                        trie_size += 1
                    current_node[row] = children[current_node[row], response]
        for row in range(row_count):
            leaves[row, block] = current_node[row]
        step_offset += block_size
    block_offsets[-1] = trie_size
    return leaves, parent[:trie_size], outcome[:trie_size], block_offsets


@jit_entry
def _find_distinct_rows(responses: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first occurrence of each distinct (responses, group), and each row's index among those.

    It uses a hash table with linear probing, since sorting the rows takes ten times as long.
    """
    row_count, step_count = responses.shape
    slot_count = 2 * row_count + 1
    # A slot stores 1 + an index into `first_rows`, or 0 if it is empty.
    slots = np.zeros(slot_count, np.int64)
    first_rows = np.empty(row_count, np.int64)
    distinct_index = np.empty(row_count, np.int64)
    distinct_count = 0
    for row in range(row_count):
        row_hash = group[row]
        for step in range(step_count):
            row_hash = row_hash * 31 + responses[row, step]
        slot = (row_hash * _HASH_MULTIPLIER >> 20) % slot_count
        while slots[slot]:
            stored_row = first_rows[slots[slot] - 1]
            is_different = group[row] != group[stored_row]
            for step in range(step_count):
                is_different |= responses[row, step] != responses[stored_row, step]
            if not is_different:
                break
            slot = (slot + 1) % slot_count
        if not slots[slot]:
            first_rows[distinct_count] = row
            distinct_count += 1
            slots[slot] = distinct_count
        distinct_index[row] = slots[slot] - 1
    return first_rows[:distinct_count], distinct_index
