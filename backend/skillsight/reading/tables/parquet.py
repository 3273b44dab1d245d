"""Parquet files."""

from typing import Any

import numpy as np
import pyarrow as pa

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.cells import format_cell
from skillsight.reading.column import Column
from skillsight.reading.tables.cleaning import clean_column
from skillsight.reading.tables.frames import build_column, build_table, is_row_identifier
from skillsight.reading.tables.table import Table

_UNNAMED_INDEX = "__index_level_0__"


def read_parquet(name: str, content: bytes) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        limits.check_limit(name, file.metadata.num_columns, limits.MAX_COLUMNS, "columns")
        limits.check_limit(
            name, file.metadata.num_rows * file.metadata.num_columns, limits.MAX_CELLS, "cells"
        )
        table = file.read()
        columns = list(zip(table.column_names, map(_convert_column, table.columns), strict=True))
    except pa.ArrowException, OSError:
        raise InputError(f"{name} is a damaged or unsupported Parquet file. Save it again.") from None
    columns = _restore_pandas_index(columns, (table.schema.pandas_metadata or {}).get("index_columns", []))
    return build_table(name, [header for header, _ in columns], [column for _, column in columns])


def _convert_column(cells: Any) -> Column:
    if pa.types.is_floating(cells.type):
        return build_column(cells.to_numpy())
    if pa.types.is_nested(cells.type):
        return clean_column(Column.from_cells(map(format_cell, cells.to_pylist())))
    # Through text, as a float would round a long integer id.
    encoded_cells = cells.cast(pa.large_string()).fill_null("").combine_chunks().dictionary_encode()
    return clean_column(
        Column.from_codes(encoded_cells.dictionary.to_pylist(), encoded_cells.indices.to_numpy())
    )


def _restore_pandas_index(columns: list[tuple[str, Column]], indices: list[Any]) -> list[tuple[str, Column]]:
    """pandas stores an index as the last column, or a range in the metadata alone. It may hold the ids."""
    has_ids = any(is_row_identifier(header) for header, _ in columns)
    index_columns = []
    for index in indices:
        if isinstance(index, str):
            header = "" if index == _UNNAMED_INDEX else index
            index_columns += [(header, column) for name, column in columns if name == index]
        elif columns and (index["name"] or index["start"]):
            values = index["start"] + index["step"] * np.arange(len(columns[0][1]))
            index_columns.append((format_cell(index["name"]), build_column(values)))
    data_columns = [(header, column) for header, column in columns if header not in indices]
    return [(header, column) for header, column in index_columns if header or not has_ids] + data_columns
