"""Pages for analyses of a fit and for test planning."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from skillsight.evaluation import TOPICS
from skillsight_server.errors import NotFound, QueueFull
from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services.assessments import fits, suggestions
from skillsight_server.services.workbench import fit_analyses, planning
from skillsight_server.web.access import Db, EditedFit, SignedIn, ViewedJob
from skillsight_server.web.forms import LargeForm, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect, render_page
from skillsight_server.web.result_views import ViewedResult

router = APIRouter()


@router.get("/fits/{fit_id}/workbench/{topic}")
def show_topic(request: Request, view: ViewedResult, user: SignedIn, topic: str) -> Response:
    if topic not in TOPICS:
        raise NotFound
    return _render_topic(request, view, user, topic)


@router.post("/fits/{fit_id}/analyses/{name}")
def run_analysis(
    request: Request, fit: EditedFit, view: ViewedResult, user: SignedIn, db: Db, name: str, form: LargeForm
) -> Response:
    topic = fit_analyses.get_server_analysis(name).topic
    settings = {key: value for key, value in form.items() if value != ""}
    render_form = partial(_render_topic, request, view, user, topic, submitted_settings={name: settings})
    redirect_url = f"/fits/{fit.id}/workbench/{topic}?{request.url.query}".removesuffix("?") + f"#{name}"
    return handle_form_submission(
        db, lambda: fit_analyses.enqueue_analyses(view, user, {name: settings}), render_form, redirect_url
    )


@router.post("/fits/{fit_id}/analyses/{name}/refit")
def refit_with_suggested_options(
    fit: EditedFit, view: ViewedResult, user: SignedIn, db: Db, name: str, submission: IdempotentForm
) -> Response:
    fit_id = submission.run_once(
        lambda: fits.enqueue_refit(db, user, fit, **fit_analyses.get_analysis_result(view, name)["refit"]).id
    )
    return build_redirect(f"/fits/{fit_id}/progress")


@router.get("/plans")
def show_plans(request: Request, user: SignedIn, db: Db) -> Response:
    recent_jobs = planning.list_recent_plans(db, user)
    return render_page(
        request, "workbench/plans.html", plans=planning.PLANNING_ANALYSES, recent_jobs=recent_jobs
    )


@router.get("/plans/{job_id}")
def show_plan(request: Request, job: ViewedJob) -> Response:
    if job.kind != "plan":
        raise NotFound
    (name,) = job.arguments["analyses"]
    return render_page(request, "workbench/plan.html", analysis=planning.PLANNING_ANALYSES[name], job=job)


def _render_topic(
    request: Request, view: ViewedResult, user: SignedIn, topic: str, **context: Any
) -> Response:
    analyses = fit_analyses.list_topic_analyses(topic)
    try:
        fit_analyses.enqueue_quick_analyses(view, user, analyses)
    except QueueFull as error:  # Stored results are still shown.
        context.setdefault("error", str(error))
    context |= {
        "analysis_statuses": fit_analyses.list_analysis_statuses(view, analyses),
        "threshold_names": fit_analyses.THRESHOLD_NAMES,
    }
    context["classify_suggestions"] = suggestions.classify_analysis_suggestions
    return render_fit(request, view, "workbench/topic.html", topic=topic, topics=TOPICS, **context)
