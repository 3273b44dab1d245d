"""Google Forms: "text", "text [Score]" with cells such as "1.00 / 1", "text [Feedback]"."""

import re

from skillsight.reading.cells import normalize_text, parse_number
from skillsight.reading.column import Column
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_student_columns,
    find_answer_columns,
    find_identity_questions,
    find_total,
    is_identity_question,
    list_other_columns,
)
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_SCORE_PATTERN = re.compile(r"(--|-?[\d.,]+)\s*/\s*([\d.,]+)")


def read_sheet(table: Table) -> ParsedResponses | None:
    parts = [header.rpartition("[") for header in table.headers]
    suffixes = {
        index: normalize_text(part[2])
        for index, part in enumerate(parts)
        if part[0] and part[2].endswith("]")
    }
    texts = {index: parts[index][0].strip() for index in suffixes if _contains_scores(table.columns[index])}
    # A grid's answers are headed "text [row]" and can be fractions, so only one suffix means "Score".
    headers = set(map(normalize_text, table.headers))
    score_suffix = next(
        (suffixes[index] for index, text in texts.items() if normalize_text(text) in headers), "score]"
    )
    texts = {index: text for index, text in texts.items() if suffixes[index] == score_suffix}
    if not texts:
        return None
    answer_indices = find_answer_columns(table, "Google Forms", texts)
    questions = {
        index: _build_question(text, table.columns[index], table.columns[answer_indices.get(index, index)])
        for index, text in texts.items()
    }
    other_indices = list_other_columns(table, suffixes, answer_indices.values())
    student_columns = build_student_columns(table, other_indices, {0: "attempt"})
    student_columns += find_identity_questions(
        table,
        student_columns,
        [answer_indices[index] for index in answer_indices if questions[index].maximum == 0],
    )
    # A question for the name or class is not one of the paper's numbered questions.
    student_headers = {source_column.name for source_column in student_columns}
    numbered_questions = [
        source_column
        for index, source_column in questions.items()
        if texts[index] not in student_headers
        and (source_column.maximum or not is_identity_question(texts[index]))
    ]
    total_index = next((index for index in other_indices if _contains_scores(table.columns[index])), None)
    return build_parsed_export(
        table, "Google Forms quiz", student_columns + find_total(table, [], total_index), numbered_questions
    )


def _contains_scores(column: Column) -> bool:
    return not column.is_empty and column.compute_proportion(_SCORE_PATTERN.fullmatch) > 0.5


def _build_question(text: str, scores: Column, answers: Column) -> SourceColumn:
    maximum = max(
        parse_number(match[2]) or 0 for match in map(_SCORE_PATTERN.fullmatch, scores.values) if match
    )
    earned_points = scores.map(lambda cell: cell.partition("/")[0])
    return build_question_column(
        text, Column.combine(build_points_cell, earned_points, answers), maximum, answers
    )
