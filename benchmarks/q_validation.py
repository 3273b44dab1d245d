"""Repair and corruption rates of each validation method on a Q-matrix with 10% misspecified entries.

30 items and 5 skills. Each of up to three rounds applies the suggestions, refits the model and validates
the Q-matrix again.
"""

import argparse

from tests.support.q_validation import (
    DESIGNS,
    METHODS,
    compute_repair_rates,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    replication_count = 50 if parser.parse_args().full else 15
    print(
        f"{replication_count} datasets in each row. Cells give the wrong entries repaired / the "
        "right ones spoiled.\n"
    )
    print("| Data | Method | One round | Three rounds |\n|---|---|---|---|")
    for name, design in DESIGNS.items():
        for method in METHODS:
            cells = (
                f"{repair_rate:.0%} / {corruption_rate:.1%}"
                for repair_rate, corruption_rate in compute_repair_rates(
                    design, method, replication_count, 3
                )[::2]
            )
            print(f"| {name} | {method} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
