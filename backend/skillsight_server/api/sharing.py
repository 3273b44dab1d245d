"""API routes for shares, student links, the audit log and deletion."""

from typing import Annotated

from fastapi import APIRouter, Body, Request
from pydantic import Field

from skillsight_server.api.schemas import LogEntry, OrmSchema, UtcDatetime
from skillsight_server.services import audit, erasure, sharing, student_links
from skillsight_server.services.sharing import SharedRole
from skillsight_server.web.access import Db, EditedAssessment, EditedFit, OwnedAssessment, SignedIn
from skillsight_server.web.rendering import build_absolute_url

router = APIRouter(tags=["sharing"])


class Share(OrmSchema):
    id: str
    holder: str = Field(validation_alias="grantee_label")
    user_id: str | None
    team_id: str | None
    role: SharedRole


class StudentLink(OrmSchema):
    id: str
    fit_id: str
    student: str
    student_name: str | None
    creator_id: str
    creator_name: str
    created_at: UtcDatetime
    expires_at: UtcDatetime


class NewStudentLink(StudentLink):
    url: str


@router.get("/assessments/{assessment_id}/shares")
def list_shares(assessment: OwnedAssessment, db: Db) -> list[Share]:
    return [Share.model_validate(grant) for grant in sharing.list_shares(db, assessment)]


@router.post("/assessments/{assessment_id}/shares", status_code=201, name="share")
def create_share(
    assessment: OwnedAssessment,
    db: Db,
    role: Annotated[SharedRole, Body()] = "viewer",
    email: Annotated[str, Body()] = "",
    team_id: Annotated[str, Body()] = "",
) -> Share:
    """With one colleague, or one of your teams. Sharing with them again changes the role."""
    return Share.model_validate(sharing.share_assessment(db, assessment, role, email, team_id))


@router.delete("/assessments/{assessment_id}/shares/{share_id}", status_code=204, name="unshare")
def delete_share(assessment: OwnedAssessment, share_id: str, db: Db) -> None:
    sharing.revoke_share(db, assessment, share_id)


@router.post("/fits/{fit_id}/links", status_code=201)
def make_student_link(
    fit: EditedFit,
    student: Annotated[str, Body()],
    request: Request,
    user: SignedIn,
    db: Db,
    days: Annotated[int, Body()] = student_links.DEFAULT_LIFETIME_DAYS,
) -> NewStudentLink:
    """Whoever has the `url` can read this student's report, until it expires. It is shown only now."""
    link, path = student_links.create_student_link(db, user, fit, student, days)
    return NewStudentLink(**dict(StudentLink.model_validate(link)), url=build_absolute_url(request, path))


@router.get("/assessments/{assessment_id}/links")
def list_student_links(assessment: EditedAssessment, db: Db) -> list[StudentLink]:
    return [StudentLink.model_validate(link) for link in student_links.list_active_links(db, assessment)]


@router.delete("/assessments/{assessment_id}/links/{link_id}", status_code=204)
def withdraw_student_link(assessment: EditedAssessment, link_id: str, user: SignedIn, db: Db) -> None:
    student_links.revoke_student_link(db, user, assessment, link_id)


@router.get("/assessments/{assessment_id}/audit")
def read_audit_log(assessment: OwnedAssessment, db: Db, before: UtcDatetime | None = None) -> list[LogEntry]:
    """A hundred entries, newest first. For older ones, pass the last `created_at` as `before`."""
    return [LogEntry.model_validate(entry) for entry in audit.list_audit_entries(db, assessment, before)]


@router.post("/assessments/{assessment_id}/delete-student", status_code=204)
def delete_student(
    assessment: EditedAssessment, student: Annotated[str, Body(embed=True)], user: SignedIn, db: Db
) -> None:
    """Removes their answers, results, reports and links, and stops the assessment's unfinished jobs.

    `student` is an id, a name or an email. One that fits several students is refused.
    """
    erasure.delete_student(db, user, assessment, student)


@router.delete("/assessments/{assessment_id}", status_code=204)
def delete_assessment(assessment: OwnedAssessment, user: SignedIn, db: Db) -> None:
    """Removes all that came from it."""
    erasure.delete_assessment(db, user, assessment)
