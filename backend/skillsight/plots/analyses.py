"""The plots of a serialized analysis result."""

from collections.abc import Mapping
from typing import Any

from skillsight.plots.figure import (
    ACCENT_COLOR,
    MUTED_COLOR,
    NEUTRAL_COLOR,
    NOT_MASTERED_COLOR,
    TEXT_COLOR,
    Figure,
    build_category_axis,
    get_series_marker,
)

Json = Mapping[str, Any]
_MAX_TICK_LABELS = 60
_BAR_PATTERNS = ("", ".", "-", "x")


def plot_analysis(plot: Json) -> Figure:
    return _plot_heat_map(plot) if plot["kind"] == "heatmap" else _plot_series(plot)


def _plot_heat_map(plot: Json) -> Figure:
    if plot["low"] < 0 < plot["high"]:
        color_scale = [[0, NOT_MASTERED_COLOR], [0.5, NEUTRAL_COLOR], [1, ACCENT_COLOR]]
    else:
        color_scale = [[0, NEUTRAL_COLOR], [1, ACCENT_COLOR]]
    names = plot["names"]
    trace = {
        "type": "heatmap",
        "z": plot["values"],
        "zmin": plot["low"],
        "zmax": plot["high"],
        "colorscale": color_scale,
        "colorbar": {"title": {"text": plot["label"], "side": "right"}, "thickness": 12, "outlinewidth": 0},
        "text": [[f"{row_name} and {column_name}" for column_name in names] for row_name in names],
        "hovertemplate": "%{text}: %{z:.3f}<extra></extra>",
        "hoverongaps": False,
        "xgap": 1,
        "ygap": 1,
    }
    axis = _build_thinned_axis(names) | {"showgrid": False, "constrain": "domain"}
    layout = {"xaxis": axis, "yaxis": axis | {"autorange": "reversed", "scaleanchor": "x"}}
    return Figure(f"{plot['title']}, as a heat map", [trace], layout, min(640, 260 + 14 * len(names)))


def _plot_series(plot: Json) -> Figure:
    """With `plot["choose"]`, a selector shows one series at a time, and each series has its own x axis."""
    has_selector = bool(plot["choose"])
    all_categories = list(
        dict.fromkeys(x for series in plot["series"] for x in series["x"] if isinstance(x, str))
    )
    axis_title = {"title": {"text": plot["x_label"]}}
    traces = []
    x_axes = []
    for index, series in enumerate(plot["series"]):
        categories = series["x"] if has_selector and all_categories else all_categories
        trace = _build_trace(plot["kind"], series, 0 if has_selector else index, categories)
        if plot["y_label"] == "p-value":
            trace["hovertemplate"] = "%{customdata}: %{y:.2g}"
        traces.append(trace | {"visible": index == 0 or not has_selector})
        x_axes.append(axis_title | (_build_thinned_axis(categories) if all_categories else {}))
    layout: dict[str, Any] = {
        "xaxis": x_axes[0] if x_axes else axis_title,
        "yaxis": {"title": {"text": plot["y_label"]}},
        "showlegend": len(traces) > 1 and not has_selector,
        "scattermode": "group" if all_categories else "overlay",
        "scattergap": 0.6,
        "bargap": 0.5 if 0 < len(all_categories) < 8 or has_selector else 0.2,
    }
    if plot["guide"] is not None:
        line = {"color": MUTED_COLOR, "dash": "dot", "width": 1.5}
        endpoints = {"x0": 0, "x1": 1, "y0": plot["guide"], "y1": plot["guide"]}
        layout["shapes"] = [{"type": "line", "xref": "paper", "line": line} | endpoints]
    if has_selector:
        layout["meta"] = x_axes
    return Figure(f"{plot['title']}: {plot['y_label']} by {plot['x_label']}", traces, layout, 380)


def _build_trace(kind: str, series: Json, style_index: int, categories: list[str]) -> dict[str, Any]:
    """`categories` is empty for a numeric x axis."""
    category_index = {name: index for index, name in enumerate(categories)}
    trace: dict[str, Any] = {
        "name": series["name"],
        "x": [category_index[x] for x in series["x"]] if categories else series["x"],
        "y": series["y"],
        "customdata": series["x"],
        "hovertemplate": "%{customdata}: %{y:.3f}",
    }
    if series["low"] and series["high"]:
        trace["error_y"] = {
            "array": _compute_distances(series["high"], series["y"]),
            "arrayminus": _compute_distances(series["low"], series["y"]),
            "thickness": 1.2,
            "width": 3,
            "color": TEXT_COLOR,
        }
    marker = get_series_marker(style_index)
    highlights = series["marked"] or [False] * len(series["y"])
    colors = marker["color"]
    if any(highlights):
        colors = [NOT_MASTERED_COLOR if is_highlighted else colors for is_highlighted in highlights]
    if kind == "bars":
        series_pattern = _BAR_PATTERNS[style_index % len(_BAR_PATTERNS)]
        shapes = ["/" if is_highlighted else series_pattern for is_highlighted in highlights]
        pattern = {"shape": shapes, "fillmode": "overlay"}
        return trace | {"type": "bar", "marker": {"color": colors, "pattern": pattern}}
    if any(highlights):
        marker |= {
            "symbol": ["star" if is_highlighted else marker["symbol"] for is_highlighted in highlights],
            "size": [14 if is_highlighted else 9 for is_highlighted in highlights],
        }
    mode = "lines+markers" if kind == "lines" else "markers"
    return trace | {"mode": mode, "line": {"color": marker["color"]}, "marker": marker | {"color": colors}}


def _compute_distances(bounds: list[Any], values: list[Any]) -> list[float | None]:
    return [
        None if bound is None or value is None else abs(bound - value)
        for bound, value in zip(bounds, values, strict=True)
    ]


def _build_thinned_axis(names: list[str]) -> dict[str, Any]:
    axis = build_category_axis(names, 32)
    stride = 1 + len(names) // _MAX_TICK_LABELS
    return axis | {key: axis[key][::stride] for key in ("tickvals", "ticktext")}
