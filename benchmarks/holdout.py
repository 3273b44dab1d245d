"""The default fit's log loss on hidden responses of real tests: python -m benchmarks.holdout [--full]

The splits and the reference values are those of shared/tools/holdout.py and shared/reference/holdout.csv.
Without --full, each fit is one short chain.
"""

import argparse
import csv
import runpy
from dataclasses import replace

import numpy as np

import skillsight
from skillsight.data import MISSING
from tests.support.shared_data import get_path, load_dataset

SHORT_RUN = {"chains": 1, "iterations": 400, "warmup": 20}
MAX_EXCESS_OVER_RELEASE = 0.002
MAX_EXCESS_OVER_2PL = 0.008


def compute_mean_log_loss(reference: dict[str, str], options: dict[str, int]) -> float:
    tools = runpy.run_path(str(get_path("tools", "holdout.py")))
    all_scores, _ = tools["read_data"](get_path("data", reference["data"]), reference["q"])
    data = load_dataset(reference["data"], reference["q"])
    losses = []
    for seed in range(int(reference["seeds"])):
        scores, visible_scores, is_hidden = tools["split_class"](all_scores, int(reference["students"]), seed)
        visible_scores = np.nan_to_num(visible_scores, nan=MISSING).astype(np.int8)
        result = skillsight.fit(
            replace(data.take(np.arange(len(scores))), scores=visible_scores), threads=1, **options
        )
        predictions = result.predict()
        losses.append(tools["compute_log_loss"](predictions, scores, is_hidden))
    return float(np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    options = {} if parser.parse_args().full else SHORT_RUN
    print(f"| Data | Students | Default | Trial | 0.1.0 | 2PL | Within the limits |\n{'|---' * 7}|")
    rows = []
    for reference in csv.DictReader(get_path("reference", "holdout.csv").read_text().splitlines()):
        default_loss = compute_mean_log_loss(reference, options)
        trial_loss, release_loss, irt_loss = (
            float(reference[name]) for name in ("trial", "released", "irt_2pl")
        )
        is_within_limits = default_loss <= min(
            release_loss + MAX_EXCESS_OVER_RELEASE, irt_loss + MAX_EXCESS_OVER_2PL
        )
        rows.append((default_loss, trial_loss, release_loss, irt_loss))
        cells = [reference["data"], reference["students"], *(f"{value:.4f}" for value in rows[-1])]
        print(f"| {' | '.join(cells)} | {'yes' if is_within_limits else 'no'} |", flush=True)
    print(f"| **Mean** | | {' | '.join(f'{value:.4f}' for value in np.mean(rows, axis=0))} | |")


if __name__ == "__main__":
    main()
