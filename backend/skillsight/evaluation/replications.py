"""Batches of replications. Each replication is seeded by its index, so batching never changes a result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from skillsight.evaluation.analysis import JsonObject

Condition = tuple[Any, ...]


def split_replications(replication_count: int, batch_size: int) -> list[JsonObject]:
    """Work units, each of which covers the replications in range(first, end)."""
    starts = range(0, replication_count, batch_size)
    return [{"first": start, "end": min(start + batch_size, replication_count)} for start in starts]


def split_conditions(
    conditions: Iterable[Condition], replication_count: int, batch_size: int
) -> list[JsonObject]:
    """The work units of `split_replications` for each condition of a study."""
    batches = split_replications(replication_count, batch_size)
    return [batch | {"condition": condition} for condition in conditions for batch in batches]


def spawn_generators(seed: int, work_unit: JsonObject, *condition_keys: int) -> Iterator[np.random.Generator]:
    for replication in range(work_unit["first"], work_unit["end"]):
        yield np.random.default_rng([seed, replication, *condition_keys])


def stack_outcomes(outcomes: Sequence[JsonObject], key: str) -> np.ndarray:
    """Concatenates the outcomes' lists under `key` into [replication, ...]. None becomes NaN."""
    return np.array([value for outcome in outcomes for value in outcome[key]], float)


def group_by_condition(outcomes: Sequence[JsonObject]) -> dict[Condition, list[JsonObject]]:
    outcomes_by_condition: dict[Condition, list[JsonObject]] = {}
    for outcome in outcomes:
        outcomes_by_condition.setdefault(tuple(outcome["condition"]), []).append(outcome)
    return outcomes_by_condition
