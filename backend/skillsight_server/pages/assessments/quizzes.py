"""Pages that preview imported responses, add a later quiz and match it to earlier ones."""

from typing import Any

from fastapi import APIRouter, Request, Response

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import Conflict
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment, Quiz
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.assessments import mapping_drafts, plain_matches, quizzes, skills
from skillsight_server.services.assessments.quiz_editing import get_quiz_by_id
from skillsight_server.services.assessments.quiz_uploads import get_files
from skillsight_server.services.assessments.quizzes import Matches
from skillsight_server.services.assessments.staleness import compute_json_digest
from skillsight_server.web.access import Db, EditedAssessment, ViewedAssessment
from skillsight_server.web.forms import LargeForm
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect
from skillsight_server.web.uploads import QuizNumber, get_quiz

router = APIRouter(prefix="/assessments/{assessment_id}")


def _compute_import_options_digest(quiz: Quiz) -> str:
    """Includes `quiz.id`, since reordering reassigns the form's quiz number."""
    return compute_json_digest([quiz.id, quiz.choices])


def _render_preview(
    request: Request, db: Session, assessment: Assessment, quiz_number: int, **context: Any
) -> Response:
    quiz = get_quiz(assessment, quiz_number)
    context |= {
        "quiz": quiz,
        "choices_digest": _compute_import_options_digest(quiz),
        "preview": quizzes.get_preview(quiz),
        "files": get_files(quiz),
        "import_notices": quizzes.get_tagging(assessment).notices,
        "mapping_id": mapping_drafts.find_draft_id(db, quiz),
    }
    return render_assessment(request, db, assessment, "assessments/responses.html", **context)


@router.get("/responses")
def show_preview(request: Request, assessment: ViewedAssessment, db: Db, quiz: QuizNumber = 1) -> Response:
    if not assessment.quizzes:
        return _render_upload_form(request, db, assessment)
    return _render_preview(request, db, assessment, quiz, submitted_choices={})


@router.post("/responses")
def submit_choices(
    request: Request, assessment: EditedAssessment, db: Db, submission: IdempotentForm, quiz: QuizNumber = 1
) -> Response:
    form = submission.form
    selected_quiz = get_quiz(assessment, quiz)
    assessment_url = f"/assessments/{assessment.id}"
    preview = quizzes.get_preview(selected_quiz)
    # An unchanged default is not stored, so it is recomputed when other options change.
    submitted_choices = {}
    for prompt in preview.decisions:
        submitted_value = form.getlist(prompt.key) if prompt.kind == "many" else form.get(prompt.key, "")
        if submitted_value != prompt.value or prompt.asks:
            submitted_choices[prompt.key] = submitted_value

    def apply_choices() -> None:
        # The form submits every option, so a stale form would revert the edits made since its rendering.
        if form.get("choices_digest") not in (None, _compute_import_options_digest(selected_quiz)):
            raise Conflict("The choices were changed elsewhere since you opened this page. Check them again.")
        quizzes.update_import_options(assessment, selected_quiz, submitted_choices)

    try:
        if submitted_choices:
            submission.run_once(apply_choices)
    except Conflict as error:
        db.rollback()
        response = _render_preview(request, db, assessment, quiz, submitted_choices={}, error=str(error))
        response.status_code = 409
        return response
    except InputError as error:
        db.rollback()
        return _render_preview(
            request, db, assessment, quiz, submitted_choices=submitted_choices, error=str(error)
        )
    if "next" not in form or quizzes.get_preview(selected_quiz).problems:
        return build_redirect(f"{assessment_url}/responses", quiz=str(quiz))
    quiz_id = selected_quiz.id
    db.commit()  # A delegated confirmation rolls back the request's transaction.
    selected_quiz = get_quiz_by_id(lock_assessment(db, assessment.id), quiz_id)
    step = plain_matches.advance_matches(db, assessment, selected_quiz)
    mapping_drafts.delete_quiz_draft(db, selected_quiz)
    return _redirect_to_step(assessment, selected_quiz, step)


def _redirect_to_step(assessment: Assessment, quiz: Quiz, step: plain_matches.Step) -> Response:
    query = {"quiz": str(quiz.position + 1)} if assessment.quizzes[1:] else {}
    return build_redirect(f"/assessments/{assessment.id}/{step}", **query)


def _render_upload_form(request: Request, db: Session, assessment: Assessment) -> Response:
    context = {
        "unconfirmed_quiz": quizzes.find_unconfirmed_quiz(assessment),
        "default_name": quizzes.generate_quiz_name(assessment),
    }
    return render_assessment(request, db, assessment, "assessments/add_quiz.html", **context)


@router.get("/later")
def show_later_quiz_form(request: Request, assessment: EditedAssessment, db: Db) -> Response:
    return _render_upload_form(request, db, assessment)


def _render_matches(
    request: Request, db: Session, assessment: Assessment, quiz_number: int, **context: Any
) -> Response:
    quiz = get_quiz(assessment, quiz_number)
    context |= {
        "quiz": quiz,
        "preview": quizzes.get_preview(quiz),
        "earlier_questions": quizzes.list_questions(assessment, quiz),
        "merge_targets": plain_matches.list_merge_targets(assessment, quiz) if quiz.matches is None else [],
        "has_other_students": plain_matches.has_other_students(quiz),
    }
    return render_assessment(request, db, assessment, "assessments/matches.html", **context)


@router.get("/matches")
def show_matches(
    request: Request, assessment: EditedAssessment, db: Db, quiz: QuizNumber = 2, by_name: bool = False
) -> Response:
    later_quiz = get_quiz(assessment, quiz)
    proposed_matches = skills.propose_matches(assessment, later_quiz, by_name)
    matches = proposed_matches if later_quiz.matches is None else quizzes.get_matches(later_quiz)
    if by_name:
        matches.anchors = proposed_matches.anchors
    return _render_matches(request, db, assessment, quiz, matches=matches)


@router.post("/matches")
def confirm_matches(
    request: Request, assessment: EditedAssessment, db: Db, form: LargeForm, quiz: QuizNumber = 2
) -> Response:
    def parse_pairs(prefix: str) -> dict[str, str]:
        return {
            key.removeprefix(prefix): str(value)
            for key, value in form.items()
            if key.startswith(prefix) and value
        }

    matches = Matches(anchors=parse_pairs("anchor:"), students=parse_pairs("student:"))
    later_quiz = get_quiz(assessment, quiz)
    if form.get("quiz_id", later_quiz.id) != later_quiz.id:
        raise Conflict("The quizzes were moved since you opened this page. Open it again from Quizzes.")
    try:
        plain_matches.confirm_matches_and_reorder(db, assessment, later_quiz, matches)
    except InputError as error:
        db.rollback()
        return _render_matches(request, db, assessment, quiz, matches=matches, error=str(error))
    return _redirect_to_step(assessment, later_quiz, "skills")
