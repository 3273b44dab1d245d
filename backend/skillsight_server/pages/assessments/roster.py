"""Pages for the roster: students, classes, teachers and student pairs."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from skillsight.reading.roster_file import MAX_FIELD_LENGTH, MAX_ROSTER_SIZE
from skillsight_server.api.roster import PageNumber
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Job
from skillsight_server.pages.assessments.layout import render_assessment
from skillsight_server.services.course import roster_editing, roster_views
from skillsight_server.services.course.roster_editing import FieldText, StudentChanges
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.forms import handle_form_submission
from skillsight_server.web.idempotency import IdempotentForm
from skillsight_server.web.rendering import build_redirect

router = APIRouter(prefix="/assessments/{assessment_id}/roster")

_MAX_PAIR_CANDIDATE_COUNT = 8

FormId = Annotated[int, Form()]
FormField = Annotated[FieldText, Form()]


def _render_roster(
    request: Request,
    db: Session,
    assessment: Assessment,
    search: str = "",
    class_name: str = "",
    unlisted: bool = False,
    page: int = 1,
    proposal_page: int = 1,
    **context: Any,
) -> Response:
    filters = {"search": search, "class_name": class_name, "unlisted": unlisted}
    context |= {
        "filters": filters,
        "page_url": "?" + urlencode({name: value for name, value in filters.items() if value} | {"page": ""}),
        "roster": roster_views.list_students(
            db, assessment, search, class_name, False if unlisted else None, page
        ),
        "proposals": roster_views.list_proposals(db, assessment, proposal_page),
        "summary": roster_views.get_summary(assessment),
        "max_roster_size": MAX_ROSTER_SIZE,
        "max_field_length": MAX_FIELD_LENGTH,
    }
    return render_assessment(request, db, assessment, "assessments/roster.html", **context)


def _render_student(
    request: Request, db: Session, assessment: Assessment, student_id: int, search: str = "", **context: Any
) -> Response:
    context |= {
        "student": roster_views.get_student_details(db, assessment, student_id),
        "classes": roster_views.list_classes(assessment),
        "search": search,
        "candidates": search
        and roster_views.list_students(db, assessment, search, page_size=_MAX_PAIR_CANDIDATE_COUNT),
        "max_field_length": MAX_FIELD_LENGTH,
    }
    return render_assessment(request, db, assessment, "assessments/roster_student.html", **context)


def _build_url(assessment: Assessment, path: str = "") -> str:
    return f"/assessments/{assessment.id}/roster{path}"


@router.get("")
def show_roster(
    request: Request,
    assessment: ViewedAssessment,
    db: Db,
    search: str = "",
    class_name: str = "",
    unlisted: bool = False,
    page: PageNumber = 1,
    proposal_page: PageNumber = 1,
    job: str = "",
) -> Response:
    """`job` is the id of an import whose outcome is shown."""
    outcome = job and db.scalar(
        select(Job.outcome).filter_by(id=job, assessment_id=assessment.id, kind="read")
    )
    import_outcome = outcome if outcome and "added" in outcome else None
    return _render_roster(
        request,
        db,
        assessment,
        search,
        class_name,
        unlisted,
        page,
        proposal_page,
        import_outcome=import_outcome,
    )


@router.post("/teachers")
def submit_teachers(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    class_name: Annotated[list[str], Form()],
    teacher: Annotated[list[FieldText], Form()],
    shown_teacher: Annotated[list[str], Form()],
) -> Response:
    """Only the edited fields are applied, so a stale page does not revert another user's change."""
    fields = zip(class_name, teacher, shown_teacher, strict=False)
    teachers = {name: new_teacher for name, new_teacher, old_teacher in fields if new_teacher != old_teacher}
    action = partial(roster_editing.set_teachers, db, user, assessment, teachers)
    return handle_form_submission(
        db, action, partial(_render_roster, request, db, assessment), _build_url(assessment, "?done=teachers")
    )


@router.post("/pairs")
def submit_pair(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    first: FormId,
    second: FormId,
) -> Response:
    action = partial(
        submission.run_once, partial(roster_editing.pair_students, db, user, assessment, [(first, second)])
    )
    return handle_form_submission(
        db, action, partial(_render_roster, request, db, assessment), _build_url(assessment, "?done=paired")
    )


@router.post("/proposals/accept")
def accept_clear_proposals(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    count: FormId,
) -> Response:
    action = partial(
        submission.run_once, partial(roster_editing.pair_clear_proposals, db, user, assessment, count)
    )
    return handle_form_submission(
        db, action, partial(_render_roster, request, db, assessment), _build_url(assessment, "?done=paired")
    )


@router.post("/proposals/reject")
def reject_proposal(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    first: FormId,
    second: FormId,
) -> Response:
    action = partial(
        submission.run_once, partial(roster_editing.reject_pair, db, user, assessment, first, second)
    )
    return handle_form_submission(
        db, action, partial(_render_roster, request, db, assessment), _build_url(assessment)
    )


@router.get("/students/{student_id}")
def show_roster_student(
    request: Request, assessment: ViewedAssessment, db: Db, student_id: int, search: str = ""
) -> Response:
    return _render_student(request, db, assessment, student_id, search)


@router.post("/students/{student_id}")
def submit_student(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    student_id: int,
    name: FormField = "",
    email: FormField = "",
    class_name: FormField = "",
) -> Response:
    """Only the fields that differ from their `shown_` counterparts are applied."""
    fields = {"name": name, "email": email, "class_name": class_name}
    changes = StudentChanges(
        **{key: value for key, value in fields.items() if value != submission.form.get(f"shown_{key}")}
    )
    action = partial(
        submission.run_once, partial(roster_editing.update_student, db, user, assessment, student_id, changes)
    )
    render_form = partial(_render_student, request, db, assessment, student_id, submitted_fields=fields)
    return handle_form_submission(db, action, render_form, _build_url(assessment, "?done=student"))


@router.post("/students/{student_id}/unpair")
def submit_unpairing(
    request: Request,
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    submission: IdempotentForm,
    student_id: int,
    quiz_id: Annotated[list[str], Form(default_factory=list)],
) -> Response:
    def unpair_rows() -> Response:
        quiz_numbers = [quiz.position + 1 for quiz in assessment.quizzes if quiz.id in quiz_id]
        new_student_id = submission.run_once(
            partial(roster_editing.unpair_rows, db, user, assessment, student_id, quiz_numbers)
        )
        return build_redirect(_build_url(assessment, f"/students/{new_student_id}"), done="unpaired")

    return handle_form_submission(
        db, unpair_rows, partial(_render_student, request, db, assessment, student_id)
    )
