"""A Plotly figure, its theme and its JSON form.

Traces and layouts are dicts in the schema of plotly.js. Importing `plotly.graph_objects` and validating
through it would dominate a page's response time.
"""

import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

ACCENT_COLOR = "#2f3fa8"
MASTERED_COLOR = "#0b6b55"
NOT_MASTERED_COLOR = "#9c4306"
UNCERTAIN_COLOR = "#55507d"
TEXT_COLOR = "#1c2033"
MUTED_COLOR = "#585e72"
GRID_COLOR = "#e3e1da"
NEUTRAL_COLOR = "#f7f6f2"
SERIES_COLORS = (
    ACCENT_COLOR,
    "#c2620a",
    MASTERED_COLOR,
    "#a1338b",
    "#1483a8",
    "#7a6a00",
    "#ab1f2d",
    UNCERTAIN_COLOR,
)
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star", "cross")

# Clears Plotly's toolbar, which pages hide.
_STANDALONE_TOP_MARGIN = 48
_AXIS_THEME = {
    "gridcolor": GRID_COLOR,
    "linecolor": GRID_COLOR,
    "zerolinecolor": GRID_COLOR,
    "automargin": True,
    "ticks": "",
}
_THEME = {
    "font": {"family": '-apple-system, "Segoe UI", Roboto, "Noto Sans", sans-serif', "color": TEXT_COLOR},
    "colorway": SERIES_COLORS,
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "margin": {"l": 8, "r": 12, "t": 28, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    "hoverlabel": {"namelength": -1},
    "dragmode": False,  # Touch gestures on a figure scroll the page.
    "xaxis": _AXIS_THEME | {"title": {"standoff": 10}, "ticklabeloverflow": "allow"},
    "yaxis": _AXIS_THEME | {"title": {"standoff": 10}},
}


@dataclass(frozen=True)
class Figure:
    """`description` is the alternative text for screen readers.

    Strings are HTML-escaped, except under keys that end in "template". Pass users' text to a template
    through `text` or `customdata`. Values may be NumPy arrays.
    """

    description: str
    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = field(default_factory=dict)
    height: int = 340

    def to_json(self) -> str:
        return json.dumps(self._to_dict(), separators=(",", ":"))

    def to_standalone(self) -> dict[str, Any]:
        """The figure for use outside a page: opaque, zoomable, and with a menu in place of the selector.

        A figure that shows one series at a time has each series' x axis in `layout["meta"]`.
        """
        figure = self._to_dict()
        layout = figure["layout"]
        layout |= {"paper_bgcolor": "white", "dragmode": "zoom", "margin": {"t": _STANDALONE_TOP_MARGIN}}
        if x_axes := layout.pop("meta", None):
            buttons = [
                {
                    "label": trace["name"],
                    "method": "update",
                    "args": [
                        {"visible": [other_trace is trace for other_trace in figure["data"]]},
                        {"xaxis": x_axis},
                    ],
                }
                for trace, x_axis in zip(figure["data"], x_axes, strict=True)
            ]
            position = {"x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom", "pad": {"b": 6}}
            layout["updatemenus"] = [{"buttons": buttons} | position]
        return figure

    def _to_dict(self) -> dict[str, Any]:
        layout = _to_escaped_json(self.layout) | {"height": self.height, "template": {"layout": _THEME}}
        return {"data": _to_escaped_json(self.traces), "layout": layout}


def get_series_marker(index: int) -> dict[str, Any]:
    """The marker of series `index`, distinct in both symbol and color."""
    cycle, color_index = divmod(index, len(SERIES_COLORS))
    return {
        "color": SERIES_COLORS[color_index],
        "symbol": SYMBOLS[(color_index + cycle) % len(SYMBOLS)],
        "size": 9,
    }


def build_category_axis(names: Sequence[str], max_length: int = 24) -> dict[str, Any]:
    """A numeric axis with `names` as tick labels, so that "007" is not parsed as a number or a date."""
    labels = [name if len(name) <= max_length else f"{name[: max_length - 1]}…" for name in names]
    return {"tickvals": list(range(len(names))), "ticktext": labels, "zeroline": False}


@cache
def load_plotly_script() -> bytes:
    """The bundled plotly.js, without two inline styles that violate the content security policy."""
    script = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    script = script.replace(b'.attr("style","")', b'.attr("style",null)')  # In color bars.
    return re.sub(rb'!document\.getElementById\("[0-9a-f]{64}"\)', b"false", script)  # In maps.


def _to_escaped_json(value: Any) -> Any:
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, Mapping):
        return {
            key: element if key.endswith("template") else _to_escaped_json(element)
            for key, element in value.items()
        }
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value.astype(float).round(6), np.array(None)).tolist()
    if isinstance(value, np.ndarray | np.generic):
        return _to_escaped_json(value.tolist())
    if isinstance(value, list | tuple | range):
        return [_to_escaped_json(element) for element in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
