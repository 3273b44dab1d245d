"""A Q-matrix file: its items, with their strategies, steps and testlets."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skillsight.data import QMatrix, QRow
from skillsight.errors import format_list
from skillsight.formatting import format_count
from skillsight.reading import limits
from skillsight.reading.cells import is_empty, normalize_text, parse_number
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES, normalize_header
from skillsight.reading.layouts.extra_rows import drop_summary_rows
from skillsight.reading.name_matching import Labels, match_names
from skillsight.reading.q_skills import (
    SKILL_HEADER_PATTERN,
    has_skill_list,
    is_skill_list_header,
    parse_level,
    read_required_levels,
)
from skillsight.reading.q_texts import rename_items_by_text
from skillsight.reading.tables import Table, read_source_tables
from skillsight.reading.tables.cleaning import strip_zero_decimals

_ITEM_LIST_PATTERN = re.compile(r"Q?\d{1,4}( ?[-–,;] ?Q?\d{1,4})+", re.IGNORECASE)
_Q_MATRIX_TAB_PATTERN = re.compile("q|.*qmat.*|matri.*q")
_FIELD_BY_HEADER = {
    "strategy": "strategy",
    "step": "step",
    "category": "step",
    "cat": "step",
    "testlet": "testlet",
}


def read_q_matrix(
    source: Any, labels: Labels | None = None, question_names: Sequence[str] = ()
) -> tuple[QMatrix, list[str]]:
    """The Q-matrix in a path, File, data frame or array, and notices.

    The responses' columns, `labels`, show whether it is transposed. `question_names` name the rows
    of a Q-matrix that has no item column.
    """
    return parse_q_tables(read_source_tables(source, "The Q-matrix"), labels, question_names)


def parse_q_tables(
    tables: list[Table], labels: Labels | None, question_names: Sequence[str]
) -> tuple[QMatrix, list[str]]:
    """As `read_q_matrix`, from the source's `tables`."""
    table = max(tables, key=_rank_tab)
    if len(tables) > 1:
        table = table.with_notice(f"The Q-matrix was read from the tab {table.tab}.")
    table = drop_summary_rows(_orient_table(table, labels or {}), question_names)
    if not len(table):
        raise table.build_error("there are headings but no items below them. Give each item a row.")
    limits.check_limit(
        table.source, len(table), 10 * limits.MAX_QUESTIONS, "rows", "Is it the table of responses?"
    )

    item_index = _find_item_column(table, labels or {})
    if item_index is None:
        table, items = _name_items_by_position(table, question_names)
    else:
        table = _expand_item_lists(
            _normalize_item_numbers(table, item_index, labels or {}), item_index, labels or {}
        )
        items = _read_item_names(table, item_index)
    table, items = rename_items_by_text(table, item_index, items, labels or {})
    structure_indices = _find_structure_columns(table, items)
    table, required_levels = read_required_levels(
        table,
        [
            index
            for index in range(len(table.columns))
            if index != item_index and index not in structure_indices.values()
        ],
    )
    if multilevel_skills := [skill for skill, levels in required_levels.items() if max(levels) > 1]:
        table = table.with_notice(
            f"Numbers above 1 in the Q-matrix were read as levels of {format_list(multilevel_skills)}."
        )
    return _build_q_matrix(table, items, structure_indices, required_levels), list(table.notices)


def _rank_tab(table: Table) -> tuple[bool, ...]:
    """A sort key that is highest for the tab most likely to contain the Q-matrix."""
    has_only_levels = all(
        parse_level(cell) in range(limits.MAX_LEVEL + 1)
        for column in table.columns[1:]
        for cell in column.values
    )
    return (
        not table.find_columns(*IDENTITY_ROLES),
        bool(_Q_MATRIX_TAB_PATTERN.fullmatch(normalize_header(table.tab or ""))),
        bool(table.find_columns("item")),
        len(table.columns) > 2,
        has_only_levels,
    )


def _orient_table(table: Table, labels: Labels) -> Table:
    header_match_count, row_match_count = (
        len(match_names(names[:500], labels)) for names in (table.headers[1:], table.columns[0].values)
    )
    if table.roles[0] in IDENTITY_ROLES and header_match_count:
        raise table.build_error(
            "this has a row for each student, like responses. Give the responses first, then the Q-matrix."
        )
    has_item_column = table.find_columns("item") and table.roles[0] != "item"
    has_skill_rows = header_match_count > row_match_count or (
        SKILL_HEADER_PATTERN.fullmatch(normalize_header(table.headers[0])) and not row_match_count
    )
    if has_skill_rows and not has_item_column and len(table.columns) > 1:
        first_column = table.columns[0]
        has_row_labels = len(first_column.values) == len(table) and not match_names(table.headers[:1], labels)
        if (
            first_column.compute_proportion(lambda cell: parse_level(cell) is None) < 0.5
            and not has_row_labels
        ):
            # Numeric labels are ambiguous, so assume that items outnumber skills.
            if len(table) >= len(table.columns):
                return table
            raise table.build_error(
                "the items are columns, and the skills have no names. Give each item a row."
            )
        limits.check_limit(
            table.source, len(table), limits.MAX_SKILLS, "skills as rows", "Give each item a row."
        )
        transposed_table = table.transpose()
        transposed_table = replace(transposed_table, headers=["item", *transposed_table.headers[1:]])
        return transposed_table.with_notice("The Q-matrix has skills as rows, so it was read turned.")
    return table


def _find_item_column(table: Table, labels: Labels) -> int | None:
    if item_indices := table.find_columns("item"):
        return max(item_indices, key=lambda index: len(match_names(table.columns[index].values, labels)))
    first_column = table.columns[0]
    list_indices = [index for index in range(len(table.columns)) if has_skill_list(table, index)]
    has_ids = len(first_column.values) == len(table) or normalize_header(table.headers[0]).endswith("id")
    if has_ids and list_indices and 0 not in list_indices:
        return 0
    levels = [parse_level(cell) for cell in first_column.values]
    is_row_number = 0 not in levels and len(levels) == len(table) > 2
    return 0 if None in levels or is_row_number or (table.has_header_row and not table.headers[0]) else None


def _normalize_item_numbers(table: Table, index: int, labels: Labels) -> Table:
    """Convert item names such as "1.0" to "1", unless they already match `labels`."""
    names = table.columns[index]
    if match_names(names.values, labels) or any(
        strip_zero_decimals(name) == name for name in names.values if name
    ):
        return table
    columns = [*table.columns[:index], names.map(strip_zero_decimals), *table.columns[index + 1 :]]
    return replace(table, columns=columns)


def _expand_item_lists(table: Table, index: int, labels: Labels) -> Table:
    """Expand each cell of column `index` that lists items, such as "1, 3, 5-8", into one row per item."""
    cells = table.columns[index]
    if not any(map(is_skill_list_header, table.headers)) or not any(
        map(_ITEM_LIST_PATTERN.fullmatch, cells.values)
    ):
        return table
    matches = match_names(cells.values, labels)
    rows = []
    items = []
    for row, cell in enumerate(cells.to_list()):
        row_items = (
            [cell] if cell in matches or not _ITEM_LIST_PATTERN.fullmatch(cell) else _expand_ranges(cell)
        )
        rows += [row] * len(row_items)
        items += row_items
        limits.check_limit(table.source, len(items), 10 * limits.MAX_QUESTIONS, "items")
    columns = [column.take(np.array(rows)) for column in table.columns]
    # "Q1" in one row and "1" in a list are the same question.
    columns[index] = Column.from_cells(items).unify_spelling(
        lambda item: normalize_text(item).removeprefix("q")
    )
    return replace(table, columns=columns, line_numbers=table.line_numbers[rows])


def _expand_ranges(cell: str) -> list[str]:
    spans = [sorted(map(int, re.findall(r"\d+", part))) for part in re.split("[,;]", cell)]
    return [str(number) for span in spans for number in range(span[0], span[-1] + 1)]


def _read_item_names(table: Table, index: int) -> list[str]:
    names = table.columns[index].to_list()
    allows_merged_cells = any(normalize_header(header) in _FIELD_BY_HEADER for header in table.headers)
    for row, name in enumerate(names):
        if not name and not (row and allows_merged_cells):
            raise table.build_error("the item has no name. Name it as the responses do.", row, index)
        names[row] = name or names[row - 1]  # merged cells
    return names


def _name_items_by_position(table: Table, question_names: Sequence[str]) -> tuple[Table, list[str]]:
    if question_names and len(question_names) != len(table):
        is_transposed = len(table.columns) == len(question_names)
        resolution_hint = (
            "It seems to have skills as rows: turn it."
            if is_transposed
            else 'Add a column "item" with their names.'
        )
        raise table.build_error(
            f"its {format_count(len(table), 'row')} name no items, and the responses have "
            f"{format_count(len(question_names), 'question')}. {resolution_hint}"
        )
    notice = "The Q-matrix names no items, so its rows were taken in the order of the questions."
    return table.with_notice(notice), list(question_names) or [f"Q{row + 1}" for row in range(len(table))]


def _find_structure_columns(table: Table, items: list[str]) -> dict[str, int]:
    """The strategy, step and testlet column indices. With unique `items`, a binary "Strategy" is a skill."""
    structure_indices = {}
    for index, header in enumerate(table.headers):
        field_name = _FIELD_BY_HEADER.get(normalize_header(header))
        levels = {parse_level(cell) for cell in table.columns[index].values}
        has_unique_items = len(set(items)) == len(items)
        if field_name and (
            field_name == "testlet"
            or not (has_unique_items and (levels == {0, 1} or field_name != normalize_header(header)))
        ):
            structure_indices[field_name] = index
    return structure_indices


def _build_q_matrix(
    table: Table, items: list[str], structure_indices: dict[str, int], required_levels: dict[str, list[int]]
) -> QMatrix:
    def get_structure_cell(name: str, row: int) -> str | None:
        cell = table.columns[structure_indices[name]][row] if name in structure_indices else ""
        return None if is_empty(cell) or (name == "testlet" and cell == "0") else cell

    # With a row per skill instead of a column per skill, an item's rows are merged.
    is_additive = (
        not set(required_levels) & {" ".join(header.split()) for header in table.headers}
        and table.has_header_row
    )
    rows: dict[tuple[str, str | None, float | None], QRow] = {}
    testlets: dict[str, str | None] = {}
    for row, (item, levels) in enumerate(
        zip(items, zip(*required_levels.values(), strict=True), strict=True)
    ):
        strategy = get_structure_cell("strategy", row)
        step = parse_number(get_structure_cell("step", row) or "1")
        if step is None or step not in range(1, limits.MAX_STEPS + 1):
            raise table.build_error(
                f"a step is a whole number from 1 to {limits.MAX_STEPS}.", row, structure_indices["step"]
            )
        testlet = get_structure_cell("testlet", row) or testlets.get(item)
        if testlets.setdefault(item, testlet) != testlet:
            raise table.build_error(f"{item} is in two testlets. Give all of its rows the same one.", row)
        if (existing_row := rows.get((item, strategy, step))) and existing_row.required_levels != levels:
            if not is_additive:
                resolution_hint = 'Remove one, or tell them apart in a column "strategy" or "step".'
                raise table.build_error(f"{item} has two rows that differ. {resolution_hint}", row)
            levels = tuple(map(max, levels, existing_row.required_levels, strict=True))
        rows[item, strategy, step] = QRow(item, levels, strategy, int(step), testlet)
    limits.check_limit(table.source, len(testlets), limits.MAX_QUESTIONS, "items")

    steps_by_item: dict[str, set[int | None]] = {}
    for q_row in rows.values():
        steps_by_item.setdefault(q_row.item, set()).add(q_row.step)
    strategy_counts = Counter((q_row.item, q_row.step) for q_row in rows.values())
    for q_row in rows.values():
        if steps_by_item[q_row.item] != set(range(1, len(steps_by_item[q_row.item]) + 1)):
            raise table.build_error(f"the steps of {q_row.item} have a gap. Number them 1, 2 and so on.")
        if strategy_counts[q_row.item, q_row.step] > 1 and q_row.strategy is None:
            raise table.build_error(f"one of the strategies of {q_row.item} has no name. Name it.")
    return QMatrix(
        tuple(required_levels),
        tuple(
            q_row if len(steps_by_item[q_row.item]) > 1 else q_row._replace(step=None)
            for q_row in rows.values()
        ),
    )
