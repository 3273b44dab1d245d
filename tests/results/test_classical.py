"""Classical item statistics against direct computations."""

import numpy as np
import pytest

from skillsight.data import MISSING, Dataset, QMatrix, QRow
from skillsight.results.classical import compute_classical_statistics


def build_q(*step_counts):
    rows = [
        QRow(f"Q{item}", (1,), step=step if step_count > 1 else None)
        for item, step_count in enumerate(step_counts)
        for step in range(1, step_count + 1)
    ]
    return QMatrix(("A",), tuple(rows))


def test_correlations_match_pearson_with_partial_credit_and_missing_responses():
    rng = np.random.default_rng(0)
    max_scores = np.array([1, 3, 1, 2, 1])
    scores = rng.binomial(max_scores, rng.random((80, 1))).astype(np.int8)
    scores[:30, 2] = MISSING
    data = Dataset([str(row) for row in range(80)], scores, build_q(*max_scores))
    statistics = compute_classical_statistics(data.q, data.responses)
    for step_index, step in enumerate(data.q.item_steps):
        item = data.q.items.index(step.item)
        observed_scores = scores[scores[:, item] != MISSING]
        is_reached = observed_scores[:, item] >= (step.step or 1)
        points = observed_scores.clip(0).sum(1)
        max_points = (observed_scores != MISSING) @ max_scores
        rest_score = (points - observed_scores[:, item]) / (max_points - max_scores[item])
        expected_total = np.corrcoef(is_reached, points / max_points)[0, 1]
        expected_rest = np.corrcoef(is_reached, rest_score)[0, 1]
        assert statistics.proportion_correct[step_index] == pytest.approx(is_reached.mean())
        assert statistics.item_total_correlation[step_index] == pytest.approx(expected_total)
        assert statistics.item_rest_correlation[step_index] == pytest.approx(expected_rest)


def test_integer_weights_equal_repeated_rows():
    rng = np.random.default_rng(1)
    responses = rng.integers(-1, 2, (40, 4))
    weight = rng.integers(0, 4, 40)
    weighted_statistics = compute_classical_statistics(build_q(1, 1, 1, 1), responses, weight)
    repeated_statistics = compute_classical_statistics(build_q(1, 1, 1, 1), responses.repeat(weight, axis=0))
    assert weighted_statistics.item_rest_correlation == pytest.approx(
        repeated_statistics.item_rest_correlation
    )


def test_constant_and_unanswered_items_have_no_correlation():
    responses = np.array([[1, MISSING, 0], [1, MISSING, 1]])
    statistics = compute_classical_statistics(build_q(1, 1, 1), responses)
    assert statistics.response_count.tolist() == [2, 0, 2]
    assert np.isnan(statistics.item_total_correlation).tolist() == [True, True, False]
