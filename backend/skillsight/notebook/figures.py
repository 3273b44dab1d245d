"""Converts the web application's plots to `plotly.graph_objects` figures."""

from typing import Any

from plotly.graph_objects import Figure as PlotlyFigure

from skillsight.errors import InputError, require_choice
from skillsight.evaluation import AnalysisResult
from skillsight.plots.analyses import plot_analysis
from skillsight.plots.catalogue import list_result_plots
from skillsight.plots.q_estimate import plot_q_probabilities
from skillsight.results.q_estimate import QEstimate
from skillsight.results.scoring_result import ScoringResult


def list_plot_names(result: ScoringResult) -> list[str]:
    return list(list_result_plots(result))


def plot_result(result: ScoringResult, name: str, parameter: str | None) -> PlotlyFigure:
    figure_builders = list_result_plots(result, parameter)
    require_choice("plot", name, figure_builders)
    return PlotlyFigure(figure_builders[name]().to_standalone())


def plot_analysis_result(analysis_result: AnalysisResult, plot: int | str) -> PlotlyFigure:
    if not analysis_result.plots:
        raise InputError(
            f"This finding has no plot. {analysis_result.reason or 'Use to_frame for its tables.'}"
        )
    plots: dict[int | str, dict[str, Any]] = {}
    for index, candidate in enumerate(analysis_result.plots):
        plots[index] = plots[candidate.title] = candidate.to_dict()
    require_choice("plot", plot, plots)
    return PlotlyFigure(plot_analysis(plots[plot]).to_standalone())


def plot_q_estimate(estimate: QEstimate) -> PlotlyFigure:
    return PlotlyFigure(plot_q_probabilities(estimate).to_standalone())
