"""How often the 95% interval of a mastery rate contains the simulated students' true rate.

python -m benchmarks.rate_coverage [SEED_COUNT] [CASE ...]
"""

import sys
from functools import partial

import numpy as np

import skillsight
from skillsight.results.item_parameters import NORMAL_QUANTILE_95
from tests.support.extension_designs import build_growth_design, build_many_skills_design
from tests.support.simulated_data import DESIGNS, MISSPECIFIED_DESIGNS, simulate_dataset

SAMPLER_OPTIONS = {"chains": 2, "iterations": 600, "warmup": 200}
EM_OPTIONS = {"model": "dina", "engine": "em"}
CASES = {
    "Default, 30 students": (partial(simulate_dataset, DESIGNS["DINA"], 30), SAMPLER_OPTIONS),
    "Default, 90 students with degrees": (
        partial(simulate_dataset, MISSPECIFIED_DESIGNS["degrees"], 90),
        SAMPLER_OPTIONS,
    ),
    "DINA by MCMC, 90 students": (
        partial(simulate_dataset, DESIGNS["DINA"], 90),
        {"model": "dina", **SAMPLER_OPTIONS},
    ),
    "DINA by EM, 30 students": (partial(simulate_dataset, DESIGNS["DINA"], 30), EM_OPTIONS),
    "DINA by EM, 600 students": (partial(simulate_dataset, DESIGNS["DINA"], 600), EM_OPTIONS),
    "20 skills, 90 students": (
        build_many_skills_design(90, 20).simulate_dataset,
        {"model": "dina", **SAMPLER_OPTIONS},
    ),
    "Default, 3 occasions, 90 students": (build_growth_design(90).simulate_dataset, SAMPLER_OPTIONS),
    "Long-DINA, 3 occasions, 90 students": (
        build_growth_design(90).simulate_dataset,
        {"model": "rdina", **SAMPLER_OPTIONS},
    ),
}


def measure_case(name: str, seed_count: int) -> np.ndarray:
    """The coverage and mean half-width for all students, and then for every third row, on the last occasion.

    The last value is the coverage for all students of an interval that assumes independent students.
    """
    simulate, options = CASES[name]
    measurements = []
    for seed in range(seed_count):
        data, profiles = simulate(seed)
        result = skillsight.fit(data, threads=1, **options)
        all_rows = np.flatnonzero(data.occasion_index == data.occasion_index.max())
        values = []
        for rows in (all_rows, all_rows[::3]):
            _, lower_bounds, upper_bounds = np.transpose(list(result.estimate_mastery_rates(rows).values()))
            true_rates = profiles[rows].mean(0)
            values += [
                (lower_bounds <= true_rates) & (true_rates <= upper_bounds),
                (upper_bounds - lower_bounds) / 2,
            ]
        mastery = result.diagnosis.mastery[all_rows]
        margins = NORMAL_QUANTILE_95 * np.sqrt((mastery * (1 - mastery)).sum(0))
        measurements.append([*values, np.abs((mastery - profiles[all_rows]).sum(0)) <= margins])
    return np.mean(measurements, axis=(0, 2))


def main() -> None:
    seed_count = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    print("| Fit | All students | Half-width | A third of them | Half-width | As if independent |")
    print("|---|---|---|---|---|---|")
    for name in sys.argv[2:] or CASES:
        print(f"| {name} |", " | ".join(f"{value:.0%}" for value in measure_case(name, seed_count)), "|")


if __name__ == "__main__":
    main()
