"""Moodle's Offline Quiz, raw data: names, id, group and the selected letters, below a key row for each group.

Multiple selections are encoded as "a/c" and none as 99. The download with points has two rows per student.
"""

from string import ascii_uppercase

import numpy as np

from skillsight.reading.cells import normalize_text, parse_number
from skillsight.reading.column import Column
from skillsight.reading.headers import Role
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_question_column,
    find_numbered_columns,
)
from skillsight.reading.parsed_responses import NOT_SHOWN, SKIPPED, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_STUDENT_ROLES: tuple[Role, ...] = ("first", "last", "id", "version")
_GROUP_INDEX = 3
_UNANSWERED_CODE = "99"


def read_sheet(table: Table) -> ParsedResponses | None:
    question_indices = next((list(group.values()) for group in find_numbered_columns(table).values()), [])
    if question_indices[:1] != [len(_STUDENT_ROLES)]:
        return None
    first_names, last_names, ids, groups = table.columns[: len(_STUDENT_ROLES)]
    is_key = (
        ~first_names.map_to_array(bool)
        & ~last_names.map_to_array(bool)
        & ids.map_to_array(lambda cell: cell[:1].isalpha())
        & groups.map_to_array(str.isdecimal)
    )
    if not is_key[0] or is_key.all():
        return None
    keys = {_get_group_letter(groups[row]): table.get_row(row) for row in np.flatnonzero(is_key).tolist()}
    table = table.drop_rows(
        np.flatnonzero(is_key), "Each group's key was read from the rows above the students."
    )
    has_points = table.columns[question_indices[0]].map_to_array(
        lambda cell: cell != _UNANSWERED_CODE and parse_number(cell) is not None
    )
    if has_points[1::2].all() and not has_points[::2].any():
        table = table.drop_rows(np.flatnonzero(has_points))
    elif has_points.any():
        return None

    groups = table.columns[_GROUP_INDEX].map(_get_group_letter)
    if not (has_key := groups.map_to_array(keys.__contains__)).all():
        cause = "this group has no row of correct answers. Use the file as it was downloaded."
        raise table.build_error(cause, int(has_key.argmin()), _GROUP_INDEX)
    questions = []
    for index in question_indices:
        row_keys = groups.map({group: row[index] for group, row in keys.items()}.__getitem__)
        questions.append(
            build_question_column(
                table.headers[index], Column.combine(_score_answer, table.columns[index], row_keys), 1
            )
        )
    student_cells = [*table.columns[:_GROUP_INDEX], groups]
    student_columns = list(map(SourceColumn, table.headers, student_cells, _STUDENT_ROLES, strict=False))
    return build_parsed_export(table, "Moodle Offline Quiz", student_columns, questions)


def _get_group_letter(group: str) -> str:
    """The file can number the groups that the printed forms call A, B and so on."""
    is_number = group.isdecimal() and 1 <= int(group) <= len(ascii_uppercase)
    return ascii_uppercase[int(group) - 1] if is_number else group.upper()


def _score_answer(answer: str, key: str) -> str:
    if not answer or not key:
        return NOT_SHOWN
    if set(normalize_text(answer).split("/")) == set(normalize_text(key).split("/")):
        return "1"
    return SKIPPED if answer == _UNANSWERED_CODE else "0"
