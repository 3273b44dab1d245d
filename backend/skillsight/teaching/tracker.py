"""Each skill's evidence over an assessment's quizzes, and every student's current mastery."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skillsight.data import Dataset
from skillsight.results.current import NEVER_ASSESSED
from skillsight.results.diagnosis import STATUS_LABELS, Diagnosis, StatusMasks, Thresholds
from skillsight.serialization.jsonable import ColumnTable, to_jsonable


@dataclass(frozen=True, eq=False)
class SkillHistory:
    """An assessment of the skill is an occasion on which any student answered an item that requires it.

    occasion_indices  int [assessment], ascending
    mastery           [assessment, student] P(mastered on that occasion); NaN if not assessed
    current           [student] P(mastered on the last occasion); NaN for a student who was never assessed
    """

    occasion_indices: np.ndarray
    mastery: np.ndarray
    current: np.ndarray

    @classmethod
    def from_assessments(cls, occasion_indices: np.ndarray, mastery: np.ndarray) -> Self:
        """The history in which `current` is each student's last assessed probability."""
        return cls(occasion_indices, mastery, _select_last_value(mastery))

    @cached_property
    def is_assessed(self) -> np.ndarray:
        """bool [assessment, student]"""
        return ~np.isnan(self.mastery)

    @cached_property
    def first_mastery(self) -> np.ndarray:
        """[student] P(mastered) at the student's first assessment of the skill."""
        return _select_last_value(self.mastery[::-1])

    @cached_property
    def last_assessed(self) -> np.ndarray:
        """int [student]: an occasion index, or NEVER_ASSESSED."""
        occasion_indices = np.where(self.is_assessed, self.occasion_indices[:, None], NEVER_ASSESSED)
        return occasion_indices.max(0, initial=NEVER_ASSESSED)

    def select_occasions(self, start_index: int, end_index: int | None = None) -> SkillHistory:
        """The assessments from `start_index` on. With `end_index` (inclusive), the history at that index."""
        if start_index == 0 and end_index is None:
            return self
        is_included = self.occasion_indices >= start_index
        if end_index is None:
            mastery = self.mastery[is_included]
            current_mastery = np.where(np.isnan(mastery).all(0), np.nan, self.current)
            return SkillHistory(self.occasion_indices[is_included], mastery, current_mastery)
        is_included &= self.occasion_indices <= end_index
        return self.from_assessments(self.occasion_indices[is_included], self.mastery[is_included])

    def compute_mean_trend(self, occasions: Sequence[str]) -> dict[str, float]:
        """The mean probability of the assessed students, by the name of each occasion that has any."""
        probability_sums = self.mastery.sum(1, where=self.is_assessed).tolist()
        student_counts = np.count_nonzero(self.is_assessed, axis=1).tolist()
        return {
            occasions[occasion_index]: probability_sum / student_count
            for occasion_index, probability_sum, student_count in zip(
                self.occasion_indices, probability_sums, student_counts, strict=True
            )
            if student_count
        }

    def list_student_trends(self, occasions: Sequence[str]) -> list[dict[str, float]]:
        """[student] the probability by the name of each occasion on which the student was assessed."""
        occasion_names = [occasions[occasion_index] for occasion_index in self.occasion_indices]
        return [
            {
                name: probability
                for name, probability in zip(occasion_names, column, strict=True)
                if probability >= 0
            }
            for column in self.mastery.T.astype(float).round(5).tolist()
        ]


def build_histories(
    data: Dataset, diagnosis: Diagnosis, current: np.ndarray | None = None
) -> list[SkillHistory]:
    """[skill]. `current_mastery` is [student, skill], and defaults to the last assessed probabilities."""
    histories = []
    for skill, is_assessed in enumerate(diagnosis.is_assessed.T):
        occasion_indices, assessment_index = np.unique(data.occasion_index[is_assessed], return_inverse=True)
        mastery = np.full((len(occasion_indices), len(data.latest_rows)), np.nan)
        mastery[assessment_index, data.student_index[is_assessed]] = diagnosis.mastery[is_assessed, skill]
        history = SkillHistory.from_assessments(occasion_indices, mastery)
        if current is not None:
            masked_mastery = np.where(np.isnan(history.current), np.nan, current[:, skill])
            history = SkillHistory(occasion_indices, mastery, masked_mastery)
        histories.append(history)
    return histories


def classify_probabilities(probabilities: np.ndarray, thresholds: Thresholds) -> StatusMasks:
    """NaN in `probabilities` is NOT_ASSESSED."""
    return StatusMasks.from_thresholds(
        probabilities, ~np.isnan(probabilities), thresholds.not_yet, thresholds.mastered
    )


def build_tracker_table(
    identity_columns: ColumnTable,
    skills: Sequence[str],
    occasions: Sequence[str],
    histories: Sequence[SkillHistory],
    thresholds: Thresholds,
) -> ColumnTable:
    """A row for each student: `identity_columns`, and each skill's current status and last quiz."""
    table = dict(identity_columns)
    status_masks = classify_probabilities(np.array([history.current for history in histories]), thresholds)
    table["skills mastered"] = status_masks.is_mastered.sum(0).tolist()
    table["skills assessed"] = status_masks.is_assessed.sum(0).tolist()
    occasion_names = np.array([*occasions, None], object)
    for skill, history, labels in zip(
        skills, histories, STATUS_LABELS[status_masks.to_statuses()], strict=True
    ):
        table[f"{skill} chance"] = to_jsonable(history.current.astype(float).round(5))
        table[f"{skill} call"] = labels.tolist()
        table[f"{skill} last assessed"] = occasion_names[history.last_assessed].tolist()
    return table


def _select_last_value(values: np.ndarray) -> np.ndarray:
    """The last value that is not NaN in each column of `values`; NaN if there is none."""
    last_values = np.full(values.shape[1], np.nan, values.dtype)
    for row in values:
        np.copyto(last_values, row, where=~np.isnan(row))
    return last_values
