"""Formats the output of `AnalysisResult.to_dict` for pages, PDFs and the terminal."""

from collections.abc import Mapping
from typing import Any

from skillsight.exports.labels import format_p_value
from skillsight.exports.spreadsheets import ExportTable, add_convergence_warning
from skillsight.formatting import MISSING_TEXT, format_number, format_percent

Json = Mapping[str, Any]
_P_VALUE_HEADERS = ("p", "Adjusted p", "PPP")


def format_statistic(statistic: Json) -> str:
    value = statistic["value"]
    style = statistic["style"]
    if value is None or style in ("number", "text"):
        return format_table_cell(value)
    if style == "p":
        return format_p_value(value)
    return format_percent(value, 1) if style == "share" else format_number(value)


def list_undefined_reasons(analysis_result: Json) -> list[str]:
    """The distinct reasons for undefined statistics. Each names its statistic, so labels are omitted."""
    reasons = (statistic["reason"] for statistic in analysis_result["figures"])
    return list(dict.fromkeys(filter(None, reasons)))


def format_table_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, int | float):
        return format_number(value, 0 if isinstance(value, int) else 1 if abs(value) >= 100 else 3)
    return MISSING_TEXT if value is None else str(value)


def format_rows(table: Json, max_row_count: int) -> list[list[str]]:
    """The first `max_row_count` rows of `table`, as text."""
    p_value_headers = {*_P_VALUE_HEADERS, *table.get("p_value_columns", ())}
    columns = [
        [
            format_p_value(value) if header in p_value_headers else format_table_cell(value)
            for value in values[:max_row_count]
        ]
        for header, values in table["columns"].items()
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def build_analysis_tables(analysis_result: Json, converged: bool = True) -> dict[str, ExportTable]:
    return {
        table["name"]: add_convergence_warning(table["columns"], converged)
        for table in analysis_result["tables"]
    }
