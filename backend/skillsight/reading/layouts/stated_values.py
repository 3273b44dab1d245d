"""Item maximums and correct answers stated in a plain table's header, row or column."""

import re
from dataclasses import replace

import numpy as np

from skillsight.errors import InputError
from skillsight.reading.cells import is_empty, is_same_answer, parse_number, parse_points, quote_text
from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import NOT_SHOWN, SourceColumn

_MAXIMUM_REGEX = (
    r"(?:/|out of|max\.?:?)?\s*(?P<maximum>\d+(?:[.,]\d+)?)\s*(?P<unit>marks?|pts?\.?|points?|punkte?|p\.?)?"
)
_CELL_MAXIMUM_PATTERN = re.compile(rf"[(\[]?{_MAXIMUM_REGEX}[)\]]?", re.IGNORECASE)
_HEADER_MAXIMUM_PATTERN = re.compile(
    rf"(?P<name>.{{0,200}}?\S)\s*(?:[(\[]|(?=/|out of)|[-–:](?= [\d.,]+ ?[mp])){_MAXIMUM_REGEX}[)\]]?",
    re.IGNORECASE,
)


def parse_maximum(cell: str) -> float | None:
    """The number in "2", "/2", "(2 pts)" or "out of 2"."""
    match = _CELL_MAXIMUM_PATTERN.fullmatch(cell)
    return parse_number(match["maximum"]) if match else None


def apply_header_maximums(source_columns: list[SourceColumn]) -> list[SourceColumn]:
    """Parses maximums from headers such as "Q1 (2)" or "Q1 /2", unless the scores are only 0 and 1."""
    questions = [source_column for source_column in source_columns if source_column.role == "question"]
    matches = {
        source_column: match
        for source_column in questions
        if (match := _HEADER_MAXIMUM_PATTERN.fullmatch(source_column.name))
    }
    # A bare number in only some of the headers is more likely part of a name.
    if len(matches) < len(questions):
        matches = {source_column: match for source_column, match in matches.items() if match["unit"]}
    maximums = {
        source_column: parse_number(match["maximum"]) or 0 for source_column, match in matches.items()
    }
    names = {
        matches[source_column]["name"] if source_column in matches else source_column.name
        for source_column in questions
    }
    if len(names) < len(questions) or not all(0 < maximum <= 100 for maximum in maximums.values()):
        return source_columns
    points = {parse_points(cell) or 0 for source_column in matches for cell in source_column.cells.values}
    if points <= {0, 1} and not any(
        match["unit"] and maximums[source_column] == 1 for source_column, match in matches.items()
    ):
        return source_columns
    return [
        replace(
            source_column,
            name=matches[source_column]["name"],
            label=source_column.label or source_column.name,
            maximum=source_column.maximum or maximums[source_column],
        )
        if source_column in matches
        else source_column
        for source_column in source_columns
    ]


def apply_maximum_cells(source: str, source_column: SourceColumn, maximum_cells: Column) -> SourceColumn:
    """`maximum_cells` has a cell for each row. Where they differ, points are scaled to the largest."""
    maximums = {cell: parse_maximum(cell) for cell in maximum_cells.values if not _is_absent(cell)}
    if invalid_cells := [cell for cell, maximum in maximums.items() if maximum is None]:
        raise InputError(
            f"{source}: the full marks of {source_column.name} are {quote_text(invalid_cells[0])}, "
            "which is not a number. "
            "Correct it, or change what is read as the full marks (columns)."
        )
    if not maximums:
        return source_column
    largest_maximum = max(maximum or 0 for maximum in maximums.values())

    def scale_points(cell: str, maximum_cell: str) -> str:
        value, maximum = parse_number(cell), maximums.get(maximum_cell)
        if value is None or maximum in (None, largest_maximum):
            return cell
        # A value out of range may be a missing code, which must not be scaled.
        if not 0 <= value <= (maximum or 0):
            return cell
        return f"{value * largest_maximum / maximum:.10g}" if maximum else NOT_SHOWN

    if len(set(maximums.values())) > 1:
        source_column = replace(
            source_column, cells=Column.combine(scale_points, source_column.cells, maximum_cells)
        )
    return replace(source_column, maximum=largest_maximum)


def apply_key_cells(source_column: SourceColumn, key_cells: Column) -> SourceColumn:
    """`key_cells` has a cell for each row. Where they differ, each answer is scored by its row's key."""
    answers = [cell for cell in key_cells.values if cell not in ("", NOT_SHOWN)]
    if len(answers) < 2:
        return replace(source_column, key={"": answers[0]}) if answers else source_column

    def score_answer(cell: str, key_cell: str) -> str:
        return (
            NOT_SHOWN
            if NOT_SHOWN in (cell, key_cell) or not key_cell
            else str(int(is_same_answer(cell, key_cell)))
        )

    return replace(source_column, cells=Column.combine(score_answer, source_column.cells, key_cells))


def repeat_cell(cell: str, row_count: int) -> Column:
    return Column([cell], np.zeros(row_count, np.uint8))


def _is_absent(cell: str) -> bool:
    return cell == NOT_SHOWN or is_empty(cell)
