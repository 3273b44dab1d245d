"""The figure of an estimated Q-matrix."""

from skillsight.plots.figure import ACCENT_COLOR, NEUTRAL_COLOR, Figure, build_category_axis
from skillsight.results.q_estimate import QEstimate


def plot_q_probabilities(estimate: QEstimate) -> Figure:
    trace = {
        "type": "heatmap",
        "z": estimate.probabilities,
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, NEUTRAL_COLOR], [1, ACCENT_COLOR]],
        "colorbar": {"title": {"text": "Probability", "side": "right"}, "thickness": 12, "outlinewidth": 0},
        "text": [[f"{item} needs {skill}" for skill in estimate.skills] for item in estimate.items],
        "hovertemplate": "%{text}: %{z:.2f}<extra></extra>",
        "xgap": 1,
        "ygap": 1,
    }
    layout = {
        "xaxis": build_category_axis(estimate.skills) | {"showgrid": False, "side": "top"},
        "yaxis": build_category_axis(estimate.items) | {"showgrid": False, "autorange": "reversed"},
    }
    height = 120 + 18 * len(estimate.items)
    return Figure("The probability that each item needs each skill", [trace], layout, height)
