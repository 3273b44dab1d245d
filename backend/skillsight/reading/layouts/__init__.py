"""The layouts of response files.

Each file under `importers` has one function, `read_sheet(table)`, which returns ParsedResponses if it
recognizes the table and None otherwise. To add an importer, add a file there. Any other table gets a role
for each column and row (`assignment`), and is read as `long` or `wide`.
"""

import pkgutil
from dataclasses import replace
from importlib import import_module

import numpy as np

from skillsight.reading import limits
from skillsight.reading.layouts import importers, long, wide
from skillsight.reading.layouts.assignment import assign_roles
from skillsight.reading.layouts.column_roles import SOURCE_COLUMN_ROLES, get_column_name, get_replaced_roles
from skillsight.reading.layouts.extra_rows import find_summary_rows, remove_rows
from skillsight.reading.mapping import ColumnRole, TableMapping, resolve_columns, resolve_rows
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_IMPORTERS = [
    import_module(f"{importers.__name__}.{file.name}") for file in pkgutil.iter_modules(importers.__path__)
]


def build_parsed_file(
    table: Table, mapping: TableMapping, student_column: str | None = None
) -> ParsedResponses:
    parsed_file = _read_export(table, mapping)
    if parsed_file is None:
        assignment = assign_roles(table, mapping, student_column)
        _require_rows(assignment.body)
        parsed_file = (long if assignment.is_long else wide).read_sheet(assignment)
    limits.check_limit(table.source, len(parsed_file.line_numbers), limits.MAX_STUDENTS, "students")
    limits.check_limit(
        table.source, len(parsed_file.find_source_columns("question")), limits.MAX_QUESTIONS, "questions"
    )
    return parsed_file


def _require_rows(table: Table) -> None:
    if not len(table):
        raise table.build_error(
            "there are headings but no students below them. Check that the file is complete."
        )


def _read_export(table: Table, mapping: TableMapping) -> ParsedResponses | None:
    """None unless `table` is a known export and `mapping` leaves its questions to the importer."""
    if (
        mapping.transpose
        or {"question", "score", "maximum", "key"} & set(mapping.columns.values())
        or set(mapping.rows.values()) - {"student", "ignore"}
    ):
        return None
    mapped_rows = resolve_rows(table, mapping)
    body = remove_rows(table, dict.fromkeys(find_summary_rows(table), "ignore") | mapped_rows, mapped_rows)
    _require_rows(body)
    parsed_file = next(filter(None, (layout.read_sheet(body) for layout in _IMPORTERS)), None)
    return parsed_file and _override_details(parsed_file, table, resolve_columns(table, mapping))


def _override_details(
    parsed_file: ParsedResponses, table: Table, mapped_columns: dict[int, ColumnRole]
) -> ParsedResponses:
    """`parsed_file` with `mapped_columns` replacing the student columns that its importer selected."""
    if not mapped_columns:
        return parsed_file
    rows = np.searchsorted(table.line_numbers, parsed_file.line_numbers)
    headers = {table.headers[index] for index in mapped_columns}
    replaced_roles = get_replaced_roles(mapped_columns)
    overriding_columns = [
        SourceColumn(
            get_column_name(table, index, role), table.columns[index].take(rows), SOURCE_COLUMN_ROLES[role]
        )
        for index, role in mapped_columns.items()
        if role != "ignore"
    ]
    other_columns = [
        source_column
        for source_column in parsed_file.fields
        if source_column.role == "question"
        or (source_column.name not in headers and source_column.role not in replaced_roles)
    ]
    return replace(parsed_file, fields=overriding_columns + other_columns)
