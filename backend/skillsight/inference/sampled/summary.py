"""Summarizes accumulated draws of the attributes as a `PersonPosterior`."""

from collections.abc import Iterator

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.inference.person_posterior import PersonPosterior
from skillsight.inference.sampled.accumulator import (
    PosteriorAccumulator,
    collect_joint_draws,
    unpack_profiles,
)
from skillsight.model import Model
from skillsight.numerics.chunks import split_rows


def summarize_accumulators(
    model: Model, encoded: EncodedResponses, accumulators: list[PosteriorAccumulator]
) -> PersonPosterior:
    """Students with identical responses pool their draws, so Monte Carlo error never distinguishes them."""
    unique_rows, unique_index = np.unique(find_representative_rows(encoded), return_inverse=True)
    draw_counts = sum(accumulator.draw_count[0] for accumulator in accumulators) * np.bincount(unique_index)

    def compute_pooled_mean(sums: list[np.ndarray]) -> np.ndarray:
        """[row, attribute] from each accumulator's `sums` [attribute, row]."""
        means = [np.bincount(unique_index, row_sums) / draw_counts for row_sums in np.sum(sums, 0)]
        return np.array(means).T.clip(0, 1)[unique_index]

    mastery = compute_pooled_mean([accumulator.mastery_sum for accumulator in accumulators])
    reservoirs = [
        accumulator.reservoir[: accumulator.draw_count[0], :, unique_rows] for accumulator in accumulators
    ]
    packed_draws = np.concatenate(reservoirs).transpose(2, 0, 1)
    unique_profiles, map_probability = find_map_profiles(model, mastery[unique_rows], packed_draws)
    map_profile = unique_profiles[unique_index]
    strategy_coverage = compute_strategy_coverage(model, packed_draws)
    posterior = PersonPosterior(
        reported_quantities=np.hstack([mastery, strategy_coverage[unique_index]]),
        map_profile=map_profile.astype(np.int8),
        map_probability=map_probability[unique_index],
        is_identified=find_identified_attributes(model, encoded, map_profile),
        joint_draws=collect_joint_draws(accumulators),
    )
    if not model.structure.is_longitudinal:
        return posterior
    previous_row = accumulators[0].previous_row
    retention = compute_pooled_mean([accumulator.retention_sum for accumulator in accumulators])
    retention[previous_row < 0] = np.nan
    return posterior._replace(
        gained=(mastery - retention).clip(0), lost=(mastery[previous_row] - retention).clip(0)
    )


def find_representative_rows(encoded: EncodedResponses) -> np.ndarray:
    """[row] the corresponding row of the first student with identical responses and design."""
    order = np.lexsort((encoded.occasion, encoded.student))
    design_bytes = np.column_stack([encoded.group, encoded.occasion]).astype(np.int32).view(np.int8)
    row_bytes = np.hstack([encoded.responses, design_bytes])
    if encoded.covariates is not None:
        row_bytes = np.hstack([row_bytes, np.ascontiguousarray(encoded.covariates).view(np.int8)])
    first_rows: dict[bytes, np.ndarray] = {}
    representative_rows = np.empty(len(order), int)
    for rows in np.split(order, np.flatnonzero(np.diff(encoded.student[order])) + 1):
        representative_rows[rows] = first_rows.setdefault(row_bytes[rows].tobytes(), rows)
    return representative_rows


def gather_posterior_rows(posteriors: list[PersonPosterior], rows: np.ndarray) -> PersonPosterior:
    """Concatenates `posteriors` and selects `rows`."""
    fields: list = [
        None if arrays[0] is None else np.concatenate(arrays)[rows]
        for arrays in zip(*posteriors, strict=True)
    ]
    return PersonPosterior(*fields)


def find_map_profiles(
    model: Model, mastery: np.ndarray, packed_draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The MAP profile [row, attribute] and its relative frequency in `packed_draws` [row, draw, byte].

    Among very many profiles, the most frequent draw is mostly Monte Carlo error. So the profile of
    marginal modes is used unless another's count exceeds its count by two standard errors.
    """
    _, draw_count, byte_count = packed_draws.shape
    profiles = (mastery > 0.5) & model.attributes.has_prerequisites(mastery > 0.5)
    match_counts = (packed_draws == np.packbits(profiles, axis=1, bitorder="little")[:, None]).all(2).sum(1)
    for row in _find_alternative_mode_rows(packed_draws, match_counts):
        keys = np.ascontiguousarray(packed_draws[row]).view(f"V{byte_count}")
        _, first_draws, counts = np.unique(keys, return_index=True, return_counts=True)
        if counts.max() - match_counts[row] > 2 * np.sqrt(counts.max() + match_counts[row]):
            profiles[row] = unpack_profiles(model, packed_draws[row, first_draws[counts.argmax()]])
            match_counts[row] = counts.max()
    return profiles, match_counts / draw_count


def _find_alternative_mode_rows(packed_draws: np.ndarray, match_counts: np.ndarray) -> Iterator[int]:
    """The rows in which some profile may be two standard errors more frequent than `match_counts` [row]."""
    _, draw_count, byte_count = packed_draws.shape
    multipliers = np.random.default_rng(0).integers(2**31, size=byte_count, dtype=np.int32) | 1
    uncertain_rows = np.flatnonzero(2 * match_counts < draw_count)
    for chunk in split_rows(len(uncertain_rows), draw_count):
        rows = uncertain_rows[chunk]
        hashes = np.sort(packed_draws[rows] @ multipliers, axis=1)
        # A count c exceeds m by more than 2·√(c + m) where c > m + 2 + 2·√(2·m + 1).
        min_counts = (match_counts[rows] + 2 + 2 * np.sqrt(2 * match_counts[rows] + 1)).astype(int)
        run_ends = np.arange(draw_count) + min_counts[:, None] - 1
        has_run = hashes == np.take_along_axis(hashes, run_ends.clip(max=draw_count - 1), axis=1)
        yield from rows[(has_run & (run_ends < draw_count)).any(1)]


def compute_strategy_coverage(model: Model, packed_draws: np.ndarray) -> np.ndarray:
    """[row, strategy] the mean over `packed_draws` [row, draw, byte]."""
    row_count, draw_count, _ = packed_draws.shape
    total = np.zeros((row_count, len(model.q.strategies)))
    if model.q.strategies:
        for packed_profiles in packed_draws.swapaxes(0, 1):
            quantities = model.compute_reported_quantities(unpack_profiles(model, packed_profiles))
            total += quantities[:, len(model.attributes) :]
    return total / draw_count


def find_identified_attributes(model: Model, encoded: EncodedResponses, profiles: np.ndarray) -> np.ndarray:
    """bool [row, attribute]: flipping the attribute changes the latent group of an observed item step."""
    is_identified = np.zeros(profiles.shape, bool)
    for item_model, responses in zip(model.item_models, encoded.responses.T, strict=True):
        masks = 1 << np.arange(len(item_model.attributes))
        patterns = item_model.compute_patterns(profiles)[:, None]
        latent_groups = item_model.design.latent_group_by_pattern
        is_changed = latent_groups[patterns ^ masks] != latent_groups[patterns]
        is_identified[:, item_model.attributes] |= is_changed & (responses != MISSING)[:, None]
    return is_identified
