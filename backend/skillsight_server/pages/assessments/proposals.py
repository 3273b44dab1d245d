"""Pages that start a Q-matrix estimation, and open its proposal in the editor."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from skillsight.errors import InputError
from skillsight.estimation.q_matrix.options import MAX_DEFAULT_SKILLS, MAX_SKILLS, MIN_ITEMS_PER_SKILL
from skillsight.reading import limits
from skillsight.results.q_estimate_building import STUDENTS_PER_SKILL
from skillsight_server.api import proposals as proposals_api
from skillsight_server.database import Session
from skillsight_server.errors import Conflict
from skillsight_server.models import Assessment
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.assessments import proposals, quizzes
from skillsight_server.services.assessments.proposal_tagging import ProposalOptions, list_changed_entries
from skillsight_server.web.access import Db, EditedAssessment, SignedIn
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect

router = APIRouter(prefix="/assessments/{assessment_id}/skills/proposals")


def _render_form(
    request: Request, db: Session, assessment: Assessment, submitted_values: dict[str, Any], error: str = ""
) -> Response:
    tagging = quizzes.get_tagging(assessment)
    item_count = len(tagging.group_rows_by_item())
    untagged_count = item_count - len(tagging.tagged_items)
    return render_assessment(
        request,
        db,
        assessment,
        "assessments/proposals.html",
        error=error,
        form_values={"skills": "", "tags": "keep" if untagged_count else "correct"} | submitted_values,
        has_tags=bool(tagging.tagged_items),
        max_skills=min(MAX_SKILLS, item_count // MIN_ITEMS_PER_SKILL),
        max_default_skills=MAX_DEFAULT_SKILLS,
        student_count=max((quiz.students for quiz in assessment.quizzes), default=0),
        students_per_skill=STUDENTS_PER_SKILL,
        proposal_jobs=proposals.list_proposal_jobs(db, assessment),
    )


@router.get("")
def show_proposal_form(request: Request, assessment: EditedAssessment, db: Db) -> Response:
    return _render_form(request, db, assessment, {})


@router.post("")
def start_proposal(
    request: Request, assessment: EditedAssessment, user: SignedIn, db: Db, submission: IdempotentForm
) -> Response:
    submitted_values = {name: value for name in ("skills", "tags") if (value := submission.form.get(name))}
    try:
        options = ProposalOptions.from_values(**submitted_values)
        job_id = submission.run_once(lambda: proposals.enqueue_proposal(db, user, assessment, options).id)
    except InputError as error:
        db.rollback()
        return _render_form(request, db, assessment, submitted_values, str(error))
    return build_redirect(f"/assessments/{assessment.id}/skills/proposals/{job_id}")


@router.get("/{job_id}")
def show_proposal(
    request: Request, assessment: EditedAssessment, db: Db, job_id: str, had_conflict: bool = False
) -> Response:
    job = proposals.get_proposal_job(db, assessment, job_id)
    if job.state != "done":
        return render_assessment(request, db, assessment, "assessments/proposal_progress.html", job=job)
    proposal = proposals_api.read_proposal(assessment, db, job_id)
    current_tagging = quizzes.get_tagging(assessment)
    return render_assessment(
        request,
        db,
        assessment,
        "assessments/proposal.html",
        job=job,
        grid=proposal,
        current_tagging=current_tagging,
        had_conflict=had_conflict,
        is_accepted=(proposal.tagging.skills, proposal.tagging.rows)
        == (current_tagging.skills, current_tagging.rows),
        changed_entries=list_changed_entries(current_tagging, proposal.tagging),
        limits=limits,
    )


@router.post("/{job_id}/accept")
def accept_proposal(
    assessment: EditedAssessment, user: SignedIn, db: Db, job_id: str, revision: Annotated[int, Form()]
) -> Response:
    try:
        proposals_api.accept_proposal(assessment, user, db, job_id, revision)
    except Conflict:
        db.rollback()
        return build_redirect(f"/assessments/{assessment.id}/skills/proposals/{job_id}?had_conflict=true")
    return build_redirect(f"/assessments/{assessment.id}/skills")
