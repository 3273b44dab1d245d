"""Draws of all rows' attributes that include the parameter uncertainty which the rows have in common.

The format is that of `PersonPosterior.joint_draws`. The draws are joint over the rows of one attribute,
and with `stack_occasions` over those of one attribute and occasion.
"""

from collections.abc import Iterator

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.conditional_mastery import iterate_linearized_mastery, iterate_mastery_at_draws
from skillsight.inference.partial_mastery.posterior import sample_joint_profiles
from skillsight.inference.person_posterior import JOINT_DRAW_COUNT
from skillsight.inference.sampled.joint_draws import summarize_profile_draws
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions, unstack_occasions

# Above this row count, sampling costs more than the diagnosis.
MAX_JOINT_ROWS = 10_000
_MIN_JOINT_DRAWS = 96
_MAX_ROW_DRAWS = 200_000
_MIN_PARAMETER_DRAWS = 20
# Limits on draws × rows × classes (attributes × rows × classes for EM), and on draws × groups × profiles.
_MAX_POSTERIOR_VALUES = 50_000_000
_MAX_PROFILE_DRAWS = 1_000_000


def sample_joint_draws(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> np.ndarray | None:
    """Samples at the parameter `draws` [draw]. None for more than MAX_JOINT_ROWS rows."""
    row_count = len(encoded.responses)
    if row_count > MAX_JOINT_ROWS:
        return None
    if model.has_exact_student_likelihood:
        class_model, stacked_responses = stack_occasions(model, encoded)
        draws = thin_exact_draws(class_model, draws, len(stacked_responses.responses))
        chunks = iterate_mastery_at_draws(class_model, draws, stacked_responses)
        return unstack_occasions(model, encoded, _sample_indicators(chunks, seed))
    draw_count = int(np.clip(_MAX_ROW_DRAWS // row_count, _MIN_JOINT_DRAWS, JOINT_DRAW_COUNT)) // 8 * 8
    draws = draws.resample_evenly(draw_count)
    if model.has_partial_mastery:
        chunks = sample_joint_profiles(model, draws, encoded, seed, threads)
        return np.concatenate([np.packbits(profiles.swapaxes(1, 2), axis=-1) for _, profiles in chunks])
    return summarize_profile_draws(
        model, draws, encoded, seed, threads, lambda _, profiles: np.packbits(np.dstack([*profiles]), axis=-1)
    )


def sample_linearized_joint_draws(
    model: Model, point: Parameters, errors: np.ndarray, encoded: EncodedResponses, seed: int
) -> np.ndarray | None:
    """At the EM estimate `point` plus `errors` [parameter, draw]. None for more than `get_max_em_rows`."""
    class_model, stacked_responses = stack_occasions(model, encoded)
    row_count = len(stacked_responses.responses)
    if row_count > get_max_em_rows(class_model):
        return None
    chunks = iterate_linearized_mastery(class_model, point, errors, stacked_responses, row_count)
    return unstack_occasions(model, encoded, _sample_indicators(chunks, seed))


def get_max_em_rows(model: Model) -> int:
    values_per_row = model.classes.class_count * len(model.attributes)
    return int(np.clip(_MAX_POSTERIOR_VALUES // values_per_row, 200, MAX_JOINT_ROWS))


def thin_exact_draws(model: Model, draws: Parameters, row_count: int) -> Parameters:
    """Thins `draws` [draw] to the size limits for the exact posteriors of `row_count` rows."""
    draw_count = min(
        JOINT_DRAW_COUNT,
        _MAX_POSTERIOR_VALUES // (row_count * model.classes.class_count),
        _MAX_PROFILE_DRAWS // (len(model.classes.profiles) * len(model.groups)),
    )
    return draws.thin(max(draw_count, _MIN_PARAMETER_DRAWS))


def _sample_indicators(chunks: Iterator[tuple[slice, np.ndarray]], seed: int) -> np.ndarray:
    """Samples packed bits from probabilities [row, attribute, draw], cycled to JOINT_DRAW_COUNT."""
    rng = np.random.default_rng(seed)
    packed_chunks = []
    for _, probabilities in chunks:
        repeated_probabilities = probabilities.take(np.arange(JOINT_DRAW_COUNT), axis=-1, mode="wrap")
        packed_chunks.append(
            np.packbits(
                rng.random(repeated_probabilities.shape, np.float32) < repeated_probabilities, axis=-1
            )
        )
    return np.concatenate(packed_chunks)
