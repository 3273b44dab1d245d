"""Data frames of datasets, Q-matrices and analyses, with the original ID values of the input."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas
from pandas import DataFrame

from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.errors import require_choice
from skillsight.evaluation import AnalysisResult
from skillsight.reading.source_ids import decode_source_id
from skillsight.results.students import build_identity_columns

# The key of `Dataset.source_ids` for each header of an ID column.
_ID_KEYS = {
    "student": "student",
    "Student": "student",
    "occasion": "occasion",
    "Occasion": "occasion",
    "from_occasion": "occasion",
    "to_occasion": "occasion",
    "last_assessed": "occasion",
}
# Text that converts to an int64 and back unchanged, unlike "007".
_INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,17}")


def build_frame(table: Mapping[str, Any], data: Dataset | None = None) -> DataFrame:
    """`data` supplies the original values of the ID columns. A column of only None becomes NaN."""
    frame = DataFrame(dict(table))
    for header in frame.columns:
        if data is not None and header in _ID_KEYS and frame[header].dtype == "str":
            frame[header] = _restore_ids(frame[header], data, _ID_KEYS[header])
        elif frame[header].dtype == object and frame[header].isna().all():
            frame[header] = np.nan
    return frame


def build_dataset_frame(data: Dataset, table: str) -> DataFrame:
    require_choice("table", table, ("responses", "q"))
    if table == "q":
        return build_q_frame(data.q)
    scores = DataFrame(data.scores, columns=list(data.q.items))
    if (is_missing := data.scores == MISSING).any():
        scores = scores.mask(is_missing)
    return pandas.concat(
        [build_frame(build_identity_columns(data), data), DataFrame(data.roster), scores], axis=1
    )


def build_q_frame(q: QMatrix) -> DataFrame:
    labels = DataFrame(
        {
            field_name: [getattr(row, field_name) for row in q.rows]
            for field_name in ("item", "strategy", "step", "testlet")
        }
    )
    level_frame = DataFrame([row.required_levels for row in q.rows], columns=list(q.skills))
    return pandas.concat(
        [labels.dropna(axis=1, how="all").astype(object).infer_objects(), level_frame], axis=1
    )


def build_analysis_frame(analysis_result: AnalysisResult, table: str | None) -> DataFrame:
    tables = {table.name: table.columns for table in analysis_result.tables}
    record = analysis_result.to_dict()
    tables.setdefault(
        "statistics", DataFrame(record["figures"], columns=["name", "label", "value", "reason"])
    )
    if analysis_result.suggestions:
        tables.setdefault("suggestions", DataFrame(record["suggestions"]))
    name = next(iter(tables)) if table is None else table
    require_choice("table", name, tables)
    return build_frame(tables[name], analysis_result.data)


def build_evaluation_frame(evaluation: Mapping[str, AnalysisResult], table: str) -> DataFrame:
    require_choice("table", table, ("findings", "statistics"))
    if table == "findings":
        rows: list[tuple[Any, ...]] = [
            (name, analysis_result.verdict, analysis_result.sentence)
            for name, analysis_result in evaluation.items()
        ]
        return DataFrame(rows, columns=["analysis", "verdict", "sentence"])
    rows = [
        (name, statistic.name, statistic.label, statistic.value, statistic.reason)
        for name, analysis_result in evaluation.items()
        for statistic in analysis_result.figures
    ]
    return DataFrame(rows, columns=["analysis", "name", "label", "value", "reason"])


def _restore_ids(cells: pandas.Series, data: Dataset, key: str) -> pandas.Series:
    """`cells` as their `data.source_ids` values, or else as integers if all IDs are integer strings."""
    labels = data.students if key == "student" else data.occasions
    if key in data.source_ids:
        id_by_label = {label: decode_source_id(value) for label, value in data.source_ids[key].items()}
    else:
        is_integer = all(map(_INTEGER_PATTERN.fullmatch, labels))
        id_by_label = {label: int(label) for label in labels} if is_integer else {}
    if not id_by_label:
        return cells
    return pandas.Series([id_by_label.get(label, label) for label in cells.tolist()], cells.index)
