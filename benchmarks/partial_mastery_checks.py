"""Correctness of the partial-mastery sampler: python -m benchmarks.partial_mastery_checks [--full]

The first table is simulation-based calibration, whose |z| should stay under about 4, with a negative control.
The second compares the posterior with that of JAGS, in Monte Carlo standard errors.
"""

import argparse

import numpy as np

from tests.support.partial_mastery import CASES, compare_with_jags, compute_rank_z_scores


def report_ranks(label: str, z_scores: dict[str, np.ndarray]) -> None:
    values = np.abs(list(z_scores.values()))
    print(f"| {label} | {values.size} | {values.max():.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    length_factor = 5 if parser.parse_args().full else 1
    print("| Case | Checks | Largest z |\n|---|---|---|")
    for case_name in CASES:
        report_ranks(f"{case_name}, 16 students", compute_rank_z_scores(case_name, 16, 100 * length_factor))
    report_ranks("basic, 150 students", compute_rank_z_scores("basic", 150, 60 * length_factor))
    report_ranks(
        "control: 30% of responses flipped", compute_rank_z_scores("basic", 16, 40 * length_factor, 0.3)
    )

    print("\n| Case | Root mean square z | Largest z |\n|---|---|---|")
    for case_name in CASES:
        _, _, z_scores = compare_with_jags(case_name, 16, 2_000 * length_factor)
        print(
            f"| {case_name} | {np.sqrt(np.mean(z_scores**2)):.2f} | {np.abs(z_scores).max():.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
