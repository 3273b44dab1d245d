"""Students' mastery, predictions and joint draws under partial mastery, averaged over parameter draws."""

from collections.abc import Iterator

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.partial_mastery.conditional_sampler import (
    ChunkSamples,
    ConditionalSampler,
    find_distinct_rows,
    generate_independent_keys,
)
from skillsight.inference.partial_mastery.records import SweepSchedule
from skillsight.inference.person_posterior import PersonPosterior
from skillsight.inference.sampled.accumulator import unpack_profiles
from skillsight.inference.sampled.summary import find_map_profiles
from skillsight.model import Model, Parameters
from skillsight.model.partial_mastery import build_required_matrix

_ANNEALING_COUNT = 20
# Sweeps summed over the rows, and their limits for each row.
_SWEEP_BUDGET = 1_500_000
_SWEEP_RANGE = (200, 7_500)
_MAX_STAGE_COUNT = 500
_MIN_DISCREPANCY_DRAWS = 20
_MIN_STAGE_SWEEPS = 5
_MAX_PROFILE_COUNT = 500


def _plan_averaging(draw_count: int, row_count: int) -> SweepSchedule:
    sweep_count = int(np.clip(_SWEEP_BUDGET // row_count, *_SWEEP_RANGE))
    stage_count = min(sweep_count // _MIN_STAGE_SWEEPS, _MAX_STAGE_COUNT)
    sweeps_per_stage = sweep_count // stage_count
    burn_in_count = sweeps_per_stage // 3
    draw_indices = np.arange(stage_count) * draw_count // stage_count
    return SweepSchedule(draw_indices, _ANNEALING_COUNT, burn_in_count, sweeps_per_stage - burn_in_count)


def _plan_joint_draws(draw_count: int, row_count: int) -> SweepSchedule:
    """One recorded sweep at each draw."""
    burn_in_count = int(np.clip(_SWEEP_BUDGET // (3 * row_count * draw_count), 2, 10))
    return SweepSchedule(np.arange(draw_count), _ANNEALING_COUNT, burn_in_count, 1)


def sample_person_posterior(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> PersonPosterior:
    distinct_rows = find_distinct_rows(encoded, seed)
    schedule = _plan_averaging(len(draws.coefficients), len(distinct_rows.keys))
    profile_count = min(len(schedule.draw_indices) * schedule.recorded_count // 2, _MAX_PROFILE_COUNT)
    required_matrix = build_required_matrix(model).astype(np.float32)

    def summarize_chunk(rows: slice, samples: ChunkSamples) -> tuple[np.ndarray, ...]:
        mastery = samples.mastery.clip(0, 1)
        bits = samples.profiles
        if model.attributes.prerequisites.any():
            bits = np.packbits(_unpack_mastery(model, bits), axis=-1, bitorder="little")
        # Monte Carlo error must not rank an attribute above its prerequisite.
        for dependent, prerequisite in model.attributes.prerequisite_pairs:
            mastery[:, dependent] = np.minimum(mastery[:, dependent], mastery[:, prerequisite])
        profile, probability = find_map_profiles(model, mastery, bits)
        is_identified = (distinct_rows.encoded.responses[rows] != MISSING) @ required_matrix > 0
        return mastery, profile.astype(np.int8), probability, is_identified

    chunks = ConditionalSampler(model, draws, threads).map_chunks(
        summarize_chunk, distinct_rows.encoded, distinct_rows.keys, schedule, ["mastery"], profile_count
    )
    return PersonPosterior(
        *(np.concatenate(field)[distinct_rows.inverse] for field in zip(*chunks, strict=True))
    )


def predict_responses(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> np.ndarray:
    """[row, item_step] the posterior predictive probability of passing an item's steps up to this one."""
    distinct_rows = find_distinct_rows(encoded, seed)
    schedule = _plan_averaging(len(draws.coefficients), len(distinct_rows.keys))
    chunks = ConditionalSampler(model, draws, threads).map_chunks(
        lambda rows, samples: samples.predictions,
        distinct_rows.encoded,
        distinct_rows.keys,
        schedule,
        ["predictions"],
    )
    return np.concatenate(list(chunks)).clip(1e-7, 1 - 1e-7)[distinct_rows.inverse]


def sample_joint_profiles(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yields consecutive slices of the rows, each with its profiles, bool [row, draw, attribute].

    For the students of the fit, the profiles of all rows at one draw are a draw of their joint posterior.
    """
    row_count = len(encoded.responses)
    draw_count = len(draws.coefficients)
    chunks = ConditionalSampler(model, draws, threads).map_chunks(
        lambda rows, samples: (rows, samples.profiles),
        encoded,
        generate_independent_keys(row_count, seed),
        _plan_joint_draws(draw_count, row_count),
        profile_count=draw_count,
    )
    return ((rows, _unpack_mastery(model, bits)) for rows, bits in chunks)


def sample_discrepancies(
    model: Model, draws: Parameters, encoded: EncodedResponses, seed: int, threads: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each [draw]: the conditional deviance, and whether replicated responses fit worse than the observed.

    `draws` are thinned to fit the budget of sweeps.
    """
    row_count = len(encoded.responses)
    draws = draws.thin(
        int(np.clip(_SWEEP_BUDGET // (6 * row_count), _MIN_DISCREPANCY_DRAWS, _MAX_STAGE_COUNT))
    )
    chunks = ConditionalSampler(model, draws, threads).map_chunks(
        lambda rows, samples: samples.discrepancies,
        encoded,
        generate_independent_keys(row_count, seed),
        _plan_joint_draws(len(draws.coefficients), row_count),
        ["discrepancies"],
    )
    deviance, pearson_excess = np.sum(list(chunks), axis=0)
    return deviance, pearson_excess >= 0


def _unpack_mastery(model: Model, bits: np.ndarray) -> np.ndarray:
    """bool [..., attribute] from the packed bits of z > 0."""
    is_positive = unpack_profiles(model, bits)
    profiles = is_positive.copy()
    for dependent, prerequisite in model.attributes.prerequisite_pairs:
        profiles[..., dependent] &= is_positive[..., prerequisite]
    return profiles
