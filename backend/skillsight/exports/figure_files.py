"""Writes figures as HTML pages that open without a network."""

import html
from collections.abc import Mapping
from pathlib import Path

from skillsight.plots.figure import Figure

FIGURE_DIRECTORY_NAME = "figures"
_TITLE_HEIGHT = 50


def write_figures(figures: Mapping[str, Figure], output_directory: Path) -> None:
    """Writes figures/NAME.html for each of `figures`, and one copy of plotly.js in the same directory."""
    import plotly.io  # Slow to import.

    figure_directory = output_directory / FIGURE_DIRECTORY_NAME
    for name, figure in figures.items():
        figure_directory.mkdir(exist_ok=True)
        specification = figure.to_standalone()
        layout = specification["layout"]
        title = html.escape(figure.description, quote=False)
        layout |= {
            "title": {
                "text": title,
                "font": {"size": 14},
                "x": 0,
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 12, "l": 8},
            },
            "margin": {"t": layout["margin"]["t"] + _TITLE_HEIGHT},
            "height": layout["height"] + _TITLE_HEIGHT,
        }
        plotly.io.write_html(
            specification,
            figure_directory / f"{name}.html",
            config={"displaylogo": False, "showSendToCloud": False},
            include_plotlyjs="directory",
            validate=False,
        )
