"""Coverage of the true parameters by the 95% intervals, over simulated tests of each extension."""

import argparse
from collections import defaultdict

import numpy as np
from scipy.stats import sem

import skillsight
from tests.support import extension_designs
from tests.support.simulated_data import compute_recovery

EM_OPTIONS = {"engine": "em", "starts": 3}
MCMC_OPTIONS = {"engine": "mcmc", "chains": 2, "iterations": 1_300, "warmup": 300}
CASES = {
    "testlets": (extension_designs.build_testlet_design(), EM_OPTIONS, MCMC_OPTIONS),
    "testlets on the LLM": (extension_designs.build_testlet_design(model="llm"), EM_OPTIONS, MCMC_OPTIONS),
    "Long-DINA": (extension_designs.build_growth_design(), MCMC_OPTIONS),
    "Long-DINA, 10 skills": (extension_designs.build_growth_design(skill_count=10), MCMC_OPTIONS),
    "30 skills": (extension_designs.build_many_skills_design(), MCMC_OPTIONS),
    "groups": (extension_designs.build_group_design(), EM_OPTIONS, MCMC_OPTIONS),
    "steps": (extension_designs.build_step_design(), EM_OPTIONS, MCMC_OPTIONS),
    "separate strategies": (extension_designs.build_strategy_design("separate"), EM_OPTIONS, MCMC_OPTIONS),
    "kept strategies": (extension_designs.build_strategy_design("kept"), EM_OPTIONS, MCMC_OPTIONS),
}


def measure_coverage(design: extension_designs.ExtensionDesign, options: dict, replication_count: int) -> str:
    coverage_by_kind, mastery_probabilities, true_profiles = defaultdict(list), [], []
    for seed in range(replication_count):
        data, profiles = design.simulate_dataset(seed)
        result = skillsight.fit(data, seed=seed, **design.options, **options)
        for kind, is_covered in extension_designs.compute_coverage(result, design.true_parameters).items():
            coverage_by_kind[kind].append(is_covered)
        mastery_probabilities.append(result.diagnosis.mastery)
        true_profiles.append(profiles[:, : len(data.q.skills)])
    all_covered, recovery = (
        np.concatenate([np.ravel(is_covered) for is_covered in coverage_by_kind.values()]),
        compute_recovery(np.vstack(mastery_probabilities), np.vstack(true_profiles)),
    )
    # The intervals of one dataset are correlated, so the standard error is by dataset.
    coverage_text = ", ".join(
        f"{kind.replace('_', ' ')} {np.mean(kind_covered):.0%} ± {sem(np.mean(kind_covered, axis=1)):.0%}"
        for kind, kind_covered in coverage_by_kind.items()
    )
    return (
        f"{len(all_covered):,} | {all_covered.mean():.1%} | {coverage_text} | "
        f"{recovery.accuracy:.1%} ({recovery.expected_accuracy:.1%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("cases", nargs="*", help="only cases whose name has one of these words")
    arguments = parser.parse_args()
    print(
        "| Case | Engine | Intervals | Cover | By kind | Skills called right (claimed) |\n" + "|---" * 6 + "|"
    )
    for name, (design, *engine_options) in CASES.items():
        for options in (
            engine_options if not arguments.cases or any(word in name for word in arguments.cases) else ()
        ):
            print(
                f"| {name} | {options['engine']} | "
                f"{measure_coverage(design, options, 30 if arguments.full else 6)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
