"""Each group's mastery rate as an estimate for its population, and the differences between groups.

The variance is the posterior variance of the rate among the tested students plus its sampling variance.
"""

from itertools import combinations
from typing import Any, NamedTuple, Protocol

import numpy as np

from skillsight.data import Dataset
from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model
from skillsight.results.diagnosis import Diagnosis
from skillsight.results.diagnosis_building import find_mastery_attributes
from skillsight.results.item_parameters import NORMAL_QUANTILE_95
from skillsight.results.rate_intervals import RowSubsets, count_masters
from skillsight.serialization.jsonable import to_jsonable

# Above this group count, each group is compared only with the first group.
MAX_PAIRWISE_GROUPS = 6


class DiagnosedRows(Protocol):
    """The part of a `ScoringResult` that this module reads."""

    data: Dataset
    encoded: EncodedResponses
    model: Model

    @property
    def diagnosis(self) -> Diagnosis: ...
    @property
    def joint_draws(self) -> np.ndarray | None: ...
    def estimate_subset_rates(self, subsets: RowSubsets) -> np.ndarray: ...


class GroupRates(NamedTuple):
    """`rates` is [skill, group], and `covariance` is [skill, group, group]. Both are NaN if not assessed."""

    rates: np.ndarray
    covariance: np.ndarray


def list_group_pairs(group_count: int) -> list[tuple[int, int]]:
    """The (reference, target) indices of the groups that are compared."""
    pairs = list(combinations(range(group_count), 2))
    return pairs[: group_count - 1] if group_count > MAX_PAIRWISE_GROUPS else pairs


def estimate_group_rates(result: DiagnosedRows) -> GroupRates:
    """Estimates the rates and their covariance from each student's latest row."""
    encoded = result.encoded
    group_count = len(result.model.groups)
    latest_rows = np.flatnonzero(result.data.is_latest & (encoded.weight > 0))
    intervals = result.estimate_subset_rates(RowSubsets(latest_rows, encoded.group[latest_rows], group_count))
    rates = np.full((len(result.data.q.skills), group_count), np.nan)
    covariance = np.full((*rates.shape, group_count), np.nan)
    for skill, attribute_index in find_mastery_attributes(result.model).items():
        rows = latest_rows[result.diagnosis.is_assessed[latest_rows, skill]]
        group = encoded.group[rows]
        weight = encoded.weight[rows]
        student_counts, weight_sums, square_sums, weighted_mastery = (
            np.bincount(group, values, group_count)
            for values in (None, weight, weight**2, weight * result.diagnosis.mastery[rows, skill])
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            rates[skill] = weighted_mastery / weight_sums
            effective_counts = weight_sums**2 / square_sums
            # One margin can be clipped at 0 or 1.
            margins = np.diff(intervals[:, skill, [1, 0, 2]]).max(1)
            variances = (margins / NORMAL_QUANTILE_95) ** 2 * student_counts / effective_counts
            # Agresti and Caffo's adjustment keeps the sampling variance positive at a rate of 0 or 1.
            adjusted_rates = (effective_counts * rates[skill] + 1) / (effective_counts + 2)
            variances += adjusted_rates * (1 - adjusted_rates) / (effective_counts + 2)
            covariance[skill] = 0
            if result.joint_draws is not None:
                master_counts = count_masters(
                    result.joint_draws[:, attribute_index], RowSubsets(rows, group, group_count)
                )
                covariance[skill] = np.cov(master_counts / student_counts[:, None], bias=True)
        np.fill_diagonal(covariance[skill], variances)
    return GroupRates(rates, covariance)


def summarize_group_rates(result: DiagnosedRows) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The entries to add to each group's record, and the records of `group_differences`."""
    rates, covariance = estimate_group_rates(result)
    skills = result.data.q.skills
    groups = result.model.groups
    standard_errors = np.sqrt(covariance.diagonal(0, 1, 2))
    statistics = {
        "mastered_share_se": standard_errors,
        "mastered_share_low": (rates - NORMAL_QUANTILE_95 * standard_errors).clip(0, 1),
        "mastered_share_high": (rates + NORMAL_QUANTILE_95 * standard_errors).clip(0, 1),
    }
    group_entries = [
        {name: dict(zip(skills, values[:, group], strict=True)) for name, values in statistics.items()}
        for group in range(len(groups))
    ]
    differences = []
    for reference_index, target_index in list_group_pairs(len(groups)):
        pair_covariance = covariance[:, [target_index, reference_index]][..., [target_index, reference_index]]
        pair_errors = np.sqrt(pair_covariance @ [1, -1] @ [1, -1])
        for skill, difference, standard_error in zip(
            skills, rates[:, target_index] - rates[:, reference_index], pair_errors, strict=True
        ):
            low, high = np.clip(difference + NORMAL_QUANTILE_95 * standard_error * np.array([-1, 1]), -1, 1)
            labels = {
                "group": groups[target_index],
                "reference_group": groups[reference_index],
                "skill": skill,
            }
            differences.append(
                labels | {"difference": difference, "se": standard_error, "low": low, "high": high}
            )
    return to_jsonable(group_entries), to_jsonable(differences)
