"""Every table of a result, as a data frame."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas

from skillsight.errors import require_choice
from skillsight.exports.outputs import build_result_tables
from skillsight.exports.spreadsheets import add_convergence_warning
from skillsight.notebook.frames import build_frame
from skillsight.results.diagnosis import Thresholds
from skillsight.results.profile_posterior import compute_profile_posterior
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult
from skillsight.results.students import build_identity_columns
from skillsight.serialization.jsonable import ColumnTable, records_to_columns
from skillsight.teaching.dashboard import build_teaching_tables


def build_result_frame(result: ScoringResult, name: str, thresholds: Thresholds) -> pandas.DataFrame:
    """Looks up `name` in each table source, in ascending order of cost."""
    if builder := _list_builders(result).get(name):
        frame = builder()
    elif name in (tables := build_result_tables(result, thresholds)):
        frame = build_frame(tables[name], result.data)
    else:
        teaching_tables = build_teaching_tables(result, thresholds)
        require_choice("table", name, [*tables, *teaching_tables, *_list_builders(result)])
        frame = build_frame(teaching_tables[name], result.data)
    if name == "profiles":
        frame.insert(0, "profile", result.model.space.list_profile_labels(result.model.classes.profiles))
    # The first column gives the row count.
    warning_table = add_convergence_warning({"": frame.index}, result.calibration.summary["fit"]["converged"])
    return frame.assign(**{header: cells for header, cells in warning_table.items() if header})


def list_result_tables(result: ScoringResult) -> list[str]:
    return [*build_result_tables(result), *build_teaching_tables(result), *_list_builders(result)]


def _list_builders(result: ScoringResult) -> dict[str, Callable[[], pandas.DataFrame]]:
    """The tables that are too large or too slow to compute eagerly, as functions by table name."""
    frame_builders: dict[str, Callable[[], pandas.DataFrame]] = {
        "posterior": lambda: _label_rows(result, *compute_profile_posterior(result)),
        "predictions": lambda: _label_rows(result, list(result.data.q.items), result.predict()),
    }
    if isinstance(result, Result) and result.estimate.draws is not None:
        frame_builders |= {
            name: partial(_build_sampler_frame, result, name)
            for name in ("draws", "convergence", "predictive")
        }
    return frame_builders


def _label_rows(result: ScoringResult, headers: list[str], values: np.ndarray) -> pandas.DataFrame:
    """The ID columns, followed by `values` [row, header]."""
    identity_frame = build_frame(build_identity_columns(result.data), result.data)
    return pandas.concat([identity_frame, pandas.DataFrame(values, columns=headers)], axis=1)


def _build_sampler_frame(result: Result, name: str) -> pandas.DataFrame:
    if name == "predictive":
        return build_frame(records_to_columns([result.predictive().to_dict()]))
    table: ColumnTable = result.draws.table() if name == "draws" else result.draws.summary
    return build_frame(table)
