"""A stored result with a selection of thresholds, section, occasion and group count."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sqlalchemy import delete, select

from skillsight.errors import InputError, format_list
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, StatusMasks, Thresholds
from skillsight.teaching.report_types import ReportContext
from skillsight.teaching.small_groups import DEFAULT_GROUP_COUNT
from skillsight.teaching.tracker import SkillHistory
from skillsight_server.database import Session
from skillsight_server.models import Fit, ReportFile, StoredResult
from skillsight_server.services.results import quantization
from skillsight_server.services.results.result_reader import StoredResultReader

# Rounding makes every threshold a multiple of 1 / QUANTIZATION_STEPS.
_THRESHOLD_DECIMALS = 4


def serialize_thresholds(thresholds: Thresholds) -> dict[str, float]:
    return {"not_yet": thresholds.not_yet, "mastered": thresholds.mastered}


def get_thresholds(fit: Fit, not_yet: float | None = None, mastered: float | None = None) -> Thresholds:
    """The thresholds of `fit`, overridden by the arguments that are not None."""
    stored_thresholds = serialize_thresholds(DEFAULT_THRESHOLDS) | fit.thresholds
    return Thresholds(
        not_yet=stored_thresholds["not_yet"] if not_yet is None else round(not_yet, _THRESHOLD_DECIMALS),
        mastered=stored_thresholds["mastered"] if mastered is None else round(mastered, _THRESHOLD_DECIMALS),
    )


def set_thresholds(db: Session, fit: Fit, not_yet: float, mastered: float) -> Thresholds:
    """A change deletes the fit's report files, whose classifications used the previous thresholds."""
    thresholds = get_thresholds(fit, not_yet, mastered)
    if thresholds != get_thresholds(fit):
        fit.thresholds = serialize_thresholds(thresholds)
        result_ids = select(StoredResult.id).where(StoredResult.fit_id == fit.id)
        db.execute(delete(ReportFile).where(ReportFile.result_id.in_(result_ids)))
    return thresholds


@dataclass
class ResultView:
    """By default, `class_name` selects all sections and `occasion` the cumulative result.

    `class_name` is a section or, if no section has that name, a teacher.
    `occasion_index` is None in that cumulative view, and 0 for a result without occasions.
    """

    fit: Fit
    reader: StoredResultReader
    thresholds: Thresholds
    class_name: str | None = None
    occasion: str | None = None
    group_count: int = DEFAULT_GROUP_COUNT

    def __post_init__(self) -> None:
        if self.class_name and self.class_name not in self.reader.class_names + self.reader.teacher_names:
            classes = format_list(filter(None, self.reader.class_names)) or "none"
            raise InputError(f"There is no class {self.class_name!r}. The classes are: {classes}.")
        self.occasion_index = self.get_occasion_index(self.occasion)

    def get_occasion_index(self, occasion: str | None) -> int | None:
        if not occasion:
            return None if self.reader.occasions else 0
        if occasion not in self.reader.occasions:
            occasions = format_list(self.reader.occasions) or "none"
            raise InputError(f"There is no quiz {occasion!r}. The quizzes are: {occasions}.")
        return self.reader.occasions.index(occasion)

    @property
    def is_cumulative(self) -> bool:
        return self.occasion_index is None

    @property
    def is_single_section(self) -> bool:
        return bool(self.class_name) and self.class_name in self.reader.class_names

    @property
    def subset_index(self) -> int:
        """The index of the selected students among the subsets of `list_cohort_subsets`."""
        cohort_names = self.reader.class_names + self.reader.teacher_names
        return 1 + cohort_names.index(self.class_name) if self.class_name else 0

    @property
    def has_converged(self) -> bool:
        return self.reader.summary["fit"]["converged"]

    @property
    def report_context(self) -> ReportContext:
        return ReportContext(
            title=self.fit.assessment.name,
            thresholds=self.thresholds,
            skill_descriptions=self.fit.skill_notes,
            converged=self.has_converged,
            is_linked=self.reader.metadata["anchored"],
            occasion_index=self.occasion_index,
        )

    @cached_property
    def student_indices(self) -> np.ndarray:
        """The indices of the selected students, ascending."""
        if not self.class_name:
            return np.arange(self.reader.student_count)
        names, cohort_index = self.reader.read_partitions()["class" if self.is_single_section else "teacher"]
        return np.flatnonzero(cohort_index == names.index(self.class_name))

    @cached_property
    def quantized_probabilities(self) -> np.ndarray:
        """[skill, selected student]"""
        return self.read_quantized_probabilities(self.occasion_index)

    @cached_property
    def status_masks(self) -> StatusMasks:
        """[skill, selected student]"""
        return quantization.classify_mastery(self.quantized_probabilities, self.thresholds)

    @cached_property
    def histories(self) -> list[SkillHistory]:
        """[skill] of the selected students. Requires occasions."""
        return self.reader.read_histories(self.student_indices if self.class_name else None)

    def read_quantized_probabilities(self, occasion_index: int | None) -> np.ndarray:
        return self.select_students(self.reader.read_quantized_probabilities(occasion_index))

    def select_students(self, values: np.ndarray) -> np.ndarray:
        """The columns of `values` [skill, student] at `student_indices`."""
        return values.take(self.student_indices, axis=1) if self.class_name else values
