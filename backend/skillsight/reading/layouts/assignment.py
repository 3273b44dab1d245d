"""Assigns a role to every column and row of a plain table, from the mapping or by inference."""

from dataclasses import dataclass, replace

from skillsight.reading.headers import Role
from skillsight.reading.layouts import column_roles
from skillsight.reading.layouts.extra_rows import KEY_LABEL_PATTERN, remove_rows
from skillsight.reading.layouts.orientation import has_questions_as_rows, orient_table
from skillsight.reading.layouts.row_roles import infer_row_roles
from skillsight.reading.mapping import ColumnRole, RowRole, TableMapping, resolve_columns, resolve_rows
from skillsight.reading.tables import Table


@dataclass(frozen=True)
class RoleAssignment:
    """`table` has every row, after any transposition; `body` has only the students' rows.

    row_roles  by index in `table`; the default role is "student"
    """

    table: Table
    body: Table
    column_roles: list[Role]
    row_roles: dict[int, RowRole]
    mapped_columns: dict[int, ColumnRole]
    is_long: bool
    is_transposed: bool

    def find_columns(self, *roles: Role) -> list[int]:
        return [index for index, role in enumerate(self.column_roles) if role in roles]

    def find_rows(self, role: RowRole) -> list[int]:
        return sorted(row for row, row_role in self.row_roles.items() if row_role == role)

    def get_column_name(self, index: int) -> str:
        return column_roles.get_column_name(self.table, index, self.mapped_columns.get(index))


def assign_roles(table: Table, mapping: TableMapping, student_column: str | None = None) -> RoleAssignment:
    """`student_column` identifies the students of a long table; a wide one uses `identify_students`."""
    is_transposed = bool(mapping.transpose) or (mapping.is_empty and has_questions_as_rows(table))
    table = orient_table(table, is_transposed)
    mapped_rows = resolve_rows(table, mapping)
    if header_rows := [row for row, role in mapped_rows.items() if role == "headings"]:
        table = replace(table, headers=table.get_row(max(header_rows)), has_header_row=True)
        for row in range(max(header_rows)):
            mapped_rows.setdefault(row, "ignore")
    mapped_columns = resolve_columns(table, mapping)

    roles = column_roles.merge_header_roles(table, mapped_columns)
    long_roles = column_roles.infer_long_roles(table, roles, mapped_columns, student_column)
    row_roles = infer_row_roles(table, long_roles or roles, mapped_rows, is_long=bool(long_roles))
    body = remove_rows(table, row_roles, mapped_rows)
    if long_roles or not len(body):
        roles = long_roles or roles
    else:
        keyed_indices = {
            index
            for row, role in row_roles.items()
            if role == "key"
            for index, cell in enumerate(table.get_row(row))
            if cell and not (index == 0 and (row in mapped_rows or KEY_LABEL_PATTERN.fullmatch(cell)))
        }
        roles = column_roles.infer_wide_roles(body, roles, mapped_columns, keyed_indices)
    return RoleAssignment(table, body, roles, row_roles, mapped_columns, bool(long_roles), is_transposed)
