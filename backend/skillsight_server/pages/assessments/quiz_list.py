"""Pages that list an assessment's quizzes, and edit one quiz and its files."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from skillsight.errors import InputError
from skillsight_server.api.quiz_editing import build_quiz_list
from skillsight_server.database import Session
from skillsight_server.models import Assessment
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.assessments import plain_matches, quiz_editing, quiz_files, quizzes
from skillsight_server.services.assessments.quiz_editing import EntryChanges, get_quiz_by_id
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.forms import handle_form_submission
from skillsight_server.web.idempotency import FormSubmission, IdempotentForm
from skillsight_server.web.rendering import build_redirect

router = APIRouter(prefix="/assessments/{assessment_id}/quizzes")


def _render_list(request: Request, db: Session, assessment: Assessment, **context: Any) -> Response:
    tagged_items = quizzes.get_tagging(assessment).tagged_items
    context["entries"] = build_quiz_list(assessment)
    context["untagged_counts"] = [
        len(set(item_map.values()) - tagged_items) for item_map in quizzes.map_item_names(assessment)
    ]
    return render_assessment(request, db, assessment, "assessments/quizzes.html", **context)


def _render_quiz(
    request: Request, db: Session, assessment: Assessment, quiz_id: str, **context: Any
) -> Response:
    quiz_details = build_quiz_list(assessment)[get_quiz_by_id(assessment, quiz_id).position]
    return render_assessment(request, db, assessment, "assessments/quiz.html", quiz=quiz_details, **context)


def _parse_changes(submission: FormSubmission) -> EntryChanges:
    field_values = {
        name: value or None for name, value in submission.form.items() if name in EntryChanges.model_fields
    }
    try:
        return EntryChanges.model_validate(field_values)
    except ValidationError:
        raise InputError(
            "Give the date as year-month-day, and the number as a whole number from 1."
        ) from None


def _submit_change(
    submission: FormSubmission, assessment: Assessment, action: Callable[[], None], quiz_id: str | None = None
) -> Response:
    """Run `action` once, and return to the page of `quiz_id` or, if that is None, to the list."""
    page_arguments = (submission.request, submission.db, assessment)
    render_form = (
        partial(_render_quiz, *page_arguments, quiz_id) if quiz_id else partial(_render_list, *page_arguments)
    )
    url = f"/assessments/{assessment.id}/quizzes" + (f"/{quiz_id}" if quiz_id else "")
    return handle_form_submission(submission.db, partial(submission.run_once, action), render_form, url)


@router.get("")
def show_quizzes(request: Request, assessment: ViewedAssessment, db: Db) -> Response:
    return _render_list(request, db, assessment)


@router.get("/{quiz_id}")
def show_quiz(request: Request, assessment: EditedAssessment, db: Db, quiz_id: str) -> Response:
    return _render_quiz(request, db, assessment, quiz_id)


@router.post("/{quiz_id}")
def update_quiz(assessment: EditedAssessment, db: Db, quiz_id: str, submission: IdempotentForm) -> Response:
    def apply_changes() -> None:
        quiz_editing.update_quiz(
            db, assessment, get_quiz_by_id(assessment, quiz_id), _parse_changes(submission)
        )

    return _submit_change(
        submission, assessment, apply_changes, None if "number" in submission.form else quiz_id
    )


@router.post("/{quiz_id}/remove")
def remove_quiz(
    assessment: EditedAssessment, user: SignedIn, db: Db, quiz_id: str, submission: IdempotentForm
) -> Response:
    def apply_removal() -> None:
        quiz_editing.remove_quiz(db, user, assessment, get_quiz_by_id(assessment, quiz_id))

    return _submit_change(submission, assessment, apply_removal)


@router.post("/{quiz_id}/merge")
def merge_quiz(assessment: EditedAssessment, db: Db, quiz_id: str, submission: IdempotentForm) -> Response:
    target_quiz = get_quiz_by_id(assessment, str(submission.form.get("target")))

    def merge_and_advance() -> Response:
        submission.run_once(
            lambda: quiz_files.merge_quiz(db, assessment, get_quiz_by_id(assessment, quiz_id), target_quiz)
        )
        step = plain_matches.advance_quiz(db, assessment, target_quiz)
        return build_redirect(f"/assessments/{assessment.id}/{step}", quiz=str(target_quiz.position + 1))

    return handle_form_submission(
        db, merge_and_advance, partial(_render_list, submission.request, db, assessment)
    )


@router.post("/{quiz_id}/files/{file_id}")
def update_file(
    assessment: EditedAssessment, db: Db, quiz_id: str, file_id: int, submission: IdempotentForm
) -> Response:
    def apply_changes() -> None:
        quiz = get_quiz_by_id(assessment, quiz_id)
        quiz_files.update_file(db, assessment, quiz, file_id, _parse_changes(submission))

    return _submit_change(submission, assessment, apply_changes, quiz_id)


@router.post("/{quiz_id}/files/{file_id}/remove")
def remove_file(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    quiz_id: str,
    file_id: int,
    submission: IdempotentForm,
) -> Response:
    def apply_removal() -> None:
        quiz_files.remove_file(db, user, assessment, get_quiz_by_id(assessment, quiz_id), file_id)

    return _submit_change(submission, assessment, apply_removal, quiz_id)
