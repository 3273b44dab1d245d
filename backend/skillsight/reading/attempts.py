"""Selects the attempt that counts for each student who has several."""

import re

import numpy as np

from skillsight.reading.choices import ImportLog
from skillsight.reading.column import Column
from skillsight.reading.dates import is_date, list_date_orders, parse_sort_keys
from skillsight.reading.headers import normalize_header
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn

_BIRTH_DATE_PATTERN = re.compile("birth|^dob$|geburt|naissance|nacimiento")
_ROW_ORDERS = {
    "oldest_first": "Earlier attempts are higher up in the file",
    "newest_first": "Earlier attempts are lower down in the file",
}
_DATE_ORDERS = {
    "day_first": "By their dates, in which 01/02 is 1 February",
    "month_first": "By their dates, in which 01/02 is January 2",
}


def select_attempts(
    parsed_file: ParsedResponses,
    rows: np.ndarray,
    student_keys: np.ndarray,
    scores: np.ndarray,
    policy: str,
    log: ImportLog,
) -> tuple[np.ndarray, str | None]:
    """One of `rows` for each value of `student_keys[rows]`, and the rule that selected it.

    `policy` is "first", "last" or "best". If orders that the file allows select different scores, `log`
    gets a blocking prompt, the selection is provisional and the rule is None.
    """
    _, groups = np.unique(student_keys[rows], return_inverse=True)
    priorities = -scores[rows].clip(0).sum(axis=1) if policy == "best" else np.zeros(len(rows))
    direction = -1 if policy == "last" else 1
    # Attempt numbers restart in each file, so the order of the files takes precedence.
    file_keys = direction * parsed_file.part_indices[rows]

    def select_rows(sort_keys: np.ndarray, row_direction: int) -> np.ndarray:
        order = np.lexsort(
            (direction * row_direction * rows, direction * sort_keys, file_keys, priorities, groups)
        )
        return rows[order[np.unique(groups[order], return_index=True)[1]]]

    column, selected_order = _find_order_column(parsed_file), log.choices.attempt_order
    if column is None and parsed_file.kind == "plain" and not selected_order:
        return select_rows(np.zeros(len(rows)), 1), f"{policy} row in the file{'s' * bool(parsed_file.parts)}"

    keys_by_order = _parse_order_column(column, rows, groups)
    has_ambiguous_dates = len(keys_by_order) > 1
    if selected_order in keys_by_order:
        candidates = [keys_by_order[selected_order]]
    elif not keys_by_order or (has_ambiguous_dates and selected_order in _ROW_ORDERS):
        candidates = [np.zeros(len(rows))]
    else:
        candidates = list(keys_by_order.values())
    row_directions = {"oldest_first": [1], "newest_first": [-1]}.get(selected_order or "", [1, -1])
    selected_rows, *alternative_selections = (
        select_rows(keys, sign) for keys in candidates for sign in row_directions
    )
    conflicts = np.zeros(len(selected_rows), bool)
    for alternative_rows in alternative_selections if policy != "best" else ():
        conflicts |= (scores[selected_rows] != scores[alternative_rows]).any(axis=1)

    problem = None
    if conflicts.any():
        first_line, second_line, *_ = map(parsed_file.format_line, rows[groups == conflicts.argmax()])
        date_hint = ", or how dates are written (attempt_order=day_first)" * has_ambiguous_dates
        problem = (
            f"{parsed_file.source}: rows {first_line} and {second_line} are attempts by one student, "
            "and the file "
            "does not show which came first. Say how the rows are ordered (attempt_order=oldest_first) or "
            f"(attempt_order=newest_first){date_hint}."
        )
    if problem or selected_order:
        alternatives = _ROW_ORDERS | (_DATE_ORDERS if has_ambiguous_dates else {})
        question = "In what order were the attempts made?"
        log.add_prompt("attempt_order", question, selected_order or "", alternatives, problem=problem)
    return selected_rows, None if problem else f"{policy} attempt"


def _find_order_column(parsed_file: ParsedResponses) -> Column | None:
    source_columns = parsed_file.find_source_columns("attempt") + [
        source_column
        for source_column in parsed_file.find_source_columns("detail")
        if normalize_header(source_column.name) in ("timestamp", "date")
    ]
    if not source_columns and parsed_file.kind == "plain":
        source_columns = [
            source_column
            for source_column in parsed_file.find_source_columns("detail", "other")
            if _has_attempt_dates(source_column)
        ]
    return source_columns[0].cells if source_columns else None


def _has_attempt_dates(source_column: SourceColumn) -> bool:
    first_value = next(filter(None, source_column.cells.values), "")
    return not _BIRTH_DATE_PATTERN.search(normalize_header(source_column.name)) and is_date(first_value)


def _parse_order_column(column: Column | None, rows: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The sort keys of `rows` under each possible date order. All rows of a group with an empty cell tie."""
    if column is None:
        return {}
    cells = column.take(rows)
    keys_by_order: dict[str, np.ndarray] = {}
    for date_order in list_date_orders(column.values):
        if (value_keys := parse_sort_keys(cells.values, date_order)) is not None:
            keys = value_keys[cells.codes]
            keys_by_order[date_order] = np.where(np.isin(groups, groups[np.isnan(keys)]), 0, keys)
    return keys_by_order
