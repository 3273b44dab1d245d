"""The stored format of an Upload. The header refers to each array by its name in the archive."""

import datetime
from typing import Any

import numpy as np

from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import CellLines, ParsedResponses, SourceColumn
from skillsight.reading.upload import Upload
from skillsight.serialization import archive

type Arrays = dict[str, np.ndarray]


def serialize_upload(upload: Upload) -> bytes:
    arrays: Arrays = {}
    header: dict[str, Any] = {
        "sheets": [_serialize_responses(responses, arrays) for responses in upload.sheets],
        "tabs": upload.tabs,
    }
    header |= {"has_file_sheets": upload.has_file_sheets, "last_number": upload.last_number}
    return archive.pack_archive(header, arrays)


def deserialize_upload(content: bytes) -> Upload:
    header, arrays = archive.unpack_archive(content)
    return Upload(
        sheets=tuple(_deserialize_responses(record, arrays) for record in header["sheets"]),
        tabs=tuple(header["tabs"]),
        has_file_sheets=header.get("has_file_sheets", False),
        last_number=header.get("last_number", 0),
    )


def _serialize_responses(responses: ParsedResponses, arrays: Arrays) -> dict[str, Any]:
    return {
        "source": responses.source,
        "tab": responses.tab,
        "layout": responses.layout,
        "kind": responses.kind,
        "fields": [_serialize_column(column, arrays) for column in responses.fields],
        "lines": _add_array(arrays, responses.line_numbers),
        "notices": responses.notices,
        "named": responses.has_question_names,
        "zero_point_items": responses.zero_point_items,
        "ambiguities": responses.ambiguities,
        "number": responses.number,
        "date": responses.date and responses.date.isoformat(),
    }


def _deserialize_responses(record: dict[str, Any], arrays: Arrays) -> ParsedResponses:
    return ParsedResponses(
        source=record["source"],
        tab=record["tab"],
        layout=record["layout"],
        kind=record["kind"],
        fields=[_deserialize_column(column, arrays) for column in record["fields"]],
        line_numbers=arrays[record["lines"]],
        notices=tuple(record["notices"]),
        has_question_names=record["named"],
        zero_point_items=tuple(record.get("zero_point_items", ())),
        ambiguities=tuple(record.get("ambiguities", ())),
        number=record.get("number", 0),
        date=datetime.date.fromisoformat(record["date"]) if record.get("date") else None,
    )


def _serialize_column(column: SourceColumn, arrays: Arrays) -> dict[str, Any]:
    return {
        "name": column.name,
        "cells": [column.cells.values, _add_array(arrays, column.cells.codes)],
        "answers": [column.answers.values, _add_array(arrays, column.answers.codes)]
        if column.answers
        else None,
        "role": column.role,
        "label": column.label,
        "maximum": column.maximum,
        "key": column.key,
        "lines": None if column.line_numbers is None else _serialize_lines(column.line_numbers, arrays),
    }


def _deserialize_column(record: dict[str, Any], arrays: Arrays) -> SourceColumn:
    values, codes_name = record["cells"]
    option_record = record.get("answers")
    return SourceColumn(
        name=record["name"],
        cells=Column(values, arrays[codes_name]),
        role=record["role"],
        label=record["label"],
        maximum=record["maximum"],
        key=record["key"],
        line_numbers=_deserialize_lines(record["lines"], arrays),
        answers=Column(option_record[0], arrays[option_record[1]]) if option_record else None,
    )


def _serialize_lines(lines: CellLines, arrays: Arrays) -> str:
    """[2, cell]: the differences between successive rows and line numbers, which compress well."""
    return _add_array(arrays, np.diff([lines.rows, lines.numbers], prepend=0).astype(np.int32))


def _deserialize_lines(name: str | None, arrays: Arrays) -> CellLines | None:
    if name is None:
        return None
    if arrays[name].ndim == 1:  # Version 1 stored a line number for every row.
        rows = np.flatnonzero(arrays[name])
        return CellLines(rows, arrays[name][rows])
    return CellLines(*arrays[name].cumsum(axis=1, dtype=np.int32))


def _add_array(arrays: Arrays, array: np.ndarray) -> str:
    """Adds `array` to `arrays` under a new name, and returns the name."""
    name = f"array{len(arrays)}"
    arrays[name] = array
    return name
