"""Transposes a table so that questions are columns, and realigns shifted headers."""

import re
from dataclasses import replace

from skillsight.reading import limits
from skillsight.reading.cells import normalize_text
from skillsight.reading.headers import IDENTITY_ROLES
from skillsight.reading.layouts.extra_rows import drop_summary_rows
from skillsight.reading.tables import Table

QUESTION_NUMBER = re.compile(r"(q|item|question)\W?\d+")


def has_questions_as_rows(table: Table) -> bool:
    if not table.has_header_row or len(table.columns) < 2 or table.find_columns(*IDENTITY_ROLES):
        return False
    names = drop_summary_rows(table).columns[0]
    if len(names.values) < len(names) and table.find_columns("score", "answer"):
        return False
    is_numbered = all(QUESTION_NUMBER.fullmatch(normalize_text(name)) for name in names.values[:50])
    return table.roles[0] == "item" or (is_numbered and len(names.values) == len(names))


def orient_table(table: Table, transpose: bool) -> Table:
    return _transpose_table(table) if transpose else _align_headers(table)


def _transpose_table(table: Table) -> Table:
    limits.check_limit(table.source, len(table), limits.MAX_QUESTIONS, "questions")
    notice = "The questions are rows and the students are columns, so the table was read turned."
    table = drop_summary_rows(table)
    if len(table.columns) < 2 or not len(table):
        raise table.build_error("there are too few rows and columns to swap them (transpose).")
    return table.transpose().with_notice(notice)


def _align_headers(table: Table) -> Table:
    """R writes no header over the row names, which shifts each header one column to the left."""
    stems = {re.sub(r"\d+", "#", header) for header in table.headers[:2]}
    names = table.columns[0].values
    is_shifted = len(stems) == 1 and table.headers[0] and not table.headers[-1]
    if is_shifted and len(names) == len(table) and "0" not in names:
        notice = "There is one heading too few, so the first column was read as the rows' names."
        return replace(table, headers=["", *table.headers[:-1]]).with_notice(notice)
    return table
