"""A Kahoot report's raw data: a row for each player and question. Points reward speed, so are unused."""

import re

import numpy as np

from skillsight.reading.cells import is_empty, normalize_text, parse_points
from skillsight.reading.column import Column, group_rows
from skillsight.reading.headers import normalize_header
from skillsight.reading.layouts.export_fields import (
    apply_question_numbers,
    build_parsed_export,
    build_points_cell,
    build_question_column,
    find_numbered_columns,
    strip_markup,
)
from skillsight.reading.layouts.pivot import pivot_column, select_rows
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

# The columns after "Question Number", "Question" and the options "Answer 1" to "Answer 6".
_COLUMNS = ["correctanswers", "time", "player", "answer", "correctincorrect", "correct", "incorrect"]
_REQUIRED_COLUMNS = {"questionnumber", "question", "correctanswers", "player", "answer", "correct"}
_UNSCORED_TYPES = re.compile("poll|survey|word ?cloud|open.ended|brainstorm|scale|drop pin")


def read_sheet(table: Table) -> ParsedResponses | None:
    if not (indices := find_columns(table)):
        return None
    columns = {name: table.columns[indices[name]] for name in _REQUIRED_COLUMNS}
    player_indices, player_rows = group_rows(columns["player"])
    positions, position_rows = group_rows(columns["questionnumber"])
    _, answer_rows = group_rows(columns["player"], columns["questionnumber"])
    if len(answer_rows) < len(table):
        raise table.build_error(
            "this player has answered this question in an earlier row. Upload each game's report by itself.",
            int(np.setdiff1d(np.arange(len(table)), answer_rows)[0]),
        )
    points = Column.combine(_parse_points_cell, columns["correct"], columns["answer"])

    questions, numbers = [], []
    points_by_position, answers_by_position = (
        pivot_column(table, column, player_indices, positions, NOT_SHOWN, len(player_rows))
        for column in (points, columns["answer"])
    )
    for row, cells, answers in zip(position_rows, points_by_position, answers_by_position, strict=True):
        question_number, _, question_type = columns["questionnumber"][row].partition(" ")
        has_key = not is_empty(columns["correctanswers"][row]) or "1" in cells.values
        is_scored = has_key and not _UNSCORED_TYPES.search(normalize_text(question_type))
        questions.append(
            build_question_column(strip_markup(columns["question"][row]), cells, int(is_scored), answers)
        )
        numbers.append(question_number)
    names = SourceColumn(table.headers[indices["player"]], columns["player"].take(player_rows), "name")
    return build_parsed_export(
        select_rows(table, player_rows), "Kahoot report", [names], apply_question_numbers(questions, numbers)
    )


def find_columns(table: Table) -> dict[str, int]:
    """Column indices by English header or, in a translated file, by position. Empty for another layout."""
    indices = {normalize_header(header): index for index, header in enumerate(table.headers)}
    if indices.keys() >= _REQUIRED_COLUMNS:
        return indices
    option_indices = next(
        (list(group.values()) for group in find_numbered_columns(table).values() if group.get(1) == 2), []
    )
    if len(option_indices) not in (4, 6) or len(table.columns) < option_indices[-1] + len(_COLUMNS) + 4:
        return {}
    indices = {name: index for index, name in enumerate(_COLUMNS, option_indices[-1] + 1)}
    matches_layout = "/" in table.headers[indices["correctincorrect"]] and all(
        set(table.columns[indices[name]].values) <= {"0", "1"} for name in ("correct", "incorrect")
    )
    return indices | {"questionnumber": 0, "question": 1} if matches_layout else {}


def _parse_points_cell(correct: str, answer: str) -> str:
    value = parse_points(correct)
    return NOT_SHOWN if value is None else build_points_cell(str(value), answer)
