"""Writes tables as CSV and xlsx files, with no cell that a spreadsheet would evaluate."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from xlsxturbo import dfs_to_xlsx

from skillsight.errors import InputError

# Columns by header: lists or arrays of strings, numbers, booleans and None.
ExportTable = Mapping[str, Iterable[Any]]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
DECIMALS = 6
MAX_SHEET_ROWS = 1_048_575
_BUILTIN_TYPES = {str, int, bool, type(None)}
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_csv(table: ExportTable) -> bytes:
    """UTF-8 with a byte order mark, which Excel requires. Formulas are escaped with an apostrophe."""
    text_buffer = io.StringIO()
    writer = csv.writer(text_buffer)
    writer.writerow(_escape_formulas(table))
    columns = (
        _convert_column(column) if _is_numeric(column) else _escape_formulas(_convert_column(column))
        for column in table.values()
    )
    writer.writerows(zip(*columns, strict=True))
    return text_buffer.getvalue().encode("utf-8-sig")


def to_xlsx(tables: Mapping[str, ExportTable]) -> bytes:
    """A workbook with a sheet for each table. Strings are typed as strings, so none is a formula."""
    buffer = io.BytesIO()
    dfs_to_xlsx(
        [(_build_sheet_frame(name, table), name[:31]) for name, table in tables.items()],
        buffer,
        header_format={"bold": True},
        freeze_panes=(1, 1),
        column_widths={"_all": 18},
        constant_memory=True,
    )
    return buffer.getvalue()


def _build_sheet_frame(name: str, table: ExportTable) -> object:
    import pandas  # Slow to import.

    columns = {header: _convert_column(column) for header, column in table.items()}
    if any(len(column) > MAX_SHEET_ROWS for column in columns.values()):
        raise InputError(f"The table {name} has more rows than a workbook holds. Download it as CSV.")
    return pandas.DataFrame(columns, dtype=object)


def _is_numeric(column: Iterable[Any]) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _convert_column(column: Iterable[Any]) -> list[Any]:
    """Built-in values, with None for NaN and infinity."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return np.where(np.isfinite(column), column.astype(float).round(DECIMALS), np.array(None)).tolist()
    if isinstance(column, np.ndarray) and column.dtype.kind != "O":
        return column.tolist()
    return [cell if type(cell) in _BUILTIN_TYPES else _convert_cell(cell) for cell in column]


def _convert_cell(cell: Any) -> Any:
    if isinstance(cell, float | np.floating):
        return round(float(cell), DECIMALS) if math.isfinite(cell) else None
    return cell.item() if isinstance(cell, np.generic) else str(cell)


def is_formula(cell: str) -> bool:
    """A lone hyphen is text in a spreadsheet, and Moodle's value for an absent grade."""
    return cell.startswith(_FORMULA_PREFIXES) and cell != "-"


def _escape_formulas(cells: Iterable[Any]) -> list[Any]:
    return [f"'{cell}" if type(cell) is str and is_formula(cell) else cell for cell in cells]


def add_convergence_warning(table: ExportTable, converged: bool) -> ExportTable:
    """Unless `converged`, adds a warning column, so that a copied row includes the warning."""
    row_count = len(list(next(iter(table.values()), [])))
    return table if converged else {**table, "fit warning": ["not converged"] * row_count}
