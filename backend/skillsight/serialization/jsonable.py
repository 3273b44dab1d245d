"""Converts values to the types that JSON accepts."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

# Columns by header.
ColumnTable = dict[str, Any]

_JSON_SCALAR_TYPES = {str, int, bool, type(None)}


def to_jsonable(value: Any) -> Any:
    """Converts nested mappings, sequences and arrays to dicts, lists and Python scalars.

    NaN and infinity become None. Any other object raises TypeError: it needs a serializer with literal keys.
    """
    if isinstance(value, np.ndarray | np.generic):
        return _convert_array(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [element if type(element) in _JSON_SCALAR_TYPES else to_jsonable(element) for element in value]
    if isinstance(value, Mapping):
        return {key: to_jsonable(element) for key, element in value.items()}
    if isinstance(value, str | int | None):
        return value
    raise TypeError(f"value has the type {type(value).__name__}, which has no JSON representation")


def records_to_columns(records: list[dict[str, Any]]) -> ColumnTable:
    """The scalar fields of `records` as columns, with None where a record lacks the key."""
    headers = dict.fromkeys(
        key for record in records for key, value in record.items() if not isinstance(value, dict | list)
    )
    return {header: [record.get(header) for record in records] for header in headers}


def columns_to_records(table: ColumnTable) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _convert_array(array: np.ndarray | np.generic) -> Any:
    if array.dtype.kind == "O":
        return to_jsonable(array.tolist())
    if array.dtype.kind != "f" or (is_finite := np.isfinite(array)).all():
        return array.tolist()
    return np.where(is_finite, array, np.array(None)).tolist()
