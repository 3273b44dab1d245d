"""Person fit by lz, the standardized log-likelihood of a student's responses under their MAP profile."""

from typing import Any

import numpy as np
from scipy.special import gammaincc

from skillsight.data import MISSING
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.settings import PersonFitSettings
from skillsight.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
)
from skillsight.formatting import format_count
from skillsight.results.result import Result

_MIN_RESPONSES = 5
_BIN_WIDTH = 0.5
_BIN_EDGES = np.arange(-5, 3 + _BIN_WIDTH, _BIN_WIDTH)


def run_analysis(result: Result, settings: PersonFitSettings) -> AnalysisResult:
    context = build_point_context(result)
    data = result.data
    lz, p_values = np.empty((2, len(data)))
    probabilities = context.compute_marginal_probabilities()
    for rows, latent_groups in context.iterate_map_latent_groups():
        lz[rows], p_values[rows] = _compute_lz(context.encoded.responses[rows], latent_groups, probabilities)
    tested_count = int(np.isfinite(p_values).sum())
    if not tested_count:
        raise UndefinedStatisticError(
            f"Person fit needs students with at least {_MIN_RESPONSES} answers to informative items."
        )
    adjusted_p_values = adjust_holm(p_values)
    flagged_count = int((p_values < SIGNIFICANCE_LEVEL).sum())
    significant_count = int((adjusted_p_values < SIGNIFICANCE_LEVEL).sum())
    expected_count = SIGNIFICANCE_LEVEL * tested_count
    has_misfit = significant_count > 0 or flagged_count > expected_count + 2 * np.sqrt(expected_count)

    selected_rows = np.argsort(p_values, kind="stable")[: min(settings.show, tested_count)]
    columns: dict[str, Any] = {"Student": [data.students[row] for row in selected_rows]}
    if data.names:
        columns["Name"] = [data.names[row] for row in selected_rows]
    if data.occasion is not None:
        columns["Occasion"] = [data.occasions[occasion] for occasion in data.occasion[selected_rows]]
    columns |= {
        "lz": lz[selected_rows],
        "p": p_values[selected_rows],
        "Adjusted p": adjusted_p_values[selected_rows],
    }
    bin_counts, _ = np.histogram(lz[np.isfinite(lz)].clip(_BIN_EDGES[0], _BIN_EDGES[-1]), _BIN_EDGES)
    series = Series("Students", _BIN_EDGES[:-1] + _BIN_WIDTH / 2, bin_counts)
    return AnalysisResult(
        f"{flagged_count:,} of {format_count(tested_count, 'student')} answered unusually for any profile, "
        f"where chance gives up to {SIGNIFICANCE_LEVEL:.0%}; "
        f"{significant_count or 'none'} of them clearly so.",
        "caution" if has_misfit else "good",
        figures=[
            Statistic("unusual_share", "Unusual at the 5% level", flagged_count / tested_count, "share"),
            Statistic("clear", "Unusual after adjusting for their number", significant_count, "count"),
        ],
        tables=[ResultTable("students", "The most unusual answers", columns)],
        plots=[Plot("bars", "Person fit; far below 0 is unusual", "lz", "Students", [series])],
        notes=["Unusual answers are a reason to talk with a student. They are no evidence of cheating."],
    )


def _compute_lz(
    responses: np.ndarray, latent_groups: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """lz and its p-value [row], from `latent_groups` [row, item_step] and `probabilities` [latent_group].

    On a short test lz is skewed, so the p-value is from a gamma distribution with its first three moments.
    """
    # An estimate on the boundary would let a single response dominate lz.
    probabilities = probabilities.clip(0.01, 0.99)
    logits = np.log(probabilities / (1 - probabilities))
    response_variances = probabilities * (1 - probabilities)
    is_observed = responses != MISSING

    def sum_observed_values(values: np.ndarray) -> np.ndarray:
        return (values[latent_groups] * is_observed).sum(1)

    mean = sum_observed_values(probabilities * logits)
    variance = sum_observed_values(response_variances * logits**2)
    third_moment = sum_observed_values(response_variances * (2 * probabilities - 1) * logits**3)
    variance[(is_observed.sum(1) < _MIN_RESPONSES) | (variance < 1e-6)] = np.nan
    lz = ((logits[latent_groups] * (responses == 1)).sum(1) - mean) / np.sqrt(variance)
    gamma_shape = 4 * variance**3 / np.maximum(third_moment**2, 1e-6 * variance**3)
    return lz, gammaincc(gamma_shape, (gamma_shape - lz * np.sqrt(gamma_shape)).clip(0))
