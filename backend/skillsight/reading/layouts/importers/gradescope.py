"""Gradescope: "1.1: title (2.0 pts)" for each question, or "1.1 (2.0 pts)" if it has no title."""

import re

from skillsight.reading.cells import normalize_text, parse_number, quote_text
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_state_column,
    build_student_columns,
    find_total,
    list_other_columns,
)
from skillsight.reading.parsed_responses import ParsedResponses
from skillsight.reading.tables import Table

_HEADER_PATTERN = re.compile(
    r"(?P<label>(?P<number>\d[\d.]*)(?P<title>:.*)?)\s*\((?P<maximum>\d+([.,]\d+)?) \w+\.?\)", re.DOTALL
)


def read_sheet(table: Table) -> ParsedResponses | None:
    headers = list(map(normalize_text, table.headers))
    if any(
        header.endswith(" - max points") and f"{header[:-13]} - submission time" in headers
        for header in headers
    ):
        raise table.build_error(
            "this is a gradebook, which has only each assignment's total. In Gradescope, open the "
            "assignment, then Review Grades > Download Grades."
        )
    matches = {
        index: match
        for index, header in enumerate(table.headers)
        if (match := _HEADER_PATTERN.fullmatch(header))
    }
    # A plain table can also have headers such as "1 (2 marks)".
    is_gradescope = "submission id" in headers or any(
        match["title"] or match[0].endswith(".0 pts)") for match in matches.values()
    )
    if not matches or not is_gradescope or any(parse_number(header) is not None for header in headers):
        return None
    other_indices = list_other_columns(table, matches)
    student_columns = build_student_columns(table, other_indices) + find_total(table, other_indices)
    if "status" in headers:
        statuses = table.columns[headers.index("status")]
        student_columns.append(
            build_state_column(
                statuses.map(lambda cell: "absent" if normalize_text(cell) == "missing" else "")
            )
        )

    from natsort import natsorted  # Deferred: every importer is loaded for every file.

    questions, notices = [], []
    for index, match in natsorted(matches.items(), key=lambda entry: entry[1]["number"].rstrip(".")):
        label = match["label"]
        maximum = parse_number(match["maximum"])
        if (
            int(match["number"].partition(".")[0]) == 0 and maximum == 0
        ):  # a cover page, which precedes question 1
            notices.append(f"Left out as worth no points: {quote_text(label)}.")
        else:
            questions.append(
                build_question_column(label, table.columns[index].map(build_points_cell), maximum)
            )
    return build_parsed_export(table, "Gradescope", student_columns, questions, notices=notices)
