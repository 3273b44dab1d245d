"""Compares the fit of one simulated dataset, a trial, with its generating values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.planning.generating_model import GeneratingModel
from skillsight.evaluation.replications import stack_outcomes
from skillsight.model import Model
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Diagnosis, MasteryStatus, Thresholds
from skillsight.results.result import Result

# An interval that ends at a parameter's bound covers a generating value within this distance.
_COVERAGE_TOLERANCE = 1e-5


class ItemRecovery(NamedTuple):
    """Each is [2, item_step], for guess and slip. `coverage` is over the intervals that are defined."""

    true_values: np.ndarray
    bias: np.ndarray
    rmse: np.ndarray
    coverage: np.ndarray


def get_item_estimates(result: Result) -> JsonObject:
    """Each value is [2, item_step], for guess and slip."""
    records = result.calibration.summary["items"]
    suffixes = {"estimate": "", "se": "_se", "low": "_low", "high": "_high"}
    return {
        key: [[record[name + suffix] for record in records] for name in ("guess", "slip")]
        for key, suffix in suffixes.items()
    }


def measure_classification(
    diagnosis: Diagnosis,
    model: Model,
    true_profiles: np.ndarray,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    skill_count: int | None = None,
) -> JsonObject:
    """Proportions of the assessed students, over the first `skill_count` skills of the generating `model`.

    right          [skill] classified correctly at a threshold of 0.5
    profile        classified correctly at 0.5 on every assessed skill
    decided        [skill] classified as mastered or not yet at `thresholds`
    decided_right  [skill] classified correctly at `thresholds`
    """
    is_mastered = model.space.compute_skill_levels(true_profiles) == model.q.required_levels.max(0)
    true_statuses = np.where(is_mastered, MasteryStatus.MASTERED, MasteryStatus.NOT_YET)[:, :skill_count]
    statuses = diagnosis.classify_mastery(thresholds)[:, :skill_count]
    is_correct = diagnosis.classify_mastery(Thresholds(0.5, 0.5))[:, :skill_count] == true_statuses
    is_assessed = diagnosis.is_assessed[:, :skill_count]
    student_counts = is_assessed.sum(0)
    return {
        "right": is_correct.sum(0) / student_counts,
        "profile": (is_correct | ~is_assessed).all(1).mean(),
        "decided": (is_assessed & (statuses != MasteryStatus.UNSURE)).sum(0) / student_counts,
        "decided_right": (statuses == true_statuses).sum(0) / student_counts,
    }


def merge_trials(trials: Sequence[JsonObject]) -> JsonObject:
    """The outcome of a work unit: for each key, the list of its trials' values."""
    return {key: [trial[key] for trial in trials] for key in trials[0]}


def compute_item_recovery(outcomes: Sequence[JsonObject], generating_model: GeneratingModel) -> ItemRecovery:
    true_values = np.array(generating_model.model.compute_guess_and_slip(generating_model.point.coefficients))
    estimates, lower, upper = (stack_outcomes(outcomes, key) for key in ("estimate", "low", "high"))
    is_covered = (lower <= true_values + _COVERAGE_TOLERANCE) & (true_values - _COVERAGE_TOLERANCE <= upper)
    return ItemRecovery(
        true_values=true_values,
        bias=estimates.mean(0) - true_values,
        rmse=np.sqrt(((estimates - true_values) ** 2).mean(0)),
        coverage=is_covered.sum(0) / np.isfinite(lower).sum(0),
    )


def compute_defined_mean(values: np.ndarray, axis: int | None = None) -> Any:
    """`np.nanmean` without its warning for a slice in which every value is NaN."""
    return np.nansum(values, axis) / np.isfinite(values).sum(axis)
