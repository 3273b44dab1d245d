"""A skill's mastery rate among the tested students, and the teaching advice that follows from it."""

from typing import Any, Literal, NamedTuple

import numpy as np

from skillsight.results.diagnosis import StatusMasks
from skillsight.results.rate_intervals import MasteryRate

TeachingAdvice = Literal["reteach", "probably reteach", "practise", "move on", "cannot tell", "not assessed"]


class SkillSummary(NamedTuple):
    """
    rate      among the assessed students; None if there are none
    accuracy  the expected proportion of correct classifications; None if no student is classified
    """

    skill: str
    advice: TeachingAdvice
    rate: MasteryRate | None
    mastered_count: int
    not_yet_count: int
    unsure_count: int
    not_assessed_count: int
    accuracy: float | None

    def to_dict(self) -> dict[str, Any]:
        estimate, low, high = self.rate or (None, None, None)
        return {
            "skill": self.skill,
            "advice": self.advice,
            "share": estimate,
            "low": low,
            "high": high,
            "mastered": self.mastered_count,
            "not_yet": self.not_yet_count,
            "unsure": self.unsure_count,
            "not_assessed": self.not_assessed_count,
            "accuracy": self.accuracy,
        }


def summarize_skill(
    skill: str, probabilities: np.ndarray, status: StatusMasks, rate: MasteryRate | None
) -> SkillSummary:
    """The arrays are [student], and `probabilities` is 0 where the skill is not assessed."""
    mastered_count, not_yet_count, assessed_count = (int(np.count_nonzero(mask)) for mask in status)
    classified_count = mastered_count + not_yet_count
    expected_correct_count = (
        float(probabilities @ status.is_mastered) + not_yet_count - float(probabilities @ status.is_not_yet)
    )
    return SkillSummary(
        skill=skill,
        advice=select_advice(rate),
        rate=rate,
        mastered_count=mastered_count,
        not_yet_count=not_yet_count,
        unsure_count=assessed_count - classified_count,
        not_assessed_count=len(probabilities) - assessed_count,
        accuracy=min(expected_correct_count / classified_count, 1) if classified_count else None,
    )


def select_advice(rate: MasteryRate | None) -> TeachingAdvice:
    if rate is None:
        return "not assessed"
    if rate.low < 0.2 and rate.high > 0.8:
        return "cannot tell"
    if rate.low < 0.5 and rate.estimate < 0.6:
        return "reteach" if rate.high < 0.5 else "probably reteach"
    return "practise" if rate.estimate < 0.8 else "move on"
