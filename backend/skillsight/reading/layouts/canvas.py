"""The student columns that both of Canvas's quiz exports begin with."""

from skillsight.reading.cells import parse_number
from skillsight.reading.headers import IDENTITY_ROLES, Role
from skillsight.reading.layouts.export_fields import (
    build_state_column,
    build_student_columns,
    find_timestamp_columns,
)
from skillsight.reading.parsed_responses import SourceColumn
from skillsight.reading.tables import Table

_MAX_SECTION_COLUMNS = 3


def read_student_columns(table: Table, indices: list[int], first_question_index: int) -> list[SourceColumn]:
    """Name and ids, unless the quiz is anonymous; then sections, submission time and attempt."""
    assumed_roles: dict[int, Role] = {first_question_index - 1: "attempt"}
    if min(find_timestamp_columns(table, indices), default=0) > _MAX_SECTION_COLUMNS:
        assumed_roles |= {0: "name", 1: "id"}
    source_columns = build_student_columns(table, indices, assumed_roles)
    attempts = next(
        (source_column.cells for source_column in source_columns if source_column.role == "attempt"), None
    )
    if attempts is not None and not any(
        source_column.role in IDENTITY_ROLES for source_column in source_columns
    ):
        # Without ids, only the attempt number identifies a repeated attempt.
        source_columns.append(
            build_state_column(
                attempts.map(lambda cell: "a later attempt" if (parse_number(cell) or 0) > 1 else "")
            )
        )
    return source_columns
