"""The posterior predictive probability that a student answers an item correctly."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.covariates import CovariateEvaluator, split_covariate_rows, thin_covariate_draws
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.partial_mastery import posterior as partial_mastery
from skillsight.inference.sampled.joint_draws import summarize_profile_draws
from skillsight.inference.transition import prediction as transition
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.model.structural.transition import TransitionStructure
from skillsight.numerics.chunks import split_rows

_MAX_TESTLET_DRAWS = 100
# Sampled profiles summed over the rows, and their limits for each row.
_PROFILE_BUDGET = 300_000
_PROFILE_RANGE = (100, 1_000)


def predict_items(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> np.ndarray:
    """[row, item] averaged over `draws` [draw]. An item with steps is correct where all are passed."""
    if isinstance(model.structure, TransitionStructure):
        return transition.predict_responses(model, draws, encoded, seed, threads)
    if model.has_partial_mastery:
        last_steps = np.append(model.q.first_step_indices[1:], len(model.item_models)) - 1
        return partial_mastery.predict_responses(model, draws, encoded, seed, threads)[:, last_steps]
    if model.has_exact_likelihood:
        return _predict_from_classes(model, draws, encoded)
    if model.covariates:
        return _predict_given_covariates(model, draws, encoded)
    if model.has_exact_student_likelihood:
        return _predict_from_class_sequences(model, draws, encoded)
    return _predict_from_sampled_profiles(model, draws, encoded, seed, threads)


def _predict_from_classes(model: Model, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
    values_per_row = model.classes.class_count
    if model.random_effect_count:
        draws = draws.thin(_MAX_TESTLET_DRAWS)
        values_per_row *= max(len(model.q.items), len(model.effect_quadrature.nodes))
    probabilities = model.compute_node_probabilities(draws)
    class_proportions = model.structure.compute_class_proportions(draws)
    predictions = np.zeros((len(encoded.responses), len(model.q.items)))
    for rows in split_rows(len(predictions), values_per_row):
        chunk = encoded.take(rows)
        evaluator = LikelihoodEvaluator(model, chunk)
        for node_probabilities, proportions in zip(probabilities, class_proportions, strict=True):
            posterior = evaluator.compute_posterior(node_probabilities, proportions)
            class_predictions = _predict_given_profiles(
                model, node_probabilities, model.latent_group_index.T[None], chunk
            )
            predictions[rows] += np.vecmat(posterior, class_predictions)
    return predictions / len(probabilities)


def _predict_given_covariates(model: Model, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
    draws = thin_covariate_draws(model, draws, len(encoded.responses) * len(model.effect_quadrature.nodes))
    probabilities = model.compute_node_probabilities(draws)
    predictions = np.zeros((len(encoded.responses), len(model.q.items)))
    for rows in split_covariate_rows(model, len(predictions)):
        chunk = encoded.take(rows)
        posteriors = CovariateEvaluator(model, chunk).iterate_posteriors(draws)
        for node_probabilities, posterior in zip(probabilities, posteriors, strict=True):
            class_predictions = _predict_given_profiles(
                model, node_probabilities, model.latent_group_index.T[None], chunk
            )
            predictions[rows] += np.vecmat(model.classes.sum_by_class(posterior), class_predictions)
    return predictions / len(probabilities)


def _predict_from_class_sequences(model: Model, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
    class_model, stacked_responses = stack_occasions(model, encoded)
    class_count = class_model.classes.class_count
    # [occasion, class, item_step]
    latent_groups = class_model.latent_group_index.reshape(-1, len(model.item_models), class_count).mT
    probabilities = model.compute_node_probabilities(draws)
    predictions = np.zeros((len(latent_groups), len(stacked_responses.responses), len(model.q.items)))
    for student_slice in split_rows(len(stacked_responses.responses), class_count):
        chunk = stacked_responses.take(student_slice)
        evaluator = LikelihoodEvaluator(class_model, chunk)
        for node_probabilities, proportions in zip(probabilities, draws.class_proportions, strict=True):
            class_predictions = _predict_given_profiles(model, node_probabilities, latent_groups, chunk)
            predictions[:, student_slice] += (
                evaluator.compute_posterior(node_probabilities, proportions) @ class_predictions
            )
    return predictions[encoded.occasion, encoded.student] / len(probabilities)


def _predict_from_sampled_profiles(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> np.ndarray:
    draw_count = int(np.clip(_PROFILE_BUDGET // len(encoded.responses), *_PROFILE_RANGE))
    draws = draws.resample_evenly(draw_count)
    probabilities = model.compute_node_probabilities(draws)

    def average_predictions(chunk: EncodedResponses, profile_draws: Iterator[np.ndarray]) -> np.ndarray:
        profiles = np.stack(list(profile_draws))
        # [draw, row, item_step]
        latent_groups = np.empty((*profiles.shape[:2], len(model.item_models)), np.int32)
        for step, item_model in enumerate(model.item_models):
            group_by_pattern = item_model.design.latent_group_by_pattern + model.latent_group_offsets[step]
            latent_groups[..., step] = group_by_pattern[item_model.compute_patterns(profiles)]
        total = np.zeros((len(chunk.responses), len(model.q.items)))
        for node_probabilities, indices in zip(probabilities, latent_groups, strict=True):
            total += _predict_given_profiles(model, node_probabilities, indices[:, None], chunk)[:, 0]
        return total / draw_count

    return summarize_profile_draws(model, draws, encoded, seed, threads, average_predictions)


def _predict_given_profiles(
    model: Model, probabilities: np.ndarray, latent_groups: np.ndarray, encoded: EncodedResponses
) -> np.ndarray:
    """[row, profile, item], with each random effect integrated over its posterior given the profile.

    `probabilities` is [node, latent_group], and `latent_groups` is [row, profile, item_step]. The axis [row]
    has length 1 where all rows have the same profiles.
    """
    first_steps = model.q.first_step_indices
    effect_index = model.random_effect_index
    fixed_probabilities = np.where(effect_index < 0, probabilities[0, latent_groups], 1)
    predictions = np.multiply.reduceat(fixed_probabilities, first_steps, axis=-1)
    if not model.random_effect_count:
        return predictions

    predictions = np.broadcast_to(predictions, (len(encoded.responses), *predictions.shape[1:])).copy()
    student_index = np.unique(encoded.student, return_inverse=True)[1]
    log_weights = np.log(model.effect_quadrature.weights)
    for effect in np.unique(effect_index[effect_index >= 0]):
        steps = np.flatnonzero(effect_index == effect)
        # [row, profile, step, node]
        step_probabilities = probabilities.T[latent_groups[..., steps]]
        responses = encoded.responses[:, None, steps]
        log_likelihoods = np.vecmat(responses == 1, np.log(step_probabilities))
        log_likelihoods += np.vecmat(responses == 0, np.log1p(-step_probabilities))
        if model.structure.is_longitudinal:
            student_log_likelihoods = np.zeros(log_likelihoods.shape)
            np.add.at(student_log_likelihoods, student_index, log_likelihoods)
            log_likelihoods = student_log_likelihoods[student_index]
        node_posterior = softmax(log_likelihoods + log_weights, axis=-1)
        items, starts = np.unique(first_steps.searchsorted(steps, "right") - 1, return_index=True)
        predictions[..., items] *= np.matvec(
            np.multiply.reduceat(step_probabilities, starts, axis=-2), node_posterior
        )
    return predictions
