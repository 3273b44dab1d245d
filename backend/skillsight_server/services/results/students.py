"""Filters, sorts and paginates the students of a view."""

import numpy as np
from pydantic import BaseModel, Field

from skillsight.errors import InputError
from skillsight.results.diagnosis import STATUS_LABELS
from skillsight.results.students import mask_tied_levels
from skillsight.serialization.jsonable import to_jsonable
from skillsight.teaching.check_in import find_check_in_skills
from skillsight.teaching.report_content import find_map_level, find_mastered_strategies
from skillsight.teaching.skill_summaries import SkillSummary
from skillsight.teaching.small_groups import find_practice_skills
from skillsight_server.services.pagination import clamp_page
from skillsight_server.services.results import dashboard, quantization, search
from skillsight_server.services.results.schemas import Student
from skillsight_server.services.results.view import ResultView

PAGE_SIZE = 50


class StudentQuery(BaseModel):
    search: str = Field(default="", max_length=100, description="Words to find in names and ids.")
    need: str = Field(default="", description="Only the members of one small group.")
    sort: str = Field(
        default="file",
        pattern=r"^-?(file|name|mastered|[1-9]\d{0,3})$",
        description="file, name, mastered (how many skills) or a skill's number from 1. A minus reverses it.",
    )
    page: int = Field(default=1, ge=1)


class Pagination(BaseModel):
    total: int
    page: int
    pages: int


class StudentRow(Student):
    evidence: bool = Field(description="False for a student with no answers; the rest is then empty.")
    mastery: dict[str, float | None] = Field(default={}, description="The chance of each skill.")
    calls: dict[str, str] = Field(default={}, description="mastered, not yet, unsure or not assessed.")
    mastered: int = 0
    assessed: int = Field(default=0, description="How many skills have a call.")
    profile: list[int | None] = Field(default=[], description="The likeliest; null where tied ones differ.")
    levels: dict[str, int] = Field(default={}, description="The likeliest, where skills have levels.")
    strategies: list[str] = Field(default=[], description="Those that the student is likely able to use.")
    practise: str | None = Field(default=None, description="The most basic skill that is not yet mastered.")
    check_in: str | None = Field(default=None, description="The most unsure skill.")
    last_assessed: dict[str, str | None] = Field(default={}, description="So far, each skill's last quiz.")
    trends: dict[str, dict[str, float]] = Field(
        default={}, description="So far, each skill's chance on each quiz that assessed it."
    )


def build_student_rows(
    view: ResultView, student_indices: np.ndarray, summaries: list[SkillSummary]
) -> list[StudentRow]:
    """In the cumulative view, the profile, levels and strategies are those of each student's latest row."""
    reader = view.reader
    skills = reader.q.skills
    data, diagnosis = reader.read_occasion_rows(student_indices, view.occasion_index)
    row_indices = {student: row_index for row_index, student in enumerate(data.students)}
    codes = reader.read_quantized_probabilities(view.occasion_index)[:, student_indices]
    status = quantization.classify_mastery(codes, view.thresholds)
    probabilities = quantization.restore_probabilities(codes)
    status_labels = STATUS_LABELS[status.to_statuses()].T.tolist()
    mastered_counts = status.is_mastered.sum(0).tolist()
    assessed_counts = status.is_assessed.sum(0).tolist()
    practice_skills = find_practice_skills(status, summaries)
    check_in_skills = find_check_in_skills(probabilities, status, skills)
    profiles = mask_tied_levels(diagnosis.profile).tolist()
    trends: dict[str, list[dict[str, float]]] = {}
    if view.is_cumulative:
        mastery = to_jsonable(probabilities.T.astype(float).round(6))
        for skill, history in zip(skills, reader.read_histories(student_indices), strict=True):
            trends[skill] = history.list_student_trends(reader.occasions)
    else:
        mastery = to_jsonable(diagnosis.mastery)
    student_rows = []
    for index, student in enumerate(reader.read_students(student_indices).values()):
        identity = student.model_dump()
        if not assessed_counts[index]:
            student_rows.append(StudentRow(**identity, evidence=False))
            continue
        row_index = row_indices[student.student]
        leveled_skill_indices = (
            () if diagnosis.levels is None else np.flatnonzero(status.is_assessed[:, index]).tolist()
        )
        student_rows.append(
            StudentRow(
                **identity,
                evidence=True,
                mastery=dict(zip(skills, mastery[index if view.is_cumulative else row_index], strict=True)),
                calls=dict(zip(skills, status_labels[index], strict=True)),
                mastered=mastered_counts[index],
                assessed=assessed_counts[index],
                profile=profiles[row_index],
                levels={
                    skills[skill]: find_map_level(data, diagnosis, row_index, skill)[0]
                    for skill in leveled_skill_indices
                },
                strategies=find_mastered_strategies(data, diagnosis, row_index),
                practise=practice_skills[index],
                check_in=check_in_skills[index],
                last_assessed={skill: next(reversed(trend[index]), None) for skill, trend in trends.items()},
                trends={skill: trend[index] for skill, trend in trends.items()},
            )
        )
    return student_rows


def select_student_page(
    view: ResultView, query: StudentQuery, student_mask: np.ndarray | None = None
) -> tuple[Pagination, np.ndarray]:
    """The requested page and its student indices. `student_mask` is bool over `view.student_indices`."""
    is_selected = np.ones(len(view.student_indices), bool) if student_mask is None else student_mask.copy()
    if query.search.strip():
        is_match = search.match_query(
            view.reader.read_array("letters"), view.reader.read_array("ends"), query.search
        )
        is_selected &= is_match[view.student_indices]
    if query.need:
        group_masks = {group.key: group.is_member for group in dashboard.assign_teaching_groups(view)}
        is_selected &= group_masks.get(query.need, False)
    sorted_indices = _sort_students(view, query.sort, is_selected)
    page_number, page_count = clamp_page(query.page, len(sorted_indices), PAGE_SIZE)
    pagination = Pagination(total=len(sorted_indices), page=page_number, pages=page_count)
    return pagination, sorted_indices[(page_number - 1) * PAGE_SIZE : page_number * PAGE_SIZE]


def _sort_students(view: ResultView, sort: str, is_selected: np.ndarray) -> np.ndarray:
    key = sort.removeprefix("-")
    is_descending = sort.startswith("-")
    step = -1 if is_descending else 1
    student_indices = view.student_indices[is_selected]
    if key == "file":
        return student_indices[::step]
    if key == "name":
        name_order = view.reader.read_array("alphabet")
        is_included = np.zeros(view.reader.student_count, bool)
        is_included[student_indices] = True
        return name_order[is_included.take(name_order)][::step]
    skill_count = len(view.reader.q.skills)
    if key == "mastered":
        values = view.status_masks.is_mastered.sum(0, dtype=np.uint16)
    elif int(key) <= skill_count:
        values = view.quantized_probabilities[int(key) - 1]
    else:
        raise InputError(f"There is no skill {key} to sort by: there are {skill_count}.")
    if is_descending:
        # NOT_ASSESSED sorts last in both directions.
        values = np.where(values == quantization.NOT_ASSESSED, values, quantization.MAX_CODE - values)
    return student_indices[np.argsort(values[is_selected], kind="stable")]
