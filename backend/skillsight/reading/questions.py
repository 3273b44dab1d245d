"""Selects the columns of ParsedResponses that are questions."""

from dataclasses import replace

import numpy as np

from skillsight.data import QMatrix
from skillsight.errors import InputError, format_list
from skillsight.formatting import format_count
from skillsight.reading.cells import normalize_text
from skillsight.reading.choices import ImportLog
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES
from skillsight.reading.layouts.column_roles import contains_scores
from skillsight.reading.layouts.wide import EXPORT_HINT
from skillsight.reading.name_matching import match_names
from skillsight.reading.numbering import match_consecutive_numbers
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn


def find_candidate_questions(parsed_file: ParsedResponses) -> dict[str, SourceColumn]:
    source_columns = (
        parsed_file.fields if parsed_file.kind == "plain" else parsed_file.find_source_columns("question")
    )
    return {
        source_column.name: source_column
        for source_column in source_columns
        if source_column.role != "namesake"
    }


def get_question_labels(parsed_file: ParsedResponses) -> dict[str, str | None]:
    return {
        name: source_column.label for name, source_column in find_candidate_questions(parsed_file).items()
    }


def infer_question_names(parsed_file: ParsedResponses) -> list[str]:
    """The inferred question names or, if there are none, the names of three or more free-text columns."""
    text_columns = [
        source_column
        for source_column in parsed_file.find_source_columns("other")
        if source_column is not parsed_file.fields[0]
    ]
    return [
        source_column.name
        for source_column in parsed_file.find_source_columns("question")
        or text_columns * (len(text_columns) > 2)
    ]


def select_questions(
    parsed_file: ParsedResponses, keyed_names: set[str], log: ImportLog
) -> dict[str, SourceColumn]:
    """The questions without a Q-matrix: `choices.questions`, else `keyed_names`, else the inferred ones."""
    source_columns = {
        name: source_column
        for name, source_column in find_candidate_questions(parsed_file).items()
        if source_column.role not in IDENTITY_ROLES
    }
    default_names = infer_question_names(parsed_file)
    names = log.choices.questions or [name for name in source_columns if name in keyed_names] or default_names
    if unknown_names := [name for name in names if name not in source_columns]:
        raise InputError(
            f"{parsed_file.source} has no column {format_list(unknown_names)}. "
            f"Choose from {format_list(source_columns)}."
        )
    if not names:
        columns = format_list(source_column.name for source_column in parsed_file.fields)
        fix_hint = (
            EXPORT_HINT
            if parsed_file.find_source_columns("total")
            else "It needs a column of scores for each question."
        )
        raise InputError(
            f"{parsed_file.source} has no questions, only {columns}. "
            f"{_get_delimiter_hint(parsed_file) or fix_hint}"
        )
    excluded_names = [
        name
        for name, source_column in source_columns.items()
        if name not in names
        and (
            name in default_names or (source_column.role in ("total", "other") and _has_scores(source_column))
        )
    ]
    if excluded_names:
        log.add_notice(f"Not read as questions: {format_list(excluded_names)}.")
    log.add_prompt(
        "questions", "Which columns are questions?", list(names), {name: name for name in source_columns}
    )
    return {
        name: replace(source_column, role="question")
        for name, source_column in source_columns.items()
        if name in names
    }


def match_q_items(
    q: QMatrix, parsed_file: ParsedResponses, log: ImportLog, allow_absent: bool
) -> dict[str, SourceColumn]:
    """The SourceColumn for each of `q.items`, in that order."""
    source_columns = find_candidate_questions(parsed_file)
    name_by_item = (
        match_names(q.items, get_question_labels(parsed_file))
        if parsed_file.has_question_names
        else _match_by_position(q, parsed_file, log)
    )
    if consecutive_matches := match_consecutive_numbers(q, parsed_file, allow_subset=allow_absent):
        name_by_item = consecutive_matches
        log.add_notice(
            "The Q-matrix gives no number to the questions worth no points, so it was matched in order."
        )
    absent_items = [item for item in q.items if item not in name_by_item]
    matched_names = set(name_by_item.values())
    unused_names = [
        name
        for name, source_column in source_columns.items()
        if name not in matched_names
        and (
            source_column.role == "question"
            or (source_column.role in ("total", "other") and _has_scores(source_column))
        )
    ]
    if absent_items and not (name_by_item and allow_absent):
        unused_hint = f"Its other questions are {format_list(unused_names)}. " if unused_names else ""
        fix_hint = (
            "Use the same names in both files."
            if name_by_item or parsed_file.find_source_columns("question")
            else EXPORT_HINT
        )
        raise InputError(
            f"{parsed_file.source} has no column for the Q-matrix's {format_list(absent_items)}. "
            f"{unused_hint}{_get_delimiter_hint(parsed_file) or fix_hint}"
        )
    if absent_items:
        log.add_notice(f"Not in {parsed_file.source}, so not taken by anyone: {format_list(absent_items)}.")
    if unused_names:
        log.add_notice(f"Not in the Q-matrix, so not used as questions: {format_list(unused_names)}.")
    has_mismatch = absent_items or (unused_names and not log.choices.questions)
    if has_mismatch and allow_absent and parsed_file.kind == "points":
        log.add_notice(
            "An export's questions are numbered as they come. If one was added or removed before the last, "
            "the later ones are matched wrongly."
        )
    inexact_matches = [
        f"{item} is {name}"
        for item, name in name_by_item.items()
        if normalize_text(item) != normalize_text(name)
    ]
    if inexact_matches and parsed_file.has_question_names:
        log.add_notice(
            f"The Q-matrix names some questions differently: {format_list(inexact_matches, max_count=3)}."
        )
    not_shown_cells = Column([NOT_SHOWN], np.zeros(len(parsed_file.line_numbers), np.uint8))
    return {
        item: replace(source_columns[name_by_item[item]], role="question")
        if item in name_by_item
        else SourceColumn(item, not_shown_cells, "detail")
        for item in q.items
    }


def _match_by_position(q: QMatrix, parsed_file: ParsedResponses, log: ImportLog) -> dict[str, str]:
    source_columns = (
        parsed_file.fields
        if len(parsed_file.fields) == len(q.items)
        else parsed_file.find_source_columns("question")
    )
    if len(source_columns) != len(q.items):
        transpose_hint = (
            " If its rows are the items, turn it." if len(parsed_file.line_numbers) == len(q.items) else ""
        )
        raise InputError(
            f"{parsed_file.source} has no headings and "
            f"{format_count(len(source_columns), 'column')} of scores, but the "
            f"Q-matrix has {format_count(len(q.items), 'item')}. Give it a column "
            "for each item, or a row of the "
            f"items' names.{transpose_hint}"
        )
    log.add_notice("The responses have no headings, so their columns were taken in the Q-matrix's order.")
    return {item: source_column.name for item, source_column in zip(q.items, source_columns, strict=True)}


def _get_delimiter_hint(parsed_file: ParsedResponses) -> str:
    is_single_column = len(parsed_file.fields) == 1
    return (
        "It has a single column: separate the cells by commas, semicolons or tabs."
        if is_single_column
        else ""
    )


def _has_scores(source_column: SourceColumn) -> bool:
    if source_column.name == "Column 1":  # a row number column
        return False
    return not source_column.cells.is_empty and (
        source_column.role == "total" or contains_scores(source_column.cells)
    )
