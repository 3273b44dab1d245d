"""The native samplers against JAGS, on small simulated tests where the priors affect the posterior.

Each parameter's location and spread are compared by ranks, since a variance has heavy tails. The difference
is in Monte Carlo standard errors, so z should have an RMS near 1. `--full` runs every model and structure.
"""

import argparse

import numpy as np

from tests.support.engine_agreement import compare_engines
from tests.support.model_cases import (
    CASES,
    FEATURE_CASES,
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("cases", nargs="*", help="only cases whose name has one of these words")
    arguments = parser.parse_args()
    cases = CASES if arguments.full or arguments.cases else FEATURE_CASES
    print("| Case | Parameters | RMS of z | Largest z | In | JAGS's smallest ESS | PPP, native and JAGS |")
    print("|---|---|---|---|---|---|---|")
    for name, case in cases.items():
        if arguments.cases and not any(word in name for word in arguments.cases):
            continue
        native_result, jags_result, z_scores = compare_engines(
            case, case.simulate_dataset(40), 8_000 if arguments.full else 2_000
        )
        max_z_scores, fit_statistics = (
            abs(z_scores).max(0),
            [result.summary()["fit"] for result in (native_result, jags_result)],
        )
        print(
            f"| {name} | {len(max_z_scores)} | {np.sqrt(np.mean(z_scores**2)):.2f} "
            f"| {max_z_scores.max():.1f} "
            f"| {native_result.draws.names[max_z_scores.argmax()]} | {fit_statistics[1]['min_ess']:.0f} "
            f"| {fit_statistics[0]['ppp']:.2f}, {fit_statistics[1]['ppp']:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
