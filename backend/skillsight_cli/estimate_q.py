"""skillsight estimate-q"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import skillsight
from skillsight.estimation.q_matrix.options import EstimateQOptions
from skillsight_cli.flags import AsJson, ResponsesFile, build_flag_decorator
from skillsight_cli.read import add_reading_flags

add_estimation_flags = build_flag_decorator("options", EstimateQOptions, "The estimate")
# The name differs from q.csv, so that a draft in the output directory is not overwritten.
Q_FILE_NAME = "estimated_q.csv"


@add_reading_flags
@add_estimation_flags
def estimate_q(
    responses: ResponsesFile,
    draft: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Q-matrix with ? for the entries to learn.")
    ] = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help=f"Write {Q_FILE_NAME}, which fit reads, and the tables."),
    ] = None,
    *,
    options: dict[str, Any],
    choices: dict[str, Any],
) -> None:
    """Estimate the Q-matrix from the responses, and choose the number of skills."""
    from skillsight.exports.figure_files import write_figures
    from skillsight.exports.spreadsheets import to_csv
    from skillsight.plots.q_estimate import plot_q_probabilities
    from skillsight_cli.output import create_output_directory, show_progress_bar, translate_write_errors

    create_output_directory(out)
    with show_progress_bar() as progress:
        progress("Reading", 0)
        estimate = skillsight.estimate_q(responses, draft=draft, progress=progress, **options, **choices)
    print(json.dumps(estimate.to_dict(), allow_nan=False) if as_json else estimate)
    if out is not None:
        with translate_write_errors(out):
            write_figures({"probabilities": plot_q_probabilities(estimate)}, out)
            for name, table in estimate.build_tables().items():
                (out / (Q_FILE_NAME if name == "entries" else f"{name}.csv")).write_bytes(to_csv(table))
        print(f"Wrote the Q-matrix to {out / Q_FILE_NAME}", file=sys.stderr)
