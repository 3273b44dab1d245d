"""Responses and index tables in the layout of the SIMD kernels: one student per lane, 16 to a block."""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.numerics.simd_float32 import LANE_COUNT, allocate_aligned, pad_to_lanes


class IndexLists(NamedTuple):
    """The column indices of each row of a sparse boolean matrix: `indices[offsets[row]:offsets[row + 1]]`."""

    offsets: np.ndarray
    indices: np.ndarray


class ResponseBlocks(NamedTuple):
    """
    signs  float32 [item_step, block, lane]: 1 for correct, −1 for incorrect, 0 for missing and padding
    group  [block]; a block has students of one group
    slot   [row] the flat index of the row's block and lane
    """

    signs: np.ndarray
    group: np.ndarray
    slot: np.ndarray


def build_index_lists(matrix: np.ndarray) -> IndexLists:
    offsets = np.concatenate([[0], np.count_nonzero(matrix, axis=1).cumsum()])
    return IndexLists(offsets, np.nonzero(matrix)[1].copy())


def build_response_blocks(responses: np.ndarray, group: np.ndarray) -> ResponseBlocks:
    """Sorts rows by group and then by missingness pattern, so that kernels can skip unanswered blocks."""
    is_observed = responses != MISSING
    order = np.lexsort((*np.packbits(is_observed, axis=1).T, group))
    group_sizes = np.bincount(group)
    padded_sizes = np.array([pad_to_lanes(size) for size in group_sizes.tolist()])
    padding = padded_sizes - group_sizes
    lane_index = np.empty(len(order), np.int64)
    lane_index[order] = np.arange(len(order)) + (padding.cumsum() - padding)[group[order]]

    signs = allocate_aligned(responses.shape[1], padded_sizes.sum())
    signs[:, lane_index] = ((2 * responses - 1) * is_observed).T
    block_group = np.repeat(np.arange(len(group_sizes)), padded_sizes // LANE_COUNT)
    return ResponseBlocks(signs.reshape(len(signs), -1, LANE_COUNT), block_group, lane_index)
