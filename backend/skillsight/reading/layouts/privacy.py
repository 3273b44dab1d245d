"""Columns of IP addresses and locations, which are not kept unless a mapping gives them a role."""

import re
from dataclasses import replace

import numpy as np

from skillsight.reading.column import Column
from skillsight.reading.tables import Table

_IP_ADDRESS_PATTERN = re.compile(r"\d{1,3}(\.\d{1,3}){3}|[\da-f]{1,4}:[\da-f:]*(::|:\w+:\w+:\w+:)[\da-f:]*")
REDACTED = "(not kept)"


def is_private(table: Table, index: int) -> bool:
    column = table.columns[index]
    if table.roles[index] == "private" and not set(column.values) <= {"0", "1", ""}:
        return True
    return column.values == [REDACTED] or (
        not column.is_empty and column.compute_proportion(_IP_ADDRESS_PATTERN.fullmatch) > 0.5
    )


def redact_private_columns(table: Table) -> Table:
    """`table` with REDACTED in every cell of its private columns, which keep their positions."""
    redacted_column = Column([REDACTED], np.zeros(len(table), np.uint8))
    columns = [
        redacted_column if is_private(table, index) else column for index, column in enumerate(table.columns)
    ]
    return replace(table, columns=columns)
