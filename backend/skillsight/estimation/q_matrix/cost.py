"""The estimated time and memory of Q-matrix estimation."""

from collections.abc import Sequence

from skillsight.estimation.cost import FitCost
from skillsight.estimation.q_matrix.options import CHAIN_COUNT, PILOT_SWEEPS, EstimateQOptions

_BASE_BYTES = 300 << 20
# An upper estimate of the response trie's nodes for each item.
_TRIE_NODES_PER_ITEM = 60


def estimate_cost(
    row_count: int, item_count: int, skill_counts: Sequence[int], options: EstimateQOptions
) -> FitCost:
    """The constants are nanoseconds for each sweep, measured on one core."""
    sweep_count = 2 * options.starts * PILOT_SWEEPS + CHAIN_COUNT * options.iterations
    nanoseconds = sum(
        row_count * (60 + item_count * (0.5 + 0.06 * 2**skill_count))
        + item_count * (2000 + 50 * 2**skill_count)
        for skill_count in skill_counts
    )
    bytes_per_item = 16 * _TRIE_NODES_PER_ITEM * 2 ** max(skill_counts) + 32 * row_count + 64 * sweep_count
    return FitCost(seconds=sweep_count * nanoseconds / 1e9, bytes=_BASE_BYTES + item_count * bytes_per_item)
