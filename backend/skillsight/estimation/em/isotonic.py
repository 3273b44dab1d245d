"""Isotonic regression on a partial order, which is the monotone maximum likelihood estimate of cells.

By recursive partitioning: a block of cells is split where an upper set has a higher success rate than the
whole block. The best upper set is a minimum cut, computed with breadth-first augmenting paths.
"""

import numpy as np

from skillsight.estimation.em.binomial import estimate_probability
from skillsight.numerics.jit import jit_internal

_UNVISITED = -1


@jit_internal
def fit_isotonic(neighbors: np.ndarray, counts: np.ndarray, probabilities: np.ndarray) -> None:
    """Fills `probabilities` [cell] from `counts` [cell, outcome].

    `neighbors` [cell, neighbor] lists the adjacent cells, padded with -1. Of two adjacent cells, the one
    with the higher index must not have the lower probability.
    """
    cell_count = len(probabilities)
    flow = np.empty((cell_count, cell_count))
    excess = np.empty(cell_count)
    block_index = np.zeros(cell_count, np.int64)
    predecessor = np.empty(cell_count, np.int64)
    queue = np.empty(cell_count, np.int64)
    # A split separates its two blocks at its pooled rate. Clipping to these bounds [block] orders the cells
    # whose counts are too small for the minimum cut to resolve.
    lower_bounds = np.zeros(cell_count)
    upper_bounds = np.ones(cell_count)
    block_count = 1
    block = 0
    while block < block_count:
        failure_count = success_count = 0.0
        for cell in range(cell_count):
            if block_index[cell] == block:
                failure_count += counts[cell, 0]
                success_count += counts[cell, 1]
        success_rate = success_count / max(success_count + failure_count, 1e-300)
        tolerance = 1e-12 * (success_count + failure_count)
        probability = estimate_probability(failure_count, success_count)
        probability = min(max(probability, lower_bounds[block]), upper_bounds[block])
        block_size = 0
        for cell in range(cell_count):
            predecessor[cell] = _UNVISITED
            if block_index[cell] == block:
                block_size += 1
                probabilities[cell] = probability
                excess[cell] = counts[cell, 1] - success_rate * (counts[cell, 0] + counts[cell, 1])
                for column in range(neighbors.shape[1]):
                    flow[cell, neighbors[cell, column]] = 0.0
        upper_set_size = 0
        for source in range(cell_count):
            while (
                block_index[source] == block
                and predecessor[source] == _UNVISITED
                and excess[source] > tolerance
            ):
                upper_set_size += _augment_flow(
                    source, neighbors, block_index, predecessor, queue, flow, excess, tolerance
                )
        if 0 < upper_set_size < block_size:
            for cell in range(cell_count):
                if predecessor[cell] != _UNVISITED:
                    block_index[cell] = block_count
            lower_bounds[block_count] = probability
            upper_bounds[block_count] = upper_bounds[block]
            upper_bounds[block] = probability
            block_count += 1
        else:
            block += 1


@jit_internal
def _augment_flow(
    source: int,
    neighbors: np.ndarray,
    block_index: np.ndarray,
    predecessor: np.ndarray,
    queue: np.ndarray,
    flow: np.ndarray,
    excess: np.ndarray,
    tolerance: float,
) -> int:
    """Pushes flow from `source` to a cell with negative excess, and returns 0.

    If no such cell is reachable, the visited cells stay set in `predecessor` and their count is returned.
    """
    queue[0] = source
    predecessor[source] = source
    head = 0
    tail = 1
    while head < tail and excess[queue[head]] >= -tolerance:
        cell = queue[head]
        head += 1
        for column in range(neighbors.shape[1]):
            neighbor = neighbors[cell, column]
            if neighbor < 0 or predecessor[neighbor] != _UNVISITED:
                continue
            # An upward edge has infinite capacity. A downward edge can only cancel flow.
            has_capacity = neighbor > cell or flow[neighbor, cell] > tolerance
            if has_capacity and block_index[neighbor] == block_index[source]:
                queue[tail] = neighbor
                predecessor[neighbor] = cell
                tail += 1
    if head == tail:
        return tail

    sink = queue[head]
    bottleneck = min(excess[source], -excess[sink])
    cell = sink
    while cell != source:
        if predecessor[cell] > cell:
            bottleneck = min(bottleneck, flow[cell, predecessor[cell]])
        cell = predecessor[cell]
    excess[source] -= bottleneck
    excess[sink] += bottleneck
    cell = sink
    while cell != source:
        flow[predecessor[cell], cell] += bottleneck
        flow[cell, predecessor[cell]] -= bottleneck
        cell = predecessor[cell]
    for index in range(tail):
        predecessor[queue[index]] = _UNVISITED
    return 0
