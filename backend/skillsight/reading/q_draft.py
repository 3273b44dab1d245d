"""Reads a draft Q-matrix, in which some entries are flagged as unsure."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skillsight.data import QMatrix
from skillsight.errors import InputError, format_list
from skillsight.reading.cells import is_empty
from skillsight.reading.column import Column
from skillsight.reading.name_matching import Labels, match_names
from skillsight.reading.q_file import parse_q_tables
from skillsight.reading.q_skills import parse_level
from skillsight.reading.tables import File, Table, read_source_tables

UNSURE_SYMBOL = "?"


class QDraft(NamedTuple):
    """`entries` is float [item, skill] of 0, 1 and NaN for unsure, in the order of the responses' items."""

    skills: tuple[str, ...]
    entries: np.ndarray


def read_q_draft(source: Any, items: Sequence[str], labels: Labels) -> QDraft:
    """`source` is a QMatrix, or a source for `read_q_matrix`. The `items` that it omits have only NaN.

    An unsure entry is "?". In a data frame or an array, a missing value is unsure too; in a file it is 0.
    """
    item_labels = {item: labels.get(item) for item in items}
    if isinstance(source, QMatrix):
        lower_q = upper_q = source
    else:
        is_file = isinstance(source, str | os.PathLike | File) or hasattr(source, "read")
        tables = read_source_tables(source, "The draft")
        # An entry is unsure if `lower_q` and `upper_q` differ in it.
        lower_q, upper_q = (
            parse_q_tables([_fill_unsure(table, level, is_file) for table in tables], item_labels, items)[0]
            for level in "01"
        )
    if len(upper_q.rows) > len(upper_q.items) or upper_q.required_levels.max(initial=0) > 1:
        raise InputError(
            "The draft has levels, steps or strategies, which cannot be estimated. "
            "Give each item one row of 0, 1 and ?."
        )
    matches = match_names(upper_q.items, item_labels)
    if unknown_items := [item for item in upper_q.items if item not in matches]:
        raise InputError(f"The draft has the items {format_list(unknown_items)}, which the responses lack.")
    entries = np.full((len(items), len(upper_q.skills)), np.nan)
    entries[[items.index(matches[item]) for item in upper_q.items]] = np.where(
        lower_q.required_levels == upper_q.required_levels, upper_q.required_levels, np.nan
    )
    return QDraft(upper_q.skills, entries)


def _fill_unsure(table: Table, level: str, is_file: bool) -> Table:
    """Replaces the unsure cells with `level`, in the columns whose other cells are levels."""

    def fill_cell(cell: str) -> str:
        return level if cell == UNSURE_SYMBOL or (is_empty(cell) and not is_file) else cell

    def fill_column(column: Column) -> Column:
        filled_column = column.map(fill_cell)
        return column if None in map(parse_level, filled_column.values) else filled_column

    return replace(table, columns=[fill_column(column) for column in table.columns])
