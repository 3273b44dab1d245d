"""Item statistics of classical test theory, which need no fitted model."""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING, QMatrix
from skillsight.numerics.chunks import split_rows

_MIN_VARIANCE_PRODUCT = 1e-12


class ClassicalItemStatistics(NamedTuple):
    """Each is [item_step], and NaN where it is undefined.

    response_count          the responses that are not MISSING
    proportion_correct      of the students who took the item, the proportion who reached the step
    item_total_correlation  Pearson's r of reaching the step with the total score
    item_rest_correlation   that correlation, with the item's points excluded from the total score
    """

    response_count: np.ndarray
    proportion_correct: np.ndarray
    item_total_correlation: np.ndarray
    item_rest_correlation: np.ndarray


def compute_classical_statistics(
    q: QMatrix, responses: np.ndarray, weight: np.ndarray | None = None
) -> ClassicalItemStatistics:
    """From `responses` [row, item_step] and `weight` [row].

    A total score is the proportion of the points on the items taken, so that booklets are comparable.
    """
    row_count, step_count = responses.shape
    weight = np.ones(row_count) if weight is None else weight
    is_first_step = np.array([step.step in (None, 1) for step in q.item_steps])
    first_step_indices = np.flatnonzero(is_first_step)
    item_index = is_first_step.cumsum() - 1

    def sum_within_item(values: np.ndarray) -> np.ndarray:
        return (
            values
            if is_first_step.all()
            else np.add.reduceat(values, first_step_indices, axis=1)[:, item_index]
        )

    total_sums = np.zeros((5, step_count))
    rest_sums = np.zeros((5, step_count))
    for rows in split_rows(row_count, 8 * step_count):
        # A later step is MISSING after a failed one, so the first step determines is_administered.
        is_administered = (responses[rows][:, first_step_indices[item_index]] != MISSING).astype(float)
        is_correct = (responses[rows] == 1).astype(float)
        points = is_correct.sum(1, keepdims=True)
        max_points = is_administered.sum(1, keepdims=True)
        rest_score = (points - sum_within_item(is_correct)) / (
            max_points - sum_within_item(is_administered)
        ).clip(1)
        total_sums += _sum_moments(weight[rows], is_administered, is_correct, points / max_points.clip(1))
        rest_sums += _sum_moments(weight[rows], is_administered, is_correct, rest_score)
    weight_sum, correct_sum = total_sums[:2]
    with np.errstate(invalid="ignore"):
        return ClassicalItemStatistics(
            response_count=(responses != MISSING).sum(0),
            proportion_correct=correct_sum / weight_sum,
            item_total_correlation=_compute_correlation(total_sums),
            item_rest_correlation=_compute_correlation(rest_sums),
        )


def _sum_moments(
    weight: np.ndarray, is_administered: np.ndarray, is_correct: np.ndarray, score: np.ndarray
) -> np.ndarray:
    """[5, item_step]: the weighted sums of 1, x, y, y² and xy, for x = `is_correct` and y = `score`."""
    observed_score = is_administered * score
    terms = (is_administered, is_correct, observed_score, observed_score * score, is_correct * score)
    return np.array([weight @ term for term in terms])


def _compute_correlation(moment_sums: np.ndarray) -> np.ndarray:
    _, mean_x, mean_y, mean_yy, mean_xy = moment_sums / moment_sums[0]
    variance_product = (mean_x - mean_x**2) * (mean_yy - mean_y**2)
    denominator = np.sqrt(np.where(variance_product > _MIN_VARIANCE_PRODUCT, variance_product, np.nan))
    return (mean_xy - mean_x * mean_y) / denominator
