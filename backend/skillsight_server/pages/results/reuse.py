"""Pages that reuse a fit: refitting with more iterations, and scoring new students."""

from typing import Any

from fastapi import APIRouter, Request, Response

from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services import results
from skillsight_server.services.assessments import fit_labels, fits, quizzes, scoring
from skillsight_server.web.access import Db, EditedAssessment, EditedFit, SignedIn
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect
from skillsight_server.web.result_views import ViewedResult

router = APIRouter()

# At or below this iteration count, a refit drops the limit and runs until convergence.
MIN_ITERATION_LIMIT = 8_000
RUN_LENGTH_FACTOR = 4


@router.post("/fits/{fit_id}/longer")
def refit_with_more_iterations(
    fit: EditedFit, user: SignedIn, db: Db, submission: IdempotentForm
) -> Response:
    summary = results.get_result_reader(db, fit).summary
    extended_iteration_count = RUN_LENGTH_FACTOR * summary["fit"].get(
        "iterations", summary["fit"].get("passes", 0)
    )
    # An unbounded JAGS run could take hours, so that engine always has an iteration limit.
    iterations = (
        extended_iteration_count
        if extended_iteration_count > MIN_ITERATION_LIMIT or summary["engine"] == "jags"
        else None
    )
    option_overrides = {"engine": summary["engine"], "iterations": iterations, "warmup": None}
    fit_id = submission.run_once(lambda: fits.enqueue_refit(db, user, fit, **option_overrides).id)
    return build_redirect(f"/fits/{fit_id}/progress")


@router.get("/fits/{fit_id}/score")
def show_new_students_form(request: Request, view: ViewedResult) -> Response:
    return render_fit(request, view, "results/new_students.html")


@router.get("/assessments/{assessment_id}/score")
def show_scoring_form(
    request: Request, assessment: EditedAssessment, user: SignedIn, db: Db, fit: str = ""
) -> Response:
    context: dict[str, Any] = {
        "preview": quizzes.get_preview(assessment.quizzes[0]),
        "fits": scoring.list_finished_fits(db, user),
    }
    context["differences"] = fit_labels.label_differences(db, context["fits"])
    return render_assessment(request, db, assessment, "results/score.html", selected_fit_id=fit, **context)
