"""Locates the table within a sheet's cells."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from skillsight.errors import format_list
from skillsight.reading.cells import is_empty, normalize_text, parse_points, quote_text
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES, MAXIMUM_LABEL_PATTERN, POINTS_LABEL_PATTERN, infer_role
from skillsight.reading.tables.cleaning import clean_column
from skillsight.reading.tables.table import Table

_MAX_FOOTNOTE_ROWS = 20
_NAME_PARTICLE_PATTERN = re.compile(
    r"d[aeiou]s?|de[lnr]|della|l[aeo]s?|v[ao]n|te[nr]?|[ae]l|bint?i?|ben|ibn|[eiy]|zu"
)


class RawSheet(NamedTuple):
    """Every cell of a file or tab. `short_rows` are the rows of a text file that end early."""

    source: str
    tab: str | None
    columns: list[Column]
    short_rows: Sequence[int] = ()


def extract_table(sheet: RawSheet) -> Table | None:
    """The table without titles, empty rows and columns, repeated headers or footnotes."""
    columns = [column for column in map(clean_column, sheet.columns) if not column.is_empty]
    if not columns:
        return None
    cell_counts = np.zeros(len(columns[0]), np.int16)
    for column in columns:
        cell_counts += column.codes != column.values.index("") if "" in column.values else 1
    cell_counts[_find_symbol_rows(columns)] = 0
    rows = np.flatnonzero(cell_counts)
    if not len(rows):
        return None
    top_rows = [[column[row] for column in columns] for row in rows[:50]]
    header_index = _find_header_row(top_rows)
    has_header_row = not _is_data(top_rows[header_index])
    headers = top_rows[header_index] if has_header_row else [""] * len(columns)
    maximum_rows = [index for index in range(header_index) if _is_maximum_row(top_rows[index])]
    titles = [row for index, row in enumerate(top_rows[:header_index]) if index not in maximum_rows]
    notices = [f"Left out above the headings: {_format_rows(titles)}."] if titles else []

    body_rows = rows[header_index + has_header_row :]
    if has_header_row:
        body_rows = body_rows[~_find_repeated_headers(columns, rows[header_index], body_rows)]
    if footnote_count := _count_footnotes(columns, body_rows, cell_counts):
        texts = [[column[row] for column in columns] for row in body_rows[-footnote_count:]]
        notices.append(f"Left out below the table: {_format_rows(texts)}.")
        body_rows = body_rows[:-footnote_count]
    if len(body_rows) and len(
        empty_lines := np.flatnonzero(cell_counts[body_rows[0] : body_rows[-1]] == 0) + body_rows[0] + 1
    ):
        notices.append(f"Empty rows were left out: {format_list(empty_lines)}.")
    if len(short_rows := np.intersect1d(sheet.short_rows, body_rows).astype(int) if sheet.short_rows else ()):
        notices.append(
            f"These rows end early, and their last cells are blank: {format_list(np.add(short_rows, 1))}."
        )

    body_rows = np.concatenate([rows[maximum_rows], body_rows]) if maximum_rows else body_rows
    cells = [(header, column.take(body_rows)) for header, column in zip(headers, columns, strict=True)]
    is_used = [bool(header) or not column.is_empty for header, column in cells]
    cells = list(compress(cells, is_used))
    preamble = tuple(list(compress(row, is_used)) for row in top_rows[:header_index])
    headers = [header for header, _ in cells]
    columns = [column for _, column in cells]
    return Table(
        sheet.source, sheet.tab, headers, columns, body_rows + 1, has_header_row, tuple(notices), preamble
    )


def _find_symbol_rows(columns: list[Column]) -> np.ndarray:
    """The rows with only punctuation, such as a ruled line."""
    rows = np.arange(len(columns[0]))
    for column in sorted(columns, key=lambda column: len(column.values)):
        rows = rows[
            ~column.take(rows).map_to_array(
                lambda cell: any(map(str.isalnum, cell)) or parse_points(cell) is not None
            )
        ]
    return rows


def _find_header_row(top_rows: list[list[str]]) -> int:
    """The index of the first row that spans most columns, unless a wider header row immediately follows."""
    widths = [sum(map(bool, row)) for row in top_rows]
    header_index = next(index for index, width in enumerate(widths) if width > 0.6 * max(widths))
    if header_index and _has_blank_headers(top_rows[header_index - 1], top_rows[header_index:]):
        return header_index - 1
    if (
        header_index + 2 < len(top_rows)
        and _is_maximum_row(top_rows[header_index])
        and not _is_data(top_rows[header_index + 1])
    ):
        return header_index + 1
    while header_index + 2 < len(top_rows) and widths[header_index + 1] > widths[header_index]:
        known_role_counts = [
            sum(infer_role(cell) != "other" for cell in row)
            for row in top_rows[header_index : header_index + 2]
        ]
        if known_role_counts[1] < max(known_role_counts[0], 1):
            break
        header_index += 1
    return header_index


def _has_blank_headers(row: list[str], later_rows: list[list[str]]) -> bool:
    """Whether `row` is a partial header row, and the next row is data whose values recur in `later_rows`."""
    roles = list(map(infer_role, row))
    (first_row, *remaining_rows) = later_rows
    if any(infer_role(cell) != "other" for cell in first_row) or any(cell.endswith(":") for cell in row):
        return False
    has_known_headers = bool(set(roles) & set(IDENTITY_ROLES)) or sum(role != "other" for role in roles) > 1
    headerless_indices = [index for index, cell in enumerate(first_row) if cell and not row[index]]
    shared_count = sum(
        any(other_row[index] == first_row[index] for other_row in remaining_rows)
        for index in headerless_indices
    )
    has_repeats = len({first_row[index] for index in headerless_indices}) < len(headerless_indices)
    return has_known_headers and (has_repeats or 2 * shared_count >= len(headerless_indices) > 0)


def _is_maximum_row(row: list[str]) -> bool:
    """A label such as "Max points", and then only numbers."""
    label, *cells = filter(None, row)
    is_labeled = MAXIMUM_LABEL_PATTERN.fullmatch(label) or POINTS_LABEL_PATTERN.fullmatch(label)
    return bool(is_labeled) and len(cells) > 1 and None not in map(parse_points, cells)


def _is_data(row: list[str]) -> bool:
    """Whether `row` contains scores, optionally after an id. Scores repeat, whereas headers are distinct."""
    points = [parse_points(cell) for cell in row if not is_empty(cell)]
    if points and points[0] is None and infer_role(row[0]) == "other":
        points = points[1:]
    if not points or None in points:
        return False
    # Columns numbered from 0 are headers. Any other row with a 0 and a 1 holds scores or missing codes.
    is_column_index = len(points) > 2 and points == list(range(len(points)))
    return len(set(points)) < len(points) or ({0, 1} <= set(points) and not is_column_index)


def _find_repeated_headers(columns: list[Column], header_row: int, body_rows: np.ndarray) -> np.ndarray:
    """The rows that repeat the headers, as in files joined end to end."""
    matching_indices = np.arange(len(body_rows))
    for column in columns:
        matching_indices = matching_indices[
            column.codes[body_rows[matching_indices]] == column.codes[header_row]
        ]
    is_repeat = np.zeros(len(body_rows), bool)
    is_repeat[matching_indices] = True
    return is_repeat


def _count_footnotes(columns: list[Column], body_rows: np.ndarray, cell_counts: np.ndarray) -> int:
    """The count of trailing note rows: text remarks, and any detached single-cell rows above them."""
    end = len(body_rows)
    while end > max(1, len(body_rows) - _MAX_FOOTNOTE_ROWS) and _is_remark(
        columns, body_rows[: end - 1], body_rows[end - 1]
    ):
        end -= 1
    return len(body_rows) - end + _count_detached_rows(body_rows[:end], cell_counts)


def _count_detached_rows(body_rows: np.ndarray, cell_counts: np.ndarray) -> int:
    """The count of trailing single-cell rows below an empty row, if the table is otherwise contiguous."""
    multicell_rows = np.flatnonzero(cell_counts[body_rows] > 1)
    if not len(multicell_rows) or (
        multicell_rows[-1] > 0 and body_rows[multicell_rows[-1]] - body_rows[0] >= 2 * multicell_rows[-1]
    ):
        return 0
    gaps = np.flatnonzero(np.diff(body_rows[multicell_rows[-1] :]) > 1)
    return int(len(body_rows) - multicell_rows[-1] - gaps[0] - 1) if len(gaps) else 0


def _is_remark(columns: list[Column], earlier_rows: np.ndarray, row: int) -> bool:
    """A row with no score or letter in it, which starts with a phrase where the first rows have none.

    An absent student's row also has no scores, so only the text distinguishes them.
    """
    filled_columns = [column for column in columns if column[row]]
    if len(filled_columns) == len(columns) or any(
        len(column[row]) < 3 or parse_points(column[row]) is not None for column in filled_columns
    ):
        return False
    reference_cells = [
        filled_columns[0][other_row] for other_row in earlier_rows[: max(1, min(len(earlier_rows) // 2, 50))]
    ]
    return _is_phrase(filled_columns[0][row]) and not any(map(_is_phrase, reference_cells))


def _is_phrase(text: str) -> bool:
    """Whether `text` is prose rather than a name: it has a colon, an equals sign or a lowercase word."""
    words = [word.rstrip(".,;!") for word in text.split()]
    lowercase_words = [
        word
        for word in words
        if word.isalpha() and word.islower() and not _NAME_PARTICLE_PATTERN.fullmatch(word)
    ]
    # A name can be typed all in lower case, but is then short.
    is_sentence = bool(lowercase_words) and len(words) > (3 if text.islower() else 2)
    return is_sentence or bool(re.search(r": | = |^\*|。", text))


def _format_rows(rows: list[list[str]]) -> str:
    return format_list((quote_text(" ".join(filter(normalize_text, row))) for row in rows), max_count=3)
