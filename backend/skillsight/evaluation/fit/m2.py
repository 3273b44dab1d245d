"""The analysis of overall fit: M2, RMSEA2 and SRMSR."""

import numpy as np
from scipy.special import chdtrc, chndtrinc

from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    Series,
    Statistic,
    StatisticStyle,
    UndefinedStatisticError,
    Verdict,
)
from skillsight.evaluation.fit.m2_statistic import M2Test, compute_m2, limit_problem_size
from skillsight.evaluation.fit.margins import compute_observed_and_expected, list_step_pairs
from skillsight.evaluation.point_estimate import PointEstimateContext, build_point_context
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
)
from skillsight.results.result import Result

MAX_CLOSE_RMSEA = 0.045
MAX_CLOSE_SRMSR = 0.05
_MAX_PLOTTED_PAIRS = 600

_STATISTIC_FORMATS: dict[str, tuple[str, StatisticStyle]] = {
    "m2": ("M2", "number"),
    "m2_df": ("Degrees of freedom", "count"),
    "m2_p": ("p-value", "p"),
    "rmsea2": ("RMSEA2", "number"),
    "rmsea2_low": ("RMSEA2, 90% interval from", "number"),
    "rmsea2_high": ("RMSEA2, 90% interval to", "number"),
}


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    expected_correlations, residuals = _compute_correlation_residuals(context)
    srmsr = float(np.sqrt(np.mean(residuals**2)))
    notes: list[str] = []
    values = {}
    reason = None
    try:
        if result.model.structure.is_longitudinal:
            raise UndefinedStatisticError(
                "M2 needs independent rows, and here a student has one for each occasion."
            )
        context, notes = limit_problem_size(context)
        values = _compute_statistics(compute_m2(context))
    except UndefinedStatisticError as error:
        reason = str(error)
    statistics = [
        Statistic(name, label, values.get(name), style, reason)
        for name, (label, style) in _STATISTIC_FORMATS.items()
    ]
    summary, verdict = _interpret_fit(values, srmsr, len(result.encoded.responses))
    return AnalysisResult(
        summary,
        verdict,
        figures=[*statistics, Statistic("srmsr", "SRMSR", srmsr)],
        plots=[_build_residual_plot(expected_correlations, residuals)],
        notes=notes,
    )


def _compute_correlation_residuals(context: PointEstimateContext) -> tuple[np.ndarray, np.ndarray]:
    """The expected correlations, and the observed minus the expected, of the pairs that have both."""
    pairs = list_step_pairs(context.model)
    observed_counts, expected_counts = compute_observed_and_expected(context)
    expected_correlations = expected_counts.compute_correlations()[pairs]
    residuals = observed_counts.compute_correlations()[pairs] - expected_correlations
    is_defined = np.isfinite(residuals)
    if not is_defined.any():
        raise UndefinedStatisticError(
            "No two items were taken by the same students and answered both right and wrong."
        )
    return expected_correlations[is_defined], residuals[is_defined]


def _compute_statistics(test: M2Test) -> dict[str, float]:
    statistic, df, effective_student_count = test
    p_value = chdtrc(df, statistic)

    def compute_rmsea(noncentrality: float) -> float:
        return np.sqrt(noncentrality / (effective_student_count * df))

    def compute_bound(probability: float) -> float:
        return compute_rmsea(chndtrinc(statistic, df, probability) if p_value < 1 - probability else 0)

    return {
        "m2": statistic,
        "m2_df": df,
        "m2_p": p_value,
        "rmsea2": compute_rmsea(max(statistic - df, 0)),
        "rmsea2_low": compute_bound(0.95),
        "rmsea2_high": compute_bound(0.05),
    }


def _interpret_fit(values: dict[str, float], srmsr: float, row_count: int) -> tuple[str, Verdict]:
    srmsr_text = f"the correlations of item pairs are missed by {srmsr:.3f} on average"
    if not values:
        noise_text = f"chance alone gives about {row_count**-0.5:.3f} with this many students"
        return f"M2 does not exist for this fit; {srmsr_text}, and {noise_text}.", "neutral"
    if values["m2_p"] >= SIGNIFICANCE_LEVEL:
        return f"M2 finds no misfit (p = {values['m2_p']:.2f}), and {srmsr_text}.", "good"
    misfit_text = f"RMSEA2 is {values['rmsea2']:.3f}, and {srmsr_text}"
    if values["rmsea2"] <= MAX_CLOSE_RMSEA and srmsr <= MAX_CLOSE_SRMSR:
        return f"M2 detects misfit, but it is small: {misfit_text}.", "good"
    return f"The model misfits: {misfit_text}; look at the item pairs and the Q-matrix.", "caution"


def _build_residual_plot(expected_correlations: np.ndarray, residuals: np.ndarray) -> Plot:
    plotted_indices = np.argsort(-np.abs(residuals))[:_MAX_PLOTTED_PAIRS]
    is_truncated = len(plotted_indices) < len(residuals)
    return Plot(
        "dots",
        "The correlations of item pairs that the model misses most" if is_truncated else "Item pairs",
        "Correlation under the model",
        "Observed minus modelled",
        [Series("Pair", expected_correlations[plotted_indices], residuals[plotted_indices])],
        reference_line=0,
    )
