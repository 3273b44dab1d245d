"""The registry of a result's figures, by name."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from skillsight.errors import require_choice
from skillsight.plots import estimates
from skillsight.plots.diagnostics import plot_trace_diagnostics
from skillsight.plots.figure import Figure
from skillsight.plots.transitions import plot_population_growth
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult
from skillsight.teaching.dashboard import summarize_skills


def list_result_plots(result: ScoringResult, parameter: str | None = None) -> dict[str, Callable[[], Figure]]:
    """A builder of each figure that `result` has.

    `parameter` selects the parameter of the MCMC diagnostic plots. The default is the slowest to converge.
    """
    q = result.data.q
    summary = result.calibration.summary
    step_names = [item_step.name for item_step in q.item_steps]
    figure_builders: dict[str, Callable[[], Figure]] = {
        "items": partial(estimates.plot_item_parameters, step_names, summary["items"])
    }
    if summary["groups"]:
        figure_builders["groups"] = lambda: estimates.plot_group_mastery(q.skills, result.summary()["groups"])
    if result.data.occasions:
        figure_builders["growth"] = partial(_plot_growth, result)
    if transitions := summary.get("transitions"):
        figure_builders["transitions"] = partial(
            plot_population_growth, result.model.structure.occasions, transitions
        )
    if isinstance(result, Result) and result.estimate.draws is not None:
        get_diagnostics = cache(partial(_plot_diagnostics, result, parameter))
        for name in ("trace", "density", "autocorrelation"):
            figure_builders[name] = partial(lambda name: get_diagnostics()[name], name)
    return figure_builders


def _plot_growth(result: ScoringResult) -> Figure:
    occasions = result.data.occasions
    summaries = [summarize_skills(result, occasion_index=index) for index in range(len(occasions))]
    trajectories: dict[str, list[estimates.IntervalEstimate]] = {
        name: [occasion_summaries[skill_index].rate or (None, None, None) for occasion_summaries in summaries]
        for skill_index, name in enumerate(result.data.q.skills)
    }
    return estimates.plot_growth(occasions, trajectories)


def _plot_diagnostics(result: Result, parameter: str | None) -> dict[str, Figure]:
    draws = result.draws
    if parameter is None:
        parameter = draws.names[np.argmax(draws.required_length_factors)]
    require_choice("parameter", parameter, draws.names)
    return plot_trace_diagnostics(parameter, draws.portrait(draws.names.index(parameter)))
