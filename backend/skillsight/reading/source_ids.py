"""Records the original ID values of a pandas data frame, so that result tables can be joined to it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import date, datetime
from typing import Any
from uuid import UUID

from skillsight.data import Dataset
from skillsight.reading.headers import IDENTITY_ROLES, infer_role
from skillsight.reading.tables.frames import build_column

# The ID types that JSON lacks, by their stored tag. `datetime` is a subclass of `date`, so it is first.
_TAGGED_TYPES: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (datetime, datetime.fromisoformat),
    "date": (date, date.fromisoformat),
    "uuid": (UUID, UUID),
}


def decode_source_id(value: Any) -> Any:
    """The frame's original value for `value` of `Dataset.source_ids`."""
    if isinstance(value, dict):
        return _TAGGED_TYPES[value["type"]][1](value["text"])
    return value


def _encode_source_id(value: Any) -> Any:
    """`value` in a JSON-serializable form, or None if its type is unsupported."""
    for tag, (value_type, _) in _TAGGED_TYPES.items():
        if isinstance(value, value_type):
            return {"type": tag, "text": str(value)}
    return value if isinstance(value, str | int | float) else None


def attach_source_ids(data: Dataset, source: Any) -> Dataset:
    """Sets `data.source_ids` if `source` is a pandas data frame."""
    if not (hasattr(source, "iloc") and hasattr(source, "columns")):
        return data
    source_ids = {"student": _match_row_numbers(source, data.students)}
    if source_ids["student"] is None:
        source_ids["student"] = _match_column(source, set(data.students), IDENTITY_ROLES)
    if data.occasions:
        source_ids["occasion"] = _match_column(source, set(data.occasions), ["occasion"])
    return replace(data, source_ids={key: ids for key, ids in source_ids.items() if ids is not None})


def _match_row_numbers(frame: Any, students: list[str]) -> dict[str, Any] | None:
    """The index of a frame without IDs, whose students are called "Row 1" and so on."""
    if not students or not students[0].startswith("Row ") or frame.index.dtype.kind != "i":
        return None
    if any(infer_role(str(header)) in IDENTITY_ROLES for header in frame.columns):
        return None
    index_by_label = {f"Row {number}": index for number, index in enumerate(frame.index.tolist(), 1)}
    if not all(student in index_by_label for student in students):
        return None
    return {student: index_by_label[student] for student in students}


def _match_column(frame: Any, labels: set[str], roles: Collection[str]) -> dict[str, Any] | None:
    """The cells that differ from their label, in the column that has all `labels`. None for integers."""
    columns = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [cells for _, cells in frame.items()] + columns
    for cells in sorted(columns, key=lambda cells: infer_role(str(cells.name)) not in roles):
        values = cells.dropna().drop_duplicates().to_numpy(object)
        if len(values) < len(labels):
            continue
        column = build_column(values)
        value_by_label = dict(
            zip((column.values[code] for code in column.codes.tolist()), values, strict=True)
        )
        if labels <= value_by_label.keys():
            if cells.dtype.kind in "iu":
                return None
            return {
                label: source_id
                for label, value in value_by_label.items()
                if label in labels and (source_id := _encode_source_id(value)) not in (None, label)
            }
    return None
