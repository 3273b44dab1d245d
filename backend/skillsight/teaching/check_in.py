"""Selects the skills to reassess: one for each UNSURE student, and a list for the next quiz."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillsight.results.diagnosis import StatusMasks
from skillsight.serialization.jsonable import ColumnTable, records_to_columns
from skillsight.teaching.skill_summaries import SkillSummary

MAX_REVISITED_SKILLS = 3
_MIN_UNCLASSIFIED_PROPORTION = 0.1


class RevisitedSkill(NamedTuple):
    """`missing_count` counts the students who have evidence on other skills only."""

    skill: str
    unsure_count: int
    missing_count: int


def find_check_in_skills(
    probabilities: np.ndarray, status_masks: StatusMasks, skills: Sequence[str]
) -> list[str | None]:
    """[student] the UNSURE skill whose probability is nearest to 0.5. The arrays are [skill, student]."""
    distances = np.where(status_masks.is_unsure, np.abs(probabilities - 0.5), np.inf)
    return np.where(
        status_masks.is_unsure.any(0), np.array(skills, object)[distances.argmin(0)], np.array(None)
    ).tolist()


def select_revisited_skills(
    summaries: Sequence[SkillSummary], status_masks: StatusMasks
) -> list[RevisitedSkill]:
    """The assessed skills with the most unclassified students, if at least 10% are unclassified."""
    has_evidence = status_masks.is_assessed.any(0)
    student_count = int(np.count_nonzero(has_evidence))
    absent_count = len(has_evidence) - student_count
    candidates = [
        RevisitedSkill(summary.skill, summary.unsure_count, summary.not_assessed_count - absent_count)
        for summary in summaries
        if summary.rate
    ]

    def count_unclassified(candidate: RevisitedSkill) -> int:
        return candidate.unsure_count + candidate.missing_count

    return [
        candidate
        for candidate in sorted(candidates, key=count_unclassified, reverse=True)[:MAX_REVISITED_SKILLS]
        if count_unclassified(candidate) >= _MIN_UNCLASSIFIED_PROPORTION * student_count
    ]


def build_reteach_table(summaries: Sequence[SkillSummary], status: StatusMasks) -> ColumnTable:
    """A row for each skill: its summary, and whether `select_revisited_skills` returns it."""
    revisited_skills = {
        revisited_skill.skill for revisited_skill in select_revisited_skills(summaries, status)
    }
    return records_to_columns(
        [summary.to_dict() | {"revisit": summary.skill in revisited_skills} for summary in summaries]
    )
