"""Brightspace's attempt details: a row for each option of each question in each attempt."""

import numpy as np

from skillsight.reading.cells import normalize_text, parse_number, parse_points
from skillsight.reading.column import Column, group_rows
from skillsight.reading.headers import Role, normalize_header
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_state_column,
    strip_markup,
)
from skillsight.reading.layouts.pivot import (
    SHUFFLED_NOTICE,
    has_varying_text,
    match_positions_by_text,
    pivot_column,
    select_rows,
)
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_COLUMNS = (
    "orgdefinedid", "username", "firstname", "lastname", "attempt", "attemptstart", "attemptend", "section",
    "q", "qtype", "qtitle", "qtext", "bonus", "difficulty", "answer", "answermatch", "score", "outof",
)  # fmt: skip
_REQUIRED_COLUMNS = {"attempt", "q", "answermatch", "score", "outof"}
_STUDENT_ROLES: dict[str, Role] = {
    "orgdefinedid": "id",
    "username": "id",
    "firstname": "first",
    "lastname": "last",
    "attempt": "attempt",
}


def read_sheet(table: Table) -> ParsedResponses | None:
    if not (indices := _find_columns(table)):
        return None
    empty_column = Column([""], np.zeros(len(table), np.uint8))
    columns = {name: table.columns[indices[name]] if name in indices else empty_column for name in _COLUMNS}
    attempt_indices, attempt_rows = group_rows(*(columns[name] for name in (*_STUDENT_ROLES, "attemptstart")))
    positions, position_rows = group_rows(columns["section"], columns["q"])
    position_numbers = [parse_number(columns["q"][row]) or 0 for row in position_rows]
    positions = np.argsort(position_numbers, kind="stable").argsort()[positions]
    answer_indices, answer_rows = group_rows(
        *(columns[name] for name in (*_STUDENT_ROLES, "attemptstart", "section", "q"))
    )

    def pivot_answers(cells: Column, fill_value: str) -> list[Column]:
        return pivot_column(
            table, cells, attempt_indices[answer_rows], positions[answer_rows], fill_value, len(attempt_rows)
        )

    titles, texts, numbers = (columns[name].take(answer_rows) for name in ("qtitle", "qtext", "q"))
    labels = Column.combine(lambda title, text: strip_markup(text) or title, titles, texts)
    identities = pivot_answers(
        Column.combine(
            lambda title, text, number: " ".join(f"{text} {title}".split()) or number, titles, texts, numbers
        ),
        "",
    )
    position_labels, maximums = (
        pivot_answers(labels, ""),
        pivot_answers(columns["outof"].take(answer_rows), ""),
    )
    points = pivot_answers(_aggregate_points(columns, answer_indices, answer_rows), NOT_SHOWN)
    questions = [
        build_question_column(position_labels[position][row], cells, parse_number(maximums[position][row]))
        for cells, position, row in match_positions_by_text(table, identities, points)
    ]

    attempt_table = select_rows(table, attempt_rows)
    student_columns = [
        SourceColumn(table.headers[indices[name]], columns[name].take(attempt_rows), role)
        for name, role in _STUDENT_ROLES.items()
        if not columns[name].is_empty
    ]
    if not columns["attemptend"].is_empty:
        end_times = columns["attemptend"].take(attempt_rows)
        student_columns.append(build_state_column(end_times.map(lambda cell: "" if cell else "unfinished")))
    notices = [SHUFFLED_NOTICE] if any(map(has_varying_text, identities)) else []
    return build_parsed_export(attempt_table, "Brightspace quiz", student_columns, questions, notices=notices)


def _find_columns(table: Table) -> dict[str, int]:
    """Column indices by English header or, in a translated file, by position. Empty for another layout."""
    indices = {normalize_header(header): index for index, header in enumerate(table.headers)}
    if indices.keys() >= _REQUIRED_COLUMNS:
        return indices
    if len(table.columns) != len(_COLUMNS):
        return {}
    columns = dict(zip(_COLUMNS, table.columns, strict=True))
    matches_layout = (
        all(cell.isalpha() and parse_points(cell) is not None for cell in columns["bonus"].values)
        and all(cell.isdecimal() for name in ("attempt", "q") for cell in columns[name].values)
        and all(parse_number(cell) is not None for cell in columns["outof"].values)
        and all(cell and cell.isupper() for cell in columns["qtype"].values)
    )
    return {name: index for index, name in enumerate(_COLUMNS)} if matches_layout else {}


def _aggregate_points(
    columns: dict[str, Column], answer_indices: np.ndarray, answer_rows: np.ndarray
) -> Column:
    """The points of each answer. `answer_indices` and `answer_rows` are a result of `group_rows`.

    The rows of an answer normally repeat its score. If they differ, options give their highest score and
    other parts, such as blanks to fill in, their mean.
    """
    scores = columns["score"].map_to_array(
        lambda cell: np.nan if (value := parse_number(cell)) is None else value, float
    )
    states = columns["answermatch"].map(normalize_text)
    is_option = states.map_to_array({"checked", "unchecked"}.__contains__)
    is_answered = np.where(
        is_option,
        states.map_to_array("checked".__eq__),
        states.map_to_array(bool) | columns["answer"].map_to_array(bool),
    )
    max_scores = np.full(len(answer_rows), np.nan)
    np.fmax.at(max_scores, answer_indices, scores)
    means = np.bincount(answer_indices, np.nan_to_num(scores)) / np.bincount(
        answer_indices, ~np.isnan(scores)
    ).clip(1)
    points, codes = np.unique(
        np.where(is_option[answer_rows] | np.isnan(max_scores), max_scores, means), return_inverse=True
    )
    answered_flags = Column.from_codes(
        ["", "answered"], (np.bincount(answer_indices, is_answered) > 0).astype(np.uint8)
    )
    return Column.combine(build_points_cell, Column(list(map(str, points.tolist())), codes), answered_flags)
