"""skillsight fit"""

from pathlib import Path
from typing import Annotated, Any

import typer

import skillsight
from skillsight.options import FitOptions
from skillsight_cli.flags import (
    AddedFiles,
    AsJson,
    OutputDirectory,
    QFile,
    ResponsesFile,
    RosterFile,
    build_flag_decorator,
    list_response_files,
)
from skillsight_cli.read import add_reading_flags
from skillsight_cli.score import read_calibration

add_fit_flags = build_flag_decorator("options", FitOptions, "The fit")


@add_reading_flags
@add_fit_flags
def fit(
    responses: ResponsesFile,
    q: QFile,
    as_json: AsJson = False,
    out: OutputDirectory = None,
    added_files: AddedFiles = None,
    roster: RosterFile = None,
    link_to: Annotated[
        Path | None,
        typer.Option(
            metavar="CALIBRATION",
            help="An earlier fit's calibration.json. The items of the same names are fixed at its estimates.",
            rich_help_panel="The fit",
        ),
    ] = None,
    *,
    options: dict[str, Any],
    choices: dict[str, Any],
) -> None:
    """Fit a model, and diagnose each student."""
    from skillsight_cli.output import create_output_directory, emit_result, show_progress_bar

    FitOptions.from_values(**options)
    with show_progress_bar() as progress:
        progress("Reading", 0)
        data = skillsight.load(list_response_files(responses, added_files), q, roster=roster, **choices)
        reference_calibration = read_calibration(link_to) if link_to else None
        create_output_directory(out)
        progress("Preparing", 0)
        result = skillsight.fit(data, link_to=reference_calibration, progress=progress, **options)
    emit_result(result, responses.stem, as_json, out)
