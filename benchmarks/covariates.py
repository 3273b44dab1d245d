"""The bias and coverage of covariate effects, and of the groups' mastery proportions and their differences.

python -m benchmarks.covariates [EM replications] [sampler replications]
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import skillsight
from skillsight.results.covariate_effects import build_covariate_records
from tests.support.covariate_data import (
    COVARIATES,
    TRUE_EFFECTS,
    compute_true_proportions,
    simulate_covariate_data,
)

EM_OPTIONS = {"model": "dina", "engine": "em", "threads": 1}
SAMPLER_OPTIONS = {"chains": 2, "iterations": 900, "warmup": 80, "threads": 1}
# Each row is the true value, the estimate, and the interval's bounds.
Intervals = list[list[float]]


def measure_effects(student_count: int, seed: int, options: dict[str, Any]) -> Intervals:
    result = skillsight.fit(simulate_covariate_data(student_count, seed), covariates=COVARIATES, **options)
    return [
        [TRUE_EFFECTS[record["covariate"]], record["estimate"], record["low"], record["high"]]
        for record in build_covariate_records(result)
    ]


def measure_groups(student_count: int, seed: int, options: dict[str, Any]) -> Intervals:
    """Return the intervals of each arm's mastery proportions, and then of the differences between arms."""
    data = simulate_covariate_data(student_count, seed)
    summary = skillsight.fit(data.take(np.argsort(data.roster["arm"])), group="arm", **options).summary()
    proportions = compute_true_proportions()
    rows = [
        [
            proportions[group["group"]][index],
            *(group[f"mastered_share{suffix}"][skill] for suffix in ("", "_low", "_high")),
        ]
        for group in summary["groups"]
        for index, skill in enumerate(data.q.skills)
    ]
    for record in summary["group_differences"]:
        differences = proportions[record["group"]] - proportions[record["reference_group"]]
        expected = differences[data.q.skills.index(record["skill"])]
        rows.append([expected, record["difference"], record["low"], record["high"]])
    return rows


def run_study(
    measure: Callable[..., Intervals], student_count: int, replication_count: int, options: dict[str, Any]
) -> np.ndarray:
    """[4, replication, quantity] the true values, estimates, lower bounds and upper bounds."""
    start_time = time.process_time()
    rows = np.array([measure(student_count, seed, options) for seed in range(replication_count)], float)
    seconds = (time.process_time() - start_time) / replication_count
    print(f"{options}, {student_count} students, {replication_count} replications, {seconds:.2f} s each")
    return np.moveaxis(rows, -1, 0)


def main(em_replication_count: int = 200, sampler_replication_count: int = 100) -> None:
    for case in [
        (1_000, em_replication_count, EM_OPTIONS),
        (200, sampler_replication_count, SAMPLER_OPTIONS),
    ]:
        expected, estimate, lower_bounds, upper_bounds = run_study(measure_effects, *case)
        is_covered = (lower_bounds <= expected) & (expected <= upper_bounds)
        print(f"  means {estimate.mean(0).round(3)} for {expected[0]}, SDs {estimate.std(0).round(3)}")
        print(f"  coverage {is_covered.mean(0).round(3)}, overall {is_covered.mean():.3f}", flush=True)
    expected, _, lower_bounds, upper_bounds = run_study(
        measure_groups, 300, sampler_replication_count, EM_OPTIONS
    )
    proportions, differences = np.split((lower_bounds <= expected) & (expected <= upper_bounds), 2, axis=1)
    print(
        f"  coverage of the groups' shares {proportions.mean():.3f}, "
        f"of their differences {differences.mean():.3f}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
