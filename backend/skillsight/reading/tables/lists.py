"""Reads tables of text, such as a roster, whose header row is identified by its headers.

`extract_table` identifies the header row and the footnotes by contrast with scores, which these tables lack.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from skillsight.reading import limits
from skillsight.reading.cells import quote_text
from skillsight.reading.tables import File
from skillsight.reading.tables.cleaning import clean_column
from skillsight.reading.tables.raw_sheet import RawSheet
from skillsight.reading.tables.table import Table

_MAX_HEADER_LINE = 50

type HeaderScorer = Callable[[list[str]], int]


def read_list_tables(file: File, score_headers: HeaderScorer) -> list[Table]:
    """Return a table for each tab that has a header row: the first row with the highest positive score."""
    from skillsight.reading.tables.files import read_tables  # Deferred: it imports the file parsers.

    limits.check_limit(file.name, len(file.content), limits.MAX_BYTES, "bytes")
    tables = read_tables(*file, extractor=partial(_extract_list, score_headers=score_headers))
    return [table for table in tables if score_headers(table.headers)]


def check_row_lengths(table: Table) -> None:
    """Raise InputError for a cell beyond the last header, since an unquoted delimiter shifts the cells."""
    if not table.headers[-1]:
        column_count = max(index for index, header in enumerate(table.headers) if header) + 1
        is_filled = np.any([cells.map_to_array(bool) for cells in table.columns[column_count:]], axis=0)
        if is_filled.any():
            row_index = int(is_filled.argmax())
            cell = next(filter(None, table.get_row(row_index)[column_count:]))
            raise table.build_error(
                f"{quote_text(cell)} has no heading. Give its column one, or put quotation marks around "
                "text that has a comma.",
                row_index,
            )


def _extract_list(sheet: RawSheet, score_headers: HeaderScorer) -> Table | None:
    columns = [column for column in map(clean_column, sheet.columns) if not column.is_empty]
    if not columns:
        return None
    has_text = [column.map_to_array(lambda cell: any(map(str.isalnum, cell))) for column in columns]
    rows = np.flatnonzero(np.any(has_text, axis=0))
    header_scores = [
        score_headers([column[row_index] for column in columns]) for row_index in rows[:_MAX_HEADER_LINE]
    ]
    if not any(header_scores):
        return None
    header_row_index = rows[np.argmax(header_scores)]
    is_header = np.all([column.codes == column.codes[header_row_index] for column in columns], axis=0)
    body_rows = rows[(rows > header_row_index) & ~is_header[rows]]
    headers = [column[header_row_index] for column in columns]
    return Table(
        sheet.source, sheet.tab, headers, [column.take(body_rows) for column in columns], body_rows + 1
    )
