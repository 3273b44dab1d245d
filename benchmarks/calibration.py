"""Simulation-based calibration of the native sampler: python -m benchmarks.calibration [--full]

Parameters are drawn from the prior independently of the sampler's code, a small dataset is simulated, and
the true values are ranked among posterior draws. A correct sampler gives uniform ranks. The mean and the
variance of the ranks each have a z-score, for each parameter type and for the log-likelihood, which detects
a sampler that ignores the data. |z| should be below about 4.
"""

import argparse

import numpy as np

from tests.support.model_cases import CASES, FEATURE_CASES
from tests.support.rank_calibration import (
    compute_rank_z_scores,
    uses_class_sampler,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    is_full = parser.parse_args().full
    replication_count, draw_count, thin = (200, 19, 41) if is_full else (150, 19, 20)
    print("| Case | Classes | Checks | RMS of z | Largest z | In |\n|---|---|---|---|---|---|")
    for name, case in (CASES if is_full else FEATURE_CASES).items():
        for student_count in ((16, 150) if is_full else (16,)) if uses_class_sampler(case) else ():
            # Ranks need independent draws. With uninformative items, the autocorrelation time of a skill's
            # mastery proportion is about `student_count` iterations.
            z_scores = compute_rank_z_scores(
                case, replication_count, draw_count, max(thin, student_count + 1), student_count
            )
            max_z_check, rms = (
                max(z_scores, key=lambda check: abs(z_scores[check])),
                np.sqrt(np.mean(np.square([*z_scores.values()]))),
            )
            print(
                f"| {name} | {replication_count} of {student_count} | {len(z_scores)} | "
                f"{rms:.2f} | {z_scores[max_z_check]:.1f} | {max_z_check} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
