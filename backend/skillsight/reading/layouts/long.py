"""A plain table with a row for each answer: student, item, score, and perhaps occasion or attempt."""

from dataclasses import replace

import numpy as np

from skillsight.errors import format_list
from skillsight.formatting import format_count
from skillsight.reading import limits
from skillsight.reading.cells import normalize_text, quote_text
from skillsight.reading.column import Column, group_rows
from skillsight.reading.dates import parse_unambiguous_sort_keys
from skillsight.reading.headers import IDENTITY_ROLES
from skillsight.reading.layouts.assignment import RoleAssignment
from skillsight.reading.layouts.stated_values import apply_key_cells, apply_maximum_cells, repeat_cell
from skillsight.reading.parsed_responses import NOT_SHOWN, CellLines, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_NOTICE_SUBJECTS = {"maximum": "Full marks were", "key": "The key was"}


def read_sheet(assignment: RoleAssignment) -> ParsedResponses:
    find_columns = assignment.find_columns
    student_indices = find_columns("id")[:1] or find_columns("email")[:1] or find_columns(*IDENTITY_ROLES)
    _validate_columns(assignment, student_indices)
    [item_index] = find_columns("item")
    [score_index] = find_columns("score")

    # Names are retyped on every row, so their case varies. Ids are case-sensitive.
    case_insensitive_indices = find_columns("item", "name", "first", "last", "email", "occasion")
    table = assignment.body
    columns = [
        cells.unify_spelling(normalize_text) if index in case_insensitive_indices else cells
        for index, cells in enumerate(table.columns)
    ]
    table = replace(table, columns=columns)
    items = table.columns[item_index]
    scores = table.columns[score_index]
    limits.check_limit(table.source, len(items.values), limits.MAX_QUESTIONS, "questions")
    group_indices = student_indices + find_columns("occasion")
    attempt_column_indices = find_columns("attempt")[:1]
    attempt_indices, first_rows = group_rows(
        *(table.columns[index] for index in group_indices + attempt_column_indices)
    )
    if attempt_column_indices and 2 * len(first_rows) > len(table) and len(items.values) > 1:
        table = _number_attempts(table, [*group_indices, item_index], attempt_column_indices[0])
        attempt_indices, first_rows = group_rows(
            *(table.columns[index] for index in group_indices + attempt_column_indices)
        )
    limits.check_limit(
        table.source, len(first_rows) * len(items.values), limits.MAX_CELLS, "students times questions"
    )
    questions, last_rows = _build_question_columns(table, items, scores, attempt_indices, len(first_rows))
    notices = table.notices + _check_repeats(table, last_rows, items, scores)

    for index in find_columns("maximum")[:1] + find_columns("key")[:1]:
        stated_columns, _ = _build_question_columns(
            table, items, table.columns[index], attempt_indices, len(first_rows)
        )
        role = assignment.column_roles[index]
        cells_by_item = {source_column.name: source_column.cells for source_column in stated_columns}
        questions = _apply_stated_cells(table.source, questions, role, cells_by_item)
        notices += (f"{_NOTICE_SUBJECTS[role]} read from the column {table.format_column_name(index)}.",)
    for row_role in ("maximum", "key"):
        if rows := assignment.find_rows(row_role):
            source = assignment.table.columns
            cells_by_item = {
                source[item_index][row]: repeat_cell(source[score_index][row], len(first_rows))
                for row in rows
            }
            questions = _apply_stated_cells(table.source, questions, row_role, cells_by_item)
            line_numbers = assignment.table.line_numbers[rows]
            notices += (f"{_NOTICE_SUBJECTS[row_role]} read from row {format_list(line_numbers)}.",)
    if zero_point_items := [source_column.name for source_column in questions if source_column.maximum == 0]:
        notices += (f"Left out as worth no points: {format_list(zero_point_items)}.",)

    detail_columns = []
    dropped_names = []
    for index, (column, role) in enumerate(zip(table.columns, assignment.column_roles, strict=True)):
        if role in ("item", "score", "maximum", "key"):
            continue
        is_constant = index in group_indices or np.array_equal(
            column.codes[first_rows][attempt_indices], column.codes
        )
        if is_constant and role not in ("private", "ignore"):
            detail_columns.append(
                SourceColumn(assignment.get_column_name(index), column.take(first_rows), role)
            )
        else:
            dropped_names.append(table.format_column_name(index))
    if dropped_names:
        notices += (f"These columns were left out: {format_list(dropped_names)}.",)
    source_columns = detail_columns + [
        source_column for source_column in questions if source_column.maximum != 0
    ]
    layout = "Table with a row for each answer"
    return ParsedResponses(
        table.source, table.tab, layout, "plain", source_columns, table.line_numbers[first_rows], notices
    )


def _validate_columns(assignment: RoleAssignment, student_indices: list[int]) -> None:
    table = assignment.body
    items = assignment.find_columns("item")
    scores = assignment.find_columns("score")
    layout_description = "this has a row for each answer" + "".join(
        f" (column {table.format_column_name(index)})" for index in scores
    )
    for columns, purpose, header in (
        (items, "names the question", "item"),
        (scores, "is known to hold the score", "score"),
        (student_indices, "is known to name the student", "student"),
    ):
        if not columns:
            raise table.build_error(
                f"{layout_description}, but no column {purpose}. "
                f'Add a column "{header}", or say which it is (columns).'
            )
    for index in student_indices[:1] + items:
        if "" in table.columns[index].values:
            row = int(np.argmin(table.columns[index].map_to_array(bool)))
            raise table.build_error("the cell is empty, so the score has no place. Fill it in.", row, index)


def _apply_stated_cells(
    source: str, questions: list[SourceColumn], role: str, cells_by_item: dict[str, Column]
) -> list[SourceColumn]:
    """`role` is "maximum" or "key"."""
    cells_by_name = {normalize_text(item_index): cells for item_index, cells in cells_by_item.items()}
    source_columns = []
    for source_column in questions:
        if cells := cells_by_name.get(normalize_text(source_column.name)):
            source_column = (
                apply_key_cells(source_column, cells)
                if role == "key"
                else apply_maximum_cells(source, source_column, cells)
            )
        source_columns.append(source_column)
    return source_columns


def _number_attempts(table: Table, key_indices: list[int], attempt_column_index: int) -> Table:
    """Replaces each answer's timestamp with its rank, from 1, among the rows with the same `key_indices`."""
    column = table.columns[attempt_column_index]
    groups, first_rows = group_rows(*(table.columns[index] for index in key_indices))
    has_repeats = len(first_rows) < len(table)
    sort_keys = parse_unambiguous_sort_keys(column.values) if has_repeats else [0.0] * len(column.values)
    if sort_keys is None:
        raise table.build_error(
            "the attempts cannot be put in order. Give them numbers, or dates such as 2026-03-12 09:00.",
            column=attempt_column_index,
        )
    row_keys = np.array(sort_keys)[column.codes]
    order = np.lexsort((row_keys, groups))
    is_new_group = np.diff(groups[order], prepend=-1) != 0
    # Rows with equal times share a rank, so that `_check_repeats` compares their scores.
    counts = np.cumsum(is_new_group | (np.diff(row_keys[order], prepend=0) != 0))
    ranks = np.empty(len(table), np.int64)
    ranks[order] = counts - counts[is_new_group][groups[order]]
    columns = list(table.columns)
    columns[attempt_column_index] = Column.from_codes(
        [str(rank + 1) for rank in range(ranks.max() + 1)], ranks
    )
    return replace(table, columns=columns)


def _build_question_columns(
    table: Table, items: Column, scores: Column, attempt_indices: np.ndarray, attempt_count: int
) -> tuple[list[SourceColumn], np.ndarray]:
    """A SourceColumn for each item, and for each table row the last row with the same attempt and item."""
    # The index -1, an answer that is not in the file, selects the appended NOT_SHOWN.
    values = Column.from_cells([*scores.values, NOT_SHOWN])
    codes = values.codes.take(np.append(scores.codes.astype(values.codes.dtype), len(scores.values)))
    rows_by_item = np.split(np.argsort(items.codes, kind="stable"), items.counts.cumsum()[:-1])
    source_columns = []
    last_rows = np.arange(len(table), dtype=np.int32)
    for name, rows in zip(items.values, rows_by_item, strict=True):
        row_by_attempt = np.full(attempt_count, -1, np.int32)
        row_by_attempt[attempt_indices[rows]] = rows
        attempts = np.flatnonzero(row_by_attempt >= 0).astype(np.int32)
        if len(attempts) < len(rows):
            last_rows[rows] = row_by_attempt[attempt_indices[rows]]
        lines = CellLines(attempts, table.line_numbers[row_by_attempt[attempts]].astype(np.int32))
        source_columns.append(
            SourceColumn(name, Column.from_codes(values.values, codes[row_by_attempt]), line_numbers=lines)
        )
    return source_columns, last_rows


def _check_repeats(table: Table, last_rows: np.ndarray, items: Column, scores: Column) -> tuple[str, ...]:
    repeated_rows = np.flatnonzero(last_rows != np.arange(len(table), dtype=np.int32))
    conflicting_rows = repeated_rows[scores.codes[last_rows[repeated_rows]] != scores.codes[repeated_rows]]
    if len(conflicting_rows):
        row = int(conflicting_rows[0])
        raise table.build_error(
            f"this student has another score for {quote_text(items[row])} in row "
            f"{table.line_numbers[last_rows[row]]}. "
            'Remove one, or tell them apart in a column "occasion" or "attempt" (columns).',
            row,
        )
    repeat_count = len(repeated_rows)
    return (
        (f"Counted once, as repeats of other rows: {format_count(repeat_count, 'row')}.",)
        if repeat_count
        else ()
    )
