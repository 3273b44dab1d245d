"""Pages for a course's list of skills, and for copying it to another term."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response

from skillsight_server.database import Session
from skillsight_server.models import Assessment
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.course import copying, question_bank, skill_list
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.forms import FormText, handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect
from skillsight_server.web.uploads import get_quiz

router = APIRouter(prefix="/assessments/{assessment_id}")


def _render_skill_list(request: Request, db: Session, assessment: Assessment, **context: Any) -> Response:
    tagging = quizzes.get_tagging(assessment)
    question_counts = {
        skill.name: len({row.item for row in tagging.rows if skill.name in row.needs})
        for skill in tagging.skills
    }
    context |= {"tagging": tagging, "question_counts": question_counts}
    return render_assessment(request, db, assessment, "assessments/skill_list.html", **context)


@router.get("/skills/list")
def show_skill_list(request: Request, assessment: ViewedAssessment, db: Db) -> Response:
    return _render_skill_list(request, db, assessment)


@router.post("/skills/move")
def move_skill(
    request: Request, assessment: EditedAssessment, db: Db, skill: FormText, position: Annotated[int, Form()]
) -> Response:
    return handle_form_submission(
        db,
        partial(skill_list.move_skill, assessment, skill, position),
        partial(_render_skill_list, request, db, assessment),
        f"/assessments/{assessment.id}/skills/list#skill-{position}",
    )


@router.post("/skills/offers")
def accept_tag_offer(
    assessment: EditedAssessment, quiz: Annotated[int, Form(ge=1)], source: Annotated[int, Form()]
) -> Response:
    question_bank.accept_tag_offer(assessment, get_quiz(assessment, quiz), source)
    return build_redirect(f"/assessments/{assessment.id}/skills")


def _render_copy_form(request: Request, db: Session, assessment: Assessment, **context: Any) -> Response:
    skill_count = len(quizzes.get_tagging(assessment).skills)
    return render_assessment(
        request, db, assessment, "assessments/copy.html", skill_count=skill_count, **context
    )


@router.get("/copy")
def show_copy_form(request: Request, assessment: EditedAssessment, db: Db) -> Response:
    return _render_copy_form(request, db, assessment)


@router.post("/copy")
def copy_course(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    name: FormText = "",
) -> Response:
    def create_copy() -> Response:
        copy_id = submission.run_once(lambda: copying.copy_course(db, user, assessment, name).id)
        return build_redirect(f"/assessments/{copy_id}/roster", done="copied")

    return handle_form_submission(db, create_copy, partial(_render_copy_form, request, db, assessment))
