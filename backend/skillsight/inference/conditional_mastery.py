"""Each row's mastery probabilities at many values of the parameters, where the likelihood is exact.

Both iterators yield consecutive slices of the rows, each with its probabilities [row, attribute, draw].
"""

from collections.abc import Iterator

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.covariate_scores import iterate_linearized_covariate_mastery
from skillsight.inference.covariates import iterate_covariate_mastery
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.score_vectors import ScoreEvaluator
from skillsight.model import Model, Parameters
from skillsight.numerics.chunks import split_rows


def iterate_mastery_at_draws(
    model: Model, draws: Parameters, encoded: EncodedResponses
) -> Iterator[tuple[slice, np.ndarray]]:
    """`draws` has the leading axis [draw]."""
    if model.covariates:
        yield from iterate_covariate_mastery(model, draws, encoded)
        return
    probabilities = model.compute_node_probabilities(draws)
    class_proportions = model.structure.compute_class_proportions(draws)
    draw_count = len(probabilities)
    attribute_count = len(model.attributes)
    # [draw][group, attribute, class]. The axis [draw] has length 1 if the split of classes is constant.
    mastery_by_class = [
        model.classes.sum_by_class(proportions[:, None] * model.classes.profiles.T)
        for proportions in model.structure.split_classes(draws)
    ]
    values_per_row = max(model.classes.class_count, attribute_count * draw_count // 4)
    for rows in split_rows(len(encoded.responses), values_per_row):
        chunk = encoded.take(rows)
        evaluator = LikelihoodEvaluator(model, chunk)
        rows_by_group = {group: np.flatnonzero(chunk.group == group) for group in np.unique(chunk.group)}
        mastery = np.empty((draw_count, len(chunk.group), attribute_count))
        for draw_index in range(draw_count):
            posterior = evaluator.compute_posterior(probabilities[draw_index], class_proportions[draw_index])
            class_mastery = mastery_by_class[draw_index % len(mastery_by_class)]
            for group, group_rows in rows_by_group.items():
                mastery[draw_index, group_rows] = posterior[group_rows] @ class_mastery[group].T
        yield rows, mastery.transpose(1, 2, 0)


def iterate_linearized_mastery(
    model: Model, point: Parameters, errors: np.ndarray, encoded: EncodedResponses, student_count: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """The first-order expansion at `point` plus each of `errors` [parameter, draw]. It is not clipped.

    The gradient of a posterior mean is its posterior covariance with the complete-data score.
    `student_count` is the size of the full data, of which `encoded` may be a subsample.
    """
    if model.covariates:
        yield from iterate_linearized_covariate_mastery(model, point, errors, encoded, student_count)
        return
    evaluator = ScoreEvaluator(model, point, student_count)
    mastery_by_class = model.structure.compute_mastery_by_class(point)
    attribute_count = len(model.attributes)
    draw_count = errors.shape[1]
    values_per_row = max(evaluator.values_per_row, attribute_count * draw_count // 4)
    for rows in split_rows(len(encoded.responses), values_per_row):
        chunk = encoded.take(rows)
        posterior = evaluator.compute_posterior(chunk)
        mastery = np.empty((len(posterior), attribute_count, draw_count))
        for attribute_index in range(attribute_count):
            joint_posterior = posterior * mastery_by_class[chunk.group, attribute_index]
            probability = joint_posterior.sum(1, keepdims=True)
            gradient = evaluator.compute_scores(chunk, joint_posterior - posterior * probability)
            mastery[:, attribute_index] = probability + gradient @ errors
        yield rows, mastery
