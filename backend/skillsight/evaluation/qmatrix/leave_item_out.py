"""Latent regressions of one item step on the students' posteriors given all other item steps.

A posterior that includes the step depends on the Q row under test, and would be biased in its favor.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from skillsight import inference
from skillsight.data import MISSING
from skillsight.evaluation.expected_counts import compute_within_class_proportions
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.evaluation.qmatrix.changes import AttributeSet
from skillsight.evaluation.responses import compute_effective_weights
from skillsight.model.attributes import enumerate_bit_patterns

_MIN_SUBSAMPLE_SIZE = 1000
_MAX_SUBSAMPLE_SIZE = 10_000
_MAX_POSTERIOR_ELEMENTS = 2**22

# Takes an AttributeSet and, optionally, the latent group of each of its patterns.
type RegressionFitter = Callable[..., inference.LatentRegressionFit]
# Returns the posterior probabilities [pattern, row] of the patterns of an AttributeSet.
type _PatternPosterior = Callable[[AttributeSet], np.ndarray]


class LeaveItemOutPosterior:
    """`context` is a subsample of the rows, which `notes` describes."""

    def __init__(self, context: PointEstimateContext) -> None:
        model = context.model
        row_size = model.classes.class_count if model.has_exact_likelihood else 4 * len(model.item_models)
        max_count = min(_MAX_SUBSAMPLE_SIZE, max(_MIN_SUBSAMPLE_SIZE, _MAX_POSTERIOR_ELEMENTS // row_size))
        self.context, self.notes = context.subsample(max_count)
        self._probabilities = context.compute_marginal_probabilities()
        self._weights = compute_effective_weights(self.context.encoded.weight)
        if model.has_exact_likelihood:
            self._class_posterior = self._compute_class_posterior(self.context.encoded.responses)
            self._within_class_proportions = compute_within_class_proportions(context)
            self._get_pattern_proportions = cache(self._compute_pattern_proportions)

    def create_regression(self, step_index: int) -> RegressionFitter:
        """The function that regresses the step's observed responses on the patterns of any attributes."""
        responses = self.context.encoded.responses[:, step_index]
        rows = slice(None) if responses.min() > MISSING else np.flatnonzero(responses != MISSING)
        correct = responses[rows].astype(float)
        weights = self._weights[rows]
        if self.context.model.has_exact_likelihood:
            compute_posterior = self._create_exact_posterior(step_index, rows, correct)
        else:
            compute_posterior = self._create_mean_field_posterior(step_index, rows, correct)

        def fit_regression(
            attributes: AttributeSet, latent_group_by_pattern: np.ndarray | None = None
        ) -> inference.LatentRegressionFit:
            membership = compute_posterior(attributes)
            if latent_group_by_pattern is not None:
                latent_groups = np.arange(latent_group_by_pattern.max() + 1)
                membership = (latent_group_by_pattern == latent_groups[:, None]) @ membership
            return inference.fit_latent_regression(membership, correct, weights)

        return fit_regression

    def _compute_class_posterior(self, responses: np.ndarray) -> np.ndarray:
        """P(class | responses) [class, row]"""
        return np.ascontiguousarray(self.context.compute_class_posterior(responses).T)

    def _compute_pattern_proportions(self, attributes: AttributeSet) -> np.ndarray:
        """P(pattern of `attributes` | class) [pattern, class]"""
        classes = self.context.model.classes
        patterns = classes.profiles[:, attributes] @ (1 << np.arange(len(attributes)))
        flat_index = patterns * classes.class_count + classes.class_index
        proportions = np.bincount(
            flat_index, self._within_class_proportions, classes.class_count << len(attributes)
        )
        return proportions.reshape(-1, classes.class_count)

    def _create_exact_posterior(
        self, step_index: int, rows: slice | np.ndarray, correct: np.ndarray
    ) -> _PatternPosterior:
        model = self.context.model
        if model.testlet_index[step_index] >= 0:
            # The testlet effect couples the steps, so this step's likelihood cannot be divided out.
            responses = self.context.encoded.responses.copy()
            responses[:, step_index] = MISSING
            posterior = self._compute_class_posterior(responses)[:, rows]
        else:
            probabilities = self._probabilities[model.latent_group_index[step_index], None]
            reciprocals = np.hstack([1 / (1 - probabilities), 1 / probabilities])
            posterior = reciprocals @ np.stack([1 - correct, correct])
            posterior *= self._class_posterior[:, rows]
        posterior *= 1 / (np.ones(len(posterior)) @ posterior)
        return lambda attributes: self._get_pattern_proportions(attributes) @ posterior

    def _create_mean_field_posterior(
        self, step_index: int, rows: slice | np.ndarray, correct: np.ndarray
    ) -> _PatternPosterior:
        """Approximates a student's attributes as independent given the responses."""
        model = self.context.model
        item_model = model.item_models[step_index]
        assert self.context.mastery is not None
        mastery = self.context.mastery[rows].T.clip(1e-4, 1 - 1e-4)

        def compute_posterior(attributes: AttributeSet) -> np.ndarray:
            joint_probabilities = np.ones((1, len(correct)))
            for attribute in attributes:
                joint_probabilities = np.concatenate(
                    [joint_probabilities * (1 - mastery[attribute]), joint_probabilities * mastery[attribute]]
                )
            return joint_probabilities

        latent_groups = model.latent_group_offsets[
            step_index
        ] + item_model.design.latent_group_by_pattern.clip(0)
        probabilities = self._probabilities[latent_groups, None]
        posterior = compute_posterior(item_model.attributes) / np.where(
            correct, probabilities, 1 - probabilities
        )
        bits = enumerate_bit_patterns(len(item_model.attributes))
        mastery[list(item_model.attributes)] = bits.T @ posterior / posterior.sum(0)
        return compute_posterior
