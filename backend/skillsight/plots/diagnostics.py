"""Trace, density and autocorrelation plots of one parameter."""

import math
from typing import Any

import numpy as np

from skillsight.plots.figure import SERIES_COLORS, Figure
from skillsight.results.draws import TraceDiagnostics

_MAX_TRACE_POINTS = 500
_FIGURE_HEIGHT = 280
_DASH_STYLES = ("solid", "dash", "dot", "dashdot", "longdash")


def plot_trace_diagnostics(name: str, diagnostics: TraceDiagnostics) -> dict[str, Figure]:
    draw_count = diagnostics.draws.shape[1]
    stride = math.ceil(draw_count / _MAX_TRACE_POINTS)
    draw_numbers = np.arange(1, draw_count + 1, stride)
    lags = range(diagnostics.autocorrelation.shape[1])
    chain_indices = range(len(diagnostics.draws))
    return {
        "trace": Figure(
            f"The draws of {name} in each chain, in order",
            [
                _build_line(chain_index, draw_numbers, diagnostics.draws[chain_index, ::stride], 1)
                for chain_index in chain_indices
            ],
            _build_axes("Draw", "Value"),
            _FIGURE_HEIGHT,
        ),
        "density": Figure(
            f"The posterior density of {name} in each chain",
            [
                _build_line(chain_index, diagnostics.grid[chain_index], diagnostics.density[chain_index])
                for chain_index in chain_indices
            ],
            _build_axes("Value", "Density", rangemode="tozero"),
            _FIGURE_HEIGHT,
        ),
        "autocorrelation": Figure(
            f"The autocorrelation of {name} in each chain",
            [
                _build_line(chain_index, lags, diagnostics.autocorrelation[chain_index])
                for chain_index in chain_indices
            ],
            _build_axes("Lag, in kept draws", "Autocorrelation"),
            _FIGURE_HEIGHT,
        ),
    }


def _build_line(chain_index: int, x: Any, y: np.ndarray, width: float = 2) -> dict[str, Any]:
    # Dashes are illegible on a thin, noisy line.
    dash_style = _DASH_STYLES[chain_index % len(_DASH_STYLES)] if width > 1 else "solid"
    return {
        "type": "scatter",
        "mode": "lines",
        "name": f"Chain {chain_index + 1}",
        "x": x,
        "y": y,
        "line": {
            "color": SERIES_COLORS[chain_index % len(SERIES_COLORS)],
            "width": width,
            "dash": dash_style,
        },
        "opacity": 0.8,
    }


def _build_axes(x_title: str, y_title: str, **y_axis_options: str) -> dict[str, Any]:
    return {
        "xaxis": {"title": {"text": x_title}, "zeroline": False},
        "yaxis": {"title": {"text": y_title}} | y_axis_options,
    }
