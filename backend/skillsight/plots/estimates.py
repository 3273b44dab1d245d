"""Figures of item parameters and of mastery rates by group and occasion."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skillsight.plots.figure import Figure, build_category_axis, get_series_marker

# The estimate, and the lower and upper bounds of its interval.
IntervalEstimate = tuple[float | None, float | None, float | None]

_PROPORTION_AXIS = {"range": [-0.03, 1.03], "tickformat": ".0%"}


def plot_item_parameters(names: Sequence[str], records: Sequence[Mapping[str, Any]]) -> Figure:
    intervals = {
        parameter: np.array(
            [[item[parameter + suffix] for suffix in ("", "_low", "_high")] for item in records], float
        )
        for parameter in ("guess", "slip")
    }
    probabilities = {
        "Without its skills (guess)": intervals["guess"],
        "With all (1 − slip)": 1 - intervals["slip"][:, [0, 2, 1]],
    }
    return _build_dot_plot(
        "Each item's chance of success without its skills and with them all", names, probabilities
    )


def plot_group_mastery(skills: Sequence[str], records: Sequence[Mapping[str, Any]]) -> Figure:
    keys = ("mastered_share", "mastered_share_low", "mastered_share_high")
    mastery_rates = {
        group["group"]: np.array([[group.get(key, {}).get(skill) for key in keys] for skill in skills], float)
        for group in records
    }
    return _build_dot_plot("The share of each group that has mastered each skill", skills, mastery_rates)


def plot_growth(occasions: Sequence[str], trajectories: Mapping[str, Sequence[IntervalEstimate]]) -> Figure:
    traces = [
        _build_point_trace(
            name,
            index,
            np.array(trajectory, float),
            occasions,
            "y",
            _compute_dodge_offset(index, len(trajectories), 0.16),
        )
        | {"mode": "lines+markers", "connectgaps": True}
        for index, (name, trajectory) in enumerate(trajectories.items())
    ]
    layout = {
        "xaxis": build_category_axis(occasions, 16) | {"showgrid": False},
        "yaxis": _PROPORTION_AXIS,
        "showlegend": True,
    }
    return Figure("The share who had mastered each skill on each quiz", traces, layout, 400)


def _build_dot_plot(description: str, names: Sequence[str], estimates: Mapping[str, np.ndarray]) -> Figure:
    """One row for each of `names`. Each series of `estimates` is [name, 3]: estimate, lower, upper."""
    traces = [
        _build_point_trace(
            name, index, series_estimates, names, "x", _compute_dodge_offset(index, len(estimates), 0.25)
        )
        for index, (name, series_estimates) in enumerate(estimates.items())
    ]
    name_axis = build_category_axis(names, 20) | {"range": [len(names) - 0.4, -0.6]}
    return Figure(description, traces, {"xaxis": _PROPORTION_AXIS, "yaxis": name_axis}, 110 + 26 * len(names))


def _build_point_trace(
    name: str, index: int, estimates: np.ndarray, labels: Sequence[str], value_axis: str, offset: float
) -> dict[str, Any]:
    point_estimates, lower_bounds, upper_bounds = estimates.T
    marker = get_series_marker(index)
    error_bars = {
        "array": upper_bounds - point_estimates,
        "arrayminus": point_estimates - lower_bounds,
        "thickness": 1.2,
        "width": 0,
    }
    return {
        "name": name,
        "mode": "markers",
        "marker": marker,
        "line": {"color": marker["color"]},
        value_axis: point_estimates,
        "x" if value_axis == "y" else "y": np.arange(len(point_estimates)) + offset,
        f"error_{value_axis}": error_bars | {"color": marker["color"]},
        "customdata": labels,
        "hovertemplate": f"%{{customdata}}: %{{{value_axis}:.0%}}",
    }


def _compute_dodge_offset(index: int, series_count: int, width: float) -> float:
    """Distributes the series over `width` on the category axis, so that error bars do not overlap."""
    return width * (index / (series_count - 1) - 0.5) if series_count > 1 else 0
