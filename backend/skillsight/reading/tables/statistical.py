"""SPSS and Stata files. User-missing and extended missing values are blank."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.cells import format_cell, parse_number, parse_points
from skillsight.reading.column import Column
from skillsight.reading.headers import infer_role
from skillsight.reading.tables.cleaning import clean_column
from skillsight.reading.tables.frames import build_column, build_table
from skillsight.reading.tables.table import Table

_CATEGORICAL_ROLES = ("name", "group", "version", "occasion", "item", "answer", "detail")


def read_statistical_file(name: str, content: bytes, format_name: str) -> Table:
    """`format_name` is "SPSS" or "Stata". The headers are the variables' names."""
    import pyreadstat

    read_file = pyreadstat.read_sav if format_name == "SPSS" else pyreadstat.read_dta
    try:
        _, metadata = read_file(io.BytesIO(content), metadataonly=True, output_format="dict")
        column_count = max(len(metadata.column_names), 1)
        limits.check_limit(name, column_count, limits.MAX_COLUMNS, "columns")
        limits.check_limit(name, (metadata.number_rows or 0) * column_count, limits.MAX_CELLS, "cells")
        # An SPSS header need not state the row count. One row past the limit makes build_table refuse.
        row_limit = limits.MAX_CELLS // column_count + 1
        variables, metadata = read_file(io.BytesIO(content), row_limit=row_limit, output_format="dict")
    except pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError:
        raise InputError(
            f"{name} is a damaged or unsupported {format_name} file. Save it again, or export it as CSV."
        ) from None
    columns = []
    for variable, values in variables.items():
        dtype = {"float": np.float32, "double": float}.get(metadata.readstat_variable_types[variable], object)
        is_numeric = all(isinstance(value, int | float | None) for value in set(values))  # Dates are not.
        column = build_column(np.array(values, dtype if is_numeric else object))
        columns.append(_apply_labels(variable, column, metadata.variable_value_labels.get(variable, {})))
    return build_table(name, list(variables), columns)


def _apply_labels(variable: str, column: Column, value_labels: Mapping[Any, str]) -> Column:
    """Replaces codes with their labels, unless the codes are scores."""
    labels = {format_cell(code): label for code, label in value_labels.items()}
    if not labels or (infer_role(variable) not in _CATEGORICAL_ROLES and _has_score_codes(column, labels)):
        return column
    return clean_column(column.map(lambda code: labels.get(code, code)))


def _has_score_codes(column: Column, labels: Mapping[str, str]) -> bool:
    """True for 0 "No credit", 1 "Full credit"; false for 1 "A", 2 "B" and for 1 "Correct", 2 "Incorrect"."""
    if any(code and code not in labels for code in column.values):
        return True
    points_by_code = {
        parse_number(code): parse_points(label)
        for code, label in labels.items()
        if parse_points(label) is not None
    }
    is_recoded = {0, 1} <= set(points_by_code.values()) and any(
        code != score for code, score in points_by_code.items()
    )
    has_letters = sum(len(label) == 1 and label.isalpha() for label in labels.values()) > 1
    return "0" in labels and not (is_recoded or has_letters)
