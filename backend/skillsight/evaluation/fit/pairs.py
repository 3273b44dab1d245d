"""Residual correlations of item pairs, tested with Holm's adjustment."""

import numpy as np

from skillsight.evaluation.analysis_result import AnalysisResult, Statistic
from skillsight.evaluation.fit.margins import PairCounts, compute_observed_and_expected, list_step_pairs
from skillsight.evaluation.fit.pairwise import (
    MIN_STUDENTS_PER_PAIR,
    Z_SCALE_LIMIT,
    build_pair_heat_map,
    build_pair_table,
    format_first_pair,
    list_undefined_pair_notes,
    require_defined_pair,
)
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    compute_two_sided_p,
)
from skillsight.formatting import format_count
from skillsight.results.result import Result


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    pairs = list_step_pairs(context.model)
    observed_counts, expected_counts = compute_observed_and_expected(context)
    observed_correlations = observed_counts.compute_correlations()[pairs]
    expected_correlations = expected_counts.compute_correlations()[pairs]
    student_counts = observed_counts.attempted[pairs]
    residuals = observed_correlations - expected_correlations
    residuals[student_counts < MIN_STUDENTS_PER_PAIR] = np.nan
    require_defined_pair(residuals)
    z_scores = residuals / np.sqrt(_compute_asymptotic_variances(expected_counts)[pairs] / student_counts)
    adjusted_p_values = adjust_holm(compute_two_sided_p(z_scores))
    log_odds_residuals = observed_counts.compute_log_odds_ratios() - expected_counts.compute_log_odds_ratios()
    columns = {
        "Observed correlation": observed_correlations,
        "Modelled correlation": expected_correlations,
        "Log odds ratio, observed minus modelled": log_odds_residuals[pairs],
        "z": z_scores,
        "Adjusted p": adjusted_p_values,
    }
    table = build_pair_table(context.step_names, pairs, np.abs(z_scores), columns)
    misfit_count = int((adjusted_p_values < SIGNIFICANCE_LEVEL).sum())
    tested_text = format_count(int(np.isfinite(z_scores).sum()), "item pair")
    if misfit_count:
        summary = (
            f"The model misses {misfit_count:,} of {tested_text}, most of all {format_first_pair(table)}."
        )
    else:
        summary = f"The model reproduces all {tested_text} within chance."
    plot_title = "Observed minus modelled correlations"
    return AnalysisResult(
        summary,
        "caution" if misfit_count else "good",
        figures=[
            Statistic("misfits", "Pairs that misfit", misfit_count, "count"),
            Statistic("largest_residual", "Largest residual", np.nanmax(np.abs(residuals))),
            Statistic("smallest_p", "Smallest adjusted p", np.nanmin(adjusted_p_values), "p"),
        ],
        tables=[table],
        plots=[build_pair_heat_map(plot_title, "z", context.step_names, pairs, z_scores, Z_SCALE_LIMIT)],
        notes=list_undefined_pair_notes(z_scores),
    )


def _compute_asymptotic_variances(expected_counts: PairCounts) -> np.ndarray:
    """N times the variance of each phi coefficient, by Yule's formula. Fisher's z assumes normality."""
    phi = expected_counts.compute_correlations()
    marginal_proportions = expected_counts.first_correct / expected_counts.attempted
    skewness = (1 - 2 * marginal_proportions) / np.sqrt(marginal_proportions * (1 - marginal_proportions))
    cross_term = (phi + phi**3 / 2) * skewness * skewness.T
    variance = 1 - phi**2 + cross_term - 0.75 * phi**2 * (skewness**2 + skewness.T**2)
    # A sparse 2 × 2 table gives phi a heavy tail, so the variance is inflated by the skewness of phi.
    phi_skewness = np.abs(skewness * skewness.T) / np.sqrt(expected_counts.attempted)
    return np.maximum(variance, 1e-6) * (1 + phi_skewness) ** 2
