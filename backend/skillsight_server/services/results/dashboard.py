"""Builds the dashboard's skill trends, teaching groups and reassessment list from a stored result."""

import numpy as np
from pydantic import BaseModel, Field

from skillsight.results.diagnosis import StatusMasks
from skillsight.teaching import check_in, small_groups
from skillsight.teaching.skill_summaries import SkillSummary
from skillsight_server.services.results import quantization
from skillsight_server.services.results.schemas import Question, Student
from skillsight_server.services.results.skill_summaries import SkillStanding, compute_skill_summaries
from skillsight_server.services.results.view import ResultView

MAX_LISTED_STUDENTS = 12


class TrackedSkill(SkillStanding):
    last_assessed: str | None = Field(description="So far, the last quiz that assessed it; otherwise null.")
    trend: dict[str, float] = Field(description="So far, the share on each quiz that assessed it.")


class Group(BaseModel):
    need: str = Field(description="Gives all of its members, as `need` in the list of students.")
    skill: str | None
    size: int
    also: list[str] = Field(description="Other skills that most of the group have not mastered yet.")
    students: list[Student] = Field(description=f"The first {MAX_LISTED_STUDENTS}.")
    focus: dict[str, str] = Field(
        description="By student: the skill to ask about in `check`, or to practise in `individual`."
    )


class Revisit(BaseModel):
    skill: str
    unsure: int
    not_assessed: int = Field(description="Of the students who have answers on other skills.")


def list_tracked_skills(view: ResultView, summaries: list[SkillSummary]) -> list[TrackedSkill]:
    """[skill]"""
    trends: list[dict[str, float]] = [{}] * len(summaries)
    if view.is_cumulative:
        trends = [history.compute_mean_trend(view.reader.occasions) for history in view.histories]
    return [
        TrackedSkill(**summary.to_dict(), last_assessed=next(reversed(trend), None), trend=trend)
        for summary, trend in zip(summaries, trends, strict=True)
    ]


def select_visible_skills(view: ResultView, skills: list[TrackedSkill]) -> list[TrackedSkill]:
    """Omit the skills that `view.occasion` did not assess, if it is set."""
    return [skill for skill in skills if skill.share is not None or not view.occasion]


def assign_teaching_groups(view: ResultView) -> list[small_groups.TeachingGroup]:
    summaries = compute_skill_summaries(view, view.occasion_index)
    return small_groups.assign_teaching_groups(view.status_masks, summaries, view.group_count)


def build_teaching_groups(view: ResultView, summaries: list[SkillSummary]) -> list[Group]:
    groups = small_groups.assign_teaching_groups(view.status_masks, summaries, view.group_count)
    first_students = list_first_students(view, {group.key: group.is_member for group in groups})
    return [
        Group(
            need=group.key,
            skill=group.skill,
            size=int(np.count_nonzero(group.is_member)),
            also=small_groups.list_secondary_skills(group, view.status_masks, view.reader.q.skills),
            students=first_students[group.key],
            focus=_find_focus_skills(view, summaries, group, first_students[group.key]),
        )
        for group in groups
    ]


def _find_focus_skills(
    view: ResultView,
    summaries: list[SkillSummary],
    group: small_groups.TeachingGroup,
    students: list[Student],
) -> dict[str, str]:
    if group.key not in ("check", "individual"):
        return {}
    column_indices = np.flatnonzero(group.is_member)[: len(students)]
    status_masks = StatusMasks(*(mask[:, column_indices] for mask in view.status_masks))
    if group.key == "check":
        probabilities = quantization.restore_probabilities(view.quantized_probabilities[:, column_indices])
        skills = check_in.find_check_in_skills(probabilities, status_masks, view.reader.q.skills)
    else:
        skills = small_groups.find_practice_skills(status_masks, summaries)
    return {student.student: skill for student, skill in zip(students, skills, strict=True) if skill}


def list_revisited_skills(view: ResultView, summaries: list[SkillSummary]) -> list[Revisit]:
    return [
        Revisit(skill=skill.skill, unsure=skill.unsure_count, not_assessed=skill.missing_count)
        for skill in check_in.select_revisited_skills(summaries, view.status_masks)
    ]


def list_questions(view: ResultView) -> list[Question]:
    distractors = view.reader.read_distractors(view.subset_index)
    return [
        Question(**record, distractor=distractors.get(record["item"]))
        for record in view.reader.read_question_records(view.occasion_index).values()
    ]


def list_first_students(view: ResultView, masks: dict[str, np.ndarray]) -> dict[str, list[Student]]:
    """Up to MAX_LISTED_STUDENTS from each of `masks`, which are bool over `view.student_indices`."""
    indices_by_key = {
        key: view.student_indices[np.flatnonzero(mask)[:MAX_LISTED_STUDENTS]] for key, mask in masks.items()
    }
    students = view.reader.read_students(np.unique(np.concatenate(list(indices_by_key.values()))))
    return {key: [students[index] for index in indices.tolist()] for key, indices in indices_by_key.items()}
