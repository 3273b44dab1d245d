"""Resolves label switching: the likelihood is the same under every order of the skills."""

import numpy as np
from scipy.optimize import linear_sum_assignment

_PASS_COUNT = 2


def match_skills(entries: np.ndarray, reference_entries: np.ndarray) -> np.ndarray:
    """The column order of `entries` [item, skill] that maximizes agreement with `reference_entries`."""
    return linear_sum_assignment(reference_entries.T.astype(float) @ entries, maximize=True)[1]


def average_aligned_draws(draws: np.ndarray, is_exchangeable: np.ndarray) -> np.ndarray:
    """The mean [item, skill] of `draws` [draw, item, skill], with the `is_exchangeable` skills aligned.

    Pass 1 aligns to the first draw, and pass 2 to the mean of the aligned draws. The aligned skills are
    sorted by the index of the first item with at least 75% of the skill's maximum weight.
    """
    exchangeable_draws = draws[:, :, is_exchangeable]
    reference_entries = exchangeable_draws[0]
    for _ in range(_PASS_COUNT):
        reference_entries = np.mean(
            [draw[:, match_skills(draw, reference_entries)] for draw in exchangeable_draws], axis=0
        )
    probabilities = draws.mean(0)
    item_weights = reference_entries / reference_entries.sum(1, keepdims=True).clip(1)
    first_item_indices = (item_weights >= 0.75 * item_weights.max(0, initial=0)).argmax(0)
    probabilities[:, is_exchangeable] = reference_entries[:, np.argsort(first_item_indices, kind="stable")]
    return probabilities
