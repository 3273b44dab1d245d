"""Canvas New Quizzes: ItemID, ItemType, text, EarnedPoints, Status, for each question."""

import re
from dataclasses import replace

from skillsight.reading.cells import normalize_text, parse_number
from skillsight.reading.column import Column
from skillsight.reading.headers import normalize_header
from skillsight.reading.layouts.canvas import read_student_columns
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_rearranged_error,
    find_total,
    list_other_columns,
)
from skillsight.reading.parsed_responses import NOT_SHOWN, SKIPPED, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table


def read_sheet(table: Table) -> ParsedResponses | None:
    headers = [normalize_header(header) for header in table.headers]
    signatures = [
        (*headers[index : index + 2], *headers[index + 3 : index + 5]) for index in range(len(headers) - 4)
    ]
    repeated_signatures = (
        signature
        for index, signature in enumerate(signatures[:-5])
        if signature == signatures[index + 5] and len(set(signature)) == 4
    )
    signature = next(repeated_signatures, ("itemid", "itemtype", "earnedpoints", "status"))
    start_indices = [index for index, candidate in enumerate(signatures) if candidate == signature]
    if "itemtype" in headers:
        points_indices = {index for index, header in enumerate(headers) if header == "earnedpoints"}
        if misplaced_indices := points_indices - {index + 3 for index in start_indices}:
            raise build_rearranged_error(table, "Canvas New Quizzes", min(misplaced_indices))
    if not start_indices:
        return None
    questions = [
        build_question_column(
            table.headers[index + 2],
            Column.combine(_build_cell, *table.columns[index + 2 : index + 5]),
            answers=table.columns[index + 2],
        )
        for index in start_indices
    ]
    other_indices = list_other_columns(table, *(range(index, index + 5) for index in start_indices))
    if "pointspossible" in headers:
        questions = _confirm_maximums(questions, table.columns[headers.index("pointspossible")])
    student_columns = read_student_columns(table, other_indices, start_indices[0]) + find_total(
        table, other_indices
    )
    return build_parsed_export(table, "Canvas New Quizzes", student_columns, questions)


def _confirm_maximums(questions: list[SourceColumn], points_possible: Column) -> list[SourceColumn]:
    """If the highest points add up to the quiz's `points_possible`, each is its question's maximum."""
    max_points = [
        max(parse_number(cell) or 0 for cell in source_column.cells.values) for source_column in questions
    ]
    quiz_maximums = {parse_number(cell) for cell in points_possible.values if cell}
    if quiz_maximums != {round(sum(max_points), 2)}:
        return questions
    return [
        replace(source_column, maximum=maximum)
        for source_column, maximum in zip(questions, max_points, strict=True)
    ]


def _build_cell(answer: str, earned_points: str, status: str) -> str:
    if re.search("pending|waiting|needs|requires|ungraded|not ?graded", normalize_text(status)):
        return NOT_SHOWN
    return (
        SKIPPED if status and not answer and not earned_points else build_points_cell(earned_points, answer)
    )
