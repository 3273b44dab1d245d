"""Adds the columns of a table of students to a dataset's roster."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from skillsight.data import Dataset
from skillsight.errors import InputError, format_list
from skillsight.reading.cells import normalize_text
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES
from skillsight.reading.roster_file import infer_roster_role
from skillsight.reading.tables import Table, read_source_tables
from skillsight.reading.tables.cleaning import strip_zero_decimals

# A column without an ID header is a candidate key only with this proportion of distinct values.
_MIN_DISTINCT_PROPORTION = 0.9

type RowsByStudent = dict[str, list[int]]


def join_roster(data: Dataset, source: Any) -> Dataset:
    """`source` is a path or a data frame with a row for each student.

    The columns other than its key replace any roster columns of the same names, and are blank for a student
    who is absent from `source`.
    """
    table = read_source_tables(source, "The roster")[0]
    students = list(dict.fromkeys(data.students))
    key_index, rows_by_student = _select_key(table, students)
    if repeated_students := [student for student, rows in rows_by_student.items() if len(rows) > 1]:
        raise InputError(
            f"{table.source} has several rows for {format_list(repeated_students)}. Keep one for each."
        )
    rows = [rows_by_student[student][0] if student in rows_by_student else None for student in data.students]
    joined_columns = {
        header: ["" if row is None else column[row] for row in rows]
        for index, (header, column) in enumerate(zip(table.headers, table.columns, strict=True))
        if index != key_index
    }
    notices = data.notices
    if not _has_id_header(table, key_index):
        notices += (f"{table.source} was joined by its column {table.format_column_name(key_index)}.",)
    if absent_count := len(students) - len(rows_by_student):
        notices += (f"{table.source} has no row for {absent_count:,} of the students, so theirs are blank.",)
    return replace(data, roster=data.roster | joined_columns, notices=notices)


def _select_key(table: Table, students: Sequence[str]) -> tuple[int, RowsByStudent]:
    """The index of the key column of `table`, and its matches.

    Row numbers and scores can equal integer IDs by coincidence, so an ID header takes precedence, and
    candidate columns that map a student to different rows raise InputError.
    """
    matches_by_column = {
        index: _match_students(students, column)
        for index, column in enumerate(table.columns)
        if _has_id_header(table, index) or len(column.values) >= _MIN_DISTINCT_PROPORTION * len(table)
    }
    max_match_count = max(map(len, matches_by_column.values()), default=0)
    if not max_match_count:
        raise table.build_error(
            f"no column has the students' IDs, such as {students[0]!r}. "
            'Give the responses and the roster the same ID column, headed "student".'
        )
    candidate_indices = [
        index for index in matches_by_column if 2 * len(matches_by_column[index]) >= max_match_count
    ]
    candidate_indices = [
        index for index in candidate_indices if _has_id_header(table, index)
    ] or candidate_indices
    key_index = max(candidate_indices, key=lambda index: len(matches_by_column[index]))
    for index in candidate_indices:
        if any(
            matches_by_column[key_index].get(student, rows) != rows
            for student, rows in matches_by_column[index].items()
        ):
            raise table.build_error(
                f"the columns {table.format_column_name(key_index)} and {table.format_column_name(index)} "
                'both contain the students\' IDs, on different rows. Head the right one "student", and '
                "remove the other."
            )
    return key_index, matches_by_column[key_index]


def _has_id_header(table: Table, index: int) -> bool:
    return infer_roster_role(table.headers[index]) in IDENTITY_ROLES


def _match_students(students: Sequence[str], column: Column) -> RowsByStudent:
    """Matches exactly, and otherwise by the normalized ID if no other student has the same one."""
    exact_rows, normalized_rows = defaultdict(list), defaultdict(list)
    for row, cell in enumerate(column.to_list()):
        exact_rows[cell].append(row)
        normalized_rows[_normalize_id(cell)].append(row)
    normalized_ids = [_normalize_id(student) for student in students]
    id_counts = Counter(normalized_ids)
    return {
        student: rows
        for student, normalized_id in zip(students, normalized_ids, strict=True)
        if (
            rows := exact_rows.get(student)
            or (normalized_rows.get(normalized_id) if id_counts[normalized_id] == 1 else None)
        )
    }


def _normalize_id(text: str) -> str:
    """Ignores letter case, and the leading zeros and zero decimals that spreadsheets change."""
    return re.sub(r"^0+(?=\d+$)", "", strip_zero_decimals(normalize_text(text)))
