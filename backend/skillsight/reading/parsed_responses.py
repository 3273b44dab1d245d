"""A parsed response file before Choices are applied: the common output of every layout."""

import datetime
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from skillsight.reading.column import Column
from skillsight.reading.headers import Role

LINE_BITS = 32
# Cells of a question that hold no score or answer.
SKIPPED = "-"
NOT_SHOWN = "(not shown)"
# Their sentinel scores, distinct from MISSING until `Scorer.apply_missing_policy` resolves them.
EMPTY_SCORE, SKIPPED_SCORE = -2, -3

# What an export cannot show: whether an empty cell was displayed ("display"), and whether a column is one
# question for all students ("random_questions"; "varying_keys" if its correct answer differs between rows).
type Ambiguity = Literal["display", "random_questions", "varying_keys"]


@dataclass(frozen=True, eq=False)
class CellLines:
    """The line `numbers` of a question's cells in a long file, for the ascending `rows` that have one."""

    rows: np.ndarray
    numbers: np.ndarray

    def get_number(self, row: int | np.integer) -> int:
        """0 if the file has no cell for `row`."""
        return int(self.numbers[self.rows == row].sum())

    def take(self, kept_rows: np.ndarray) -> Self:
        """Only the ascending `kept_rows`, renumbered from 0."""
        is_kept = np.isin(self.rows, kept_rows)
        return type(self)(np.searchsorted(kept_rows, self.rows[is_kept]), self.numbers[is_kept])


@dataclass(frozen=True, eq=False)
class SourceColumn:
    """An item column or a student metadata column.

    label    the question's text
    maximum  its maximum score, if the file states it
    key      its correct answer by version ("" for all), where the file states it
    line_numbers  each cell's source line, in a long-format file
    answers  what each student selected or typed, in an export whose `cells` are points
    """

    name: str
    cells: Column
    role: Role = "question"
    label: str | None = None
    maximum: float | None = None
    key: dict[str, str] = field(default_factory=dict)
    line_numbers: CellLines | None = None
    answers: Column | None = None


@dataclass(frozen=True, eq=False)
class ParsedResponses:
    """A row is an attempt. The column with the role "state" holds its exclusion reason, if any.

    kind   "points": an export's scores; "answers": an export's chosen answers;
           "plain": a generic table, in which a Q-matrix determines which columns are questions

    `has_question_names` is false where the names were generated from positions.
    `zero_point_items` are the names of an export's questions that have a number but no column.
    `number` is 0 in a quiz's original file, and unique within the quiz in any other.
    `date` is the day on which most of its students took the quiz.
    `parts` are the ParsedResponses of several files, if this is their concatenation.
    """

    source: str
    tab: str | None
    layout: str
    kind: Literal["points", "answers", "plain"]
    fields: list[SourceColumn]
    line_numbers: np.ndarray
    notices: tuple[str, ...] = ()
    has_question_names: bool = True
    zero_point_items: tuple[str, ...] = ()
    ambiguities: tuple[Ambiguity, ...] = ()
    number: int = 0
    date: datetime.date | None = None
    parts: tuple[ParsedResponses, ...] = ()

    @cached_property
    def row_keys(self) -> np.ndarray:
        """int64 [row]: the line number, with the file's `number` above LINE_BITS."""
        if self.parts:
            return np.concatenate([part.row_keys for part in self.parts])
        return self.line_numbers.astype(np.int64) + (self.number << LINE_BITS)

    @cached_property
    def part_indices(self) -> np.ndarray:
        """int [row]: the index into `parts`, or 0 without parts."""
        row_counts = [len(part.line_numbers) for part in self.parts or (self,)]
        return np.repeat(np.arange(len(row_counts)), row_counts)

    @property
    def file_label(self) -> str:
        """For notices, which persist after a deletion, since a file name can identify a student."""
        return f"file {self.number + 1}"

    def format_line(self, row: int | np.integer) -> str:
        """The line number of `row` and, with `parts`, its file's number."""
        suffix = f" of {self.parts[self.part_indices[row]].file_label}" if self.parts else ""
        return f"{self.line_numbers[row]}{suffix}"

    def find_source_columns(self, *roles: Role) -> list[SourceColumn]:
        return [field for field in self.fields if field.role in roles]

    def format_location(self, field: SourceColumn, value: str) -> str:
        """The source, row and column of the first occurrence of `value` in `field`, for messages."""
        for part in self.parts:
            for part_column in part.fields:
                if part_column.name == field.name and value in part_column.cells.values:
                    return part.format_location(part_column, value)
        row = np.argmax(field.cells.codes == field.cells.values.index(value))
        if field.line_numbers is not None:
            return f"{self.source}, row {field.line_numbers.get_number(row)}, item {field.name}"
        return f"{self.source}, row {self.format_line(row)}, column {field.name}"
