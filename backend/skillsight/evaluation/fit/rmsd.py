"""Item RMSD: the root mean square deviation of observed from modeled success over the latent classes."""

import numpy as np

from skillsight import inference
from skillsight.errors import format_list
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.expected_counts import compute_expected_counts
from skillsight.evaluation.point_estimate import PointEstimateContext, build_point_context
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.results.result import Result

RMSD_THRESHOLD = 0.1
_MAX_MULTIPLICATIONS = 2e9


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    context.require_enumerable("Item RMSD")
    context, notes = context.subsample(int(_MAX_MULTIPLICATIONS / context.model.latent_group_index.size))
    (incorrect_counts, correct_counts), _ = compute_expected_counts(context)
    response_counts = incorrect_counts + correct_counts
    probabilities = context.compute_marginal_probabilities()[context.model.latent_group_index]
    squared_residuals = (correct_counts - probabilities * response_counts) ** 2
    denominators = np.where(response_counts > 1e-9, response_counts, np.inf)
    total_counts = response_counts.sum(1)
    rmsd = np.sqrt((squared_residuals / denominators).sum(1) / total_counts)

    bias = _estimate_sampling_bias(context, probabilities)
    corrected_sums = ((squared_residuals - bias) / denominators).sum(1)
    corrected_rmsd = np.sqrt(corrected_sums.clip(0) / total_counts)
    standard_errors = np.sqrt(2 * ((bias / denominators) ** 2).sum(1))
    has_misfit = (corrected_rmsd > RMSD_THRESHOLD) & (corrected_sums > 3 * standard_errors)

    step_names = np.array(context.step_names)
    if has_misfit.any():
        misfit_names = format_list(step_names[has_misfit])
        summary = f"Success departs from the model by more than {RMSD_THRESHOLD} on {misfit_names}."
    else:
        summary = f"On no item does success clearly depart from the model by more than {RMSD_THRESHOLD}."
    columns = {"Item": step_names, "RMSD": rmsd, "Beyond chance": corrected_rmsd, "Poor": has_misfit}
    series = Series("RMSD", step_names, corrected_rmsd, is_highlighted=has_misfit)
    return AnalysisResult(
        summary,
        "caution" if has_misfit.any() else "good",
        figures=[
            Statistic("mean_rmsd", "Mean RMSD", np.nanmean(rmsd)),
            Statistic("mean_corrected", "Mean RMSD beyond chance", np.nanmean(corrected_rmsd)),
            Statistic("poor", "Items that fit poorly", int(has_misfit.sum()), "count"),
        ],
        tables=[ResultTable("items", "Items", columns)],
        plots=[Plot("bars", "RMSD beyond chance", "Item", "RMSD", [series], RMSD_THRESHOLD)],
        notes=notes,
    )


def _estimate_sampling_bias(context: PointEstimateContext, probabilities: np.ndarray) -> np.ndarray:
    """[item_step, class] the diagonal terms of the squared sum of the students' residuals.

    They are positive even under a perfect fit, and dominate RMSD with many classes or few students.
    """
    encoded = context.encoded
    bias = np.zeros(probabilities.shape)
    for rows, posterior in inference.iterate_posteriors(context.model, context.point, encoded):
        squared_weights = (posterior * encoded.weight[rows, None]) ** 2
        responses = encoded.responses[rows].T
        bias += (responses == 1) @ squared_weights * (1 - probabilities) ** 2
        bias += (responses == 0) @ squared_weights * probabilities**2
    return bias
