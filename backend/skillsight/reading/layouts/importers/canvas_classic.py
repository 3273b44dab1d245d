"""Canvas Classic, Student Analysis: "5100: text", then a column headed by the points possible."""

import re
from dataclasses import replace

import numpy as np

from skillsight.errors import format_list
from skillsight.reading.cells import parse_number, quote_text
from skillsight.reading.column import Column
from skillsight.reading.layouts.canvas import read_student_columns
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_rearranged_error,
    find_total,
    list_other_columns,
    replace_cells,
)
from skillsight.reading.parsed_responses import NOT_SHOWN, SKIPPED, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table


def read_sheet(table: Table) -> ParsedResponses | None:
    headers = table.headers
    question_indices = [index for index, header in enumerate(headers) if re.match(r"\d+:", header)]
    next_headers = dict(enumerate(headers[1:]))
    if all(parse_number(next_headers.get(index, "")) is None for index in question_indices):
        return None
    start_indices = [
        index
        for index in question_indices
        if index in next_headers
        and (not next_headers[index] or parse_number(next_headers[index]) is not None)
    ]
    # A reading passage has neither answers nor points.
    if misplaced_indices := [
        index
        for index in question_indices
        if index not in start_indices and not table.columns[index].is_empty
    ]:
        raise build_rearranged_error(table, "Canvas", misplaced_indices[0])
    questions = {
        index: build_question_column(
            headers[index].partition(":")[2],
            Column.combine(build_points_cell, table.columns[index + 1], table.columns[index]),
            parse_number(headers[index + 1]),
            table.columns[index],
        )
        for index in start_indices
        if parse_number(headers[index + 1]) or not table.columns[index].is_empty
    }
    other_indices = list_other_columns(table, question_indices, (index + 1 for index in start_indices))
    # "n correct", "n incorrect" and "score" end the row in every language.
    summary_indices = [index for index in other_indices if index > start_indices[-1]]
    if len(summary_indices) != 3 or not _is_numeric(table, summary_indices):
        summary_indices = []

    notices = []
    if summary_indices:
        zero_point_count = len(question_indices) - sum(
            bool(source_column.maximum) for source_column in questions.values()
        )
        ungraded_masks = _find_ungraded_answers(table, questions, summary_indices[0], zero_point_count)
        for index, rows in ungraded_masks.items():
            cells = replace_cells(questions[index].cells, rows, NOT_SHOWN)
            questions[index] = replace(questions[index], cells=cells)
        if labels := [quote_text(questions[index].label or "") for index in ungraded_masks]:
            notices.append(
                f"Read as not marked yet: the answers with 0 points to {format_list(labels)}. Canvas writes "
                "an essay that was marked 0 in the same way, so if all are marked, count unmarked answers "
                "as wrong (blanks=wrong)."
            )
    student_columns = read_student_columns(table, other_indices, start_indices[0])
    student_columns += find_total(table, other_indices, *summary_indices[2:])
    return build_parsed_export(
        table, "Canvas Classic quiz", student_columns, list(questions.values()), notices=notices
    )


def _is_numeric(table: Table, indices: list[int]) -> bool:
    return all(
        table.columns[index].compute_proportion(lambda cell: parse_number(cell) is not None) == 1
        for index in indices
    )


def _find_ungraded_answers(
    table: Table, questions: dict[int, SourceColumn], correct_count_index: int, zero_point_count: int
) -> dict[int, np.ndarray]:
    """Row masks by column index. Canvas gives an ungraded essay 0 points but includes it in "n correct".

    A row's excess count is "n correct" minus its answers with points. `zero_point_count` questions and
    passages may add to it. An essay is a question whose zeros all lie in rows with a positive excess count.
    """
    scored_columns = {
        index: source_column.cells for index, source_column in questions.items() if source_column.maximum
    }
    excess_counts = table.columns[correct_count_index].map_to_array(
        lambda cell: parse_number(cell) or 0, float
    )
    for cells in scored_columns.values():
        excess_counts -= cells.map_to_array(lambda cell: (parse_number(cell) or 0) > 0)
    if not (excess_counts > zero_point_count).any():
        return {}
    candidates = {index: cells.map_to_array("0".__eq__) for index, cells in scored_columns.items()}
    # Where the counts fit several questions, the one with the longest answers is the essay.
    lengths = {index: table.columns[index].map_to_array(len, int).mean() for index in scored_columns}
    ungraded_masks = {}
    for index in sorted(candidates, key=lambda index: -lengths[index]):
        rows = candidates[index]
        if (excess_counts[rows] > 0).all() and (excess_counts[rows] > zero_point_count).any():
            ungraded_masks[index] = rows
            # A skipped essay can be in "n correct" too.
            excess_counts -= rows | (scored_columns[index].map_to_array(SKIPPED.__eq__) & (excess_counts > 0))
    return ungraded_masks
