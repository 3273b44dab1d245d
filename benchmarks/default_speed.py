"""Speed, convergence and stability of the default fit: python -m benchmarks.default_speed [--full]

Times are CPU seconds of `fit` and the diagnosis on one thread. With --baseline PYTHON, the interpreter of
another installed version fits the same files in the same run. --full adds samples of up to a million.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from itertools import combinations, product
from pathlib import Path

import numpy as np

import skillsight
from skillsight.estimation.cost import estimate_cost
from skillsight.estimation.plan import plan_fit
from skillsight.options import FitOptions
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS
from tests.support.shared_data import get_path, load_dataset
from tests.support.simulated_data import DESIGNS, MISSPECIFIED_DESIGNS, SimulationDesign, simulate_dataset

SINGLE_OCCASION_DATASETS = (
    "fraction15",
    "fraction20",
    "aced",
    "pisa00",
    "timss07",
    "ecpe",
    "levels",
    "steps",
)
CLASS_COUNT = 8
SKILL_DESIGNS = {"binary skills": DESIGNS["DINA"], "degrees": MISSPECIFIED_DESIGNS["degrees"]}
# Students, items and skills.
SAMPLE_SHAPES = ((400, 8, 3), (2_000, 8, 3))
LARGE_SAMPLE_SHAPES = ((100_000, 40, 8), (1_000_000, 40, 8))
# The script uses only the public API, so it runs on every version. Short fits first load the kernels.
TIMING_SCRIPT = """
import json, sys, time, skillsight
warmup_data, *datasets = (skillsight.load(f"{path}/responses.csv", f"{path}/q.csv") for path in sys.argv[1:])
for options in ({"chains": 1}, {"engine": "em", "starts": 1}):
    skillsight.fit(warmup_data, threads=1, iterations=20, **options).diagnosis
for data in datasets:
    start = time.process_time()
    result = skillsight.fit(data, threads=1)
    result.diagnosis
    print(json.dumps([time.process_time() - start, result.estimate.converged, result.options.engine]))
"""


def time_fits(interpreter: str, directories: list[Path]) -> tuple[float, str]:
    """The mean CPU seconds, and a label suffix for EM fits and unconverged fits."""
    output = subprocess.run(
        [interpreter, "-P", "-c", TIMING_SCRIPT, get_path("data", "fraction15"), *directories],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    seconds, has_converged, engines = zip(*map(json.loads, output.splitlines()), strict=True)
    suffix = (", EM" if "em" in engines else "") + ("" if all(has_converged) else ", not converged")
    return float(np.mean(seconds)), suffix


def write_simulated_data(
    directory: Path, shape: tuple[int, int, int], seed: int = 1, design: SimulationDesign = DESIGNS["DINA"]
) -> Path:
    student_count, item_count, skill_count = shape
    data, _ = simulate_dataset(design, student_count, seed, item_count, skill_count)
    tables = {
        "responses.csv": ("student", data.q.items, data.students, data.scores),
        "q.csv": ("item", data.q.skills, data.q.items, data.q.required_levels),
    }
    directory.mkdir()
    for file_name, (index_header, header, row_names, values) in tables.items():
        with (directory / file_name).open("w", newline="") as file:
            csv.writer(file).writerows(
                [
                    [index_header, *header],
                    *([name, *row] for name, row in zip(row_names, values, strict=True)),
                ]
            )
    return directory


def report_speed(name: str, directories: list[Path], interpreters: list[str]) -> list[float]:
    data = skillsight.load(directories[0] / "responses.csv", directories[0] / "q.csv")
    timings = [time_fits(interpreter, directories) for interpreter in interpreters]
    cells = [f"{seconds:.2f}{suffix}" for seconds, suffix in timings]
    print(
        f"| {name} | {estimate_cost(plan_fit(data, FitOptions())).seconds:.1f} | {' | '.join(cells)} |",
        flush=True,
    )
    return [seconds for seconds, _ in timings]


def report_stability(name: str) -> None:
    mastery_statuses = [
        skillsight.fit(load_dataset(name), seed=seed).diagnosis.classify_mastery(DEFAULT_THRESHOLDS)
        for seed in (1, 2, 3)
    ]
    disagreement_rates = [
        f"{np.mean(first_statuses != second_statuses):.1%}"
        for first_statuses, second_statuses in combinations(mastery_statuses, 2)
    ]
    print(f"\nCalls that differ between seeds on {name}: {', '.join(disagreement_rates)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    interpreters = [sys.executable, *filter(None, [arguments.baseline])]
    print(
        f"| Data | Estimate | Seconds |{' Baseline |' * (len(interpreters) - 1)}\n"
        f"{'|---' * (len(interpreters) + 2)}|"
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        class_directories = [
            write_simulated_data(Path(temporary_directory, str(seed)), (30, 20, 4), seed)
            for seed in range(CLASS_COUNT)
        ]
        report_speed("30 × 20 × 4", class_directories, interpreters)
        for skill_count in (8, 16, 17, 50):
            directory = write_simulated_data(
                Path(temporary_directory, f"{skill_count} skills"), (30, 3 * skill_count, skill_count)
            )
            report_speed(f"30 × {3 * skill_count} × {skill_count}", [directory], interpreters[:1])
        shapes = SAMPLE_SHAPES + (LARGE_SAMPLE_SHAPES if arguments.full else ())
        for shape, (design_name, design) in product(shapes, SKILL_DESIGNS.items()):
            name = f"{' × '.join(f'{size:,}' for size in shape)}, {design_name}"
            directory = write_simulated_data(Path(temporary_directory, name), shape, design=design)
            report_speed(name, [directory], interpreters[:1])
    total_seconds = np.sum(
        [report_speed(name, [get_path("data", name)], interpreters) for name in SINGLE_OCCASION_DATASETS],
        axis=0,
    )
    print(f"| **The shared sets** | | {' | '.join(f'{total:.0f}' for total in total_seconds)} |")
    report_stability("fraction20")


if __name__ == "__main__":
    main()
