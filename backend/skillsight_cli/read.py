"""skillsight read"""

import codecs
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from skillsight import reading
from skillsight.data import MISSING
from skillsight.errors import InputError
from skillsight.formatting import format_count
from skillsight_cli.flags import AddedFiles, ResponsesFile, build_flag_decorator, list_response_files

add_reading_flags = build_flag_decorator("choices", reading.ReadOptions, "Reading the responses")


@add_reading_flags
def read(
    responses: ResponsesFile,
    q: Annotated[Path | None, typer.Option(metavar="FILE", help="A Q-matrix, which names the items.")] = None,
    added_files: AddedFiles = None,
    *,
    choices: dict[str, Any],
) -> None:
    """Print the cleaned scores as CSV. Notices go to stderr."""
    from skillsight.exports.spreadsheets import to_csv

    parsed_responses = reading.read(list_response_files(responses, added_files), q, **choices)
    # Only a fit requires the item mapping between test versions, so its absence is no error here.
    for prompt in parsed_responses.decisions:
        if prompt.problem and prompt.key != "versions":
            raise InputError(prompt.problem)

    table: dict[str, Any] = {
        "student": parsed_responses.names
        if parsed_responses.exported and parsed_responses.names
        else parsed_responses.students
    }
    if parsed_responses.occasion is not None:
        table["occasion"] = [
            parsed_responses.occasions[index] for index in parsed_responses.occasion.tolist()
        ]
    for item, scores in zip(parsed_responses.items, parsed_responses.scores.T, strict=True):
        is_missing = scores == MISSING
        table[item + " " * (item in table)] = (
            np.where(is_missing, np.array(None), scores) if is_missing.any() else scores
        )
    sys.stdout.buffer.write(to_csv(table).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
    sys.stdout.flush()

    student_count, item_count = len(set(parsed_responses.students)), len(parsed_responses.items)
    size_summary = f"{format_count(student_count, 'student')}, {format_count(item_count, 'question')}"
    for line in (
        f"{parsed_responses.layout}: {size_summary}.",
        *parsed_responses.notices,
        *parsed_responses.problems,
    ):
        typer.echo(line, err=True)
