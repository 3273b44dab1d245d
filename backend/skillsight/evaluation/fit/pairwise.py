"""Tables, heat maps and notes for a statistic of item pairs. Each `values` is [pair], NaN if undefined."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillsight.evaluation.analysis_result import HeatMap, ResultTable, UndefinedStatisticError
from skillsight.evaluation.fit.margins import StepPairs

MIN_STUDENTS_PER_PAIR = 10
Z_SCALE_LIMIT = 6
_MAX_HEAT_MAP_STEPS = 100
_MAX_TABULATED_PAIRS = 30


def require_defined_pair(values: np.ndarray) -> None:
    if np.isnan(values).all():
        raise UndefinedStatisticError(
            f"No pair of items has varied answers from {MIN_STUDENTS_PER_PAIR} students or more."
        )


def build_pair_heat_map(
    title: str,
    label: str,
    step_names: Sequence[str],
    pairs: StepPairs,
    values: np.ndarray,
    scale_limit: float,
) -> HeatMap:
    """For a long test, the map is limited to the item steps with the largest absolute `values`."""
    matrix = np.full((len(step_names), len(step_names)), np.nan)
    matrix[pairs] = matrix[pairs[::-1]] = values
    magnitudes = np.nan_to_num(np.abs(matrix)).max(1)
    selected_indices = np.sort(np.argsort(-magnitudes, kind="stable")[:_MAX_HEAT_MAP_STEPS])
    if len(selected_indices) < len(step_names):
        title += f": the {len(selected_indices)} items that stand out most"
    names = [step_names[index] for index in selected_indices]
    return HeatMap(
        title,
        label,
        names,
        matrix[np.ix_(selected_indices, selected_indices)].round(3),
        -scale_limit,
        scale_limit,
    )


def build_pair_table(
    step_names: Sequence[str], pairs: StepPairs, values: np.ndarray, columns: Mapping[str, np.ndarray]
) -> ResultTable:
    """The `columns` of the pairs with the largest `values`, in descending order."""
    selected_indices = np.argsort(-values, kind="stable")[
        : min(_MAX_TABULATED_PAIRS, np.isfinite(values).sum())
    ]
    first_names, second_names = (
        [step_names[index] for index in step_indices[selected_indices]] for step_indices in pairs
    )
    columns = {header: column[selected_indices] for header, column in columns.items()}
    return ResultTable(
        "pairs", "The pairs that stand out most", {"Item": first_names, "With": second_names, **columns}
    )


def format_first_pair(table: ResultTable) -> str:
    return f"{table.columns['Item'][0]} and {table.columns['With'][0]}"


def list_undefined_pair_notes(values: np.ndarray) -> list[str]:
    if np.isfinite(values).all():
        return []
    return [
        f"{np.isnan(values).sum():,} of the {len(values):,} pairs have no value: too few students "
        "took both items, or all of them gave the same answer to one."
    ]
