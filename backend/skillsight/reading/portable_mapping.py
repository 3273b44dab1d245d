"""A mapping in a form that applies to another table with the same headers.

Headers and row labels can be students' names, so only their digests are recorded. Rows are recorded by
label, never by number: in the next file, that number may be a student's row.
"""

import hashlib
import json
from collections import Counter

from pydantic import BaseModel

from skillsight.reading.cells import normalize_text
from skillsight.reading.layouts.assignment import assign_roles
from skillsight.reading.layouts.extra_rows import list_outer_rows
from skillsight.reading.layouts.orientation import orient_table
from skillsight.reading.layouts.privacy import is_private
from skillsight.reading.mapping import ColumnRole, RowRole, TableMapping
from skillsight.reading.tables import Table

_PERSON_ROLES = ("student", "name", "first_name", "last_name", "email")


class PortableMapping(BaseModel):
    """`columns` and `rows` are keyed by the digest of a header or label."""

    columns: dict[str, ColumnRole]
    rows: dict[str, RowRole]
    transpose: bool


def compute_headers_digest(table: Table) -> str | None:
    """A digest of the normalized headers, or None if `table` has no header row."""
    return (
        _compute_digest([normalize_text(header) for header in table.headers])
        if table.has_header_row
        else None
    )


def generalize_mapping(table: Table, mapping: TableMapping) -> PortableMapping:
    assignment = assign_roles(table, mapping)
    inferred_rows = assign_roles(table, mapping.model_copy(update={"rows": {}})).row_roles
    oriented_table = orient_table(table, assignment.is_transposed)
    column_digests = _list_column_digests(oriented_table)
    return PortableMapping(
        columns={column_digests[index]: role for index, role in assignment.mapped_columns.items()},
        rows={
            digest: role
            for row, digest in _get_row_digests(oriented_table, assignment.mapped_columns).items()
            if (role := assignment.row_roles.get(row, "student")) != inferred_rows.get(row, "student")
        },
        transpose=assignment.is_transposed,
    )


def specialize_mapping(table: Table, portable_mapping: PortableMapping) -> TableMapping:
    oriented_table = orient_table(table, portable_mapping.transpose)
    columns = {
        index: portable_mapping.columns[digest]
        for index, digest in enumerate(_list_column_digests(oriented_table))
        if digest in portable_mapping.columns and not is_private(oriented_table, index)
    }
    row_digests = _get_row_digests(oriented_table, columns) if portable_mapping.rows else {}
    return TableMapping(
        columns={f"#{index + 1}": role for index, role in columns.items()},
        rows={
            str(oriented_table.line_numbers[row]): portable_mapping.rows[digest]
            for row, digest in row_digests.items()
            if digest in portable_mapping.rows
        },
        transpose=portable_mapping.transpose,
    )


def _list_column_digests(table: Table) -> list[str]:
    counts, digests = Counter[str](), []
    for header in map(normalize_text, table.headers):
        counts[header] += 1
        digests.append(_compute_digest([header, counts[header]]))
    return digests


def _get_row_digests(table: Table, column_roles: dict[int, ColumnRole]) -> dict[int, str]:
    """The digest of each outer row's label, if no other outer row has the same label."""
    identity_columns = [
        table.columns[index] for index, role in sorted(column_roles.items()) if role in _PERSON_ROLES
    ]
    labels = {
        row: normalize_text(" ".join(column[row] for column in identity_columns))
        or normalize_text(table.columns[0][row])
        for row in list_outer_rows(table)
    }
    counts = Counter(labels.values())
    return {row: _compute_digest(label) for row, label in labels.items() if counts[label] == 1}


def _compute_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
