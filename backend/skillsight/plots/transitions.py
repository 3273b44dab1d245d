"""The figure of a fit's transition records."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skillsight.plots.estimates import IntervalEstimate, plot_growth
from skillsight.plots.figure import ACCENT_COLOR, Figure, build_category_axis

_DESCRIPTION = "The share of the population with each skill on each occasion, with 95% intervals"
# With more skills, the error bars of a single plot overlap.
_MAX_OVERLAID_SKILLS = 4
_COLUMN_COUNT = 3
_ROW_HEIGHT = 170
_MAX_TICK_COUNT = 5


def plot_population_growth(occasions: Sequence[str], transitions: Sequence[Mapping[str, Any]]) -> Figure:
    """A line for each skill in `transitions`, through its population proportion on each of `occasions`."""
    proportions_by_skill: dict[str, dict[str, IntervalEstimate]] = {}
    for record in transitions:
        for endpoint in ("from", "to"):
            estimate, low, high = (record[f"{endpoint}_share{suffix}"] for suffix in ("", "_low", "_high"))
            proportions_by_skill.setdefault(record["skill"], {})[record[f"{endpoint}_occasion"]] = (
                estimate,
                low,
                high,
            )
    trajectories = {
        skill: [estimates_by_occasion.get(occasion, (None, None, None)) for occasion in occasions]
        for skill, estimates_by_occasion in proportions_by_skill.items()
    }
    if len(trajectories) > _MAX_OVERLAID_SKILLS:
        return _plot_skill_panels(occasions, trajectories)
    figure = plot_growth(occasions, trajectories)
    return replace(
        figure,
        description=_DESCRIPTION,
        layout={
            **figure.layout,
            "xaxis": figure.layout["xaxis"] | {"title": {"text": "Occasion"}},
            "yaxis": figure.layout["yaxis"] | {"title": {"text": "Share with the skill"}},
        },
    )


def _plot_skill_panels(
    occasions: Sequence[str], trajectories: Mapping[str, Sequence[IntervalEstimate]]
) -> Figure:
    """A subplot for each skill, with its interval as a band. All subplots have the same axis ranges."""
    row_count = math.ceil(len(trajectories) / _COLUMN_COUNT)
    tick_step = math.ceil(len(occasions) / _MAX_TICK_COUNT)
    occasion_axis = build_category_axis(occasions, 10)
    occasion_axis |= {key: occasion_axis[key][::tick_step] for key in ("tickvals", "ticktext")}
    occasion_axis |= {"range": [-0.3, len(occasions) - 0.7], "showgrid": False, "tickfont": {"size": 11}}
    proportion_axis = {"range": [-0.03, 1.03], "tickvals": [0, 0.5, 1], "tickformat": ".0%"}
    layout: dict[str, Any] = {
        "grid": {"rows": row_count, "columns": _COLUMN_COUNT, "pattern": "independent"}
        | {"xgap": 0.08, "ygap": 0.38},
        "showlegend": False,
        "annotations": [],
    }
    traces = []
    for index, (skill, trajectory) in enumerate(trajectories.items()):
        suffix = str(index + 1) if index else ""
        axis_references = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        traces += [trace | axis_references for trace in _build_band_traces(skill, occasions, trajectory)]
        layout[f"xaxis{suffix}"] = occasion_axis
        layout[f"yaxis{suffix}"] = proportion_axis | {"showticklabels": index % _COLUMN_COUNT == 0}
        layout["annotations"].append(
            {"text": build_category_axis([skill], 28)["ticktext"][0], "showarrow": False}
            | {"xref": f"x{suffix} domain", "x": 0, "xanchor": "left"}
            | {"yref": f"y{suffix} domain", "y": 1, "yanchor": "bottom"}
        )
    return Figure(_DESCRIPTION, traces, layout, _ROW_HEIGHT * row_count)


def _build_band_traces(
    skill: str, occasions: Sequence[str], trajectory: Sequence[IntervalEstimate]
) -> list[dict[str, Any]]:
    """The polygon of the intervals, and the line of the estimates."""
    estimate, low, high = np.array(trajectory, float).T
    occasion_indices = np.flatnonzero(np.isfinite(low + high))
    band_trace = {
        "x": np.r_[occasion_indices, occasion_indices[::-1]],
        "y": np.r_[low[occasion_indices], high[occasion_indices[::-1]]],
        "mode": "none",
        "fill": "toself",
        "fillcolor": ACCENT_COLOR,
        "opacity": 0.15,
        "hoverinfo": "skip",
    }
    line_trace = {
        "name": skill,
        "x": range(len(occasions)),
        "y": estimate,
        "mode": "lines+markers",
        "line": {"color": ACCENT_COLOR},
        "marker": {"size": 5},
        "text": occasions,
        "customdata": np.column_stack([low, high]),
        "hovertemplate": "%{text}: %{y:.0%} (%{customdata[0]:.0%} to %{customdata[1]:.0%})",
    }
    return [band_trace, line_trace]
