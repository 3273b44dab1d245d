"""Yen's Q3 for local dependence: the correlation of two items' residuals from their posterior means."""

import numpy as np

from skillsight.data import MISSING
from skillsight.evaluation.analysis_result import AnalysisResult, Statistic
from skillsight.evaluation.fit.margins import list_step_pairs
from skillsight.evaluation.fit.pairwise import (
    MIN_STUDENTS_PER_PAIR,
    build_pair_heat_map,
    build_pair_table,
    format_first_pair,
    list_undefined_pair_notes,
    require_defined_pair,
)
from skillsight.evaluation.point_estimate import PointEstimateContext, build_point_context
from skillsight.evaluation.responses import compute_effective_weights
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.evaluation.significance import SIGNIFICANCE_LEVEL, adjust_holm, compute_two_sided_p
from skillsight.formatting import format_count
from skillsight.results.result import Result

Q3_THRESHOLD = 0.2
_MAX_STUDENTS = 50_000


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context, notes = build_point_context(result).subsample(_MAX_STUDENTS)
    pairs = list_step_pairs(context.model)
    q3, standard_errors = (matrix[pairs] for matrix in _compute_residual_correlations(context))
    require_defined_pair(q3)
    # The posteriors depend on the same responses, which biases Q3 downwards. Its mean is the baseline.
    centered_q3 = q3 - np.nanmean(q3)
    adjusted_p_values = adjust_holm(compute_two_sided_p(centered_q3 / standard_errors))
    first_testlet, second_testlet = (context.model.testlet_index[step_indices] for step_indices in pairs)
    is_same_testlet = (first_testlet == second_testlet) & (first_testlet >= 0)
    is_dependent = (centered_q3 > Q3_THRESHOLD) & (adjusted_p_values < SIGNIFICANCE_LEVEL) & ~is_same_testlet
    dependent_count = int(is_dependent.sum())
    columns = {
        "Q3": q3,
        "Q3 minus the mean": centered_q3,
        "Adjusted p": adjusted_p_values,
        "Dependent": is_dependent,
    }
    sort_keys = np.where(is_same_testlet, np.nan, centered_q3 + is_dependent)
    table = build_pair_table(context.step_names, pairs, sort_keys, columns)
    if dependent_count:
        summary = (
            f"{format_count(dependent_count, 'pair')} of items go together beyond their skills, most of all "
            f"{format_first_pair(table)}; a testlet or a missing skill would explain it."
        )
    else:
        summary = "No pair of items goes together clearly beyond the skills they need."
    if is_same_testlet.any():
        notes.append("Items of one testlet are expected to go together, so their pairs are not flagged.")
    heat_map = build_pair_heat_map(
        "Q3 minus its mean", "Q3", context.step_names, pairs, centered_q3, 2 * Q3_THRESHOLD
    )
    return AnalysisResult(
        summary,
        "caution" if dependent_count else "good",
        figures=[
            Statistic("dependent", f"Pairs clearly over {Q3_THRESHOLD}", dependent_count, "count"),
            Statistic("largest_q3", "Largest Q3", np.nanmax(q3)),
            Statistic("mean_q3", "Mean Q3", np.nanmean(q3)),
        ],
        tables=[table],
        plots=[heat_map],
        notes=notes + list_undefined_pair_notes(q3),
    )


def _compute_residual_correlations(context: PointEstimateContext) -> tuple[np.ndarray, np.ndarray]:
    """The pairwise-complete correlations [item_step, item_step] and their standard errors."""
    weight = compute_effective_weights(context.encoded.weight)
    step_count = len(context.model.item_models)
    counts, sums, square_sums, product_sums, squared_product_sums = np.zeros((5, step_count, step_count))
    for rows, expected_responses in context.iterate_expected_responses():
        responses = context.encoded.responses[rows]
        observed_mask = (responses != MISSING).astype(float)
        residuals = (responses - expected_responses) * observed_mask
        weights = weight[rows, None]
        counts += (observed_mask * weights).T @ observed_mask
        sums += (residuals * weights).T @ observed_mask
        square_sums += (residuals**2 * weights).T @ observed_mask
        product_sums += (residuals * weights).T @ residuals
        squared_product_sums += (residuals**2 * weights).T @ residuals**2
    centered_squares = square_sums - sums**2 / counts
    is_defined = (counts >= MIN_STUDENTS_PER_PAIR) & (centered_squares > 1e-6)
    norms = np.sqrt(np.where(is_defined, centered_squares, np.nan))
    denominator = norms * norms.T
    correlations = (product_sums - sums * sums.T / counts) / denominator
    return correlations, np.maximum(np.sqrt(squared_product_sums) / denominator, counts**-0.5)
