"""Each student's mastery probabilities, and their classification by thresholds."""

from dataclasses import dataclass, fields
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from skillsight.errors import InputError


class MasteryStatus(IntEnum):
    NOT_YET = 0
    UNSURE = 1
    MASTERED = 2
    NOT_ASSESSED = 3

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


# Indexed by MasteryStatus.
STATUS_LABELS = np.array([status.label for status in MasteryStatus], object)


@dataclass(frozen=True)
class Thresholds:
    """A skill is *not yet* up to the first probability, and *mastered* from the second."""

    not_yet: float = 0.2
    mastered: float = 0.8

    def __post_init__(self) -> None:
        if not 0 <= self.not_yet <= self.mastered <= 1:
            raise InputError("The cuts must lie between 0 and 1, with “not yet” no higher than “mastered”.")


DEFAULT_THRESHOLDS = Thresholds()


class StatusMasks(NamedTuple):
    """Boolean arrays of one shape."""

    is_mastered: np.ndarray
    is_not_yet: np.ndarray
    is_assessed: np.ndarray

    @classmethod
    def from_thresholds(
        cls, values: np.ndarray, is_assessed: np.ndarray, not_yet: float, mastered: float
    ) -> Self:
        """`values` and both thresholds are probabilities, or any one increasing transform of them."""
        is_mastered = (values >= mastered) & is_assessed
        return cls(is_mastered, (values <= not_yet) & is_assessed & ~is_mastered, is_assessed)

    @property
    def is_unsure(self) -> np.ndarray:
        return self.is_assessed & ~self.is_mastered & ~self.is_not_yet

    def to_statuses(self) -> np.ndarray:
        """int8 of MasteryStatus."""
        statuses = np.int8(MasteryStatus.UNSURE) + self.is_mastered - self.is_not_yet
        return np.where(self.is_assessed, statuses, np.int8(MasteryStatus.NOT_ASSESSED))


class ClassificationAccuracy(NamedTuple):
    """Each is [skill], over the students assessed in the skill; NaN where there is none.

    classified_proportion  the proportion classified as MASTERED or NOT_YET
    accuracy               the expected proportion of those classifications that is correct
    """

    classified_proportion: np.ndarray
    accuracy: np.ndarray


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Posterior summaries for each row of a dataset.

    mastery              [row, skill] P(the skill's highest level); NaN if no item requires the skill
    profile              int8 [row, skill] the level in the MAP profile; TIE where tied profiles differ
    profile_probability  [row] P(the MAP profile)
    is_assessed          bool [row, skill]: the student answered an item that requires the skill
    is_identified        bool [row, skill]: the likelihood depends on it, given the rest of the MAP profile
    levels               [row, skill, level] P(each of the skill's levels), from level 0 and zero-padded
    strategies           [row, strategy] the expected proportion of its items whose skills are mastered
    strategy_choice      [row, strategy] P(the student uses the strategy throughout the test)
    gained, lost         [row, skill] P(a change since the student's previous occasion); NaN on the first
    """

    mastery: np.ndarray
    profile: np.ndarray
    profile_probability: np.ndarray
    is_assessed: np.ndarray
    is_identified: np.ndarray
    levels: np.ndarray | None = None
    strategies: np.ndarray | None = None
    strategy_choice: np.ndarray | None = None
    gained: np.ndarray | None = None
    lost: np.ndarray | None = None

    def get_arrays(self) -> dict[str, np.ndarray]:
        """The fields that are not None, by name."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.get_arrays().items()})

    def compute_status_masks(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> StatusMasks:
        """[row, skill]"""
        return StatusMasks.from_thresholds(
            self.mastery, self.is_assessed, thresholds.not_yet, thresholds.mastered
        )

    def classify_mastery(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> np.ndarray:
        """int8 [row, skill] of MasteryStatus."""
        return self.compute_status_masks(thresholds).to_statuses()

    def compute_accuracy(self, thresholds: Thresholds = DEFAULT_THRESHOLDS) -> ClassificationAccuracy:
        is_mastered, is_not_yet, is_assessed = self.compute_status_masks(thresholds)
        classified_count = (is_mastered | is_not_yet).sum(0)
        correct_probability = np.where(is_mastered, self.mastery, np.where(is_not_yet, 1 - self.mastery, 0))
        with np.errstate(invalid="ignore"):
            return ClassificationAccuracy(
                classified_proportion=classified_count / is_assessed.sum(0),
                accuracy=correct_probability.sum(0) / classified_count,
            )

    def accuracy(self) -> np.ndarray:
        """[skill] the mean of max(p, 1 − p), which is the accuracy at a single threshold of 0.5."""
        return self.compute_accuracy(Thresholds(0.5, 0.5)).accuracy
