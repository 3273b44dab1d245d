"""Each row's posterior over whole attribute profiles."""

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.covariates import iterate_mean_posteriors
from skillsight.inference.likelihood import LikelihoodEvaluator
from skillsight.inference.partial_mastery.posterior import sample_joint_profiles
from skillsight.inference.sampled.joint_draws import summarize_profile_draws
from skillsight.inference.transition.posterior import sample_trajectories
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.model.structural import SaturatedTransitionStructure, TransitionStructure
from skillsight.numerics.chunks import split_rows

# The target for rows × draws, and the limits on the draws of each row.
_TARGET_ROW_DRAW_COUNT = 1_500_000
_DRAW_COUNT_RANGE = (200, 2_000)


def compute_exact_profile_posterior(model: Model, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
    """[row, profile] averaged over `draws` [draw], for a model with `has_exact_student_likelihood`."""
    if model.covariates:
        return np.concatenate(list(iterate_mean_posteriors(model, draws, encoded, threads=1)))
    class_model, stacked_responses = stack_occasions(model, encoded)
    structure = model.structure
    probabilities = class_model.compute_node_probabilities(draws)
    class_proportions = class_model.structure.compute_class_proportions(draws)
    within_class_proportions = structure.split_classes(draws)
    occasion_count = len(structure.occasions) or 1
    posterior = np.zeros((len(stacked_responses.responses), occasion_count, len(model.classes.profiles)))
    for rows in split_rows(len(posterior), len(class_model.classes.profiles)):
        evaluator = LikelihoodEvaluator(class_model, stacked_responses.take(rows))
        for draw, node_probabilities in enumerate(probabilities):
            class_posterior = evaluator.compute_posterior(node_probabilities, class_proportions[draw])
            row_proportions = within_class_proportions[draw % len(within_class_proportions)][
                stacked_responses.group[rows]
            ]
            for occasion_index in range(occasion_count):
                marginal_posterior = class_posterior
                if isinstance(structure, SaturatedTransitionStructure):
                    marginal_posterior = structure.sequence_space.sum_to_occasions(
                        class_posterior, occasion_index
                    )
                posterior[rows, occasion_index] += (
                    marginal_posterior[:, model.classes.class_index] * row_proportions
                )
    posterior /= len(probabilities)
    return posterior[encoded.student, encoded.occasion] if structure.occasions else posterior[:, 0]


def sample_profile_draws(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> np.ndarray:
    """uint8 [row, draw, byte]: draws of each row's attributes, packed by `numpy.packbits`."""
    if isinstance(model.structure, TransitionStructure):
        _, packed_draws = sample_trajectories(model, draws, encoded, seed, threads)
        return np.packbits(
            np.unpackbits(packed_draws[encoded.student, encoded.occasion], axis=-1).mT, axis=-1
        )
    draw_count = int(np.clip(_TARGET_ROW_DRAW_COUNT // len(encoded.responses), *_DRAW_COUNT_RANGE))
    draws = draws.resample_evenly(draw_count)
    if model.has_partial_mastery:
        chunks = sample_joint_profiles(model, draws, encoded, seed, threads)
        return np.concatenate([np.packbits(profiles, axis=-1) for _, profiles in chunks])
    return summarize_profile_draws(
        model,
        draws,
        encoded,
        seed,
        threads,
        lambda _, profiles: np.stack([np.packbits(draw, axis=-1) for draw in profiles], axis=1),
    )
