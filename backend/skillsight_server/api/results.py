"""API routes for the results of a finished fit."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel

from skillsight.results.diagnosis import Thresholds
from skillsight_server.services import audit, download_files
from skillsight_server.services.assessments import staleness
from skillsight_server.services.results import comparison, dashboard, growth, skill_summaries, students
from skillsight_server.services.results.schemas import Question
from skillsight_server.services.results.view import set_thresholds
from skillsight_server.web.access import Db, EditedFit, SignedIn
from skillsight_server.web.result_views import ViewedResult, send_content

router = APIRouter(prefix="/fits/{fit_id}", tags=["results"])


class Dashboard(BaseModel):
    converged: bool
    out_of_date: bool
    cuts: Thresholds
    students: int
    classes: list[str]
    occasions: list[str]
    occasion_dates: list[date | None]
    skills: list[dashboard.TrackedSkill]
    groups: list[dashboard.Group]
    revisit: list[dashboard.Revisit]
    questions: list[Question]
    notices: list[str]


class Students(students.Pagination):
    converged: bool
    students: list[students.StudentRow]


@router.get("/dashboard")
def read_dashboard(view: ViewedResult) -> Dashboard:
    """The skills to reteach, the small groups, the skills for the next quiz, and how questions worked."""
    summaries = skill_summaries.compute_skill_summaries(view, view.occasion_index)
    return Dashboard(
        converged=view.has_converged,
        out_of_date=bool(staleness.get_changed_inputs(view.reader.db, view.fit)),
        cuts=view.thresholds,
        students=len(view.student_indices),
        classes=list(filter(None, view.reader.class_names)),
        occasions=view.reader.occasions,
        occasion_dates=list(view.reader.timeline.dates) or [None] * len(view.reader.occasions),
        skills=dashboard.list_tracked_skills(view, summaries),
        groups=dashboard.build_teaching_groups(view, summaries),
        revisit=dashboard.list_revisited_skills(view, summaries),
        questions=dashboard.list_questions(view),
        notices=view.reader.summary["notices"],
    )


@router.get("/students")
def list_students(view: ViewedResult, query: Annotated[students.StudentQuery, Depends()]) -> Students:
    page, student_indices = students.select_student_page(view, query)
    summaries = skill_summaries.compute_skill_summaries(view, view.occasion_index)
    return Students(
        **page.model_dump(),
        converged=view.has_converged,
        students=students.build_student_rows(view, student_indices, summaries),
    )


@router.get("/classes")
def compare_classes(
    view: ViewedResult, query: Annotated[comparison.ComparisonQuery, Depends()]
) -> comparison.Comparison:
    """Each class's or teacher's mastered share of each skill, beside everyone's. `class` is ignored."""
    return comparison.compare_cohorts(view, query)


@router.get("/growth")
def read_growth(view: ViewedResult, query: Annotated[growth.GrowthQuery, Depends()]) -> growth.Growth:
    return growth.compute_growth(view, query)


@router.get("/summary")
def read_summary(view: ViewedResult) -> dict[str, Any]:
    """The result without its students, at the default cuts: model, fit, items, profiles, priors and so on."""
    return view.reader.summary


@router.get("/result", response_model=dict[str, Any])
def read_result(view: ViewedResult, user: SignedIn, db: Db) -> Response:
    """All of it, as `skillsight fit --json` prints it; with `class`, for that class's students."""
    content = download_files.build_result_json(view)
    audit.record_action(db, user, "exported", view.fit.assessment, "the whole result")
    return send_content(content, "application/json")


@router.put("/cuts")
def set_cuts(fit: EditedFit, db: Db, cuts: Thresholds) -> Thresholds:
    """Pages, downloads, reports and students' links follow them from now on."""
    return set_thresholds(db, fit, cuts.not_yet, cuts.mastered)
