"""The students' posterior under the transition structure, averaged over draws of the parameters."""

from collections.abc import Callable

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.person_posterior import JOINT_DRAW_COUNT, PersonPosterior, StudentTrajectories
from skillsight.inference.sampled import summary
from skillsight.inference.sampled.accumulator import find_previous_rows
from skillsight.inference.transition.conditional_sampler import ConditionalDraws, sample_conditional_draws
from skillsight.inference.transition.layout import get_structure
from skillsight.model import Model, Parameters
from skillsight.model.structural.transition import find_student_groups
from skillsight.numerics.chunks import split_rows
from skillsight.numerics.parallel import map_in_threads
from skillsight.numerics.simd_float32 import LANE_COUNT, pad_to_lanes

_DRAW_COUNT_RANGE = (96, 2 * JOINT_DRAW_COUNT)
# Targets for draws × students × occasions × attributes: of all students, and of one chunk.
_TARGET_STATE_COUNT = 20_000_000
_CHUNK_STATE_COUNT = 4_000_000


def map_conditional_draws[Summary](
    summarize: Callable[[Parameters, EncodedResponses, ConditionalDraws], Summary],
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    seed: int,
    threads: int | None,
) -> tuple[list[Summary], np.ndarray, np.ndarray]:
    """The summaries of chunks of students, and the students and the rows of `encoded` in their order.

    `summarize` receives the draws that were used, a multiple of 8, and a chunk with students from 0.
    """
    states_per_student = len(model.structure.occasions) * len(model.attributes)
    student_order = np.argsort(find_student_groups(encoded), kind="stable")
    draw_count = int(
        np.clip(_TARGET_STATE_COUNT // (states_per_student * len(student_order)), *_DRAW_COUNT_RANGE)
    )
    draw_count -= draw_count % 8
    draws = draws.resample_evenly(draw_count)
    chunk_length = max(pad_to_lanes(_CHUNK_STATE_COUNT // (states_per_student * draw_count)), LANE_COUNT)
    chunk_index, student = np.divmod(np.argsort(student_order)[encoded.student], chunk_length)
    row_order = np.argsort(chunk_index, kind="stable")
    chunks = np.split(row_order, np.bincount(chunk_index).cumsum()[:-1])

    def summarize_chunk(index: int) -> Summary:
        chunk = encoded.take(chunks[index])._replace(student=student[chunks[index]])
        rng = np.random.default_rng([seed, index])
        return summarize(draws, chunk, sample_conditional_draws(model, draws, chunk, rng))

    return list(map_in_threads(summarize_chunk, range(len(chunks)), threads)), student_order, row_order


def sample_person_posterior(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> PersonPosterior:
    """Students with identical responses pool their draws, so Monte Carlo error never distinguishes them."""
    encoded = encoded._replace(student=np.unique(encoded.student, return_inverse=True)[1])
    mastery, packed_draws = sample_trajectories(model, draws, encoded, seed, threads)
    representative_rows = summary.find_representative_rows(encoded)
    representative_index = np.empty(len(mastery), int)
    representative_index[encoded.student] = encoded.student[representative_rows]
    mastery = _pool_equal_cases(mastery, representative_index)
    for dependent, prerequisite in model.attributes.prerequisite_pairs:
        mastery[..., dependent] = mastery[..., [dependent, prerequisite]].min(-1)

    def estimate_changes(
        student: np.ndarray, earlier_occasion: np.ndarray, later_occasion: np.ndarray, case: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """P(gain) and P(loss). Their difference is that of the marginals, which is the more precise."""
        attribute = np.arange(len(model.attributes))
        earlier_index, later_index = (
            (student[:, None], occasion, attribute) for occasion in (earlier_occasion, later_occasion)
        )
        gain_count = np.bitwise_count(packed_draws[later_index] & ~packed_draws[earlier_index]).sum(-1)
        loss_count = np.bitwise_count(packed_draws[earlier_index] & ~packed_draws[later_index]).sum(-1)
        min_rate = _pool_equal_cases(np.minimum(gain_count, loss_count) / (8 * packed_draws.shape[-1]), case)
        lower, upper = np.sort([mastery[earlier_index], mastery[later_index]], axis=0)
        min_rate = np.minimum(min_rate, np.minimum(lower, 1 - upper))
        return min_rate + upper - mastery[earlier_index], min_rate + upper - mastery[later_index]

    is_required = (model.q.required_levels > 0)[:, model.attributes.skill].astype(np.float32)
    is_assessed = np.zeros(mastery.shape, bool)
    is_assessed[encoded.student, encoded.occasion] = (encoded.responses != MISSING) @ is_required > 0
    last_occasion = encoded.occasion.max()
    total_gained, total_lost = estimate_changes(
        np.arange(len(mastery)), is_assessed.argmax(1), last_occasion, representative_index
    )
    previous_row = find_previous_rows(encoded)
    occasion = encoded.occasion[:, None]
    gained, lost = estimate_changes(encoded.student, occasion[previous_row], occasion, representative_rows)
    is_undefined = (previous_row[:, None] < 0) | (occasion <= get_structure(model).start_occasion)
    gained[is_undefined] = lost[is_undefined] = np.nan

    row_mastery = mastery[encoded.student, encoded.occasion]
    row_draws = packed_draws[encoded.student, encoded.occasion]
    map_profile, map_probability, coverage = _summarize_profiles(model, row_mastery, row_draws)
    byte_step = -(-8 * packed_draws.shape[-1] // JOINT_DRAW_COUNT)
    return PersonPosterior(
        reported_quantities=np.hstack([row_mastery, coverage[representative_rows]]),
        map_profile=map_profile[representative_rows].astype(np.int8),
        map_probability=map_probability[representative_rows],
        is_identified=summary.find_identified_attributes(model, encoded, map_profile[representative_rows]),
        gained=gained,
        lost=lost,
        joint_draws=row_draws[..., ::byte_step].copy(),
        trajectories=StudentTrajectories(
            mastery, total_gained, total_lost, packed_draws[:, last_occasion, :, ::byte_step].copy()
        ),
    )


def sample_trajectories(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """P(mastery) [student, occasion, attribute], and its draws as packed bits [..., byte]."""

    def pack_chunk(_: Parameters, __: EncodedResponses, sample: ConditionalDraws) -> tuple[np.ndarray, ...]:
        return sample.mastery.T, np.packbits(sample.chains, axis=0).T

    chunks, student_order, _ = map_conditional_draws(pack_chunk, model, draws, encoded, seed, threads)
    mastery, packed_draws = (
        np.concatenate(arrays)[np.argsort(student_order)] for arrays in zip(*chunks, strict=True)
    )
    for dependent, prerequisite in model.attributes.prerequisite_pairs:
        packed_draws[:, :, dependent] &= packed_draws[:, :, prerequisite]
    return mastery.astype(float), packed_draws


def _pool_equal_cases(values: np.ndarray, representative_index: np.ndarray) -> np.ndarray:
    """The means of `values` [case, ...] over the cases with the same `representative_index` [case]."""
    value_sums = np.zeros_like(values)
    np.add.at(value_sums, representative_index, values)
    return (value_sums[representative_index].T / np.bincount(representative_index)[representative_index]).T


def _summarize_profiles(model: Model, mastery: np.ndarray, row_draws: np.ndarray) -> list[np.ndarray]:
    """The MAP profile, its probability and the strategies' coverage, from [row, attribute, byte]."""
    chunks = []
    for rows in split_rows(len(mastery), row_draws[0].size):
        is_mastered = np.ascontiguousarray(np.unpackbits(row_draws[rows], axis=-1).mT)
        profiles = np.packbits(is_mastered, axis=-1, bitorder="little")
        coverage = summary.compute_strategy_coverage(model, profiles)
        chunks.append((*summary.find_map_profiles(model, mastery[rows], profiles), coverage))
    return [np.concatenate(arrays) for arrays in zip(*chunks, strict=True)]
