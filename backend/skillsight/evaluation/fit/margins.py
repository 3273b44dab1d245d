"""The observed and expected first- and second-order margins of the responses.

With partial credit, the variable of an item step is the indicator that the score is at least that step.
"""

from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.evaluation.responses import (
    compute_cumulative_scores,
    compute_effective_weights,
    find_first_steps,
)
from skillsight.model import Model
from skillsight.numerics.chunks import split_rows

# The indices [pair] of the first and of the second item step.
StepPairs = tuple[np.ndarray, np.ndarray]


class PairCounts(NamedTuple):
    """Weighted counts [item_step, item_step], each over the students who attempted both items."""

    attempted: np.ndarray
    first_correct: np.ndarray
    both_correct: np.ndarray

    def compute_correlations(self) -> np.ndarray:
        """Phi coefficients; NaN where either variable is constant."""
        marginal_proportions = self.first_correct / self.attempted
        joint_proportions = self.both_correct / self.attempted
        variance = marginal_proportions * (1 - marginal_proportions)
        variance = np.where(variance > 1e-7, variance, np.nan)
        return (joint_proportions - marginal_proportions * marginal_proportions.T) / np.sqrt(
            variance * variance.T
        )

    def compute_log_odds_ratios(self) -> np.ndarray:
        """With the Haldane correction: 0.5 is added to each cell of the 2 × 2 table."""
        only_first_counts = self.first_correct - self.both_correct + 0.5
        both_incorrect_counts = (
            self.attempted - self.first_correct - self.first_correct.T + self.both_correct + 0.5
        )
        return np.log(
            (self.both_correct + 0.5) * both_incorrect_counts / (only_first_counts * only_first_counts.T)
        )


def list_step_pairs(model: Model) -> StepPairs:
    """Every unordered pair of steps of different items."""
    item_index = find_first_steps(model)
    first_steps, second_steps = np.nonzero(item_index[:, None] < item_index)
    return first_steps, second_steps


def select_group(encoded: EncodedResponses, group: int) -> EncodedResponses:
    is_member = encoded.group == group
    return encoded if is_member.all() else encoded.take(is_member)


def count_pairs(model: Model, responses: np.ndarray, weight: np.ndarray) -> PairCounts:
    step_count = responses.shape[1]
    counts = PairCounts(*np.zeros((3, step_count, step_count)))
    for rows in split_rows(*responses.shape):
        is_attempted, is_correct = compute_cumulative_scores(model, responses[rows])
        weights = weight[rows, None].astype(np.float32)
        correct = is_correct.astype(np.float32)
        weighted_correct = correct * weights
        both_correct = weighted_correct.T @ correct
        counts.both_correct[:] += both_correct
        if is_attempted.all():
            counts.attempted[:] += weights.sum(dtype=float)
            counts.first_correct[:] += both_correct.diagonal()[:, None]
        else:
            attempted = is_attempted.astype(np.float32)
            counts.attempted[:] += (attempted * weights).T @ attempted
            counts.first_correct[:] += weighted_correct.T @ attempted
    return counts


def compute_observed_and_expected(context: PointEstimateContext) -> tuple[PairCounts, PairCounts]:
    """The expected counts are conditional on how many students of each group attempted each pair."""
    model = context.model
    encoded = context.encoded._replace(weight=compute_effective_weights(context.encoded.weight))
    step_count = len(model.item_models)
    observed_counts, expected_counts = np.zeros((2, 3, step_count, step_count))
    for group in np.unique(encoded.group):
        group_responses = select_group(encoded, group)
        counts = count_pairs(model, group_responses.responses, group_responses.weight)
        moments = compute_pair_moments(context, group)
        observed_counts += counts
        expected_counts += counts.attempted * np.stack(
            np.broadcast_arrays(1, moments[1:, :1], moments[1:, 1:])
        )
    return PairCounts(*observed_counts), PairCounts(*expected_counts)


def compute_pair_moments(context: PointEstimateContext, group: int) -> np.ndarray:
    """E[x x′] [1 + item_step, 1 + item_step] for x = (1, responses). Invalid for two steps of one item."""
    model = context.model
    latent_group_index, proportions = context.get_class_distribution(group)
    node_probabilities = model.compute_node_probabilities(context.point)
    testlet_index = np.append(-1, model.testlet_index)
    step_count = len(model.item_models)
    moments = np.zeros((step_count + 1, step_count + 1))
    for class_slice in split_rows(len(proportions), len(node_probabilities) * step_count):
        cumulative_probabilities = compute_cumulative_probabilities(
            model, node_probabilities[:, latent_group_index[:, class_slice]]
        )
        moments += integrate_products(
            model,
            cumulative_probabilities * proportions[class_slice],
            testlet_index,
            cumulative_probabilities,
        )
    return moments


def compute_cumulative_probabilities(model: Model, step_probabilities: np.ndarray) -> np.ndarray:
    """E[x] [node, 1 + item_step, class] from the conditional probabilities [node, item_step, class]."""
    cumulative_probabilities = np.concatenate(
        [np.ones_like(step_probabilities[:, :1]), step_probabilities], axis=1
    )
    for step_index in np.flatnonzero(find_first_steps(model) != np.arange(len(model.item_models))):
        cumulative_probabilities[:, step_index + 1] *= cumulative_probabilities[:, step_index]
    return cumulative_probabilities


def integrate_products(
    model: Model, factors: np.ndarray, factor_testlets: np.ndarray, cumulative_probabilities: np.ndarray
) -> np.ndarray:
    """[factor, 1 + item_step]: `factors` × E[x], summed over classes and integrated over effects.

    factors          [node, factor, class]
    factor_testlets  [factor] the testlet whose effect it depends on, or -1; the effects are independent
    cumulative_probabilities  from `compute_cumulative_probabilities`
    """
    node_weights = model.effect_quadrature.weights
    if len(node_weights) == 1:
        return factors[0] @ cumulative_probabilities[0].T
    integrals = (
        np.tensordot(node_weights, factors, 1) @ np.tensordot(node_weights, cumulative_probabilities, 1).T
    )
    for testlet in np.unique(factor_testlets[factor_testlets >= 0]):
        rows = np.flatnonzero(factor_testlets == testlet)
        columns = np.flatnonzero(model.testlet_index == testlet) + 1
        node_products = factors[:, rows] @ cumulative_probabilities[:, columns].mT
        integrals[np.ix_(rows, columns)] = np.tensordot(node_weights, node_products, 1)
    return integrals
