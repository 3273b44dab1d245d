"""Score vectors: the gradient of each row's marginal log-likelihood, by Fisher's identity."""

from collections.abc import Iterator

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.model import Model, Parameters
from skillsight.numerics.chunks import split_rows

_MIN_EXPECTED_CLASS_COUNT = 1e-3


class ScoreEvaluator:
    """The parameters are the coefficients, the testlets' standard deviations, and each group's structural
    parameters. `student_count` is the size of the full data, of which the rows may be a subsample.
    """

    def __init__(self, model: Model, parameters: Parameters, student_count: int) -> None:
        self._model = model
        self._student_count = student_count
        self._probabilities = model.compute_node_probabilities(parameters)
        self._class_proportions = model.structure.compute_class_proportions(parameters)
        self._log_jacobian = compute_log_class_jacobian(model, parameters, self._class_proportions)
        node_count, latent_group_count = self._probabilities.shape
        class_count = self._class_proportions.shape[1]
        self.values_per_row = max(latent_group_count, class_count * node_count)

        # [occasion, latent_group, class]: 1 where the class belongs to the latent group. Only a
        # `StackedModel` has several occasions.
        occasion_groups = model.latent_group_index.reshape(-1, len(model.item_models), class_count)
        self._membership = np.zeros((len(occasion_groups), latent_group_count, class_count))
        np.put_along_axis(self._membership, occasion_groups, 1, axis=1)
        self._step_index = np.repeat(np.arange(len(model.item_models)), np.diff(model.latent_group_offsets))
        self._response_scores = _compute_response_scores(model, self._probabilities[0])
        self._predictor_jacobians = [
            item_model.design.compute_predictor_jacobian(parameters.coefficients[coefficient_slice])
            for item_model, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True)
        ]

    def compute_posterior(self, encoded: EncodedResponses) -> np.ndarray:
        """P(class | responses) [row, class]"""
        evaluator = LikelihoodEvaluator(self._model, encoded)
        return evaluator.compute_posterior(self._probabilities, self._class_proportions)

    def compute_scores(self, encoded: EncodedResponses, class_weights: np.ndarray) -> np.ndarray:
        """[row, parameter] the complete-data scores, summed with `class_weights` [row, class].

        With the posterior as the weights, these are the marginal scores.
        """
        structural_scores = []
        for group, proportions in enumerate(self._class_proportions):
            if self._log_jacobian is None:
                is_free = find_free_classes(proportions, self._student_count)
                scores = class_weights[:, is_free] - np.outer(class_weights.sum(1), proportions[is_free])
            else:
                scores = class_weights @ self._log_jacobian[group]
            if len(self._class_proportions) > 1:
                scores *= (encoded.group == group)[:, None]
            structural_scores.append(scores)
        return np.concatenate([self.compute_item_scores(encoded, class_weights), *structural_scores], axis=1)

    def compute_item_scores(self, encoded: EncodedResponses, class_weights: np.ndarray) -> np.ndarray:
        """The columns of `compute_scores` for the coefficients and the testlets' standard deviations."""
        model = self._model
        responses = encoded.responses
        latent_groups = np.arange(len(self._step_index))
        predictor_scores = np.zeros((len(responses), len(latent_groups)))
        for occasion, membership in enumerate(self._membership):
            columns = occasion * len(model.item_models) + self._step_index
            conditional_scores = self._response_scores[responses[:, columns], latent_groups]
            predictor_scores += (class_weights @ membership.T) * conditional_scores
        testlet_scores = [
            _compute_testlet_scores(
                model,
                testlet,
                self._probabilities,
                self._membership[0],
                responses,
                class_weights,
                predictor_scores,
            )
            for testlet in range(len(model.q.testlets))
        ]
        coefficient_scores = [
            predictor_scores[:, group_slice] @ jacobian
            for group_slice, jacobian in zip(
                model.latent_group_slices, self._predictor_jacobians, strict=True
            )
        ]
        return np.concatenate([*coefficient_scores, *testlet_scores], axis=1)


def iterate_score_vectors(
    model: Model, parameters: Parameters, encoded: EncodedResponses, student_count: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yields each chunk of rows with its scores [row, parameter]. See `ScoreEvaluator`."""
    evaluator = ScoreEvaluator(model, parameters, student_count)
    for rows in split_rows(len(encoded.responses), evaluator.values_per_row):
        chunk = encoded.take(rows)
        yield rows, evaluator.compute_scores(chunk, evaluator.compute_posterior(chunk))


def find_free_classes(proportions: np.ndarray, student_count: int) -> np.ndarray:
    """bool [class]. The proportion of a nearly empty class lies on the boundary, and is treated as fixed."""
    return proportions * student_count > _MIN_EXPECTED_CLASS_COUNT


def compute_log_class_jacobian(
    model: Model, parameters: Parameters, class_proportions: np.ndarray
) -> np.ndarray | None:
    """d log P(class) / d parameter [group, class, parameter]; None if the proportions are the parameters."""
    jacobian = model.structure.compute_class_jacobian(parameters)
    return None if jacobian is None else jacobian / class_proportions.clip(min=1e-300)[..., None]


def _compute_response_scores(model: Model, probabilities: np.ndarray) -> np.ndarray:
    """d log P(response) / d predictor [response, latent_group]. The last row, which MISSING selects, is 0."""
    derivatives = np.concatenate(
        [
            item_model.design.link.compute_inverse_derivative(probabilities[group_slice])
            for item_model, group_slice in zip(model.item_models, model.latent_group_slices, strict=True)
        ]
    )
    return np.stack(
        [-derivatives / (1 - probabilities), derivatives / probabilities, np.zeros(len(probabilities))]
    )


def _compute_testlet_scores(
    model: Model,
    testlet: int,
    probabilities: np.ndarray,
    membership: np.ndarray,
    responses: np.ndarray,
    posterior: np.ndarray,
    predictor_scores: np.ndarray,
) -> np.ndarray:
    """The score [row, 1] of the testlet's standard deviation.

    The testlet's columns of `predictor_scores` [row, latent_group] are replaced by their posterior means
    over its effect.
    """
    steps = np.flatnonzero(model.testlet_index == testlet)
    nodes, weights = model.effect_quadrature
    correct = (responses[:, steps] == 1).astype(float)
    incorrect = (responses[:, steps] == 0).astype(float)
    observed_mask = correct + incorrect
    class_probabilities = probabilities[:, model.latent_group_index[steps]]
    log_likelihood = correct @ np.log(class_probabilities) + incorrect @ np.log1p(-class_probabilities)
    # P(node, class | responses) [node, row, class]
    joint_posterior = np.exp(log_likelihood - log_likelihood.max(0)) * weights[:, None, None]
    joint_posterior *= posterior / joint_posterior.sum(0)

    sd_scores = np.zeros(len(responses))
    for column, step in enumerate(steps):
        group_slice = model.latent_group_slices[step]
        residuals = correct[:, [column]] - observed_mask[:, [column]] * probabilities[:, None, group_slice]
        node_scores = (joint_posterior @ membership[group_slice].T) * residuals
        predictor_scores[:, group_slice] = node_scores.sum(0)
        sd_scores += nodes @ node_scores.sum(2)
    return sd_scores[:, None]
