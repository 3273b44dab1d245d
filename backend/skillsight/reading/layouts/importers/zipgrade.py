"""ZipGrade: Stu1, PriKey1, Points1, Mark1; in older files Stu1, Key1, EarnedPt1, PossPt1."""

from dataclasses import replace

from skillsight.formatting import format_count
from skillsight.reading.cells import parse_number
from skillsight.reading.column import Column
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_student_columns,
    find_numbered_columns,
    find_total,
    list_other_columns,
)
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table


def read_sheet(table: Table) -> ParsedResponses | None:
    columns = find_numbered_columns(table)
    for words, build_column in (
        ("stu prikey points mark", _build_flagged_column),
        ("stu key earnedpt posspt", _build_rescaled_column),
    ):
        column_groups = [columns.get(word, {}) for word in words.split()]
        if numbers := [
            number for number in column_groups[0] if all(number in group for group in column_groups)
        ]:
            cells = {number: [table.columns[group[number]] for group in column_groups] for number in numbers}
            questions = [
                replace(build_column(f"Question {number}", *cells[number]), name=f"Q{number}")
                for number in numbers
                if not cells[number][1].is_empty
            ]
            if unused_count := len(numbers) - len(questions):
                table = table.with_notice(
                    f"Left out as not in the key: {format_count(unused_count, 'question')} of the sheet."
                )
            other_indices = list_other_columns(table, *(group.values() for group in column_groups))
            student_columns = [
                _clear_zero_ids(source_column)
                for source_column in build_student_columns(table, other_indices)
            ]
            # Versions can weight a question differently, and their points are rescaled to one maximum.
            if all(
                len(source_column.cells.values) == 1
                for source_column in student_columns
                if source_column.role == "version"
            ):
                student_columns += find_total(table, other_indices)
            return build_parsed_export(table, "ZipGrade", student_columns, questions)
    return None


def _clear_zero_ids(source_column: SourceColumn) -> SourceColumn:
    """ZipGrade writes 0 for a missing id."""
    if source_column.role != "id":
        return source_column
    return replace(source_column, cells=source_column.cells.map(lambda cell: cell if cell.strip("0") else ""))


def _build_flagged_column(
    label: str, answers: Column, key: Column, earned_column: Column, flags: Column
) -> SourceColumn:
    """The flag C means correct, whatever this version's question is worth."""
    max_points = max(parse_number(value) or 0 for value in earned_column.values)
    correct_flags = {"C", "c"} & set(flags.values)

    def build_cell(answer: str, correct_answer: str, value: str, flag: str) -> str:
        return (
            NOT_SHOWN
            if not correct_answer
            else build_points_cell(str(max_points) if flag in correct_flags else value or "0", answer)
        )

    # Without a flag C, the maximum must exceed every partial score.
    maximum = max_points if correct_flags else None if flags.is_empty else 2 * max_points or 1
    return build_question_column(
        label, Column.combine(build_cell, answers, key, earned_column, flags), maximum, answers
    )


def _build_rescaled_column(
    label: str, answers: Column, key: Column, earned_column: Column, possible_column: Column
) -> SourceColumn:
    max_points = max(parse_number(value) or 0 for value in possible_column.values)

    def build_cell(answer: str, correct_answer: str, value: str, possible_cell: str) -> str:
        possible_points = parse_number(possible_cell)
        return (
            build_points_cell(str((parse_number(value) or 0) * max_points / possible_points), answer)
            if correct_answer and possible_points
            else NOT_SHOWN
        )

    return build_question_column(
        label, Column.combine(build_cell, answers, key, earned_column, possible_column), max_points, answers
    )
