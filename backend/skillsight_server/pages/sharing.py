"""Pages for an assessment's access grants, student links, audit log and deletion."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from skillsight_server.api.schemas import UtcDatetime
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, StudentReportLink
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services import audit, erasure, sharing, student_links, teams
from skillsight_server.services.sharing import SharedRole
from skillsight_server.web.access import Db, EditedAssessment, EditedFit, OwnedAssessment, SignedIn
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_absolute_url, build_redirect

router = APIRouter()


def _render_sharing(request: Request, db: Session, assessment: Assessment, **context: Any) -> Response:
    context |= {
        "shares": sharing.list_shares(db, assessment),
        "teams": {team.id: team.label for team in teams.list_teams(db, request.state.user)},
        "links": student_links.list_active_links(db, assessment),
    }
    return render_assessment(request, db, assessment, "sharing/sharing.html", **context)


def _build_sharing_url(assessment: Assessment) -> str:
    return f"/assessments/{assessment.id}/sharing"


@router.get("/assessments/{assessment_id}/sharing")
def show_sharing(request: Request, assessment: EditedAssessment, db: Db, deleted: bool = False) -> Response:
    return _render_sharing(request, db, assessment, is_student_deleted=deleted)


@router.post("/assessments/{assessment_id}/shares")
def share_assessment(
    request: Request,
    assessment: OwnedAssessment,
    db: Db,
    role: Annotated[SharedRole, Form()] = "viewer",
    email: FormText = "",
    team_id: FormText = "",
) -> Response:
    render_form = partial(_render_sharing, request, db, assessment, email=email, selected_role=role)
    return handle_form_submission(
        db,
        partial(sharing.share_assessment, db, assessment, role, email, team_id),
        render_form,
        _build_sharing_url(assessment),
    )


@router.post("/assessments/{assessment_id}/shares/{share_id}/withdraw")
def revoke_share(assessment: OwnedAssessment, share_id: str, db: Db) -> Response:
    sharing.revoke_share(db, assessment, share_id)
    return build_redirect(_build_sharing_url(assessment))


@router.post("/fits/{fit_id}/links")
def create_student_link(
    request: Request,
    fit: EditedFit,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    student: FormText,
    days: Annotated[int, Form()] = student_links.DEFAULT_LIFETIME_DAYS,
) -> Response:
    def create_link() -> tuple[str, str]:
        link, path = student_links.create_student_link(db, user, fit, student, days)
        return link.id, path

    link_id, path = submission.run_once(create_link)
    link = db.get(StudentReportLink, link_id)  # None if it was revoked before a reload.
    return _render_sharing(
        request, db, fit.assessment, new_link=link, link_url=build_absolute_url(request, path), days=days
    )


@router.post("/assessments/{assessment_id}/links/{link_id}/withdraw")
def revoke_student_link(assessment: EditedAssessment, link_id: str, user: SignedIn, db: Db) -> Response:
    student_links.revoke_student_link(db, user, assessment, link_id)
    return build_redirect(_build_sharing_url(assessment))


@router.get("/assessments/{assessment_id}/audit")
def show_audit_log(
    request: Request, assessment: OwnedAssessment, db: Db, before: UtcDatetime | None = None
) -> Response:
    entries = audit.list_audit_entries(db, assessment, before)
    return render_assessment(
        request, db, assessment, "sharing/audit.html", entries=entries, page_size=audit.PAGE_SIZE
    )


@router.post("/assessments/{assessment_id}/delete-student")
def delete_student(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    student: FormText,
) -> Response:
    action = partial(submission.run_once, partial(erasure.delete_student, db, user, assessment, student))
    render_form = partial(_render_sharing, request, db, assessment, student=student)
    return handle_form_submission(db, action, render_form, f"{_build_sharing_url(assessment)}?deleted=1")


@router.post("/assessments/{assessment_id}/fits/{source_fit_id}/delete-student")
def delete_fit_student(
    assessment: EditedAssessment,
    source_fit_id: str,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    student: FormText,
) -> Response:
    """`student` is a label of that fit, which the current responses may give to someone else."""
    submission.run_once(partial(erasure.delete_student, db, user, assessment, student, source_fit_id))
    if db.scalar(select(Fit.id).where(Fit.id == source_fit_id)):
        return build_redirect(f"/fits/{source_fit_id}/students", deleted="1")
    return build_redirect(f"/assessments/{assessment.id}/fits")  # The fit had no other student.


@router.post("/assessments/{assessment_id}/delete")
def delete_assessment(assessment: OwnedAssessment, user: SignedIn, db: Db) -> Response:
    erasure.delete_assessment(db, user, assessment)
    return build_redirect("/")
