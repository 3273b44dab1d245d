"""WeBWorK's scoring file of one set: six rows about the problems, the header row, and then the students.

A problem's STATUS is the fraction of it that is correct. Its PROB VALUE is the weight in the total.
"""

from dataclasses import replace
from functools import partial

from skillsight.reading.cells import normalize_text, parse_number
from skillsight.reading.headers import Role
from skillsight.reading.layouts.export_fields import (
    apply_question_numbers,
    build_parsed_export,
    build_points_cell,
    build_question_column,
)
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_HEADER_ROW_COUNT = 7
_STUDENT_ROLES: tuple[Role, ...] = ("id", "id", "last", "first", "group")


def read_sheet(table: Table) -> ParsedResponses | None:
    # With many problems, one of the rows about them is taken for the table's header row.
    rows_above = [*table.preamble, *[table.headers] * table.has_header_row]
    rows = rows_above + [table.get_row(row) for row in range(min(_HEADER_ROW_COUNT, len(table) - 1))]
    end_indices = range(max(_HEADER_ROW_COUNT, len(rows_above)), len(rows) + 1)
    end_index = next(
        (
            end_index
            for end_index in end_indices
            if _is_header_block(rows[end_index - _HEADER_ROW_COUNT : end_index])
        ),
        None,
    )
    if end_index is None or len(rows[end_index - 1]) != len(table.columns):
        return None
    _, set_names, problem_numbers, _, _, values, headers = rows[end_index - _HEADER_ROW_COUNT : end_index]
    notices = tuple(notice for notice in table.notices if not notice.startswith("Left out above"))
    table = replace(table.drop_rows(range(end_index - len(rows_above))), notices=notices)

    weights = {index: value for index, cell in enumerate(values) if (value := parse_number(cell)) is not None}
    problem_indices = [
        index for index in weights if parse_number(problem_numbers[index].replace(".", "")) is not None
    ]
    if not problem_indices:
        raise table.build_error(
            "this is a gradebook, which has only each set's total. In WeBWorK's Scoring Tools, tick \"Record "
            "Scores for Single Sets\" and download the set's file that ends in scr.csv."
        )
    questions = [
        build_question_column(
            f"{set_names[index]}, problem {problem_numbers[index]}",
            table.columns[index].map(partial(_scale_status, weights[index])),
            weights[index],
        )
        for index in problem_indices
    ]
    student_columns = [
        SourceColumn(headers[index], table.columns[index], role)
        for index, role in enumerate(_STUDENT_ROLES)
        if not table.columns[index].is_empty
    ]
    numbers = [problem_numbers[index] for index in problem_indices]
    # The total of a just-in-time set, whose problems are numbered 1.1, uses adjusted statuses.
    if "total" in map(normalize_text, headers) and all(map(str.isdecimal, numbers)):
        student_columns.append(
            SourceColumn("total", table.columns[list(map(normalize_text, headers)).index("total")], "total")
        )
    return build_parsed_export(
        table, "WeBWorK set", student_columns, apply_question_numbers(questions, numbers)
    )


def _is_header_block(rows: list[list[str]]) -> bool:
    """Whether `rows` are six labelled rows with no student details, and then the headers."""
    *problem_rows, headers = rows
    field_counts, set_names = problem_rows[:2]
    return (
        all(len(row) == len(headers) and row[0] and not any(row[1:4]) for row in problem_rows)
        and not any(field_counts[1:])
        and any(set_names[len(_STUDENT_ROLES) :])
        and all(headers[: len(_STUDENT_ROLES)])
    )


def _scale_status(weight: float, status: str) -> str:
    fraction = parse_number(status)
    return build_points_cell("" if fraction is None else str(fraction * weight))
