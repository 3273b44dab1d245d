"""The accuracy of `estimate_q` for the Q-matrix and the skill count, and its speed against R edina.

The data have 30 items and 5 skills, and come from the shared tools/simulate.py. Times are CPU seconds.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import skillsight
from tests.support.q_estimation import compute_entry_accuracy
from tests.support.shared_data import get_path, load_dataset

SKILL_COUNT = 5
ITEM_MODEL_NAMES = ("dina", "additive")


def simulate_test(directory, item_model, seed, student_count=1000, missing_rate=0.0):
    """Returns the path of the responses, and the true entries."""
    settings = {"students": student_count, "items": 30, "skills": SKILL_COUNT, "missing": missing_rate}
    flags = [f"--{name}={value}" for name, value in (settings | {"rule": item_model, "seed": seed}).items()]
    subprocess.run([sys.executable, get_path("tools", "simulate.py"), directory, *flags], check=True)
    responses_path = directory / "responses.csv"
    return responses_path, skillsight.load(responses_path, directory / "q.csv").q.required_levels


def report_accuracy(directory, seed_count):
    print("| Data | Students | Blank | Entries right | Worst | Expected | Told too few |")
    print("|---|---|---|---|---|---|---|")
    for item_model in ITEM_MODEL_NAMES:
        for student_count, missing_rate in ((1000, 0), (1000, 0.3), (500, 0), (200, 0), (50, 0)):
            accuracies = []
            estimates = []
            for seed in range(1, seed_count + 1):
                path, true_entries = simulate_test(directory, item_model, seed, student_count, missing_rate)
                estimates.append(skillsight.estimate_q(path, SKILL_COUNT))
                accuracies.append(compute_entry_accuracy(estimates[-1].entries, true_entries))
            print(
                f"| {item_model} | {student_count:,} | {missing_rate:.0%} | {np.mean(accuracies):.1%} "
                f"| {min(accuracies):.1%} "
                f"| {np.mean([estimate.expected_accuracy for estimate in estimates]):.1%} "
                f"| {sum(estimate.too_few_students for estimate in estimates)} of {seed_count} |",
                flush=True,
            )


def report_skill_counts(directory, seed_count):
    for item_model in ITEM_MODEL_NAMES:
        selected_counts = [
            len(skillsight.estimate_q(simulate_test(directory, item_model, seed)[0], range(2, 8)).skills)
            for seed in range(1, seed_count + 1)
        ]
        correct_count = selected_counts.count(SKILL_COUNT)
        print(
            f"{item_model}: {SKILL_COUNT} skills in {correct_count} of {seed_count}: {selected_counts}",
            flush=True,
        )


def report_fraction20(directory, seed_count):
    data = load_dataset("fraction20")
    q_matrices = {
        "experts": data.q,
        "estimated, 8 skills": skillsight.estimate_q(data, 8).q,
        'estimated, 8 skills, model="dina"': skillsight.estimate_q(data, 8, model="dina").q,
        "estimated, 2 to 7 skills": skillsight.estimate_q(data, range(2, 8)).q,
    }
    print("| Q-matrix | Skills | BIC, DINA | BIC, G-DINA |\n|---|---|---|---|")
    for name, q in q_matrices.items():
        results = (
            skillsight.fit(replace(data, q=q), model=model, engine="em") for model in ("dina", "gdina")
        )
        cells = " | ".join(f"{result.summary()['fit']['bic']:,.0f}" for result in results)
        print(f"| {name} | {len(q.skills)} | {cells} |", flush=True)


def report_speed(directory, seed_count):
    """The first call in a process also imports numba and loads the kernels, so it is timed separately."""
    print(
        "| Data | Skillsight, first call | Later calls | Right | edina | Right |\n|---|---|---|---|---|---|"
    )
    first_call_script = (
        "import sys, time, skillsight; start = time.process_time(); "
        f"skillsight.estimate_q(sys.argv[1], {SKILL_COUNT}); print(time.process_time() - start)"
    )
    for item_model in ITEM_MODEL_NAMES:
        path, true_entries = simulate_test(directory, item_model, seed=1)
        skillsight.estimate_q(path, SKILL_COUNT)
        start_time = time.process_time()
        entries = skillsight.estimate_q(path, SKILL_COUNT).entries
        seconds = time.process_time() - start_time
        first_call_seconds = float(subprocess.check_output([sys.executable, "-c", first_call_script, path]))
        command = ["Rscript", Path(__file__).with_suffix(".R"), path, str(SKILL_COUNT)]
        edina_seconds, *edina_rows = subprocess.check_output(command, text=True).splitlines()
        print(
            f"| {item_model} | {first_call_seconds:.2f} s | {seconds:.2f} s "
            f"| {compute_entry_accuracy(entries, true_entries):.1%} | {float(edina_seconds):.1f} s "
            f"| {compute_entry_accuracy(np.loadtxt(edina_rows), true_entries):.1%} |",
            flush=True,
        )


REPORTS = {
    "accuracy": report_accuracy,
    "skills": report_skill_counts,
    "fraction20": report_fraction20,
    "speed": report_speed,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="*", choices=REPORTS, help="speed needs Rscript with edina")
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        for name in arguments.reports or REPORTS:
            REPORTS[name](Path(directory), arguments.seeds)
            print()


if __name__ == "__main__":
    main()
