"""Model-based item discrimination, with the classical difficulty and item-total correlations."""

import numpy as np

from skillsight.errors import format_list
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.expected_counts import compute_latent_group_proportions
from skillsight.evaluation.point_estimate import PointEstimateContext, build_point_context
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.results.classical import compute_classical_statistics
from skillsight.results.result import Result

MIN_DISCRIMINATION = 0.2


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    q = context.model.q
    step_names = np.array(context.step_names)
    classical_statistics = compute_classical_statistics(q, context.encoded.responses, context.encoded.weight)
    has_responses = classical_statistics.response_count > 0
    guess, slip = result.model.compute_guess_and_slip(result.estimate.point.coefficients)
    discrimination = np.where(has_responses, 1 - slip - guess, np.nan)
    mean_discrimination = np.nanmean(discrimination)
    is_weak = discrimination < MIN_DISCRIMINATION
    columns = {
        "Item": step_names,
        "Answers": classical_statistics.response_count,
        "Share right": classical_statistics.proportion_correct,
        "Item-total correlation": classical_statistics.item_total_correlation,
        "Item-rest correlation": classical_statistics.item_rest_correlation,
        "Discrimination": discrimination,
        "Variance between skill groups": np.where(has_responses, _compute_between_variance(context), np.nan),
    }
    summary = f"Having an item's skills raises success by {mean_discrimination:.2f} on average"
    if is_weak.any():
        summary += f", but by under {MIN_DISCRIMINATION} on {format_list(step_names[is_weak])}."
    else:
        summary += f", and by {MIN_DISCRIMINATION} or more on every item."
    notes = []
    if len(step_names) > len(q.items):
        notes.append("A step's share right counts every student who took its item.")
    series = Series("Discrimination", step_names, discrimination, is_highlighted=is_weak)
    plot_title = "Discrimination: 1 − slip − guess"
    return AnalysisResult(
        summary,
        "caution" if is_weak.any() else "good",
        figures=[
            Statistic("mean_discrimination", "Mean discrimination", mean_discrimination),
            Statistic(
                "mean_difficulty",
                "Mean share right",
                np.nanmean(classical_statistics.proportion_correct),
                "share",
            ),
            Statistic("weak", "Weak items", int(is_weak.sum()), "count"),
        ],
        tables=[ResultTable("items", "Items", columns)],
        plots=[Plot("bars", plot_title, "Item", "Discrimination", [series], MIN_DISCRIMINATION)],
        notes=notes,
    )


def _compute_between_variance(context: PointEstimateContext) -> np.ndarray:
    """[item_step] the variance of the success probability between latent groups (the G-DINA index)."""
    probabilities = context.compute_marginal_probabilities()
    proportions = compute_latent_group_proportions(context)
    offsets = context.model.latent_group_offsets[:-1]
    mean = np.add.reduceat(proportions * probabilities, offsets)
    mean_square = np.add.reduceat(proportions * probabilities**2, offsets)
    return (mean_square - mean**2).clip(0)
