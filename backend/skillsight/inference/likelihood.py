"""The Python interface of the E-step: exact posteriors, likelihoods and counts at given parameters."""

from collections.abc import Iterator

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.kernels.e_step import run_e_step, write_posteriors
from skillsight.inference.kernels.pattern_likelihoods import allocate_workspace, compute_pattern_likelihoods
from skillsight.inference.kernels.response_trie import build_response_trie
from skillsight.model import Model, Parameters
from skillsight.numerics.chunks import split_rows


class LikelihoodEvaluator:
    """Evaluates fixed responses at many parameter values. An instance is not thread-safe.

    Every method takes:

    probabilities      [node, latent_group] from `Model.compute_node_probabilities`
    class_proportions  [group, class] from `StructuralModel.compute_class_proportions`
    """

    def __init__(self, model: Model, encoded: EncodedResponses, has_row_proportions: bool = False) -> None:
        """With `has_row_proportions`, each row takes the place of a group."""
        if has_row_proportions:
            row_count = len(encoded.group)
            self.trie = build_response_trie(model, encoded._replace(group=np.arange(row_count)), row_count)
        else:
            self.trie = build_response_trie(model, encoded)
        self.workspace = allocate_workspace(self.trie)

    def compute_posterior(self, probabilities: np.ndarray, class_proportions: np.ndarray) -> np.ndarray:
        """P(class | responses) [row, class]"""
        posterior, _ = self._evaluate_rows(probabilities, class_proportions, class_proportions.shape[1])
        return posterior

    def compute_log_likelihood(self, probabilities: np.ndarray, class_proportions: np.ndarray) -> np.ndarray:
        """log P(responses) [row], without sampling weights."""
        _, log_likelihood = self._evaluate_rows(probabilities, class_proportions, posterior_width=0)
        return log_likelihood

    def compute_expected_counts(
        self, probabilities: np.ndarray, class_proportions: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The log-likelihood, response counts [node, latent_group, response], and counts [group, class]."""
        response_counts = np.empty((*probabilities.shape, 2))
        class_counts = np.empty(class_proportions.shape)
        log_likelihood = run_e_step(
            self.trie,
            self.workspace,
            np.ascontiguousarray(probabilities),
            np.ascontiguousarray(class_proportions),
            response_counts,
            class_counts,
        )
        return log_likelihood, response_counts, class_counts

    def _evaluate_rows(
        self, probabilities: np.ndarray, class_proportions: np.ndarray, posterior_width: int
    ) -> tuple[np.ndarray, np.ndarray]:
        row_count = len(self.trie.leaves)
        posterior = np.empty((row_count, posterior_width))
        log_likelihood = np.empty(row_count)
        compute_pattern_likelihoods(
            self.trie,
            self.workspace,
            np.ascontiguousarray(probabilities),
            np.ascontiguousarray(class_proportions),
        )
        write_posteriors(self.trie, self.workspace, posterior, log_likelihood)
        return posterior, log_likelihood


def iterate_posteriors(
    model: Model, parameters: Parameters, encoded: EncodedResponses
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yields each chunk of rows with its posterior [row, class], so that memory stays bounded."""
    probabilities = model.compute_node_probabilities(parameters)
    class_proportions = model.structure.compute_class_proportions(parameters)
    for rows in split_rows(len(encoded.responses), class_proportions.shape[1]):
        evaluator = LikelihoodEvaluator(model, encoded.take(rows))
        yield rows, evaluator.compute_posterior(probabilities, class_proportions)


def compute_deviance(model: Model, parameters: Parameters, encoded: EncodedResponses) -> float:
    """−2 times the weighted marginal log-likelihood."""
    log_likelihood = LikelihoodEvaluator(model, encoded).compute_log_likelihood(
        model.compute_node_probabilities(parameters), model.structure.compute_class_proportions(parameters)
    )
    return -2 * float(log_likelihood @ encoded.weight)


def compute_counts_by_class(
    model: Model, parameters: Parameters, encoded: EncodedResponses
) -> tuple[np.ndarray, np.ndarray]:
    """The expected counts of responses [response, item_step, class] and of students [class]."""
    step_count, class_count = model.latent_group_index.shape
    evaluator = LikelihoodEvaluator(model, encoded)
    # The kernel counts by latent group, so each (item step, class) becomes a separate latent group.
    separate_index = np.zeros_like(evaluator.trie.latent_group_index)
    separate_index[:, :class_count] = np.arange(step_count * class_count).reshape(step_count, class_count)
    evaluator.trie = evaluator.trie._replace(latent_group_index=separate_index)
    probabilities = model.compute_node_probabilities(parameters)[:, model.latent_group_index.ravel()]
    class_proportions = model.structure.compute_class_proportions(parameters)
    _, response_counts, class_counts = evaluator.compute_expected_counts(probabilities, class_proportions)
    return response_counts.sum(0).T.reshape(2, step_count, class_count), class_counts.sum(0)
