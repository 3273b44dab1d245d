"""Blackboard: Question ID 1, Question 1, Answer 1, Possible Points 1, Auto Score 1, Manual Score 1."""

from skillsight.reading.cells import normalize_text, parse_number
from skillsight.reading.column import Column
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_student_columns,
    find_numbered_columns,
    list_other_columns,
    order_column_groups,
    strip_markup,
)
from skillsight.reading.layouts.pivot import SHUFFLED_NOTICE, has_varying_text, match_positions_by_text
from skillsight.reading.parsed_responses import ParsedResponses
from skillsight.reading.tables import Table


def read_sheet(table: Table) -> ParsedResponses | None:
    column_groups = order_column_groups(
        find_numbered_columns(table), "questionid question answer possiblepoints autoscore manualscore"
    )
    if len(column_groups) != 6 or len({len(group) for group in column_groups}) > 1:
        return None
    blocks = [[table.columns[index] for index in block[1:]] for block in zip(*column_groups, strict=True)]
    if _compute_numeric_proportion(blocks[0][0]) > 0.5 or _compute_numeric_proportion(blocks[0][2]) < 0.5:
        return None

    # With shuffled questions a column holds different ones, so they are matched by their text.
    identities = [block[0] for block in blocks]
    point_columns = [
        Column.combine(_build_cell, answers, auto_score, manual_score)
        for _, answers, _, auto_score, manual_score in blocks
    ]
    answers = [block[1].map(_parse_answer) for block in blocks]
    questions = [
        build_question_column(
            strip_markup(identities[position][row]),
            cells,
            parse_number(blocks[position][2][row]),
            answer_cells,
        )
        for (cells, position, row), (answer_cells, _, _) in zip(
            match_positions_by_text(table, identities, point_columns),
            match_positions_by_text(table, identities, answers),
            strict=True,
        )
    ]
    notices = [SHUFFLED_NOTICE] if any(map(has_varying_text, identities)) else []
    student_columns = build_student_columns(
        table, list_other_columns(table, *column_groups), {0: "id", 1: "last", 2: "first"}
    )
    return build_parsed_export(table, "Blackboard test", student_columns, questions, notices=notices)


def _compute_numeric_proportion(column: Column) -> float:
    return column.compute_proportion(lambda cell: parse_number(cell) is not None)


def _build_cell(answer: str, auto_score: str, manual_score: str) -> str:
    return build_points_cell(
        auto_score if parse_number(manual_score) is None else manual_score,
        "" if _is_unanswered(answer) else answer,
    )


def _parse_answer(cell: str) -> str:
    return "" if _is_unanswered(cell) else strip_markup(cell)


def _is_unanswered(cell: str) -> bool:
    return normalize_text(cell) == "<unanswered>"
