"""The tetrachoric and phi correlations of the skills under the fitted structural model."""

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri, owens_t

from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    HeatMap,
    ResultTable,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.fit.margins import PairCounts
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.model import Model
from skillsight.model.attributes import STRATEGY
from skillsight.results.result import Result

MAX_DISTINCT_CORRELATION = 0.95

# The resolution of arcsin(correlation). Rounding to it makes independent skills correlate at exactly 0.
_ANGLE_RESOLUTION = np.pi / 2000


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    attributes = context.model.attributes
    is_skill = attributes.skill != STRATEGY
    names = np.array(attributes.names)[is_skill]
    skill_index = attributes.skill[is_skill]
    joint_proportions = np.zeros((len(names), len(names)))
    for group, group_proportion in enumerate(context.compute_group_proportions()):
        profiles, proportions = context.get_profile_distribution(group)
        joint_proportions += (profiles[:, is_skill].T * proportions * group_proportion) @ profiles[
            :, is_skill
        ]
    marginal_proportions = joint_proportions.diagonal()
    counts = PairCounts(
        np.ones_like(joint_proportions),
        np.broadcast_to(marginal_proportions[:, None], joint_proportions.shape),
        joint_proportions,
    )
    phi = counts.compute_correlations()
    first, second = np.nonzero((skill_index[:, None] < skill_index) & np.isfinite(phi))
    if not len(first):
        raise UndefinedStatisticError(
            "A correlation needs two skills that some students have and others lack."
        )
    correlations = compute_tetrachoric(
        marginal_proportions[first], marginal_proportions[second], joint_proportions[first, second]
    )
    matrix = np.full(joint_proportions.shape, np.nan)
    matrix[first, second] = matrix[second, first] = correlations

    # A prerequisite is a structural zero in the pair's 2 × 2 table, so the correlation is 1 by construction.
    is_constrained = (attributes.prerequisites | attributes.prerequisites.T)[first, second]
    max_index = int(np.argmax(np.where(is_constrained, -np.inf, correlations)))
    is_redundant = not is_constrained[max_index] and correlations[max_index] > MAX_DISTINCT_CORRELATION
    if is_redundant:
        summary = (
            f"{names[first[max_index]]} and {names[second[max_index]]} correlate at "
            f"{correlations[max_index]:.2f}, so they may be one skill, or one a prerequisite of the other."
        )
    else:
        summary = f"The skills correlate from {correlations.min():.2f} to {correlations.max():.2f}."
    order = np.argsort(-correlations)
    columns = {
        "Skill": names[first[order]],
        "With": names[second[order]],
        "Tetrachoric": correlations[order],
        "Phi": phi[first, second][order],
    }
    return AnalysisResult(
        summary,
        "caution" if is_redundant else "neutral",
        figures=[Statistic("mean_correlation", "Mean tetrachoric correlation", correlations.mean())],
        tables=[ResultTable("pairs", "Pairs of skills", columns)],
        plots=[HeatMap("Tetrachoric correlations", "Correlation", names.tolist(), matrix.round(3), -1, 1)],
        notes=_list_notes(context.model, has_constrained_pair=bool(is_constrained.any())),
    )


def compute_tetrachoric(first: np.ndarray, second: np.ndarray, joint_proportions: np.ndarray) -> np.ndarray:
    """[pair] the correlation of two normals that, dichotomized, have these marginal and joint proportions."""

    def compute_residual(angle: np.ndarray, h: np.ndarray, k: np.ndarray, target: np.ndarray) -> np.ndarray:
        return _compute_bivariate_cdf(h, k, angle) - target

    root = find_root(
        compute_residual, (-np.pi / 2, np.pi / 2), args=(ndtri(first), ndtri(second), joint_proportions)
    )
    correlations = np.sin(np.round(root.x / _ANGLE_RESOLUTION) * _ANGLE_RESOLUTION) + 0.0  # No negative zero.
    # An empty cell of the 2 × 2 table puts the root at an end of the bracket.
    is_maximal = joint_proportions > np.minimum(first, second) - 1e-7
    is_minimal = joint_proportions < np.maximum(first + second - 1, 0) + 1e-14
    return np.select([is_maximal, is_minimal], [1.0, -1.0], correlations)


def _compute_bivariate_cdf(h: np.ndarray, k: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """P(X ≤ h, Y ≤ k) for standard normals with correlation sin(`angle`), by Owen's (1956) formula."""
    # The formula divides by h and k, and is continuous at 0.
    h = np.where(h == 0, 1e-12, h)
    k = np.where(k == 0, 1e-12, k)
    h_term = owens_t(h, (k / h - np.sin(angle)) / np.cos(angle))
    k_term = owens_t(k, (h / k - np.sin(angle)) / np.cos(angle))
    return (ndtr(h) + ndtr(k) - (h * k < 0)) / 2 - h_term - k_term


def _list_notes(model: Model, has_constrained_pair: bool) -> list[str]:
    notes = []
    if has_constrained_pair:
        notes.append("A pair tied by a prerequisite has a tetrachoric correlation of 1; read its phi.")
    if model.structure.is_independent:
        notes.append(
            "This fit takes the skills as independent. Fit another structure to measure the correlations."
        )
    if model.structure.is_saturated and model.classes.profile_counts.max() > 1:
        notes.append(
            "Profiles that the items cannot tell apart share their students evenly, which lowers these."
        )
    return notes
