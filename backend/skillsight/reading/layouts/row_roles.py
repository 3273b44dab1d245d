"""Infers the roles of a plain table's non-student rows."""

import re
from collections.abc import Iterator

import numpy as np

from skillsight.reading.cells import parse_points
from skillsight.reading.headers import IDENTITY_ROLES, MAXIMUM_LABEL_PATTERN, POINTS_LABEL_PATTERN, Role
from skillsight.reading.layouts.extra_rows import KEY_LABEL_PATTERN, find_summary_rows, get_row_labels
from skillsight.reading.layouts.stated_values import parse_maximum
from skillsight.reading.mapping import RowRole
from skillsight.reading.tables import Table

_CLASS_TITLE_PATTERN = re.compile(r"(class|period|section|block|group)\b.{1,20}", re.IGNORECASE)
_EDGE_ROW_COUNT = 5
_GIVEN_NAME_LABELS = ("max", "max.", "mark")  # either a row of maximums or a student


def infer_row_roles(
    table: Table, roles: list[Role], mapped_rows: dict[int, RowRole], is_long: bool
) -> dict[int, RowRole]:
    """`mapped_rows`, and the inferred roles of the other non-student rows. `roles` are the columns'."""
    labels = get_row_labels(table, roles)
    inferred_roles: dict[int, RowRole] = dict.fromkeys(find_summary_rows(table, roles), "ignore")
    inferred_roles |= {row: "key" for row, label in labels.items() if KEY_LABEL_PATTERN.fullmatch(label)}
    inferred_roles |= {
        row: "maximum" for row, label in labels.items() if MAXIMUM_LABEL_PATTERN.fullmatch(label)
    }
    if not is_long:
        inferred_roles |= dict.fromkeys(_find_class_titles(table, roles), "class")
        inferred_roles |= dict.fromkeys(_find_maximum_rows(table, roles, labels, inferred_roles), "maximum")
        other_rows = [row for row, role in (inferred_roles | mapped_rows).items() if role != "student"]
        first_row = min(set(range(len(other_rows) + 1)).difference(other_rows))
        has_texts = first_row < len(table) and sum(len(cell) > 10 for cell in table.get_row(first_row)) > 1
        if has_texts and _starts_with_question_texts(table.drop_rows(other_rows)):
            inferred_roles[first_row] = "question"
        superseded_roles = {"maximum", "key", "question"} & set(mapped_rows.values())
        inferred_roles |= {row: "ignore" for row, role in inferred_roles.items() if role in superseded_roles}
    return inferred_roles | mapped_rows


def _find_class_titles(table: Table, roles: list[Role]) -> list[int]:
    """The indices of rows that contain only a class title, such as "Period 2"."""
    first_column = table.columns[0]
    if (
        not table.has_header_row
        or "group" in roles
        or len(roles) < 2
        or not _CLASS_TITLE_PATTERN.fullmatch(first_column[0])
    ):
        return []
    is_title = first_column.map_to_array(lambda cell: bool(_CLASS_TITLE_PATTERN.fullmatch(cell)))
    # A "Group 2" with scores is a team that took the test.
    if is_title.all() or not all(column.take(is_title).is_empty for column in table.columns[1:]):
        return []
    return np.flatnonzero(is_title).tolist()


def _find_maximum_rows(
    table: Table, roles: list[Role], labels: dict[int, str], inferred_roles: dict[int, RowRole]
) -> Iterator[int]:
    """Rows of item maximums whose label is ambiguous, missing or outside the identity columns."""
    rows = range(len(table))
    first_student_row = next((row for row in rows if row not in inferred_roles), 0)
    for row in sorted({*rows[:_EDGE_ROW_COUNT], *rows[-_EDGE_ROW_COUNT:]}):
        cells = table.get_row(row)
        texts = _list_row_texts(cells, roles)
        is_above_students = row <= first_student_row
        is_unlabeled = (
            is_above_students and not texts and not labels[row] and bool(set(roles) & set(IDENTITY_ROLES))
        )
        has_multiple_points = any(
            (parse_maximum(cell) or 0) > 1
            for cell, role in zip(cells, roles, strict=True)
            if role in ("other", "question")
        )
        is_highest = labels[row].casefold() in _GIVEN_NAME_LABELS and (
            inferred_roles.get(row) == "ignore"
            or (
                is_above_students
                and (
                    (has_multiple_points and _is_only_bare_word(labels, row))
                    or _exceeds_other_rows(table, roles, row)
                )
            )
        )
        if (
            0 < len(texts) <= 3
            and any(map(MAXIMUM_LABEL_PATTERN.fullmatch, texts))
            and len(texts) < len(cells) - 1
        ) or (
            (is_unlabeled or is_highest or any(map(POINTS_LABEL_PATTERN.fullmatch, texts)))
            and (not is_unlabeled or max((parse_maximum(cell) or 0 for cell in cells), default=0) > 1)
            and _contains_maximums(table, roles, row, list(inferred_roles), is_above_students)
        ):
            yield row


def _list_row_texts(cells: list[str], roles: list[Role]) -> list[str]:
    """The non-numeric `cells`. First and last name are one text, so the surname "Worth" is no label."""
    texts = [
        (cell, role in ("first", "last"))
        for cell, role in zip(cells, roles, strict=True)
        if cell and parse_maximum(cell) is None
    ]
    full_name = " ".join(dict.fromkeys(text for text, is_name in texts if is_name))
    return [text for text, is_name in texts if not is_name] + [full_name] * bool(full_name)


def _is_only_bare_word(labels: dict[int, str], row: int) -> bool:
    """Whether every row but `row` has a full name, an id or an email, so that "Max" is not a student."""
    return len(labels) > 3 and all(
        re.search(r"[\s\d@,]", label) for index, label in labels.items() if index != row
    )


def _exceeds_other_rows(table: Table, roles: list[Role], row: int) -> bool:
    """Whether `row` exceeds all later rows in most columns, which excludes a student named Max."""
    exceeds_by_column = [
        (parse_points(column[row]) or 0)
        > max(1, *(parse_points(cell) or 0 for cell in column.take(slice(row + 1, None)).values))
        for column, role in zip(table.columns, roles, strict=True)
        if role in ("other", "question") and row + 1 < len(table)
    ]
    return len(table) > 3 and 2 * sum(exceeds_by_column) > len(exceeds_by_column)


def _contains_maximums(
    table: Table, roles: list[Role], row: int, other_rows: list[int], is_above_students: bool
) -> bool:
    """Whether most numbers in `row` are upper bounds of the students' scores, but not their sums."""
    body = table.drop_rows([row, *other_rows])
    is_maximum_by_column = []
    for column, role, cell in zip(body.columns, roles, table.get_row(row), strict=True):
        if role in ("other", "question") and (stated_value := parse_maximum(cell)) is not None:
            points = np.array([parse_points(value) or 0 for value in column.values])
            max_points = points.max(initial=0)
            total = points @ column.counts
            # A sum below the students may be stale, so it need only be nearer `total` than `max_points`.
            is_sum = np.isclose(stated_value, total) or (
                not is_above_students and 2 * stated_value > max_points + total
            )
            if total > max_points:
                is_maximum_by_column.append(stated_value >= max_points and not is_sum)
            elif is_above_students:
                is_maximum_by_column.append(stated_value >= max_points)
    return 2 * sum(is_maximum_by_column) > len(is_maximum_by_column)


def _starts_with_question_texts(body: Table) -> bool:
    """Whether the first row has words where all the other rows have scores or letters."""
    if not body.has_header_row or len(body) < 2:
        return False
    short_columns = [
        column for column in body.columns if column.compute_proportion(lambda cell: len(cell) < 6) >= 0.6
    ]
    if len(body) == 2:  # a file with a single student
        short_columns = [column for column in body.columns if column[1] in ("0", "1")]
    text_count = sum(len(column[0]) > 10 for column in short_columns)
    return len(short_columns) > 1 and text_count > 0.6 * len(short_columns)
