"""A preview of a table with the role of each column and row, for editing a mapping."""

from pydantic import BaseModel, Field

from skillsight.reading.layouts.assignment import RoleAssignment, assign_roles
from skillsight.reading.layouts.column_roles import SOURCE_COLUMN_ROLES
from skillsight.reading.mapping import ColumnRole, RowRole, TableMapping
from skillsight.reading.tables import Table

MAX_SAMPLE_ROWS = 60
MAX_SAMPLE_CELLS = 6000
MAX_CELL_LENGTH = 60
MAX_TRANSPOSABLE_ROWS = 200
_LAST_ROW_COUNT = 4
_COLUMN_ROLES: dict[str, ColumnRole] = {
    **{field_role: role for role, field_role in SOURCE_COLUMN_ROLES.items()},
    "item": "question",
    "private": "ignore",
}


class ColumnView(BaseModel):
    heading: str
    role: ColumnRole
    is_private: bool = Field(description="Whether its cells were deleted as IP addresses or locations.")


class RowView(BaseModel):
    number: int
    role: RowRole
    cells: list[str]


class TableView(BaseModel):
    """`rows` are the first and last rows, and every row that is not a student's."""

    tab: str | None
    transpose: bool
    row_count: int
    columns: list[ColumnView]
    rows: list[RowView]


def build_views(table: Table, mapping: TableMapping) -> list[TableView]:
    """The table under `mapping` and, if it is small, with its rows and columns swapped."""
    assignment = assign_roles(table, mapping)
    views = [_build_view(assignment)]
    if assignment.is_transposed or (
        table.has_header_row and len(assignment.body) and len(table) <= MAX_TRANSPOSABLE_ROWS
    ):
        views.append(_build_view(assign_roles(table, TableMapping(transpose=not assignment.is_transposed))))
    return views


def _build_view(assignment: RoleAssignment) -> TableView:
    table, roles = assignment.table, list(assignment.column_roles)
    # As in `questions.infer_question_names`: without score or letter columns, assume free-text answers.
    text_indices = [index for index in assignment.find_columns("other") if index]
    if not assignment.is_long and "question" not in roles and len(text_indices) > 2:
        roles = ["question" if index in text_indices else role for index, role in enumerate(roles)]
    max_row_count = min(max(MAX_SAMPLE_CELLS // len(roles), 8), 12 if assignment.is_long else MAX_SAMPLE_ROWS)
    rows = range(len(table))
    special_rows = [row for row, role in assignment.row_roles.items() if role != "student"]
    preview_rows = sorted(
        {*rows[: max_row_count - _LAST_ROW_COUNT], *rows[-_LAST_ROW_COUNT:], *special_rows[:200]}
    )
    return TableView(
        tab=table.tab,
        transpose=assignment.is_transposed,
        row_count=len(table),
        columns=[
            ColumnView(heading=header, role=_COLUMN_ROLES.get(role, "detail"), is_private=role == "private")
            for header, role in zip(table.headers, roles, strict=True)
        ],
        rows=[
            RowView(
                number=table.line_numbers[row],
                role=assignment.row_roles.get(row, "student"),
                cells=[cell[:MAX_CELL_LENGTH] for cell in table.get_row(row)],
            )
            for row in preview_rows
        ],
    )
