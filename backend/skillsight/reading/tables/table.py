"""Headers, and the rows of text below them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from skillsight.errors import InputError
from skillsight.reading.cells import quote_text
from skillsight.reading.column import Column
from skillsight.reading.headers import Role, infer_role


@dataclass(frozen=True, eq=False)
class Table:
    """`line_numbers` are the rows' 1-based numbers in the source.

    `preamble` holds the source's rows above the header row, with a cell for each of the source's `columns`.
    """

    source: str
    tab: str | None
    headers: list[str]
    columns: list[Column]
    line_numbers: np.ndarray
    has_header_row: bool = True
    notices: tuple[str, ...] = ()
    preamble: tuple[list[str], ...] = ()

    def __len__(self) -> int:
        return len(self.line_numbers)

    @cached_property
    def roles(self) -> list[Role]:
        return [infer_role(header) for header in self.headers]

    def find_columns(self, *roles: Role) -> list[int]:
        return [index for index, role in enumerate(self.roles) if role in roles]

    def get_row(self, row: int) -> list[str]:
        return [column[row] for column in self.columns]

    def with_notice(self, notice: str) -> Self:
        return replace(self, notices=(*self.notices, notice))

    def drop_rows(self, rows: Sequence[int] | np.ndarray, notice: str | None = None) -> Self:
        if not len(rows):
            return self
        is_kept = np.ones(len(self), bool)
        is_kept[rows] = False
        columns = [column.take(is_kept) for column in self.columns]
        notices = (*self.notices, notice) if notice else self.notices
        return replace(self, columns=columns, line_numbers=self.line_numbers[is_kept], notices=notices)

    def transpose(self) -> Table:
        """Rows as columns: the first column becomes the headers."""
        rows = zip(
            self.headers, *zip(*(column.to_list() for column in self.columns), strict=True), strict=True
        )
        headers, *data_rows = rows
        columns = [Column.from_cells(cells) for cells in zip(*data_rows, strict=True)]
        lines = np.arange(2, len(data_rows) + 2)
        return replace(self, headers=["", *headers[1:]], columns=columns, line_numbers=lines)

    def build_error(self, cause: str, row: int | None = None, column: int | None = None) -> InputError:
        location = [self.source]
        location += [] if row is None else [f"row {self.line_numbers[row]}"]
        location += [] if column is None else [f"column {self.format_column_name(column)}"]
        return InputError(f"{', '.join(location)}: {cause}")

    def format_column_name(self, column: int) -> str:
        return quote_text(self.headers[column]) if self.headers[column] else str(column + 1)
