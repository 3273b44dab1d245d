"""Pages that list, create and rename assessments."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from skillsight.reading import limits
from skillsight_server.services.assessments import catalogue, examples, fits, quizzes
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect, render_page

router = APIRouter()


@router.get("/")
def show_home(request: Request, user: SignedIn, db: Db) -> Response:
    return render_page(
        request, "assessments/home.html", entries=catalogue.list_assessments(db, user), limits=limits
    )


@router.get("/assessments/new")
def show_upload_form(request: Request, user: SignedIn) -> Response:
    return render_page(request, "assessments/home.html", entries=[], limits=limits)


@router.post("/assessments/example")
def open_example(
    user: SignedIn, db: Db, submission: IdempotentForm, kind: Annotated[examples.ExampleKind, Form()] = "quiz"
) -> Response:
    fit_id = submission.run_once(lambda: examples.create_example_assessment(db, user, kind).id)
    return build_redirect(f"/fits/{fit_id}/progress")


@router.get("/assessments/{assessment_id}")
def redirect_to_current_step(assessment: ViewedAssessment, db: Db) -> Response:
    """Redirect to the first unfinished step, or to the list of fits."""
    assessment_url = f"/assessments/{assessment.id}"
    if not assessment.quizzes:
        return build_redirect(f"{assessment_url}/responses")
    if unconfirmed_quiz := quizzes.find_unconfirmed_quiz(assessment):
        return build_redirect(f"{assessment_url}/responses", quiz=str(unconfirmed_quiz.position + 1))
    if fits.list_fits(db, assessment):
        return build_redirect(f"{assessment_url}/fits")
    return build_redirect(f"{assessment_url}/skills" if assessment.tagging else f"{assessment_url}/responses")


@router.post("/assessments/{assessment_id}/rename")
def rename_assessment(assessment: EditedAssessment, name: Annotated[str, Form()]) -> Response:
    catalogue.rename_assessment(assessment, name)
    return build_redirect(f"/assessments/{assessment.id}")
