"""The accuracy and calibration of the default fit: python -m benchmarks.auto_options [--full]

Simulated tests have 20 items and 4 skills. The first table has 30 students per design. The second has
15 to 100,000 students, and compares both engines near the sample size at which `auto` switches.
"""

import argparse
import time

import numpy as np

import skillsight
from skillsight.fitting import compile_default_kernels
from tests.support.simulated_data import DESIGNS, compute_recovery, simulate_dataset

HEADER = (
    "| Data | Students | Tests | Fit | Right | Claimed | Brier | Sure | Wrong when sure | Converged "
    f"| CPU seconds |\n{'|---' * 11}|"
)


def print_recovery(design_name: str, student_count: int, dataset_count: int, **options: str) -> None:
    mastery_probabilities, true_profiles, seconds, converged_count = [], [], [], 0
    for seed in range(1, dataset_count + 1):
        data, profiles = simulate_dataset(DESIGNS[design_name], student_count, seed)
        start_time = time.process_time()
        result = skillsight.fit(data, threads=1, **options)
        mastery_probabilities.append(result.diagnosis.mastery)
        seconds.append(time.process_time() - start_time)
        true_profiles.append(profiles)
        converged_count += result.estimate.converged
    accuracy, expected_accuracy, brier, confident_proportion, confident_error_rate = compute_recovery(
        np.vstack(mastery_probabilities), np.vstack(true_profiles)
    )
    fit_label = f"{'' if options else 'auto: '}{result.options.engine}, {result.options.structure}"
    print(
        f"| {design_name} | {student_count:,} | {dataset_count} | {fit_label} | {accuracy:.3f} | "
        f"{expected_accuracy:.3f} | {brier:.4f} "
        f"| {confident_proportion:.0%} | {confident_error_rate:.1%} | {converged_count} | "
        f"{np.median(seconds):.2f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    is_full = parser.parse_args().full
    compile_default_kernels()
    print(HEADER)
    for design in DESIGNS:
        print_recovery(design, 30, 100 if is_full else 6)
    print(f"\n{HEADER}")
    for design in ("DINA", "additive", "noisy") if is_full else ("additive",):
        for student_count in (15, 100, 300, 1_000, 3_000, 10_000, 100_000):
            dataset_count = int(np.clip((6_000 if is_full else 200) // student_count, 2, 100))
            print_recovery(design, student_count, dataset_count)
            if is_full and 100 <= student_count <= 3_000:
                is_sampled = (
                    skillsight.fit(simulate_dataset(DESIGNS[design], student_count, 1)[0]).options.engine
                    == "mcmc"
                )
                print_recovery(design, student_count, dataset_count, engine="em" if is_sampled else "mcmc")


if __name__ == "__main__":
    main()
