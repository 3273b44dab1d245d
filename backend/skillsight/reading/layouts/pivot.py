"""Turns an export's long rows, or its columns of shuffled questions, into one column per question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillsight.reading import limits
from skillsight.reading.cells import quote_text
from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import NOT_SHOWN
from skillsight.reading.tables import Table

SHUFFLED_NOTICE = (
    "The questions were shuffled or drawn at random. They are matched by text and numbered in the first "
    "student's order, which can differ in another download."
)


class MatchedQuestion(NamedTuple):
    """`slot` and `row` are the indices of the question's first occurrence."""

    cells: Column
    slot: int
    row: int


def select_rows(table: Table, rows: np.ndarray) -> Table:
    return replace(
        table, columns=[column.take(rows) for column in table.columns], line_numbers=table.line_numbers[rows]
    )


def pivot_column(
    table: Table,
    cells: Column,
    attempt_indices: np.ndarray,
    positions: np.ndarray,
    fill_value: str,
    attempt_count: int,
) -> list[Column]:
    """A column for each position, with `cells[i]` at row `attempt_indices[i]` of column `positions[i]`."""
    position_count = int(positions.max()) + 1
    limits.check_limit(table.source, position_count, limits.MAX_QUESTIONS, "questions")
    limits.check_limit(
        table.source, position_count * attempt_count, limits.MAX_CELLS, "students times questions"
    )
    values = Column.from_cells([*cells.values, fill_value])
    codes = np.full((position_count, attempt_count), values.codes[-1])
    codes[positions, attempt_indices] = cells.codes
    return [Column.from_codes(values.values, position_codes) for position_codes in codes]


def has_varying_text(texts: Column) -> bool:
    return len(set(texts.values) - {""}) > 1


def match_positions_by_text(
    table: Table, texts: Sequence[Column], cells: Sequence[Column]
) -> list[MatchedQuestion]:
    """The distinct questions in order of first occurrence. `texts[position]` is "" where it was not shown.

    Questions that share a text stay separate if each has a fixed position, and are refused otherwise.
    """
    all_texts = _concatenate(texts)
    text_codes = all_texts.codes.astype(np.int32).reshape(len(texts), -1)
    text_codes[all_texts.map_to_array("".__eq__).reshape(text_codes.shape)] = -1
    sorted_codes = np.sort(text_codes, axis=0)
    repeated_codes = np.unique(sorted_codes[1:][sorted_codes[1:] == sorted_codes[:-1]])
    for position, position_codes in enumerate(text_codes):
        is_repeated = np.isin(position_codes, repeated_codes[repeated_codes >= 0])
        if is_repeated.any() and has_varying_text(texts[position]):
            raise table.build_error(
                "the questions were shuffled and two have the same text, "
                f"{quote_text(texts[position][int(is_repeated.argmax())])}, so they "
                "cannot be told apart. Make the "
                "texts differ in the quiz and download the results again."
            )
        position_codes[is_repeated] = len(all_texts.values) + position

    rows, positions = np.nonzero(text_codes.T >= 0)
    if not len(rows):
        return []
    _, first_indices, questions = np.unique(
        text_codes[positions, rows], return_index=True, return_inverse=True
    )
    all_cells = _concatenate(cells)
    displayed_cells = all_cells.take(positions * len(texts[0]) + rows)
    columns = pivot_column(table, displayed_cells, rows, questions, NOT_SHOWN, len(texts[0]))
    return [
        MatchedQuestion(columns[index], int(positions[first_indices[index]]), int(rows[first_indices[index]]))
        for index in first_indices.argsort()
    ]


def _concatenate(columns: Sequence[Column]) -> Column:
    values = Column.from_cells(value for column in columns for value in column.values)
    offsets = np.cumsum([0, *(len(column.values) for column in columns[:-1])])
    codes = [values.codes[offset:][column.codes] for offset, column in zip(offsets, columns, strict=True)]
    return Column(values.values, np.concatenate(codes))
