"""Every student's mastery of every skill as of the last occasion."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from skillsight.data import Dataset
from skillsight.inference.person_posterior import StudentTrajectories
from skillsight.model import Model
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, STATUS_LABELS, Diagnosis, StatusMasks, Thresholds
from skillsight.results.diagnosis_building import find_mastery_attributes
from skillsight.serialization.jsonable import ColumnTable, columns_to_records, to_jsonable

NEVER_ASSESSED = -1


class CurrentMastery(NamedTuple):
    """Students are in the order of `Dataset.student_index`, and occasions in that of `Dataset.occasions`.

    mastery         [student, skill] P(the skill's highest level) on the last occasion
    first_assessed  [student, skill] the first occasion on which the student answered an item that requires
                    the skill, or NEVER_ASSESSED
    last_assessed   [student, skill] the last such occasion, or NEVER_ASSESSED
    trajectory      float32 [student, occasion, skill]; NaN before the skill's first assessment
    gained, lost    [student, skill] P(a change from `first_assessed` to the last occasion); NaN if unassessed
    joint_draws     uint8 [student, skill, byte] of `mastery`, as in `PersonPosterior`; or None
    """

    mastery: np.ndarray
    first_assessed: np.ndarray
    last_assessed: np.ndarray
    trajectory: np.ndarray
    gained: np.ndarray
    lost: np.ndarray
    joint_draws: np.ndarray | None = None

    @property
    def is_assessed(self) -> np.ndarray:
        return self.last_assessed != NEVER_ASSESSED

    def take(self, students: np.ndarray) -> CurrentMastery:
        return CurrentMastery._make(None if array is None else array[students] for array in self)

    def compute_mastery_rates(self) -> list[float | None]:
        """[skill] the mean over all students; None for a skill with no assessed student."""
        with np.errstate(invalid="ignore"):
            rates = self.mastery.sum(0) / len(self.mastery)
        return to_jsonable(np.where(self.is_assessed.any(0), rates, np.nan))

    def compute_status_masks(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> StatusMasks:
        """[student, skill]"""
        return StatusMasks.from_thresholds(
            self.mastery, self.is_assessed, thresholds.not_yet, thresholds.mastered
        )


def carry_forward(data: Dataset, diagnosis: Diagnosis) -> CurrentMastery:
    """For a structure without transitions of single skills: repeats the last assessed values.

    A skill on which a student was never assessed has the probability of the student's latest row.
    """
    assessed_rows = _find_assessed_rows(data, diagnosis)
    occasion_indices = np.arange(len(data.occasions))[:, None]
    source_occasion = np.maximum.accumulate(np.where(assessed_rows >= 0, occasion_indices, 0), axis=1)
    source_row = np.take_along_axis(assessed_rows, source_occasion, axis=1)
    trajectory = np.where(
        source_row >= 0, diagnosis.mastery[source_row, np.arange(len(data.q.skills))], np.nan
    )
    first_assessed, last_assessed = _find_assessment_range(assessed_rows >= 0)
    first_value = np.take_along_axis(trajectory, first_assessed[:, None], axis=1)[:, 0]
    last_value = trajectory[:, -1]
    is_reassessed = last_assessed > first_assessed
    return CurrentMastery(
        mastery=np.where(last_assessed >= 0, last_value, diagnosis.mastery[data.latest_rows]),
        first_assessed=first_assessed,
        last_assessed=last_assessed,
        trajectory=trajectory.astype(np.float32),
        gained=is_reassessed * (1 - first_value) * last_value,
        lost=is_reassessed * first_value * (1 - last_value),
    )


def build_current(
    model: Model, data: Dataset, diagnosis: Diagnosis, trajectories: StudentTrajectories
) -> CurrentMastery:
    attribute_by_skill = find_mastery_attributes(model)

    def select_skills(attribute_values: np.ndarray, fill_value: float = np.nan) -> np.ndarray:
        skill_values = np.full_like(
            attribute_values, fill_value, shape=(*attribute_values.shape[:-1], len(data.q.skills))
        )
        skill_values[..., list(attribute_by_skill)] = attribute_values[..., list(attribute_by_skill.values())]
        return skill_values

    is_assessed = _find_assessed_rows(data, diagnosis) >= 0
    first_assessed, last_assessed = _find_assessment_range(is_assessed)
    occasion_indices = [model.structure.occasions.index(name) for name in data.occasions]
    trajectory = select_skills(trajectories.mastery[:, occasion_indices])
    has_started = np.logical_or.accumulate(is_assessed.any(0))
    joint_draws = trajectories.joint_draws
    return CurrentMastery(
        mastery=trajectory[:, -1].copy(),
        first_assessed=first_assessed,
        last_assessed=last_assessed,
        trajectory=np.where(has_started, trajectory, np.nan).astype(np.float32),
        gained=np.where(first_assessed >= 0, select_skills(trajectories.gained), np.nan),
        lost=np.where(first_assessed >= 0, select_skills(trajectories.lost), np.nan),
        joint_draws=None if joint_draws is None else select_skills(joint_draws.mT, 0).mT,
    )


def build_current_records(
    data: Dataset, current: CurrentMastery, thresholds: Thresholds
) -> list[dict[str, Any]]:
    columns = _build_identity_columns(data)
    for key, values in _list_fields(data, current, thresholds).items():
        columns[key] = [dict(zip(data.q.skills, row, strict=True)) for row in to_jsonable(values)]
    return columns_to_records(columns)


def build_current_table(data: Dataset, current: CurrentMastery, thresholds: Thresholds) -> ColumnTable:
    """A row for each student and skill."""
    skills = data.q.skills
    table = {
        header: [cell for cell in cells for _ in skills]
        for header, cells in _build_identity_columns(data).items()
    }
    table["skill"] = list(skills) * len(current.mastery)
    for key, values in _list_fields(data, current, thresholds).items():
        table["call" if key == "calls" else key] = to_jsonable(values.ravel())
    return table


def serialize_current(current: CurrentMastery) -> dict[str, np.ndarray]:
    arrays = {
        "mastery": current.mastery,
        "first_assessed": current.first_assessed,
        "last_assessed": current.last_assessed,
        "trajectory": current.trajectory,
        "gained": current.gained,
        "lost": current.lost,
        "joint_draws": current.joint_draws,
    }
    return {key: array for key, array in arrays.items() if array is not None}


def deserialize_current(arrays: Mapping[str, np.ndarray]) -> CurrentMastery:
    return CurrentMastery(
        mastery=arrays["mastery"],
        first_assessed=arrays["first_assessed"],
        last_assessed=arrays["last_assessed"],
        trajectory=arrays["trajectory"],
        gained=arrays["gained"],
        lost=arrays["lost"],
        joint_draws=arrays.get("joint_draws"),
    )


def _find_assessed_rows(data: Dataset, diagnosis: Diagnosis) -> np.ndarray:
    """[student, occasion, skill] the row that assesses the skill, or −1."""
    student_count = data.student_index.max(initial=-1) + 1
    rows = np.full((student_count, len(data.occasions), len(data.q.skills)), -1, np.int32)
    rows[data.student_index, data.occasion_index] = np.where(
        diagnosis.is_assessed, np.arange(len(data))[:, None], -1
    )
    return rows


def _find_assessment_range(is_assessed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last occasions [student, skill], from bool [student, occasion, skill]."""
    occasion_indices = (is_assessed.argmax(1), is_assessed.shape[1] - 1 - is_assessed[:, ::-1].argmax(1))
    first_index, last_index = np.where(is_assessed.any(1), occasion_indices, NEVER_ASSESSED).astype(np.int16)
    return first_index, last_index


def _build_identity_columns(data: Dataset) -> ColumnTable:
    columns = {"student": data.students, "name": data.names}
    return {key: [cells[row] for row in data.latest_rows] for key, cells in columns.items() if cells}


def _list_fields(
    data: Dataset, current_mastery: CurrentMastery, thresholds: Thresholds
) -> dict[str, np.ndarray]:
    """The output arrays [student, skill] by field name."""
    return {
        "mastery": current_mastery.mastery,
        "calls": STATUS_LABELS[current_mastery.compute_status_masks(thresholds).to_statuses()],
        # NEVER_ASSESSED selects the appended None.
        "last_assessed": np.array([*data.occasions, None], object)[current_mastery.last_assessed],
        "gained": current_mastery.gained,
        "lost": current_mastery.lost,
    }
