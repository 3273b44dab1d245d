"""Derives the parts that results before format version 3 do not store (see packing.py)."""

from collections.abc import Sequence

import numpy as np

from skillsight.results.rate_intervals import RowSubsets, SkillPosterior, estimate_rate_intervals
from skillsight.teaching.tracker import SkillHistory
from skillsight_server.services.results import quantization


def derive_histories(codes: np.ndarray) -> list[SkillHistory]:
    """[skill] from `codes` [occasion, skill, student]. The last assessed probability is carried forward."""
    histories = []
    for mastery_probabilities in quantization.restore_probabilities(codes, np.float64).swapaxes(0, 1):
        occasion_indices = np.flatnonzero(~np.isnan(mastery_probabilities).all(1))
        histories.append(
            SkillHistory.from_assessments(occasion_indices, mastery_probabilities[occasion_indices])
        )
    return histories


def derive_mastery_rates(
    codes: np.ndarray, is_unidentified: np.ndarray, rate_errors: Sequence[float | None], subsets: RowSubsets
) -> np.ndarray:
    """[subset, skill, field of MasteryRate]. `codes` and `is_unidentified` are [skill, student]."""
    posteriors = (
        SkillPosterior(
            probabilities=quantization.dequantize_probabilities(codes[skill_index]),
            is_assessed=codes[skill_index] != quantization.NOT_ASSESSED,
            is_unidentified=is_unidentified[skill_index],
            rate_error=rate_error,
        )
        for skill_index, rate_error in enumerate(rate_errors)
    )
    return np.stack([estimate_rate_intervals(posterior, subsets) for posterior in posteriors], axis=1)
