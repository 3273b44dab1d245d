"""User-assigned roles for a table's columns and rows, which override the inferred roles."""

import re
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from skillsight.errors import format_list
from skillsight.reading.cells import format_cell, normalize_text, quote_text
from skillsight.reading.choices import Choices
from skillsight.reading.name_matching import parse_pairs
from skillsight.reading.tables import Table

ColumnRole = Literal[
    "student", "name", "first_name", "last_name", "email", "class", "question", "score", "maximum", "key",
    "attempt", "occasion", "version", "weight", "detail", "ignore",
]  # fmt: skip
RowRole = Literal["student", "headings", "question", "maximum", "key", "class", "ignore"]

_EXAMPLES = {"columns": "player=student; #3=ignore", "rows": "2=maximum; 31=ignore"}


class TableMapping(BaseModel):
    """The roles of the columns and rows that are left out are guessed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    columns: dict[str, ColumnRole] = Field(
        default={},
        description=f'What each column is, by heading, position or range: "{_EXAMPLES["columns"]}; '
        f'Q1..Q9=question". The roles are {format_list(get_args(ColumnRole), max_count=99)}.',
    )
    rows: dict[str, RowRole] = Field(
        default={},
        description=f'What each row is, by number or label: "{_EXAMPLES["rows"]}". '
        f"The roles are {format_list(get_args(RowRole))}.",
    )
    transpose: bool | None = Field(
        default=None, description="Whether the questions are rows and the students are columns."
    )

    @field_validator("columns", "rows", mode="before")
    @classmethod
    def _parse_roles(cls, roles: Any, info: ValidationInfo) -> Any:
        assert info.field_name
        if isinstance(roles, str):
            roles = parse_pairs(roles, info.field_name, _EXAMPLES[info.field_name]) if roles.strip() else {}
        if isinstance(roles, dict):
            return {
                format_cell(selector): normalize_text(format_cell(role)) for selector, role in roles.items()
            }
        return roles

    @property
    def is_empty(self) -> bool:
        return not self.columns and not self.rows and self.transpose is None


class ReadOptions(Choices, TableMapping):
    """Every option that the command and the library take for a file of responses."""


def resolve_columns(table: Table, mapping: TableMapping) -> dict[int, ColumnRole]:
    """The assigned roles by column index. A later selector overrides an earlier one."""
    indices_by_header: dict[str, list[int]] = {}
    for index, header in enumerate(table.headers):
        indices_by_header.setdefault(normalize_text(header), []).append(index)

    def find_columns(selector: str) -> Sequence[int]:
        position = re.fullmatch(r"#(\d{1,6})", selector)
        if position and 0 < int(position[1]) <= len(table.columns):
            return [int(position[1]) - 1]
        indices = indices_by_header.get(normalize_text(selector), [])
        return [index for index in indices if table.headers[index] == selector] or indices

    roles: dict[int, ColumnRole] = {}
    for selector, role in mapping.columns.items():
        indices = find_columns(selector)
        first_selector, separator, last_selector = selector.partition("..")
        if not indices and separator:
            starts, ends = find_columns(first_selector.strip()), find_columns(last_selector.strip())
            indices = range(starts[0], ends[-1] + 1) if starts and ends else []
        if not indices:
            names = format_list(header or f"#{number}" for number, header in enumerate(table.headers, 1))
            raise table.build_error(
                f"there is no column {quote_text(selector)} (columns). Choose from {names}."
            )
        roles |= dict.fromkeys(indices, role)
    return roles


def resolve_rows(table: Table, mapping: TableMapping) -> dict[int, RowRole]:
    """The assigned roles by row index. A selector is a line number, or else the text of a cell."""
    roles: dict[int, RowRole] = {}
    for selector, role in mapping.rows.items():
        if re.fullmatch(r"[0-9]{1,9}", selector):
            matches = table.line_numbers == int(selector)
        else:
            matches = np.zeros(len(table), bool)
            for column in table.columns:
                if selector in column.values:
                    matches |= column.codes == column.values.index(selector)
        if not matches.any():
            raise table.build_error(
                f"there is no row {quote_text(selector)} below the headings (rows). Give its number in the "
                "file, or its label exactly as it is written."
            )
        roles |= dict.fromkeys(np.flatnonzero(matches).tolist(), role)
    return roles
