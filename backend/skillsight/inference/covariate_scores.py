"""Score vectors under a `CovariateStructure`. The effects follow the parameters of `ScoreEvaluator`."""

from collections.abc import Iterator

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.covariates import CovariateEvaluator, split_covariate_rows
from skillsight.inference.score_vectors import ScoreEvaluator
from skillsight.model import Model, Parameters


def iterate_covariate_scores(
    model: Model, point: Parameters, encoded: EncodedResponses, student_count: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """The equivalent of `iterate_score_vectors` for a model with covariates."""
    constant_quantity = np.ones((len(model.classes.profiles), 1))
    for rows, _, moments in _iterate_score_moments(model, point, encoded, student_count, constant_quantity):
        yield rows, moments[:, 0]


def iterate_linearized_covariate_mastery(
    model: Model,
    point: Parameters,
    parameter_errors: np.ndarray,
    encoded: EncodedResponses,
    student_count: int,
) -> Iterator[tuple[slice, np.ndarray]]:
    """The equivalent of `iterate_linearized_mastery` for a model with covariates."""
    quantities = np.column_stack([np.ones(len(model.classes.profiles)), model.classes.profiles])
    for rows, means, moments in _iterate_score_moments(model, point, encoded, student_count, quantities):
        mastery = means[:, 1:, None]
        yield rows, mastery + (moments[:, 1:] - mastery * moments[:, :1]) @ parameter_errors


def _iterate_score_moments(
    model: Model, point: Parameters, encoded: EncodedResponses, student_count: int, quantities: np.ndarray
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """For each chunk of rows, posterior means of `quantities` [profile, quantity].

    Yields the means of the quantities [row, quantity], and of their products with the complete-data scores
    [row, quantity, parameter].
    """
    score_evaluator = ScoreEvaluator(model, point, student_count)
    probabilities = model.compute_node_probabilities(point)
    for rows in split_covariate_rows(model, len(encoded.responses)):
        chunk = encoded.take(rows)
        evaluator = CovariateEvaluator(model, chunk)
        priors = evaluator.compute_point_priors(point)
        posterior = evaluator.compute_posterior(probabilities, priors)
        item_moments = [
            score_evaluator.compute_item_scores(chunk, model.classes.sum_by_class(posterior * quantity))
            for quantity in quantities.T
        ]
        posterior_ratios = posterior / priors.profiles
        structural_moments = [
            (posterior_ratios * derivative) @ quantities
            for derivative in evaluator.iterate_prior_derivatives(point, priors)
        ]
        yield rows, posterior @ quantities, np.dstack([np.stack(item_moments, axis=1), *structural_moments])
