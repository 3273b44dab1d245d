"""API routes for the published fit and the term links that show it."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from skillsight_server.services.publishing import publications, term_links
from skillsight_server.services.publishing.publications import PublishedFit
from skillsight_server.web.access import Db, EditedAssessment, EditedFit, SignedIn, ViewedAssessment
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_absolute_url
from skillsight_server.web.result_views import send_mail_merge_file

router = APIRouter(tags=["publishing"])


class TermLinkRequest(term_links.LinkRequest):
    idempotency_key: str = Field(
        "", description="32 or more random characters. A repeated request with it gets the same links."
    )


@router.post("/fits/{fit_id}/publish")
def publish_fit(fit: EditedFit, user: SignedIn, db: Db) -> PublishedFit:
    """Every term link of the assessment shows this fit from now on."""
    return publications.describe_publication(db, publications.publish_fit(db, user, fit))


@router.get("/assessments/{assessment_id}/publication")
def read_publication(assessment: ViewedAssessment, db: Db) -> PublishedFit | None:
    """The fit that students see, or null."""
    return publications.find_published_fit(db, assessment)


@router.delete("/assessments/{assessment_id}/publication", status_code=204)
def unpublish_fit(assessment: EditedAssessment, user: SignedIn, db: Db) -> None:
    """Term links stay valid, and show no report until a fit is published."""
    publications.unpublish_fit(db, user, assessment)


@router.get("/assessments/{assessment_id}/term-links")
def list_term_links(assessment: EditedAssessment, db: Db) -> list[term_links.LinkStatus]:
    """Every student of the roster, with or without links."""
    directory = term_links.LinkDirectory(db, assessment)
    return list(map(directory.get_status, directory.students))


@router.post(
    "/assessments/{assessment_id}/term-links", status_code=201, response_model=list[term_links.NewTermLink]
)
def create_term_links(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    body: TermLinkRequest,
    format: Literal["json", "csv"] = "json",
) -> list[term_links.NewTermLink] | Response:
    """Each `url` is shown only now. The CSV file has the columns name, email, class and link."""
    secrets = submission.run_once(
        lambda: term_links.create_links(db, user, assessment, body),
        state=body.model_dump_json(),
        key=body.idempotency_key,
    )
    directory = term_links.LinkDirectory(db, assessment)
    links = term_links.describe_new_links(directory, secrets, build_absolute_url(request, ""))
    if format == "json":
        return links
    response = send_mail_merge_file(db, user, assessment, links)
    response.status_code = 201
    return response


@router.delete("/assessments/{assessment_id}/term-links", status_code=204)
def withdraw_all_term_links(assessment: EditedAssessment, user: SignedIn, db: Db) -> None:
    term_links.revoke_all_links(db, user, assessment)


@router.delete("/assessments/{assessment_id}/term-links/{student_id}", status_code=204)
def withdraw_term_links(assessment: EditedAssessment, student_id: int, user: SignedIn, db: Db) -> None:
    """Withdraws every term link of one student."""
    term_links.revoke_student_links(db, user, assessment, student_id)
