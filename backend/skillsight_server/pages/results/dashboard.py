"""The teacher's result pages: dashboard, students, classes, growth, questions and downloads."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from skillsight.plots import estimates
from skillsight.teaching import item_flags, small_groups, wording
from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services.results import (
    comparison,
    dashboard,
    downloads,
    growth,
    skill_summaries,
    students,
)
from skillsight_server.services.results.view import ResultView, set_thresholds
from skillsight_server.web.access import Db, EditedFit, ViewedFit
from skillsight_server.web.rendering import build_redirect
from skillsight_server.web.result_views import ViewedResult, find_result_view

# With more skills, the lines of the growth chart are indistinguishable.
MAX_CHARTED_SKILLS = 6

router = APIRouter(prefix="/fits/{fit_id}")


@router.get("")
def show_dashboard(
    request: Request, fit: ViewedFit, view: Annotated[ResultView | None, Depends(find_result_view)]
) -> Response:
    if view is None:
        return build_redirect(f"/fits/{fit.id}/progress")
    summaries = skill_summaries.compute_skill_summaries(view, view.occasion_index)
    skills = dashboard.list_tracked_skills(view, summaries)
    ranked_skills = [skills[skill] for skill in small_groups.rank_skills(summaries)]
    context = {
        "skills": dashboard.select_visible_skills(view, ranked_skills),
        "groups": dashboard.build_teaching_groups(view, summaries),
        "max_group_count": small_groups.MAX_GROUP_COUNT,
        "revisit": dashboard.list_revisited_skills(view, summaries),
        "questions": view.reader.read_question_records(view.occasion_index).values(),
        "notices": wording.select_teacher_notices(view.reader.summary["notices"]),
    }
    return render_fit(request, view, "results/dashboard.html", **context)


@router.get("/students")
def show_students(
    request: Request, view: ViewedResult, query: Annotated[students.StudentQuery, Depends()]
) -> Response:
    page, student_indices = students.select_student_page(view, query)
    summaries = skill_summaries.compute_skill_summaries(view, view.occasion_index)
    context = {
        "query": query,
        "page": page,
        "skills": dashboard.select_visible_skills(view, dashboard.list_tracked_skills(view, summaries)),
        "students": students.build_student_rows(view, student_indices, summaries),
    }
    return render_fit(request, view, "results/students.html", **context)


@router.get("/classes")
def show_classes(
    request: Request, view: ViewedResult, query: Annotated[comparison.ComparisonQuery, Depends()]
) -> Response:
    context = {"query": query, "comparison": comparison.compare_cohorts(view, query)}
    return render_fit(request, view, "results/classes.html", **context)


@router.get("/growth")
def show_growth(
    request: Request, view: ViewedResult, query: Annotated[growth.GrowthQuery, Depends()]
) -> Response:
    growth_summary = growth.compute_growth(view, query)
    trajectories = {
        skill.skill: [(point.share, point.low, point.high) for point in skill.course]
        for skill in growth_summary.skills
    }
    is_charted = len(trajectories) <= MAX_CHARTED_SKILLS
    chart = estimates.plot_growth(growth_summary.occasions, trajectories) if is_charted else None
    return render_fit(request, view, "results/growth.html", query=query, growth=growth_summary, chart=chart)


@router.get("/questions")
def show_item_flags(request: Request, view: ViewedResult) -> Response:
    return render_fit(
        request,
        view,
        "results/questions.html",
        questions=dashboard.list_questions(view),
        min_response_count=item_flags.MIN_RESPONSE_COUNT,
    )


@router.get("/downloads")
def show_downloads(request: Request, view: ViewedResult) -> Response:
    tables = downloads.list_available_tables(view.reader, downloads.TEACHER_TABLES)
    return render_fit(
        request, view, "results/downloads.html", tables=tables, class_tables=downloads.CLASS_TABLES
    )


@router.post("/cuts")
def submit_thresholds(
    fit: EditedFit,
    db: Db,
    not_yet: Annotated[float, Form()],
    mastered: Annotated[float, Form()],
    back: Annotated[str, Form()] = "",
) -> Response:
    set_thresholds(db, fit, not_yet, mastered)
    fit_url = f"/fits/{fit.id}"
    return build_redirect(back if back.startswith(fit_url) else fit_url)
