"""The table of each row's posterior probability of each profile."""

import numpy as np

from skillsight import inference
from skillsight.errors import InputError
from skillsight.results.scoring_result import ScoringResult

MAX_CELLS = 100_000_000


def compute_profile_posterior(result: ScoringResult) -> tuple[list[str], np.ndarray]:
    """The profiles' labels, and the probabilities [row, profile].

    Without an exact likelihood they are the frequencies of sampled profiles. If the profiles are also too
    many to enumerate, only those that were sampled have a column.
    """
    model = result.model
    draws = result.calibration.draws
    row_count = len(result.data)
    profiles = model.space.profiles
    if profiles is not None:
        _validate_table_size(row_count, len(profiles))
        if model.has_exact_student_likelihood:
            posterior = inference.compute_exact_profile_posterior(model, draws, result.encoded)
            return model.space.list_profile_labels(profiles), posterior
    options = result.options
    packed_draws = inference.sample_profile_draws(model, draws, result.encoded, options.seed, options.threads)
    draw_keys = _convert_to_keys(packed_draws)
    profile_keys = (
        np.unique(draw_keys) if profiles is None else _convert_to_keys(np.packbits(profiles, axis=-1))
    )
    if profiles is None:
        _validate_table_size(row_count, len(profile_keys))
        packed_profiles = profile_keys.view(np.uint8).reshape(len(profile_keys), -1)
        profiles = np.unpackbits(packed_profiles, axis=-1, count=len(model.attributes)).astype(bool)
    sort_order = np.argsort(profile_keys)
    profile_index = sort_order[np.searchsorted(profile_keys[sort_order], draw_keys)]
    cell_indices = np.arange(row_count)[:, None] * len(profiles) + profile_index
    draw_counts = np.bincount(cell_indices.ravel(), minlength=row_count * len(profiles)).reshape(
        row_count, -1
    )
    return model.space.list_profile_labels(profiles), draw_counts / draw_keys.shape[1]


def _convert_to_keys(packed_draws: np.ndarray) -> np.ndarray:
    """Sortable scalars [...] from uint8 [..., byte]."""
    return np.ascontiguousarray(packed_draws).view(f"S{packed_draws.shape[-1]}")[..., 0]


def _validate_table_size(row_count: int, profile_count: int) -> None:
    if row_count * profile_count > MAX_CELLS:
        raise InputError(
            f"The posterior of {row_count:,} rows over {profile_count:,} profiles has more than "
            f"{MAX_CELLS:,} cells. Take fewer rows at a time, with result.select_rows(indices)."
        )
