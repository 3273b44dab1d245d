"""Data frames, mappings of columns and arrays as tables."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.cells import format_cell
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES, infer_role
from skillsight.reading.tables.cleaning import clean_column
from skillsight.reading.tables.table import Table


def convert_frame(source: Any, source_name: str) -> Table:
    headers: list[str] | None
    source = _normalize_source(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        headers, arrays = _split_pandas_frame(source)
    elif isinstance(source, Mapping) or hasattr(source, "columns"):
        names = list(getattr(source, "column_names", None) or getattr(source, "columns", source))
        headers = [format_cell(name) for name in names]
        arrays = [_convert_to_array(source[name]) for name in names]
    else:
        array = _convert_to_array(source)
        headers = None
        arrays = list(array.T) if array.ndim == 2 else []
    shapes = {array.shape for array in arrays}
    if len(shapes) != 1 or arrays[0].ndim != 1 or not len(arrays[0]):
        raise InputError(
            f"{source_name} is not a table. Give a path, a data frame or a two-dimensional array, "
            "with at least one row and columns of equal length."
        )
    limits.check_limit(source_name, len(arrays) * len(arrays[0]), limits.MAX_CELLS, "cells")
    return build_table(source_name, headers, [build_column(array) for array in arrays])


def build_table(source: str, headers: list[str] | None, columns: list[Column]) -> Table:
    """Build a Table for a format that stores `headers` separately from its rows."""
    row_count = len(columns[0]) if columns else 0
    limits.check_limit(source, len(columns) * row_count, limits.MAX_CELLS, "cells")
    lines = np.arange(1, row_count + 1)
    return Table(
        source, None, headers or [""] * len(columns), columns, lines, has_header_row=headers is not None
    )


def _normalize_source(source: Any) -> Any:
    """Rows that carry their own headers, as a mapping of columns; Series, as a frame that aligns them."""
    if isinstance(source, Mapping) and any(hasattr(cells, "iloc") for cells in source.values()):
        import pandas

        with suppress(ValueError):  # columns of unequal length, which the caller refuses
            return pandas.DataFrame(source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return {name: source[name] for name in source.dtype.names}
    if isinstance(source, list | tuple) and source:
        first_row = source[0]
        if all(isinstance(row, Mapping) for row in source):
            names = dict.fromkeys(name for row in source for name in row)
            return {name: [row.get(name) for row in source] for name in names}
        has_header_row = isinstance(first_row, list | tuple) and any(map(is_row_identifier, first_row))
        if has_header_row and len(set(first_row)) == len(first_row) and _convert_to_array(source).ndim == 2:
            return dict(zip(first_row, _convert_to_array(source)[1:].T, strict=True))
    return source


def is_row_identifier(header: object) -> bool:
    return infer_role(str(header)) in (*IDENTITY_ROLES, "item")


def _split_pandas_frame(frame: Any) -> tuple[list[str] | None, list[np.ndarray]]:
    has_default_headers = list(frame.columns) == list(range(frame.shape[1]))
    # The index holds the ids, unless it only counts rows or a column has them.
    has_ids = any(map(is_row_identifier, frame.columns))
    if any(frame.index.names) or not (has_ids or np.array_equal(frame.index, np.arange(len(frame)))):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    arrays = [
        cells.to_numpy() if cells.dtype.kind in "iuf" else cells.to_numpy(object, na_value=None)
        for _, cells in frame.items()
    ]
    return None if has_default_headers else [format_cell(header) for header in frame.columns], arrays


def _convert_to_array(cells: Any) -> np.ndarray:
    if np.ma.isMaskedArray(cells):
        return np.ma.filled(cells.astype(float), np.nan)
    return np.array(cells, object) if isinstance(cells, list | tuple) else np.asarray(cells)


def build_column(cells: np.ndarray) -> Column:
    if cells.dtype.kind in "biuf":
        cells = np.ascontiguousarray(cells)
        is_nan = cells != cells
        codes = np.where(is_nan, 0, cells).clip(0, 99).astype(np.uint8)
        if ((codes == cells) | is_nan).all():
            return Column.from_codes([*map(str, range(100)), ""], np.where(is_nan, 100, codes))
    if cells.dtype == np.float32:  # Widened directly, 0.1 would be 0.100000001490116.
        cells = cells.astype(str).astype(float)
    return clean_column(Column.from_cells(map(format_cell, cells.tolist())))
