"""The saturated structure over occasions on pre_post: speed against R TDCM, and EM's interval coverage.

Times are CPU seconds on one thread. Both include the standard errors and every student's posterior, and
exclude start-up and reading.
"""

import argparse
import os
import shutil
import subprocess
import time
import timeit
from pathlib import Path

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import numpy as np

import skillsight
from skillsight.data import Dataset
from skillsight.model.simulate import simulate
from skillsight.results.transitions import summarize_transitions

DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data" / "pre_post"
PATHS = DATA_DIRECTORY / "responses.csv", DATA_DIRECTORY / "q.csv"
OPTIONS = {"model": "lcdm", "structure": "saturated", "engine": "em", "threads": 1}


def compare_with_r(data: Dataset) -> None:
    def summarize_fit() -> dict:
        return skillsight.fit(data, **OPTIONS).summary()

    deviance = summarize_fit()["fit"]["deviance"]
    seconds = min(timeit.repeat(summarize_fit, timer=time.process_time, number=1, repeat=3))
    output = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), *PATHS], text=True)
    peer_seconds, peer_deviance = map(float, output.split()[-2:])
    print("| Program | CPU seconds | Deviance |\n|---|--:|--:|")
    print(f"| R TDCM | {peer_seconds:.2f} | {peer_deviance:.2f} |")
    print(f"| Skillsight | {seconds:.2f} | {deviance:.2f} |")
    print(f"\nSkillsight is {peer_seconds / seconds:.0f} times as fast.")


def measure_coverage(data: Dataset, dataset_count: int) -> None:
    """Print the coverage of the gain and loss probabilities on datasets simulated from the fit of `data`."""
    generating_fit = skillsight.fit(data, **OPTIONS)
    true_records = summarize_transitions(generating_fit).overall
    print("\n| Students | Coverage | Median width |\n|--:|--:|--:|")
    for student_count in (100, 300, 1_000):
        bounds = []
        for seed in range(dataset_count):
            simulation = simulate(
                generating_fit.model,
                generating_fit.estimate.point,
                student_count,
                np.random.default_rng(seed),
            )
            result = skillsight.fit(simulation.to_dataset(generating_fit.model), starts=1, **OPTIONS)
            bounds += [
                (record[f"{name}_low"], true_record[name], record[f"{name}_high"])
                for record, true_record in zip(
                    summarize_transitions(result).overall, true_records, strict=True
                )
                for name in ("gain_probability", "loss_probability")
            ]
        lower_bounds, true_values, upper_bounds = np.array(bounds, float).T
        coverage = np.mean((lower_bounds <= true_values) & (true_values <= upper_bounds))
        print(
            f"| {student_count:,} | {coverage:.1%} | {np.nanmedian(upper_bounds - lower_bounds):.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    dataset_count = 60 if parser.parse_args().full else 20
    data = skillsight.load(*PATHS)
    if shutil.which("Rscript"):
        compare_with_r(data)
    measure_coverage(data, dataset_count)


if __name__ == "__main__":
    main()
