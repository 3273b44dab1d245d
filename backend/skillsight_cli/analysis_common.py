"""Options and output that `evaluate` and `plan` share."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

TableDirectory = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write every table here, as CSV and xlsx, and every figure."),
]


def parse_analysis_option(text: str) -> tuple[str, dict[str, Any]]:
    from skillsight.evaluation import get_analysis

    name, *pairs = (part.strip() for part in text.split(";"))
    settings = {
        key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs if pair)
    }
    return name, get_analysis(name).validate_settings(settings).model_dump()


def emit_analysis_results(
    json_output: Any,
    analysis_results: dict[str, Any],
    as_json: bool,
    output_directory: Path | None,
    converged: bool = True,
) -> None:
    from skillsight.exports.analysis_tables import build_analysis_tables
    from skillsight.exports.figure_files import write_figures
    from skillsight.exports.spreadsheets import to_csv, to_xlsx
    from skillsight.plots.analyses import plot_analysis
    from skillsight_cli.output import translate_write_errors
    from skillsight_cli.terminal import print_analysis_results

    if as_json:
        sys.stdout.write(json.dumps(json_output, allow_nan=False) + "\n")
    else:
        print_analysis_results(analysis_results)
    if not converged:
        typer.echo("The fit has NOT CONVERGED, so these findings may still change.", err=True)
    if output_directory is not None:
        with translate_write_errors(output_directory):
            for name, analysis_result in analysis_results.items():
                plots = enumerate(analysis_result["plots"], 1)
                write_figures(
                    {f"{name}_{number}": plot_analysis(plot) for number, plot in plots}, output_directory
                )
                tables = build_analysis_tables(analysis_result, converged)
                for table_name, columns in tables.items():
                    (output_directory / f"{name}_{table_name}.csv").write_bytes(to_csv(columns))
                if tables:
                    (output_directory / f"{name}.xlsx").write_bytes(to_xlsx(tables))
