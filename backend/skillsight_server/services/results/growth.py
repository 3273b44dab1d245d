"""Growth since each skill's first assessment, for the students of a view."""

import numpy as np
from pydantic import BaseModel, Field

from skillsight.errors import InputError
from skillsight.results.diagnosis import STATUS_LABELS
from skillsight.teaching.growth import compute_endpoint_rates, find_status_changes
from skillsight.teaching.tracker import SkillHistory, classify_probabilities
from skillsight_server.services.results import dashboard, skill_summaries, students
from skillsight_server.services.results.schemas import Student
from skillsight_server.services.results.view import ResultView


class Changed(BaseModel):
    change: str = Field(description="Gives all of them, as `change` in the list of students.")
    count: int
    students: list[Student] = Field(description=f"The first {dashboard.MAX_LISTED_STUDENTS}.")


class SkillGrowth(BaseModel):
    skill: str
    course: list[skill_summaries.SkillStanding] = Field(description="On each occasion.")
    trend: dict[str, float] = Field(description="The share on each quiz of the period that assessed it.")
    first_assessed: str | None = Field(description="The first of those quizzes.")
    first_share: float | None = Field(description="With each student as at their own first assessment.")
    share: float | None = Field(description="Of the same students, at the end of the period.")
    gained: Changed = Field(description="From not yet when first assessed to mastered.")
    lost: Changed


class StudentGrowth(Student):
    calls: dict[str, list[str]] = Field(description="By skill, on each occasion.")
    mastery: dict[str, list[float | None]]
    change: dict[str, list[str]] = Field(
        description="By skill, the period's first call and its last; only the last if not assessed twice."
    )


class GrowthQuery(students.StudentQuery):
    since: str = Field(default="", description="Ignore the occasions before this one.")
    change: str = Field(default="", description="Only those who gained or lost one skill.")


class Growth(students.Pagination):
    occasions: list[str]
    since: str
    until: str
    anchored: bool = Field(description="False if the model needs repeated questions and lacks them.")
    converged: bool
    skills: list[SkillGrowth]
    students: list[StudentGrowth]


def compute_growth(view: ResultView, query: GrowthQuery) -> Growth:
    reader = view.reader
    if not reader.occasions:
        raise InputError("These results have one quiz. Add another to see growth.")
    start_index = view.get_occasion_index(query.since) or 0
    end_index = view.occasion_index
    if end_index is not None:
        start_index, end_index = sorted([start_index, end_index])
    histories = [history.select_occasions(start_index, end_index) for history in view.histories]
    change_masks = {
        f"{direction}-{skill + 1}": mask
        for skill, history in enumerate(histories)
        for direction, mask in find_status_changes(history, view.thresholds).items()
    }
    changes = {
        key: Changed(change=key, count=int(np.count_nonzero(change_masks[key])), students=first_students)
        for key, first_students in dashboard.list_first_students(view, change_masks).items()
    }
    student_mask = change_masks.get(query.change, np.full(len(view.student_indices), not query.change))
    page, student_indices = students.select_student_page(view, query, student_mask)
    summaries = [
        skill_summaries.summarize_skills(view, occasion_index)
        for occasion_index in range(len(reader.occasions))
    ]
    skills = []
    for skill, (name, history) in enumerate(zip(reader.q.skills, histories, strict=True)):
        trend = history.compute_mean_trend(reader.occasions)
        first_rate, last_rate = compute_endpoint_rates(history)
        skills.append(
            SkillGrowth(
                skill=name,
                course=[occasion_summaries[skill] for occasion_summaries in summaries],
                trend=trend,
                first_assessed=next(iter(trend), None),
                first_share=first_rate,
                share=last_rate,
                gained=changes[f"gained-{skill + 1}"],
                lost=changes[f"lost-{skill + 1}"],
            )
        )
    return Growth(
        **page.model_dump(),
        occasions=reader.occasions,
        since=reader.occasions[start_index],
        until=reader.occasions[-1 if end_index is None else end_index],
        anchored=reader.metadata["anchored"],
        converged=view.has_converged,
        skills=skills,
        students=_build_student_trajectories(view, student_indices, start_index, end_index),
    )


def _build_student_trajectories(
    view: ResultView, student_indices: np.ndarray, start_index: int, end_index: int | None
) -> list[StudentGrowth]:
    reader = view.reader
    skills = reader.q.skills
    identities = reader.read_students(student_indices)
    histories = reader.read_histories(student_indices)
    mastery = np.full((len(student_indices), len(skills), len(reader.occasions)), np.nan)
    for skill, history in enumerate(histories):
        mastery[:, skill, history.occasion_indices] = history.mastery.T
    # Probabilities are classified in their stored precision, in which the thresholds are exact.
    status = classify_probabilities(mastery.astype(np.float32), view.thresholds)
    status_labels = STATUS_LABELS[status.to_statuses()].tolist()
    probabilities = np.where(status.is_assessed, mastery.round(5), np.array(None)).tolist()
    changes = [
        _list_endpoint_statuses(view, history.select_occasions(start_index, end_index))
        for history in histories
    ]
    return [
        StudentGrowth(
            **identities[student_index].model_dump(),
            calls=dict(zip(skills, status_labels[row_index], strict=True)),
            mastery=dict(zip(skills, probabilities[row_index], strict=True)),
            change={
                skill: endpoint_statuses[row_index]
                for skill, endpoint_statuses in zip(skills, changes, strict=True)
            },
        )
        for row_index, student_index in enumerate(student_indices.tolist())
    ]


def _list_endpoint_statuses(view: ResultView, history: SkillHistory) -> list[list[str]]:
    """Return the first and the last status label of each student."""
    status = classify_probabilities(np.array([history.first_mastery, history.current]), view.thresholds)
    assessment_counts = np.count_nonzero(history.is_assessed, axis=0).tolist()
    return [
        labels if assessment_count > 1 else labels[1:]
        for labels, assessment_count in zip(
            STATUS_LABELS[status.to_statuses()].T.tolist(), assessment_counts, strict=True
        )
    ]
