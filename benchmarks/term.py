"""The default over occasions: python -m benchmarks.term [SECTION ...] [--seeds N] [--release PYTHON]

The sections are accuracy, changes, coverage, holdout, speed and scaling. Times are CPU seconds on one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

import skillsight
from skillsight.data import MISSING
from skillsight.model.quadrature import ABILITY_QUADRATURE
from skillsight.teaching.growth import find_status_changes
from tests.support import term_data
from tests.support.shared_data import load_dataset
from tests.support.term_data import build_term_dataset, simulate_term

SHORT_RUN = {"chains": 1, "iterations": 320, "warmup": 20, "threads": 1}
CLASSIFICATION_THRESHOLD = 0.8
SCENARIOS = {
    "As simulated": lambda seed, rng: simulate_term(seed),
    "12% forgetting": lambda seed, rng: simulate_term(seed, forget_rate=0.12),
    "Skills in degrees": lambda seed, rng: term_data.add_degrees(simulate_term(seed), rng),
    "Additive items": lambda seed, rng: term_data.resample_scores(simulate_term(seed), rng, is_additive=True),
    "One skill retaught": lambda seed, rng: term_data.reteach_skill(simulate_term(seed), rng),
}


def print_header(*headers: str) -> None:
    print(f"\n| {' | '.join(headers)} |\n{'|---' * len(headers)}|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compute_decaying_average(term) -> np.ndarray:
    """[student, skill] the decaying average: 65% the skill's latest score, and 35% the previous average."""
    average = np.full(term.profiles[:, 0].shape, np.nan)
    for week in np.unique(term.item_week):
        scores, q_entries = term.scores[:, term.item_week == week], term.q_matrix[term.item_week == week]
        with np.errstate(invalid="ignore"):
            score = (scores == 1) @ q_entries / ((scores >= 0) @ q_entries)
        weighted_average = np.where(np.isnan(average), score, 0.65 * score + 0.35 * average)
        average = np.where(np.isnan(score), average, weighted_average)
    return average


def measure_accuracy(arguments: argparse.Namespace) -> None:
    print_header("Term of 28 students", "Right", "Gradebook", "Calls", "Wrong calls", "Claimed")
    for name, simulate in SCENARIOS.items():
        terms = [simulate(seed, np.random.default_rng([seed, 1])) for seed in range(arguments.seeds)]
        fits = (skillsight.fit(build_term_dataset(term), **SHORT_RUN) for term in terms)
        mastery = np.array([fit.current.mastery for fit in fits])
        true_profiles = np.array([term.profiles[:, -1] for term in terms])
        gradebook_mastery = np.array([compute_decaying_average(term) >= 0.6 for term in terms])
        is_correct = (mastery > 0.5) == true_profiles
        confidence = np.maximum(mastery, 1 - mastery)
        is_classified = confidence >= CLASSIFICATION_THRESHOLD
        values = (
            is_correct,
            gradebook_mastery == true_profiles,
            is_classified,
            ~is_correct[is_classified],
            1 - confidence[is_classified],
        )
        print_row(name, *(f"{value.mean():.1%}" for value in values))


def measure_changes(arguments: argparse.Namespace) -> None:
    """The proportions of students and skills, and of students, with a reported change where none occurred."""
    print_header("Nothing changes", "Skills, P > 0.5", "Skills, by calls", "Students, by calls")
    designs = {"Term of 28 students": {}, "Two tests of 4 skills": {"week_count": 2, "skill_count": 4}}
    for name, settings in designs.items():
        proportions = []
        for seed in range(arguments.seeds):
            term = simulate_term(seed, **settings)
            if settings:
                q_entries = np.tile(np.eye(4, dtype=int), (10, 1))
                term = term._replace(
                    scores=np.zeros((len(term.scores), 40)),
                    q_matrix=q_entries,
                    item_week=np.repeat([0, 1], 20),
                )
            term = term_data.freeze_profiles(term, np.random.default_rng([seed, 1]))
            current = skillsight.fit(build_term_dataset(term), **SHORT_RUN).current
            initial_mastery = np.take_along_axis(current.trajectory, current.first_assessed[:, None], axis=1)[
                :, 0
            ]
            masks = (
                current._replace(mastery=initial_mastery).compute_status_masks(),
                current.compute_status_masks(),
            )
            has_changed = np.any(list(find_status_changes(*masks).values()), axis=0)
            is_probable = (current.gained > 0.5) | (current.lost > 0.5)
            proportions.append([is_probable.mean(), has_changed.mean(), has_changed.any(1).mean()])
        print_row(name, *(f"{value:.1%}" for value in np.mean(proportions, axis=0)))


def measure_coverage(arguments: argparse.Namespace) -> None:
    print_header("Students", "Gain covered", "Loss covered", "Mean width of a gain's interval")
    for student_count, seed_count in [(28, arguments.seeds), (168, arguments.seeds // 2)]:
        rows = []
        for seed in range(seed_count):
            term, true_rates = simulate_varying_rates(seed, student_count)
            for record in skillsight.fit(build_term_dataset(term), **SHORT_RUN).summary()["transitions"]:
                gain, loss = true_rates[
                    :, int(record["to_occasion"].split()[1]) - 1, int(record["skill"][1:]) - 1
                ]
                lower_bound, upper_bound = record["gain_probability_low"], record["gain_probability_high"]
                is_loss_covered = record["loss_probability_low"] <= loss <= record["loss_probability_high"]
                rows.append((lower_bound <= gain <= upper_bound, is_loss_covered, upper_bound - lower_bound))
        print_row(student_count, *(f"{value:.1%}" for value in np.mean(rows, axis=0)))


def simulate_varying_rates(seed: int, student_count: int):
    """A term whose rates vary by skill and week, and the population's [gain or loss, week, skill]."""
    rng = np.random.default_rng([seed, 2])
    term = simulate_term(seed, student_count=student_count)
    _, week_count, skill_count = term.profiles.shape
    initial_logits = rng.normal(0, 0.6, skill_count)
    gain_logits = rng.normal(-2, 0.8, (week_count, skill_count))
    true_losses = expit(rng.normal(-3.3, 0.8, gain_logits.shape))
    nodes, weights = ABILITY_QUADRATURE
    ability = np.append(rng.normal(size=student_count), nodes)[:, None]
    # The students' rows are sampled states, and the nodes' rows are probabilities.
    mastery = np.zeros((len(ability), skill_count))
    profiles = np.zeros_like(term.profiles)
    true_gains = np.zeros(gain_logits.shape)
    for week in range(week_count):
        gain = expit(gain_logits[week] + 0.7 * ability)
        nonmastery = 1 - mastery[student_count:]
        true_gains[week] = weights @ (nonmastery * gain[student_count:]) / (weights @ nonmastery)
        next_mastery = mastery * (1 - true_losses[week]) + (1 - mastery) * gain
        mastery = np.where(term.first_week == week, expit(initial_logits + 1.2 * ability), next_mastery)
        profiles[:, week] = mastery[:student_count] = (
            rng.random(profiles[:, week].shape) < mastery[:student_count]
        )
    return term_data.resample_scores(term._replace(profiles=profiles), rng), np.array(
        [true_gains, true_losses]
    )


def measure_holdout(arguments: argparse.Namespace) -> None:
    """A fifth of the responses are hidden. The higher-order structure is the default of 0.1.0."""
    print_header("Data", "Log loss", "Higher-order", "Converged", "Largest R-hat", "Seconds")
    for name in ("rotation", "pie_pilot"):
        data = load_dataset(name)
        is_hidden = (np.random.default_rng(0).random(data.scores.shape) < 0.2) & (data.scores != MISSING)
        visible_data = replace(data, scores=np.where(is_hidden, np.int8(MISSING), data.scores))
        start_time = time.process_time()
        result = skillsight.fit(visible_data, threads=1)
        seconds = time.process_time() - start_time
        baseline_result = skillsight.fit(
            visible_data, structure="higher-order", chains=2, iterations=2_000, threads=1
        )
        losses = [
            -np.log(abs(1 - data.scores - fit.predict())[is_hidden]).mean()
            for fit in (result, baseline_result)
        ]
        rhat = result.estimate.statistics["max_rhat"]
        print_row(
            name,
            *(f"{loss:.4f}" for loss in losses),
            result.estimate.converged,
            f"{rhat:.3f}",
            round(seconds),
        )


def measure_speed(arguments: argparse.Namespace) -> None:
    """The default fit and its result in a separate process, after a short fit has loaded the kernels."""
    print_header("Students", "Version", "Seconds", "Converged")
    script = (
        "import sys, time, skillsight\n"
        "data = skillsight.load(sys.argv[1] + '/responses.csv', sys.argv[1] + '/q.csv')\n"
        "skillsight.fit(data, chains=1, iterations=20, threads=1).to_dict()\n"
        "start_time = time.process_time()\n"
        "converged = skillsight.fit(data, threads=1).to_dict()['fit']['converged']\n"
        "print(f'{time.process_time() - start_time:.1f}', converged)"
    )
    interpreters = {"This one": sys.executable} | ({"0.1.0": arguments.release} if arguments.release else {})
    for student_count in (28, 168):
        with tempfile.TemporaryDirectory() as directory:
            term = simulate_term(1, student_count=student_count)
            term_data.load_term_tool()["write_term"](term, Path(directory))
            for version, interpreter in interpreters.items():
                environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
                output = subprocess.check_output(
                    [interpreter, "-P", "-c", script, directory], env=environment
                )
                print_row(student_count, version, *output.decode().split())


def measure_scaling(arguments: argparse.Namespace) -> None:
    """A run of fixed length with the diagnosis and summary. The memory is the peak of its allocations."""
    print_header("Students × quizzes × skills", "States", "Seconds", "MB", "Students that calibrate")
    for student_count, week_count, skill_count in [
        (500, 10, 12),
        (500, 40, 50),
        (2_000, 40, 50),
    ]:
        term = simulate_term(1, student_count=student_count, week_count=week_count, skill_count=skill_count)
        data = build_term_dataset(term)
        tracemalloc.start()
        start_time = time.process_time()
        result = skillsight.fit(data, **SHORT_RUN | {"iterations": 60})
        statistics = result.summary()["fit"]
        seconds = time.process_time() - start_time
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        label = f"{student_count:,} × {week_count} × {skill_count}"
        calibration_count = statistics.get("calibration_students", student_count)
        print_row(label, f"{term.profiles.size:,}", f"{seconds:.1f}", peak_bytes >> 20, calibration_count)


SECTIONS = {
    "accuracy": measure_accuracy,
    "changes": measure_changes,
    "coverage": measure_coverage,
    "holdout": measure_holdout,
    "speed": measure_speed,
    "scaling": measure_scaling,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--release", help="the Python interpreter of an installation of version 0.1.0")
    arguments = parser.parse_args()
    skillsight.fit(build_term_dataset(simulate_term(0)), chains=1, iterations=20).summary()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments)


if __name__ == "__main__":
    main()
