"""The samplers of person-level variables: against JAGS, at ten times the input size, and on real tests.

Times are CPU seconds on one thread, after compiling. The JAGS time excludes set-up.
"""

import argparse
import resource
import time
import tracemalloc
from pathlib import Path

import numpy as np

import skillsight
from skillsight.data import Dataset
from tests.support import extension_designs, simulated_data
from tests.support.extension_designs import simulate_two_occasions

DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"


def load_real_dataset(name: str, q: str = "q.csv") -> Dataset:
    return skillsight.load(DATA_DIRECTORY / name / "responses.csv", DATA_DIRECTORY / name / q)


def measure_fit(data: Dataset, **options):
    def get_cpu_seconds() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_time = get_cpu_seconds()
    return skillsight.fit(data, threads=1, **options), get_cpu_seconds() - start_time


def start_table(*headers: str):
    print(f"\n| {' | '.join(headers)} |\n{'|---' * len(headers)}|")
    return lambda *cells: print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compare_with_jags(is_full: bool) -> None:
    print_row = start_table(
        "Data", "Native: ESS in seconds", "JAGS: ESS in seconds", "Times JAGS's ESS per second"
    )
    cases = {
        "testlets, 200 × 24": (
            extension_designs.build_testlet_design(200).simulate_dataset(1)[0],
            "saturated",
            600,
        ),
        "Long-DINA, 100 × 3 occasions": (
            extension_designs.build_growth_design(100).simulate_dataset(1)[0],
            "higher-order",
            1_500,
        ),
    }
    if is_full:
        cases["pisa00, testlets"] = load_real_dataset("pisa00", "q_testlets.csv"), "saturated", 1_500
        cases["rotation, Long-DINA"] = load_real_dataset("rotation"), "higher-order", 4_000
    for name, (data, structure, jags_iteration_count) in cases.items():
        options = {"model": "rdina", "structure": structure, "chains": 1}
        measure_fit(data, engine="mcmc", iterations=4, **options)
        _, setup_seconds = measure_fit(data, engine="jags", iterations=2, **options)
        runs = [
            measure_fit(
                data, engine=engine, iterations=iteration_count, warmup=iteration_count // 8, **options
            )
            for engine, iteration_count in [("mcmc", 8_000), ("jags", jags_iteration_count)]
        ]
        (native_ess, native_seconds), (jags_ess, jags_seconds) = (
            (run.estimate.statistics["min_ess"], run_seconds) for run, run_seconds in runs
        )
        jags_seconds -= setup_seconds
        ratio = native_ess / native_seconds / (jags_ess / jags_seconds)
        print_row(
            name,
            f"{native_ess:.0f} in {native_seconds:.1f}",
            f"{jags_ess:.1f} in {jags_seconds:.0f}",
            f"{ratio:.0f}",
        )


def measure_scaling(is_full: bool) -> None:
    """Complete fits of a fixed length, with the diagnosis and the deviance."""
    print_row = start_table("Model", "Ten times the", "Seconds", "Ratio", "Peak MB", "Ratio")
    build_growth, build_many_skills, build_testlets = (
        extension_designs.build_growth_design,
        extension_designs.build_many_skills_design,
        extension_designs.build_testlet_design,
    )
    for name, scaled_dimension, base_design, scaled_design in [
        ("testlets, 500 × 24", "students", build_testlets(500), build_testlets(5_000)),
        ("Long-DINA, 200 × 3", "students", build_growth(200), build_growth(2_000)),
        ("Long-DINA, 200 × 3", "occasions", build_growth(200), build_growth(200, 30)),
        ("300 × 120 × 30", "students", build_many_skills(), build_many_skills(3_000)),
        (
            "300 × 80 × 20",
            "skills and items",
            build_many_skills(skill_count=20),
            build_many_skills(skill_count=200),
        ),
    ]:
        options = base_design.options | {"engine": "mcmc", "chains": 1}
        datasets = base_design.simulate_dataset(1)[0], scaled_design.simulate_dataset(1)[0]
        measure_fit(datasets[0], iterations=4, **options)
        tracemalloc.start()
        seconds, peaks_mb = [], []
        for data in datasets:
            tracemalloc.reset_peak()
            seconds.append(measure_fit(data, iterations=2_000 if is_full else 400, **options)[1])
            peaks_mb.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
        cells = [
            (f"{base_value:.1f} to {scaled_value:.1f}", f"{scaled_value / base_value:.1f}")
            for base_value, scaled_value in (seconds, peaks_mb)
        ]
        print_row(name, scaled_dimension, *cells[0], *cells[1])


def measure_default_fits(is_full: bool) -> None:
    print_row = start_table(
        "Data", "Options", "Model", "Seconds", "Iterations", "R-hat", "ESS", "Deviance", "PPP"
    )
    rdina_options = {"model": "rdina", "engine": "mcmc"}
    cases = [
        (
            "300 × 120 × 30",
            simulated_data.simulate_dataset(simulated_data.DESIGNS["DINA"], 300, 1, 120, 30)[0],
            {},
        ),
        (
            "30 × 60 × 20",
            simulated_data.simulate_dataset(simulated_data.DESIGNS["DINA"], 30, 1, 60, 20)[0],
            {},
        ),
        ("30 students, 2 occasions", extension_designs.build_growth_design(30, 2).simulate_dataset(1)[0], {}),
        ("pisa00, testlets", load_real_dataset("pisa00", "q_testlets.csv"), rdina_options),
        ("rotation", load_real_dataset("rotation"), {"structure": "higher-order"}),
    ]
    if is_full:
        cases += [
            (
                "300 × 200 × 50",
                simulated_data.simulate_dataset(simulated_data.DESIGNS["DINA"], 300, 1, 200, 50)[0],
                {},
            ),
            ("timss07, 15 skills", load_real_dataset("timss07"), {}),
        ]
    for name, data, options in cases:
        measure_fit(data, iterations=4, **options)
        result, seconds = measure_fit(data, **options)
        fit_statistics = result.summary()["fit"]
        error_suffix = (
            f" ± {fit_statistics['deviance_error']:.1f}" if "deviance_error" in fit_statistics else ""
        )
        settings = ", ".join(options.values()) or "none"
        diagnostic_cells = (
            f"{fit_statistics['max_rhat']:.3f}",
            f"{fit_statistics['min_ess']:.0f}",
            f"{fit_statistics['deviance']:.1f}{error_suffix}",
        )
        print_row(
            name,
            settings,
            " and ".join(dict.fromkeys(item.type_name for item in result.model.item_models)),
            f"{seconds:.1f}",
            fit_statistics["iterations"],
            *diagnostic_cells,
            f"{fit_statistics['ppp']:.2f}",
        )


def measure_class_accuracy(is_full: bool) -> None:
    """The default fit of one class, with a fixed run length."""
    print_row = start_table("Class of 30", "Design", "Right", "Claimed", "Brier", "Sure", "Wrong when sure")
    simulators = {
        "60 items, 20 skills": lambda design, seed: simulated_data.simulate_dataset(design, 30, seed, 60, 20),
        "two quizzes": simulate_two_occasions,
    }
    for kind, simulate in simulators.items():
        for name in (
            simulated_data.DESIGNS if is_full else ("DINA", "additive", "true/false", "unrelated skills")
        ):
            datasets = [simulate(simulated_data.DESIGNS[name], seed) for seed in range(50 if is_full else 6)]
            mastery = [
                skillsight.fit(data, chains=2, iterations=1_500).diagnosis.mastery for data, _ in datasets
            ]
            recovery = simulated_data.compute_recovery(
                np.vstack(mastery), np.vstack([profiles for _, profiles in datasets])
            )
            percentages = [f"{proportion:.1%}" for proportion in recovery]
            print_row(kind, name, *percentages[:2], f"{recovery.brier:.3f}", *percentages[3:])


BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (compare_with_jags, measure_scaling, measure_default_fits, measure_class_accuracy)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("parts", nargs="*", help=f"only these: {', '.join(BENCHMARKS)}")
    arguments = parser.parse_args()
    for name in arguments.parts or BENCHMARKS:
        BENCHMARKS[name](arguments.full)


if __name__ == "__main__":
    main()
