"""Partitions students into `group_count` of teaching groups."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillsight.errors import InputError
from skillsight.results.diagnosis import StatusMasks
from skillsight.serialization.jsonable import ColumnTable
from skillsight.teaching.check_in import find_check_in_skills
from skillsight.teaching.skill_summaries import SkillSummary

DEFAULT_GROUP_COUNT = 4
MAX_GROUP_COUNT = 8
_MIN_GROUP_SIZE = 2
_MIN_SECONDARY_PROPORTION = 0.75
_RETEACH_ADVICE = ("reteach", "probably reteach")


class TeachingGroup(NamedTuple):
    """
    key        the skill's number from 1, or "individual", "check", "ready" or "no-evidence"
    skill      the name of the skill to teach; None in those four groups
    is_member  bool [student]
    """

    key: str
    skill: str | None
    is_member: np.ndarray


def rank_skills(summaries: Sequence[SkillSummary]) -> list[int]:
    """Skill indices: reteach advice first, then by ascending mastery rate, with unassessed skills last."""

    def build_sort_key(skill: int) -> tuple[bool, float]:
        summary = summaries[skill]
        return summary.advice not in _RETEACH_ADVICE, summary.rate.estimate if summary.rate else math.inf

    return sorted(range(len(summaries)), key=build_sort_key)


def assign_teaching_groups(
    status: StatusMasks, summaries: Sequence[SkillSummary], group_count: int = DEFAULT_GROUP_COUNT
) -> list[TeachingGroup]:
    """The nonempty groups, from `status` [skill, student]. At most `group_count` of them have a skill.

    The first is for the top-ranked skill, and no other skill's group is larger. A student whose NOT_YET
    skills have no group with free capacity is in "individual".
    """
    if not 1 <= group_count <= MAX_GROUP_COUNT:
        raise InputError(f"group_count is {group_count}, and must be from 1 to {MAX_GROUP_COUNT}.")
    skills = _select_skills(status, summaries, group_count)
    memberships = _balance_groups(status, skills)
    while len(skills) > 1 and (group_sizes := np.count_nonzero(memberships, axis=1)).min() < _MIN_GROUP_SIZE:
        del skills[1 + int(group_sizes[1:].argmin())]
        memberships = _balance_groups(status, skills)
    groups = [
        TeachingGroup(str(skill + 1), summaries[skill].skill, is_member)
        for skill, is_member in zip(skills, memberships, strict=True)
    ]
    groups.sort(key=lambda group: -int(np.count_nonzero(group.is_member)))
    is_unassigned = ~memberships.any(0)
    eligibility_masks: dict[str, np.ndarray] = {
        "individual": status.is_not_yet.any(0),
        "check": status.is_unsure.any(0),
        "ready": status.is_assessed.any(0),
        "no-evidence": np.ones_like(is_unassigned),
    }
    for key, is_eligible in eligibility_masks.items():
        groups.append(TeachingGroup(key, None, is_unassigned & is_eligible))
        is_unassigned &= ~is_eligible
    return [group for group in groups if group.is_member.any()]


def _select_skills(status: StatusMasks, summaries: Sequence[SkillSummary], group_count: int) -> list[int]:
    """A greedy set cover of the NOT_YET students from the top-ranked skill. Rank breaks ties."""
    candidates = [
        skill for skill in rank_skills(summaries) if summaries[skill].not_yet_count >= _MIN_GROUP_SIZE
    ]
    skills = candidates[:1]
    is_uncovered = ~status.is_not_yet[skills].any(0)
    while len(skills) < min(group_count, len(candidates)):
        next_skill = max(
            (skill for skill in candidates if skill not in skills),
            key=lambda skill: int(np.count_nonzero(status.is_not_yet[skill] & is_uncovered)),
        )
        skills.append(next_skill)
        is_uncovered &= ~status.is_not_yet[next_skill]
    return skills


def _balance_groups(status: StatusMasks, skills: list[int]) -> np.ndarray:
    """bool [group, student], at a common capacity that is raised until every NOT_YET student has a group.

    The first group is always at capacity, so it is the largest. If it has too few NOT_YET students,
    UNSURE students fill the remaining capacity.
    """
    is_not_yet = status.is_not_yet[skills]
    if not skills:
        return is_not_yet
    needs_group = is_not_yet.any(0)
    is_candidate = is_not_yet.copy()
    is_candidate[0] |= status.is_assessed[skills[0]] & ~status.is_mastered[skills[0]]
    max_capacity = int(np.count_nonzero(is_candidate[0]))
    later_group_counts = is_not_yet[::-1].cumsum(0, dtype=np.uint8)[::-1] - is_not_yet
    priorities = later_group_counts + ~is_not_yet * np.uint8(MAX_GROUP_COUNT)
    queues = [
        candidates[priority[candidates].argsort(kind="stable")]
        for candidates, priority in zip(map(np.flatnonzero, is_candidate), priorities, strict=True)
    ]
    capacity = min(math.ceil(np.count_nonzero(needs_group) / len(skills)), max_capacity)
    while True:
        memberships = np.zeros_like(is_not_yet)
        is_unassigned = np.ones_like(needs_group)
        for is_member, queue in zip(memberships, queues, strict=True):
            is_member[queue[is_unassigned[queue]][:capacity]] = True
            is_unassigned &= ~is_member
        overflow_count = np.count_nonzero(is_unassigned & needs_group)
        if overflow_count == 0 or capacity == max_capacity:
            return memberships
        capacity = min(capacity + math.ceil(overflow_count / min(len(skills), 2)), max_capacity)


def find_practice_skills(status: StatusMasks, summaries: Sequence[SkillSummary]) -> list[str | None]:
    """[student] the NOT_YET skill with the highest mastery rate, so that a prerequisite comes first."""
    rates = np.array([summary.rate.estimate if summary.rate else 0 for summary in summaries])
    skill_index = np.where(status.is_not_yet, rates[:, None], -1).argmax(0)
    skills = np.array([summary.skill for summary in summaries], object)
    return np.where(status.is_not_yet.any(0), skills[skill_index], np.array(None)).tolist()


def list_secondary_skills(group: TeachingGroup, status: StatusMasks, skills: Sequence[str]) -> list[str]:
    """The other `skills` whose `status` [skill, student] is NOT_YET for at least 75% of `group`."""
    if group.skill is None:
        return []
    min_count = _MIN_SECONDARY_PROPORTION * np.count_nonzero(group.is_member)
    return [
        skill
        for skill, is_not_yet in zip(skills, status.is_not_yet, strict=True)
        if skill != group.skill and np.count_nonzero(is_not_yet & group.is_member) >= min_count
    ]


def build_group_table(
    identity_columns: ColumnTable,
    probabilities: np.ndarray,
    status: StatusMasks,
    summaries: Sequence[SkillSummary],
    group_count: int = DEFAULT_GROUP_COUNT,
) -> ColumnTable:
    """A row for each student of `identity_columns`. `probabilities` and `status` are [skill, student]."""
    group_labels = np.empty(probabilities.shape[1], object)
    for group in assign_teaching_groups(status, summaries, group_count):
        group_labels[group.is_member] = group.skill or group.key
    return identity_columns | {
        "group": group_labels.tolist(),
        "practise": find_practice_skills(status, summaries),
        "check_in": find_check_in_skills(probabilities, status, [summary.skill for summary in summaries]),
    }
