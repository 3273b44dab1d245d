"""Pages that start a fit, show its progress and list an assessment's fits."""

from fastapi import APIRouter, Request, Response

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, User
from skillsight_server.pages.assessments import fit_form
from skillsight_server.pages.assessments.fit_form import FitFormData
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.assessments import (
    fit_labels,
    fit_titles,
    fits,
    linking,
    quizzes,
    scoring,
    staleness,
)
from skillsight_server.services.publishing import publications
from skillsight_server.web.access import (
    Db,
    EditedAssessment,
    EditedFit,
    SignedIn,
    ViewedAssessment,
    ViewedFit,
)
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect

router = APIRouter()


def _list_tagged_items(assessment: Assessment) -> list[str]:
    return list(dict.fromkeys(row.item for row in quizzes.get_tagging(assessment).rows if row.needs))


def _load_form_data(db: Session, assessment: Assessment, fit_id: str) -> FitFormData:
    source_fit = db.get(Fit, fit_id)
    options = source_fit.options if source_fit and source_fit.assessment_id == assessment.id else {}
    return FitFormData.from_options(options, _list_tagged_items(assessment))


def _list_linkable_fits(db: Session, user: User) -> dict[str, str]:
    """Return a label by fit id. Includes fits with partial mastery, which `link_options` rejects."""
    finished_fits = scoring.list_finished_fits(db, user)
    differences = fit_labels.label_differences(db, finished_fits)
    return {"": "None"} | {
        fit.id: " · ".join([fit.assessment.name, f"{fit.created_at:%Y-%m-%d %H:%M}", *differences[fit.id]])
        for fit in finished_fits
    }


def _render_fit_form(
    request: Request, db: Session, user: User, assessment: Assessment, form_data: FitFormData, error: str = ""
) -> Response:
    previews = [quizzes.get_preview(quiz) for quiz in assessment.quizzes]
    roster_headers = list(dict.fromkeys(header for preview in previews for header in preview.roster))
    return render_assessment(
        request,
        db,
        assessment,
        "assessments/fit.html",
        error=error,
        form_data=form_data,
        fields=fit_form.build_form_fields(roster_headers),
        separate_fields=fit_form.SEPARATE_FIELDS,
        roster_headers=roster_headers,
        linkable_fits=_list_linkable_fits(db, user),
        model_titles=fit_form.MODEL_TITLES,
        prior_examples=fit_form.PRIOR_EXAMPLES,
        items=_list_tagged_items(assessment),
        skills=quizzes.get_tagging(assessment).skills,
        unresolved_quiz_numbers=[
            quiz_number for quiz_number, preview in enumerate(previews, 1) if preview.problems
        ],
        unconfirmed_quiz=quizzes.find_unconfirmed_quiz(assessment),
    )


@router.get("/assessments/{assessment_id}/fit")
def show_fit_form(
    request: Request, assessment: EditedAssessment, user: SignedIn, db: Db, like: str = ""
) -> Response:
    return _render_fit_form(request, db, user, assessment, _load_form_data(db, assessment, like))


@router.post("/assessments/{assessment_id}/fit")
def start_fit(
    request: Request, assessment: EditedAssessment, user: SignedIn, db: Db, submission: IdempotentForm
) -> Response:
    form = submission.form
    form_data = (
        _load_form_data(db, assessment, str(form["like"])) if "like" in form else FitFormData.from_form(form)
    )
    try:
        options = form_data.to_options(_list_tagged_items(assessment))
        # The Q-matrix editor reuses its idempotency key across edits, so `revision` distinguishes requests.
        revision = str(quizzes.get_tagging(assessment).revision)
        fit_id = submission.run_once(
            lambda: linking.enqueue_fit(db, user, assessment, options, form_data.link_to).id, revision
        )
    except InputError as error:
        db.rollback()
        return _render_fit_form(request, db, user, assessment, form_data, str(error))
    return build_redirect(f"/fits/{fit_id}/progress")


@router.get("/fits/{fit_id}/progress")
def show_fit_progress(request: Request, fit: ViewedFit, db: Db) -> Response:
    if fit.job is None or fit.job.state == "done":
        return build_redirect(f"/fits/{fit.id}")
    return render_assessment(request, db, fit.assessment, "assessments/progress.html", fit=fit)


@router.get("/assessments/{assessment_id}/fits")
def show_fits(request: Request, assessment: ViewedAssessment, db: Db) -> Response:
    value_labels = fit_form.VALUE_LABELS | fit_form.MODEL_TITLES
    all_fits = fits.list_fits(db, assessment)
    differences = fit_labels.label_differences(db, all_fits, exclude=fit_labels.METHOD_OPTIONS)
    return render_assessment(
        request,
        db,
        assessment,
        "assessments/fits.html",
        fits=all_fits,
        titles=fit_titles.build_fit_titles(db, assessment, all_fits),
        publication=publications.find_publication(db, assessment),
        differences=differences,
        value_labels=value_labels,
        changed_inputs=staleness.list_changed_inputs(db, assessment, all_fits),
    )


@router.post("/fits/{fit_id}/delete")
def delete_fit(fit: EditedFit, user: SignedIn, db: Db) -> Response:
    fits.delete_fit(db, user, fit)
    return build_redirect(f"/assessments/{fit.assessment_id}/fits")
