"""Calibration of the default fit at the reports' thresholds: python -m benchmarks.call_calibration [--full]

A skill is classified at a probability ≥ 0.8 or ≤ 0.2. Each cell gives the default and, in parentheses,
`partial_mastery=False`, the default of 0.1.0. Without --full there are fewer classes and one short chain.
All values except the Brier score are percentages.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np

import skillsight
from tests.support.simulated_data import (
    DESIGNS,
    MISSPECIFIED_DESIGNS,
    SimulationDesign,
    compute_recovery,
    simulate_dataset,
)

CLASSIFICATION_THRESHOLD = 0.8
SHORT_RUNS = {
    True: {"chains": 1, "iterations": 260, "warmup": 20},
    False: {"chains": 1, "iterations": 700, "warmup": 19},
}


class ClassificationMetrics(NamedTuple):
    error_rate: float
    expected_error_rate: float
    classified_proportion: float
    accuracy: float
    expected_accuracy: float
    brier: float


def measure_classifications(
    design: SimulationDesign, student_count: int, class_count: int, **options: Any
) -> ClassificationMetrics:
    datasets = [simulate_dataset(design, student_count, seed) for seed in range(101, 101 + class_count)]
    mastery = np.vstack(
        [skillsight.fit(data, threads=1, **options).diagnosis.mastery for data, _ in datasets]
    )
    profiles = np.vstack([profiles for _, profiles in datasets])
    confidence = np.maximum(mastery, 1 - mastery)
    is_classified = confidence >= CLASSIFICATION_THRESHOLD
    recovery = compute_recovery(mastery, profiles)
    return ClassificationMetrics(
        error_rate=((mastery > 0.5) != profiles)[is_classified].mean(),
        expected_error_rate=1 - confidence[is_classified].mean(),
        classified_proportion=is_classified.mean(),
        accuracy=recovery.accuracy,
        expected_accuracy=recovery.expected_accuracy,
        brier=recovery.brier,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    is_full = parser.parse_args().full
    print("| Data | Students | Wrong calls | Expected | Called | Accuracy | Expected | Brier |")
    print(f"{'|---' * 8}|")
    for student_count, class_count in [(30, 100), (150, 20)] if is_full else [(30, 30), (150, 6)]:
        for name, design in (DESIGNS | MISSPECIFIED_DESIGNS).items():
            partial_metrics, binary_metrics = (
                measure_classifications(
                    design,
                    student_count,
                    class_count,
                    partial_mastery=is_partial,
                    **{} if is_full else SHORT_RUNS[is_partial],
                )
                for is_partial in (True, False)
            )
            cells = [
                f"{100 * partial_value:.1f} ({100 * binary_value:.1f})"
                for partial_value, binary_value in zip(partial_metrics[:-1], binary_metrics[:-1], strict=True)
            ]
            cells.append(f"{partial_metrics.brier:.4f} ({binary_metrics.brier:.4f})")
            print(f"| {name} | {student_count} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
