"""Concatenates a quiz's parsed files before scoring, so one key and one set of maximums apply."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillsight.data import MISSING
from skillsight.errors import format_list
from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn


def merge_parsed_files(parsed_files: Sequence[ParsedResponses]) -> ParsedResponses:
    """Concatenate the rows of `parsed_files`, whose column names `file_alignment` has aligned."""
    if len(parsed_files) == 1:
        return parsed_files[0]
    columns_by_file = [
        {source_column.name: source_column for source_column in parsed_file.fields}
        for parsed_file in parsed_files
    ]
    # The column order is that of the oldest file, so it does not depend on the order of `parsed_files`.
    files_by_age = sorted(parsed_files, key=lambda parsed_file: parsed_file.number)
    column_names = dict.fromkeys(
        source_column.name for parsed_file in files_by_age for source_column in parsed_file.fields
    )
    source_columns = [
        _merge_columns(parsed_files, [source_columns.get(name) for source_columns in columns_by_file])
        for name in column_names
    ]
    notices = [
        f"{parsed_file.file_label.capitalize()}: {notice}"
        for parsed_file in parsed_files
        for notice in parsed_file.notices
    ]
    question_names = [
        source_column.name for source_column in source_columns if source_column.role == "question"
    ]
    for parsed_file, columns_by_name in zip(parsed_files, columns_by_file, strict=True):
        if absent_names := [name for name in question_names if name not in columns_by_name]:
            notices.append(
                f"Not in {parsed_file.file_label}, so not taken by its students: {format_list(absent_names)}."
            )
    return replace(
        files_by_age[0],
        source="The quiz",
        layout=format_list(dict.fromkeys(parsed_file.layout for parsed_file in parsed_files)),
        fields=source_columns,
        line_numbers=np.concatenate([parsed_file.line_numbers for parsed_file in parsed_files]),
        notices=tuple(notices),
        ambiguities=tuple(
            dict.fromkeys(name for parsed_file in parsed_files for name in parsed_file.ambiguities)
        ),
        parts=tuple(parsed_files),
    )


def mask_absent_questions(
    parsed_file: ParsedResponses, column_names: Sequence[str], scores: np.ndarray
) -> None:
    """Set `scores` [row, column] to MISSING where a row's file lacks the column, regardless of `blanks`."""
    for index, source_file in enumerate(parsed_file.parts):
        file_column_names = {source_column.name for source_column in source_file.fields}
        scores[
            np.ix_(
                parsed_file.part_indices == index, [name not in file_column_names for name in column_names]
            )
        ] = MISSING


def _merge_columns(
    parsed_files: Sequence[ParsedResponses], fields: Sequence[SourceColumn | None]
) -> SourceColumn:
    """`fields` is parallel to `parsed_files`, with None where a file lacks the column."""
    present_columns = [source_column for source_column in fields if source_column]
    first_column = present_columns[0]
    fill_value = NOT_SHOWN if first_column.role == "question" else ""
    columns = [
        source_column.cells
        if source_column
        else Column.from_cells([fill_value] * len(parsed_file.line_numbers))
        for parsed_file, source_column in zip(parsed_files, fields, strict=True)
    ]
    answers = None
    if any(source_column.answers for source_column in present_columns):
        answers = _concatenate_columns(
            [
                (source_column and source_column.answers) or cells.map(lambda _: "")
                for source_column, cells in zip(fields, columns, strict=True)
            ]
        )
    return replace(
        first_column,
        answers=answers,
        cells=_concatenate_columns(columns),
        label=next((source_column.label for source_column in present_columns if source_column.label), None),
        maximum=next(
            (source_column.maximum for source_column in present_columns if source_column.maximum), None
        ),
        key={
            version: answer
            for source_column in present_columns
            for version, answer in source_column.key.items()
        },
        line_numbers=None,
    )


def _concatenate_columns(columns: Sequence[Column]) -> Column:
    values = Column.from_cells(value for column in columns for value in column.values)
    code_maps = np.split(values.codes, np.cumsum([len(column.values) for column in columns[:-1]]))
    codes = [code_map.take(column.codes) for code_map, column in zip(code_maps, columns, strict=True)]
    return Column(values.values, np.concatenate(codes))
