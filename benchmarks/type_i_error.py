"""How often each test rejects a true model at the 5% level, and how often it detects a simulated misfit.

A test of many pairs or items is adjusted for their number, so its rate is the familywise error rate.
"""

import argparse

from tests.support.evaluation_designs import (
    DESIGNS,
    EvaluationDesign,
)
from tests.support.rejection_rates import (
    HYPOTHESIS_TESTS,
    add_local_dependence,
    compute_rejection_rates,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("designs", nargs="*", help="only designs whose name has one of these words")
    arguments = parser.parse_args()
    replication_count = 300 if arguments.full else 40
    print(
        f"{replication_count} datasets in each row.\n\n| Data | "
        f"{' | '.join(HYPOTHESIS_TESTS)} |\n|---|{'---|' * len(HYPOTHESIS_TESTS)}"
    )
    rows = {name: (design, {}) for name, design in DESIGNS.items()}
    rows["a dependent pair (power)"] = (
        EvaluationDesign(),
        {"tests": ("M2", "Item pairs", "Q3"), "corrupt_data": add_local_dependence},
    )
    for name, (design, options) in rows.items():
        if any(word in name for word in arguments.designs or [""]):
            rates = compute_rejection_rates(design, replication_count, **options)
            cells = ("" if rates.get(test) is None else f"{rates[test]:.1%}" for test in HYPOTHESIS_TESTS)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
