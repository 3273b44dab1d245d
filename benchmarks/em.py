"""EM compared with R packages, in CPU time on one thread. `--full` adds the 100,000-student case.

`--unseen` uses simulated shapes instead of the reference cases.
The timed call is `skillsight.fit` with the R packages' constraints: the minimum of three runs, compiled.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from statistics import geometric_mean

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import skillsight

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"
# The arguments of shared/tools/simulate.py.
SIMULATED_CASES = {"n10k": "--students 10000", "n100k": "--students 100000"}
SHAPE_CASES = {
    "800 × 12 × 1": "--students 800 --items 12 --skills 1 --seed 2027",
    "60 × 25 × 5": "--students 60 --items 25 --skills 5 --seed 2027",
    "1,500 × 200 × 6": "--students 1500 --items 200 --skills 6 --seed 2027",
    "3,000 × 48 × 7, 50% blank": "--students 3000 --items 48 --skills 7 --missing 0.5 --seed 2027",
    "2,000 × 45 × 10, additive": "--students 2000 --items 45 --skills 10 --rule additive --seed 2027",
    "400 × 20 × 3": "--students 400 --items 20 --skills 3 --seed 2028",
    "150 × 30 × 6": "--students 150 --items 30 --skills 6 --seed 2028",
    "2,500 × 60 × 5, 20% blank": "--students 2500 --items 60 --skills 5 --missing 0.2 --seed 2028",
    "1,000 × 36 × 9": "--students 1000 --items 36 --skills 9 --seed 2028",
}


def measure_r_peers(data_directory, q_file_name, model):
    """The faster peer's name and seconds, and the lower deviance."""
    command = [
        "Rscript",
        Path(__file__).with_suffix(".R"),
        data_directory / "responses.csv",
        data_directory / q_file_name,
        model,
        "3",
    ]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    name, seconds, _ = min(rows, key=lambda row: float(row[1]))
    return name, float(seconds), min(float(row[2]) for row in rows)


def measure_native_em(data, model, start_count):
    def run_fit():
        structure = "higher-order" if model == "HODINA" else "saturated"
        options = {"structure": structure, "monotone": model == "LCDM", "starts": start_count, "threads": 1}
        return skillsight.fit(data, model=model.removeprefix("HO"), engine="em", **options)

    deviance = run_fit().estimate.deviance
    return min(timeit.repeat(run_fit, number=1, repeat=3, timer=time.process_time)), deviance


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--unseen", action="store_true")
    arguments = parser.parse_args()
    if not shutil.which("Rscript") or not SHARED_DIRECTORY.is_dir():
        sys.exit("Skipped: this needs Rscript with GDINA or CDM, and the shared data beside the checkout.")
    rows = csv.DictReader((SHARED_DIRECTORY / "reference/peers_em.csv").read_text().splitlines())
    cases = dict.fromkeys((row["data"], row["q"], row["model"]) for row in rows)
    if arguments.unseen:
        cases = [(name, "q.csv", model) for name in SHAPE_CASES for model in ("DINA", "GDINA")]
    print(
        "| Data | Model | Faster peer | One start | Default starts | Deviance − better peer's |\n"
        + "|---" * 6
        + "|"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, q_file_name, model in cases:
            data_directory = SHARED_DIRECTORY / "data" / name
            if name == "n100k" and not arguments.full:
                continue
            if simulation_arguments := (SIMULATED_CASES | SHAPE_CASES).get(name):
                data_directory = Path(temporary_directory)
                subprocess.check_call(
                    [
                        sys.executable,
                        SHARED_DIRECTORY / "tools/simulate.py",
                        data_directory,
                        *simulation_arguments.split(),
                    ]
                )
            data = skillsight.load(data_directory / "responses.csv", data_directory / q_file_name)
            peer, seconds, peer_deviance = measure_r_peers(data_directory, q_file_name, model)
            (single_start_seconds, _), (default_starts_seconds, deviance) = (
                measure_native_em(data, model, 1),
                measure_native_em(data, model, None),
            )
            ratios.append((seconds / single_start_seconds, seconds / default_starts_seconds))
            timing_cells = " | ".join(
                f"{1000 * native_seconds:,.1f} ms, {seconds / native_seconds:,.1f}×"
                for native_seconds in (single_start_seconds, default_starts_seconds)
            )
            label = (
                name
                if q_file_name == "q.csv"
                else f"{name}, {q_file_name.removeprefix('q_').removesuffix('.csv')}"
            )
            print(
                f"| {label} | {model} | {peer} {1000 * seconds:,.0f} ms | {timing_cells} | "
                f"{deviance - peer_deviance:+.2f} |",
                flush=True,
            )
    for label, aggregate in [("Geometric mean", geometric_mean), ("Least", min)]:
        single_start_ratio, default_starts_ratio = map(aggregate, zip(*ratios, strict=True))
        print(f"| {label} | | | {single_start_ratio:.1f}× | {default_starts_ratio:.1f}× | |")


if __name__ == "__main__":
    main()
