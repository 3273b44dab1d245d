"""The cells of delimited text: CSV, TSV, pasted text, and space-separated files from Mplus and R."""

from collections import defaultdict
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.column import Column
from skillsight.reading.tables.cleaning import strip_zero_decimals
from skillsight.reading.tables.delimiters import SPACE, Dialect, detect_dialect
from skillsight.reading.tables.raw_sheet import RawSheet

_MPLUS_MISSING = "*"
_DOS_END_OF_FILE = "\x1a"
_MAX_CELL_LENGTH = 2**17
_MAX_BLOCK_SIZE = 2**31 - 1


def parse_text(name: str, text: str) -> RawSheet:
    dialect = detect_dialect(text)
    delimiter, column_count = dialect
    if delimiter == SPACE:
        lines = text.replace(_DOS_END_OF_FILE, "").splitlines()
        text = "\n".join("" if line.startswith("#") else " ".join(line.split()) for line in lines)
    limits.check_limit(name, column_count, limits.MAX_COLUMNS, "columns")
    limits.check_limit(name, text.count("\n") * column_count, limits.MAX_CELLS, "cells")

    columns, irregular_rows = _parse_rows(text + "\n", dialect)
    row_count = len(columns[0]) + len(irregular_rows)
    max_column_count = max((row.actual_columns for row in irregular_rows), default=column_count)
    limits.check_limit(name, max_column_count, limits.MAX_COLUMNS, "columns")
    limits.check_limit(name, row_count * max_column_count, limits.MAX_CELLS, "cells")
    cells_by_row = _parse_irregular_rows(irregular_rows, delimiter)
    # Only an unclosed cell includes the line break that was appended to the text.
    if (cells_by_row.get(row_count - 1) or [columns[-1][-1]])[-1].endswith("\n"):
        raise InputError(
            f'{name}, row {row_count}: a quotation mark (") opens a cell that never closes. Remove it.'
        )
    if delimiter == SPACE:
        cells_by_row = _align_space_separated_header(name, columns, cells_by_row)
        columns = [column.map(_normalize_mplus_cell) for column in columns]
    if cells_by_row:
        columns = _insert_rows(columns, cells_by_row)
    _check_cell_lengths(name, columns)
    short_rows = [index for index, cells in cells_by_row.items() if len(cells) < column_count]
    return RawSheet(name, None, columns, short_rows=short_rows)


def _parse_rows(text: str, dialect: Dialect) -> tuple[list[Column], list[Any]]:
    """The rows of `dialect.column_count` cells as columns, and Arrow's InvalidRow for each other row."""
    content = text.encode(errors="replace")
    names = [str(index) for index in range(dialect.column_count)]
    irregular_rows: list[Any] = []

    def skip_row(row: Any) -> str:
        irregular_rows.append(row)
        return "skip"

    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        # One block, since Arrow refuses a row that is longer than a block.
        arrow_csv.ReadOptions(
            column_names=names, use_threads=False, block_size=min(len(content) + 1, _MAX_BLOCK_SIZE)
        ),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            escape_char=dialect.delimiter == SPACE and "\\",  # As R's write.table escapes a quote.
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip_row,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))),
    )
    return [_convert_column(column.combine_chunks()) for column in table.columns], irregular_rows


def _parse_irregular_rows(rows: list[Any], delimiter: str) -> dict[int, list[str]]:
    """The cells of titles, footnotes and truncated rows, by ascending row index."""
    rows_by_column_count = defaultdict(list)
    for row in rows:
        rows_by_column_count[row.actual_columns].append(row)
    cells_by_row = {}
    for column_count, group in rows_by_column_count.items():
        columns, _ = _parse_rows("".join(f"{row.text}\n" for row in group), Dialect(delimiter, column_count))
        for row, *cells in zip(group, *(column.to_list() for column in columns), strict=True):
            cells_by_row[row.number - 1] = cells
    return dict(sorted(cells_by_row.items()))


def _align_space_separated_header(
    name: str, columns: list[Column], cells_by_row: dict[int, list[str]]
) -> dict[int, list[str]]:
    """R writes no header over its row names. Any other row of another length cannot be aligned."""
    first_row = int(columns[0].map_to_array(bool).argmax()) if len(columns[0]) else 0
    for position, (index, cells) in enumerate(cells_by_row.items()):
        if position or index > first_row or len(cells) != len(columns) - 1:
            raise InputError(
                f"{name}, row {index + 1}: it has {len(cells):,} space-separated values, and most rows have "
                f"{len(columns):,}. Write NA for a missing value and put quotation marks around a name with "
                "spaces, or save the table as CSV."
            )
    return {index: ["", *cells] for index, cells in cells_by_row.items()}


def _normalize_mplus_cell(cell: str) -> str:
    """Mplus writes every value with decimals, ids included."""
    return "" if cell == _MPLUS_MISSING else strip_zero_decimals(cell)


def _check_cell_lengths(name: str, columns: list[Column]) -> None:
    for column in columns:
        if len(longest_cell := max(column.values, key=len, default="")) > _MAX_CELL_LENGTH:
            row_number = column.to_list().index(longest_cell) + 1
            raise InputError(f"{name}, row {row_number}: a cell is too long. Is this a table?")


def _convert_column(cells: Any) -> Column:
    # Through the buffer, as to_numpy would import pandas.
    codes = np.frombuffer(cells.indices.buffers()[1] or b"", np.int32, len(cells))
    values = cells.dictionary.to_pylist()
    return Column(values, codes.astype(np.min_scalar_type(len(values))))


def _insert_rows(columns: list[Column], cells_by_row: dict[int, list[str]]) -> list[Column]:
    """Each key of `cells_by_row` is the row's index in the result. Missing cells are blank."""
    row_count = len(columns[0])
    positions = np.fromiter(cells_by_row, int) - np.arange(len(cells_by_row))
    blank_column = Column([""], np.zeros(row_count, np.uint8))
    merged_columns = []
    for column, cells in zip_longest(columns, zip_longest(*cells_by_row.values(), fillvalue="")):
        column = blank_column if column is None else column
        combined_column = Column.from_cells([*column.values, *(cells or [""] * len(cells_by_row))])
        codes = np.insert(
            combined_column.codes.take(column.codes), positions, combined_column.codes[len(column.values) :]
        )
        merged_columns.append(Column.from_codes(combined_column.values, codes))
    return merged_columns
