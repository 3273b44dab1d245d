"""Pages that manage an assessment's term links, and publish or unpublish a fit."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from skillsight_server.database import Session
from skillsight_server.models import Assessment
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.assessments import fits
from skillsight_server.services.course import roster_views
from skillsight_server.services.publishing import link_listing, publications, term_links
from skillsight_server.web.access import Db, EditedAssessment, EditedFit, SignedIn
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_absolute_url, build_redirect
from skillsight_server.web.result_views import send_mail_merge_file

router = APIRouter()


def _render_links(
    request: Request, db: Session, assessment: Assessment, search: str = "", page: int = 1, **context: Any
) -> Response:
    listing = link_listing.LinkListing(db, assessment)
    roster_page = roster_views.list_students(db, assessment, search, page=page)
    context |= {
        "publication": publications.find_published_fit(db, assessment),
        "latest_fit": fits.find_latest_fit(db, assessment),
        "coverage": listing.get_coverage(),
        "statuses": listing.list_statuses(roster_page.students),
        "roster_page": roster_page,
        "search": search,
        "default_days": term_links.DEFAULT_LIFETIME_DAYS,
    }
    return render_assessment(request, db, assessment, "sharing/term_links.html", **context)


def _build_links_url(assessment: Assessment) -> str:
    return f"/assessments/{assessment.id}/term-links"


@router.get("/assessments/{assessment_id}/term-links")
def show_term_links(
    request: Request,
    assessment: EditedAssessment,
    db: Db,
    search: Annotated[str, Query(max_length=100)] = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    return _render_links(request, db, assessment, search, page)


@router.post("/assessments/{assessment_id}/term-links")
def create_term_links(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    students: Annotated[Literal["without_link", "all"], Form()] = "without_link",
    class_name: FormText = "",
    student_id: Annotated[int | None, Form()] = None,
    days: Annotated[int, Form()] = term_links.DEFAULT_LIFETIME_DAYS,
    download: bool = False,
) -> Response:
    """The returned page repeats the submission with `download`, which returns the same links as CSV."""
    link_request = term_links.LinkRequest(
        students=students, class_name=class_name, student_id=student_id, days=days
    )

    def create_links() -> Response:
        secrets = submission.run_once(partial(term_links.create_links, db, user, assessment, link_request))
        directory = term_links.LinkDirectory(db, assessment)
        links = term_links.describe_new_links(directory, secrets, build_absolute_url(request, ""))
        if download and links:
            return send_mail_merge_file(db, user, assessment, links)
        return _render_links(request, db, assessment, new_links=links, submitted_form=submission.form)

    return handle_form_submission(db, create_links, partial(_render_links, request, db, assessment))


@router.post("/assessments/{assessment_id}/term-links/withdraw")
def revoke_all_term_links(
    assessment: EditedAssessment, user: SignedIn, db: Db, submission: IdempotentForm
) -> Response:
    submission.run_once(partial(term_links.revoke_all_links, db, user, assessment))
    return build_redirect(_build_links_url(assessment))


@router.post("/assessments/{assessment_id}/term-links/{student_id}/withdraw")
def revoke_term_links(
    assessment: EditedAssessment, student_id: int, user: SignedIn, db: Db, submission: IdempotentForm
) -> Response:
    submission.run_once(partial(term_links.revoke_student_links, db, user, assessment, student_id))
    return build_redirect(_build_links_url(assessment))


@router.post("/fits/{fit_id}/publish")
def publish_fit(fit: EditedFit, user: SignedIn, db: Db) -> Response:
    publications.publish_fit(db, user, fit)
    return build_redirect(_build_links_url(fit.assessment))


@router.post("/assessments/{assessment_id}/unpublish")
def unpublish_fit(assessment: EditedAssessment, user: SignedIn, db: Db) -> Response:
    publications.unpublish_fit(db, user, assessment)
    return build_redirect(_build_links_url(assessment))
