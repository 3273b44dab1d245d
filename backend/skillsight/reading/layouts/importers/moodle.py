"""Moodle's quiz reports: student, state, start, end, duration, "Grade/10.00", then the questions.

The Grades report has "Q. 1 /1.00" for each question, after any subtotals such as "Part 1/2.00". The Responses
report has "Response 1" and, optionally, "Question 1" and "Right answer 1".
"""

import re
from dataclasses import replace

import numpy as np

from skillsight.reading.cells import is_empty, parse_number
from skillsight.reading.column import Column
from skillsight.reading.layouts.export_fields import (
    apply_question_numbers,
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_state_column,
    build_student_columns,
    find_numbered_columns,
    find_timestamp_columns,
    list_other_columns,
    order_column_groups,
)
from skillsight.reading.layouts.moodle_responses import read_responses_report
from skillsight.reading.parsed_responses import SKIPPED, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_POINTS_HEADER_PATTERN = re.compile(
    r"(?P<label>.*\S)(?P<space>\s*)/\s*(?P<maximum>\d+(?P<decimals>[.,]\d+)?)"
)

type HeaderMatches = dict[int, re.Match[str]]


def read_sheet(table: Table) -> ParsedResponses | None:
    matches = {
        index: match
        for index, header in enumerate(table.headers)
        if (match := _POINTS_HEADER_PATTERN.fullmatch(header))
    }
    grade_index = next(
        (index for index, match in matches.items() if not re.search(r"\d", match["label"])), None
    )
    if grade_index is None:
        return None
    grade_match = matches.pop(grade_index)
    question_matches = _select_question_headers(matches)
    response_groups = order_column_groups(find_numbered_columns(table), "question response rightanswer")
    # Only a question's header has a space before the slash; a Responses report can have subtotals too.
    is_responses_report = (
        1 <= len(response_groups) <= 3
        and len(set(map(len, response_groups))) == 1
        and not any(match["space"] for match in question_matches.values())
    )
    other_indices = list_other_columns(table, [grade_index], matches, *response_groups * is_responses_report)
    timestamp_indices = find_timestamp_columns(table, other_indices)
    is_responses_report = is_responses_report and bool(timestamp_indices)
    # A plain table can have "Total/10" and "Q1/2".
    is_grades_report = bool(question_matches) and (
        grade_match["decimals"]
        or (timestamp_indices and all(match["space"] for match in question_matches.values()))
    )
    if not other_indices or not (is_responses_report or is_grades_report):
        return None

    # The averages, in any language, have a label and nothing else before the grade.
    filled_counts = sum(table.columns[index].map_to_array(bool, int) for index in other_indices)
    average_rows = np.flatnonzero((filled_counts == 1) & (len(other_indices) > 2))
    table = table.drop_rows(average_rows, "The averages were left out.")
    grades = table.columns[grade_index]
    unfinished_states = grades.map(lambda cell: "unfinished" if is_empty(cell) else "")
    student_columns = build_student_columns(
        table, other_indices, {0: "last", 1: "first", **dict.fromkeys(timestamp_indices[:1], "attempt")}
    )
    student_columns.append(build_state_column(unfinished_states))
    total = SourceColumn(
        table.headers[grade_index], grades, "total", maximum=parse_number(grade_match["maximum"])
    )
    if is_responses_report:
        column_groups = [[table.columns[index] for index in group] for group in response_groups]
        return read_responses_report(table, [*student_columns, total], column_groups, unfinished_states)

    questions = _build_questions(table, question_matches, unfinished_states)
    # Points that were rounded to fewer than two decimals need not add up to the grade.
    is_precise = all(len(match["decimals"] or "") > 2 for match in (grade_match, *question_matches.values()))
    if is_precise or sum(source_column.maximum or 0 for source_column in questions) == total.maximum:
        student_columns.append(replace(total, maximum=None))
    return build_parsed_export(
        table, "Moodle quiz, Grades", student_columns, questions, ambiguities=["random_questions"]
    )


def _select_question_headers(matches: HeaderMatches) -> HeaderMatches:
    """Without subtotals: the headers with a space before the slash or, if there are none, the last prefix."""
    if spaced_matches := {index: match for index, match in matches.items() if match["space"]}:
        matches = spaced_matches
    prefixes = {
        index: re.split(r"[\d\s.]", match["label"], maxsplit=1)[0] for index, match in matches.items()
    }
    numbered_indices = [index for index, match in matches.items() if re.search(r"\d", match["label"])]
    if not numbered_indices:
        return {}
    return {
        index: match for index, match in matches.items() if prefixes[index] == prefixes[numbered_indices[-1]]
    }


def _build_questions(table: Table, matches: HeaderMatches, unfinished: Column) -> list[SourceColumn]:
    """Named by Moodle's numbers, unless the quiz has custom ones such as "2a"."""
    questions = [
        build_question_column(
            match["label"],
            Column.combine(_parse_points_cell, table.columns[index], unfinished),
            parse_number(match["maximum"]),
        )
        for index, match in matches.items()
    ]
    return apply_question_numbers(
        questions, [re.sub(r"^\D+", "", match["label"]) for match in matches.values()]
    )


def _parse_points_cell(cell: str, unfinished: str) -> str:
    return SKIPPED if cell == "-" and not unfinished else build_points_cell(cell)
