"""The E-step for many classes: float32 log-likelihoods, on tiles of classes whose tables fit in the cache.

The log-probabilities are quantized so that their float32 sums are exact. The expected counts are
the log-likelihood's derivatives in them, so the rounding is corrected to first order. Testlets are not
supported.
"""

import math

import numpy as np

from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.elementary import log
from skillsight.numerics.jit import as_runtime_int, jit_entry, jit_internal, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    accumulate,
    broadcast,
    exp,
    load,
    reduce_sum,
    select_if_less,
    store,
)

# A tile is two vectors of classes.
_TILE_WIDTH = 2 * LANE_COUNT
# Rows are processed in chunks with about this many joint likelihoods.
_CHUNK_VALUE_COUNT = 2**21
_MIN_CHUNK_ROW_COUNT = 512
# A class that is expected to have fewer students in every group is skipped, and its count is 0.
MIN_CLASS_SIZE = 1e-7
# The lower bound of a row's log posterior ratios, which prevents subnormal numbers.
_MIN_LOG_RATIO = -60.0
_PADDING_LOG_PROPORTION = -1e9


@jit_entry
def run_float32_e_step(
    trie: ResponseTrie,
    probabilities: np.ndarray,
    class_proportions: np.ndarray,
    response_counts: np.ndarray,
    class_counts: np.ndarray,
) -> float:
    """As `run_e_step`. The log-likelihood has an error of about 1e-6 for each row."""
    row_count = len(trie.leaves)
    step_count = len(trie.latent_group_index)
    group_count, class_count = class_proportions.shape
    latent_group_count = probabilities.shape[1]
    quantization_step = 2.0 ** (math.ceil(math.log2(step_count + 32)) - 24)
    # [latent_group, response]
    log_probabilities = np.empty((latent_group_count, 2))
    for latent_group in range(latent_group_count):
        log_probabilities[latent_group, 0] = log(1 - probabilities[0, latent_group])
        log_probabilities[latent_group, 1] = log(probabilities[0, latent_group])
    rounded_logs = np.empty((latent_group_count, 2), np.float32)
    for latent_group in range(latent_group_count):
        for response in range(2):
            rounded_logs[latent_group, response] = (
                np.rint(log_probabilities[latent_group, response] / quantization_step) * quantization_step
            )
            response_counts[0, latent_group, response] = 0.0

    active_classes = np.empty(class_count, np.uint32)
    active_count = 0
    for class_index in range(class_count):
        is_active = False
        for group in range(group_count):
            is_active |= class_proportions[group, class_index] * row_count > MIN_CLASS_SIZE
            class_counts[group, class_index] = 0.0
        active_classes[active_count] = class_index
        active_count += is_active
    active_classes = active_classes[:active_count]

    tile_count = -(-active_count // _TILE_WIDTH)
    chunk_count = -(-row_count // max(_CHUNK_VALUE_COUNT // active_count, _MIN_CHUNK_ROW_COUNT))
    chunk_length = -(-row_count // chunk_count)
    # [tile, row, class]
    joint_values = _allocate_tile_rows(tile_count * chunk_length)
    # [trie_node, class] and [outcome, class] of one tile: log-likelihoods, and later counts.
    node_values = _allocate_tile_rows(len(trie.parent))
    outcome_values = _allocate_tile_rows(2 * step_count)
    # [row, 2, lane] the maximum of the log joint likelihoods, and the sum of the posterior ratios.
    row_lanes = _allocate_tile_rows(chunk_length)
    # [row] the maximum over all lanes, and later the factor that normalizes the posterior.
    row_scalars = np.empty(chunk_length, np.float32)
    log_likelihood = 0.0
    for start in range(0, row_count, chunk_length):
        leaves = trie.leaves[start : start + chunk_length]
        for row in range(len(leaves)):
            store(row_lanes, 2 * row, broadcast(_PADDING_LOG_PROPORTION))
            store(row_lanes, 2 * row + 1, broadcast(0.0))
        for tile in range(tile_count):
            class_indices = active_classes[tile * _TILE_WIDTH : (tile + 1) * _TILE_WIDTH]
            node_values[: group_count + 1] = 0.0
            for group in range(group_count):
                node_values[group] = _PADDING_LOG_PROPORTION
                for lane, class_index in enumerate(class_indices):
                    node_values[group, lane] = (
                        np.rint(log(class_proportions[group, class_index]) / quantization_step)
                        * quantization_step
                    )
            _fill_node_log_likelihoods(
                trie, group_count + 1, class_indices, rounded_logs, outcome_values, node_values
            )
            _sum_leaves(leaves, node_values, joint_values[tile * chunk_length :], row_lanes)

        for row in range(len(leaves)):
            maximum = row_lanes[row, 0]
            for lane in range(1, LANE_COUNT):
                maximum = max(maximum, row_lanes[row, lane])
            row_scalars[row] = maximum
        for tile in range(tile_count):
            _exponentiate_joint(joint_values[tile * chunk_length :], row_scalars[: len(leaves)], row_lanes)
        for row in range(len(leaves)):
            lane_sum = np.float64(reduce_sum(load(row_lanes, 2 * row + 1)))
            log_likelihood += trie.weight[start + row] * (log(lane_sum) + row_scalars[row])
            row_scalars[row] = trie.weight[start + row] / lane_sum

        for tile in range(tile_count):
            class_indices = active_classes[tile * _TILE_WIDTH : (tile + 1) * _TILE_WIDTH]
            _add_to_leaves(leaves, joint_values[tile * chunk_length :], row_scalars, node_values)
            _add_response_counts(
                trie, group_count + 1, class_indices, node_values, outcome_values, response_counts[0]
            )
            for group in range(group_count):
                for lane, class_index in enumerate(class_indices):
                    class_counts[group, class_index] += node_values[group, lane]

    for latent_group in range(latent_group_count):
        for response in range(2):
            error = log_probabilities[latent_group, response] - rounded_logs[latent_group, response]
            log_likelihood += response_counts[0, latent_group, response] * error
    for group in range(group_count):
        for active_class in active_classes:
            log_proportion = log(class_proportions[group, active_class])
            error = log_proportion - np.rint(log_proportion / quantization_step) * quantization_step
            log_likelihood += class_counts[group, active_class] * error
    return log_likelihood


@jit_internal
def _allocate_tile_rows(row_count: int) -> np.ndarray:
    """Uninitialized float32 [row, _TILE_WIDTH] that starts on a cache line."""
    size = row_count * _TILE_WIDTH
    buffer = np.empty(size + LANE_COUNT, np.float32)
    start = -np.int64(buffer.ctypes.data) // 4 % LANE_COUNT
    return buffer[start : start + size].reshape(row_count, _TILE_WIDTH)


@jit_no_alloc
def _fill_node_log_likelihoods(
    trie: ResponseTrie,
    root_count: int,
    class_indices: np.ndarray,
    log_probabilities: np.ndarray,
    outcome_values: np.ndarray,
    node_values: np.ndarray,
) -> None:
    for vector_index in range(2 * len(outcome_values)):
        store(outcome_values, vector_index, broadcast(0.0))
    for step in range(len(trie.latent_group_index)):
        for lane, class_index in enumerate(class_indices):
            latent_group = trie.latent_group_index[step, class_index]
            outcome_values[2 * step, lane] = log_probabilities[latent_group, 0]
            outcome_values[2 * step + 1, lane] = log_probabilities[latent_group, 1]
    for trie_node in range(root_count, len(node_values)):
        parent = 2 * as_runtime_int(trie.parent[trie_node])
        outcome = 2 * as_runtime_int(trie.outcome[trie_node])
        for half_index in range(2):
            lane_sum = load(node_values, parent + half_index) + load(outcome_values, outcome + half_index)
            store(node_values, 2 * trie_node + half_index, lane_sum)


@jit_no_alloc
def _sum_leaves(
    leaves: np.ndarray, node_values: np.ndarray, joint_values: np.ndarray, row_lanes: np.ndarray
) -> None:
    """Fills `joint_values` [row, class] with log joint likelihoods, and the maxima in `row_lanes`."""
    for row in range(len(leaves)):
        low_vector = high_vector = broadcast(0.0)
        for block in range(leaves.shape[1]):
            leaf = 2 * as_runtime_int(leaves[row, block])
            low_vector = low_vector + load(node_values, leaf)
            high_vector = high_vector + load(node_values, leaf + 1)
        store(joint_values, 2 * row, low_vector)
        store(joint_values, 2 * row + 1, high_vector)
        pair_maximum = select_if_less(low_vector, high_vector, high_vector, low_vector)
        maximum = load(row_lanes, 2 * row)
        store(row_lanes, 2 * row, select_if_less(maximum, pair_maximum, pair_maximum, maximum))


@jit_no_alloc
def _exponentiate_joint(joint_values: np.ndarray, maxima: np.ndarray, row_lanes: np.ndarray) -> None:
    """Computes exp(`joint_values` − `maxima` [row]) in place, and updates the sums in `row_lanes`."""
    for row in range(len(maxima)):
        lane_sum = load(row_lanes, 2 * row + 1)
        for half_index in range(2):
            log_ratio = load(joint_values, 2 * row + half_index) - maxima[row]
            ratio = exp(select_if_less(log_ratio, _MIN_LOG_RATIO, _MIN_LOG_RATIO, log_ratio))
            store(joint_values, 2 * row + half_index, ratio)
            lane_sum = lane_sum + ratio
        store(row_lanes, 2 * row + 1, lane_sum)


@jit_no_alloc
def _add_to_leaves(
    leaves: np.ndarray, joint_values: np.ndarray, normalizers: np.ndarray, node_values: np.ndarray
) -> None:
    """Fills `node_values` with the weighted posteriors of the rows that end at each trie node."""
    for vector_index in range(2 * len(node_values)):
        store(node_values, vector_index, broadcast(0.0))
    for row in range(len(leaves)):
        low_vector = load(joint_values, 2 * row) * normalizers[row]
        high_vector = load(joint_values, 2 * row + 1) * normalizers[row]
        for block in range(leaves.shape[1]):
            leaf = 2 * as_runtime_int(leaves[row, block])
            accumulate(node_values, leaf, low_vector)
            accumulate(node_values, leaf + 1, high_vector)


@jit_no_alloc
def _add_response_counts(
    trie: ResponseTrie,
    root_count: int,
    class_indices: np.ndarray,
    node_values: np.ndarray,
    outcome_values: np.ndarray,
    response_counts: np.ndarray,
) -> None:
    """Propagates `node_values` to the roots, and adds to `response_counts` [latent_group, response]."""
    for vector_index in range(2 * len(outcome_values)):
        store(outcome_values, vector_index, broadcast(0.0))
    for trie_node in range(len(node_values) - 1, root_count - 1, -1):
        parent = 2 * as_runtime_int(trie.parent[trie_node])
        outcome = 2 * as_runtime_int(trie.outcome[trie_node])
        for half_index in range(2):
            count = load(node_values, 2 * trie_node + half_index)
            accumulate(node_values, parent + half_index, count)
            accumulate(outcome_values, outcome + half_index, count)
    # With the item steps innermost, consecutive additions have different targets and can be pipelined.
    for lane, class_index in enumerate(class_indices):
        for step in range(len(trie.latent_group_index)):
            latent_group = trie.latent_group_index[step, class_index]
            response_counts[latent_group, 0] += outcome_values[2 * step, lane]
            response_counts[latent_group, 1] += outcome_values[2 * step + 1, lane]
