"""CPU time of the analyses on one thread: compared with R GDINA in one run, and then on large tests.

Both programs start from a finished G-DINA fit without monotonicity. `--full` adds larger cases.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import skillsight
from benchmarks.em import SHARED_DIRECTORY
from skillsight.evaluation import ANALYSES
from tests.support.simulated_data import DESIGNS, simulate_dataset

REPLICATION_COUNT = 10


def measure_analysis_seconds(name, result, run_count=1, **settings):
    def run_once():
        start_time = time.process_time()
        ANALYSES[name].run(result, threads=1, **settings).to_dict()
        return time.process_time() - start_time

    return min(run_once() for _ in range(run_count))


def compare_with_r(label, data_directory):
    files = data_directory / "responses.csv", data_directory / "q.csv"
    r_output = subprocess.check_output(
        ["Rscript", Path(__file__).with_suffix(".R"), *files, str(REPLICATION_COUNT)], text=True
    )
    result = skillsight.fit(skillsight.load(*files), model="gdina", engine="em", monotone=False, threads=1)
    for name, r_seconds in (line.split() for line in r_output.splitlines()):
        native_seconds = measure_analysis_seconds(
            name, result, 4, **{"replications": REPLICATION_COUNT} if name == "bootstrap" else {}
        )
        cells = (
            f"{1000 * float(r_seconds):,.0f} ms | {1000 * native_seconds:,.1f} ms | "
            f"{float(r_seconds) / native_seconds:,.0f}×"
        )
        print(f"| {label} | {ANALYSES[name].title} | {cells} |", flush=True)


def measure_large_test(student_count, item_count, skill_count, analysis_names):
    data = simulate_dataset(DESIGNS["additive"], student_count, 1, item_count, skill_count)[0]
    result = skillsight.fit(data, model="gdina", engine="em", starts=1, threads=1)
    result.summary()
    for name in analysis_names:
        seconds, peak_mb = (
            measure_analysis_seconds(name, result),
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        )
        print(
            f"| {student_count:,} × {item_count}, {skill_count} skills | {ANALYSES[name].title} | "
            f"{seconds:.2f} s | {peak_mb:,.0f} MB |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    is_full = parser.parse_args().full
    if shutil.which("Rscript") and SHARED_DIRECTORY.is_dir():
        print(
            f"| Data | Analysis (the bootstrap has {REPLICATION_COUNT} replications) | R GDINA | "
            f"Skillsight | Ratio |\n{'|---' * 5}|"
        )
        compare_with_r("ecpe", SHARED_DIRECTORY / "data/ecpe")
        for student_count, item_count, skill_count in [(2000, 30, 5), (10_000, 40, 8)][: 1 + is_full]:
            with tempfile.TemporaryDirectory() as data_directory:
                simulation_arguments = (
                    f"--students {student_count} --items {item_count} --skills {skill_count} --rule additive"
                ).split()
                subprocess.check_call(
                    [
                        sys.executable,
                        SHARED_DIRECTORY / "tools/simulate.py",
                        data_directory,
                        *simulation_arguments,
                    ]
                )
                compare_with_r(
                    f"{student_count:,} × {item_count}, {skill_count} skills", Path(data_directory)
                )
    else:
        print("R GDINA is skipped: it needs Rscript on the PATH and the shared data beside the checkout.")
    print(f"\n| Data | Analysis | Time | Peak memory so far |\n{'|---' * 4}|")
    analysis_names = [
        name for name, analysis in ANALYSES.items() if analysis.input_kind == "result" and name != "dif"
    ]
    measure_large_test(
        100_000, 40, 8, [name for name in analysis_names if is_full or not ANALYSES[name].is_parallel]
    )
    measure_large_test(5000, 100, 6, ["m2"])


if __name__ == "__main__":
    main()
