"""skillsight score"""

from pathlib import Path
from typing import Annotated, Any

import typer

import skillsight
from skillsight.errors import InputError
from skillsight_cli.flags import (
    AddedFiles,
    AsJson,
    OutputDirectory,
    ResponsesFile,
    RosterFile,
    list_response_files,
)
from skillsight_cli.read import add_reading_flags


def read_calibration(path: Path) -> skillsight.Calibration:
    try:
        return skillsight.Calibration.from_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the file's name.") from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


@add_reading_flags
def score(
    calibration: Annotated[Path, typer.Argument(metavar="CALIBRATION", help="A fit's calibration.json.")],
    responses: ResponsesFile,
    as_json: AsJson = False,
    out: OutputDirectory = None,
    by_name: Annotated[
        bool, typer.Option("--by-name", help="Match questions by name even where their text differs.")
    ] = False,
    partial: Annotated[
        bool | None,
        typer.Option(
            help="Whether the responses may lack some of the fit's questions. Left out, up to half of them."
        ),
    ] = None,
    added_files: AddedFiles = None,
    roster: RosterFile = None,
    *,
    choices: dict[str, Any],
) -> None:
    """Diagnose new students from an earlier fit, with no refit. They are marked as that fit's class was."""
    from skillsight_cli.output import create_output_directory, emit_result, show_progress_bar

    with show_progress_bar() as progress:
        progress("Reading", 0)
        scoring_result = read_calibration(calibration).score(
            list_response_files(responses, added_files),
            by_name=by_name,
            partial=partial,
            roster=roster,
            **choices,
        )
        create_output_directory(out)
    emit_result(scoring_result, responses.stem, as_json, out)
