"""The spreadsheet linked to a Google Forms quiz: a timestamp, a total such as "3 / 4", and the answers."""

import re

from skillsight.reading.cells import normalize_text, parse_number, parse_points
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_question_column,
    build_student_columns,
    find_timestamp_columns,
    is_identity_question,
    list_other_columns,
)
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

LAYOUT = "Google Forms response sheet"
_TOTAL_PATTERN = re.compile(r"(\d[\d.,]*) / (\d[\d.,]*)")


def read_sheet(table: Table) -> ParsedResponses | None:
    total_index = next(
        (index for index in range(1, min(3, len(table.columns))) if _is_total(table, index)), None
    )
    if total_index is None or not find_timestamp_columns(table, [0]):
        return None
    student_columns = build_student_columns(table, range(total_index), {0: "attempt"})
    later_indices = list_other_columns(table, range(total_index + 1))
    student_columns += build_student_columns(
        table, [index for index in later_indices if is_identity_question(table.headers[index])]
    )
    question_indices = [index for index in later_indices if not is_identity_question(table.headers[index])]
    if all(_is_binary(table, index) for index in question_indices):
        return None  # a plain table of scores

    totals = table.columns[total_index]
    maximums = [
        parse_number(match[2]) or 0 for match in map(_TOTAL_PATTERN.fullmatch, totals.values) if match
    ]
    earned_points = totals.map(lambda cell: cell.partition("/")[0].strip())
    student_columns.append(
        SourceColumn(table.headers[total_index], earned_points, "total", maximum=max(maximums, default=None))
    )
    questions = [
        build_question_column(table.headers[index], table.columns[index]) for index in question_indices
    ]
    return build_parsed_export(table, LAYOUT, student_columns, questions, "answers")


def _is_total(table: Table, index: int) -> bool:
    column = table.columns[index]
    if not column.is_empty and column.compute_proportion(_TOTAL_PATTERN.fullmatch) > 0.5:
        return True
    # In a workbook " / 4" is a number format, so only the headers identify the layout.
    has_headers = (
        normalize_text(table.headers[0]) == "timestamp" and normalize_text(table.headers[index]) == "score"
    )
    return (
        has_headers
        and any(header.endswith("?") for header in table.headers)
        and not table.find_columns("item")
    )


def _is_binary(table: Table, index: int) -> bool:
    return all(
        not cell or (cell.isdigit() and parse_points(cell) in (0, 1)) for cell in table.columns[index].values
    )
