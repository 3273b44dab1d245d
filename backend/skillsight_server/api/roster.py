"""API routes for an assessment's roster: students, classes, teachers and pairs."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, UploadFile

from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.services.assessments import catalogue
from skillsight_server.services.course import roster_editing, roster_views
from skillsight_server.services.course.roster_editing import FieldText, StudentChanges
from skillsight_server.services.course.roster_views import (
    ProposalPage,
    RosterPage,
    SchoolClass,
    StudentDetails,
)
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.uploads import read_upload

router = APIRouter(prefix="/assessments/{assessment_id}/roster", tags=["roster"])

MAX_PAGE_SIZE = 1000
PageNumber = Annotated[int, Query(ge=1)]


@router.get("")
def list_roster_students(
    assessment: ViewedAssessment,
    db: Db,
    search: Annotated[str, Query(description="Words of a name, an id or an email.")] = "",
    class_name: str = "",
    is_imported: bool | None = None,
    page: PageNumber = 1,
    page_size: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = roster_views.PAGE_SIZE,
) -> RosterPage:
    """Everybody who is in a roster file or in a quiz, in alphabetical order."""
    roster_views.check_roster_size(assessment)
    return roster_views.list_students(db, assessment, search, class_name, is_imported, page, page_size)


@router.post("/import", status_code=202)
def upload_roster(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    file: UploadFile,
    is_complete: Annotated[bool, Form(description="Take the other students off the roster.")] = False,
) -> JobStatus:
    """Add and correct students. The job's outcome counts those `added`, `changed` and `removed`."""
    job = catalogue.enqueue_read_job(
        db, user, assessment, {"is_complete": is_complete}, roster=read_upload(file)
    )
    return build_job_status(db, job)


@router.patch("/teachers")
def set_teachers(
    assessment: EditedAssessment, user: SignedIn, db: Db, teachers: dict[str, FieldText]
) -> list[SchoolClass]:
    """Send the teacher of each class that you want to change, by the class's name."""
    roster_editing.set_teachers(db, user, assessment, teachers)
    return roster_views.list_classes(assessment)


@router.get("/students/{student_id}")
def read_roster_student(assessment: ViewedAssessment, db: Db, student_id: int) -> StudentDetails:
    return roster_views.get_student_details(db, assessment, student_id)


@router.patch("/students/{student_id}")
def update_roster_student(
    assessment: EditedAssessment, user: SignedIn, db: Db, student_id: int, changes: StudentChanges
) -> StudentDetails:
    """Move a student to another class, or correct their name or email."""
    roster_editing.update_student(db, user, assessment, student_id, changes)
    return roster_views.get_student_details(db, assessment, student_id)


@router.post("/students/{student_id}/unpair")
def unpair_rows(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    student_id: int,
    quizzes: Annotated[list[int], Body(embed=True, description="The quizzes' numbers, from 1.")],
) -> StudentDetails:
    """Give the student's answers in `quizzes` to a new student, who is returned."""
    new_id = roster_editing.unpair_rows(db, user, assessment, student_id, quizzes)
    return roster_views.get_student_details(db, assessment, new_id)


@router.get("/proposals")
def list_proposed_pairs(assessment: ViewedAssessment, db: Db, page: PageNumber = 1) -> ProposalPage:
    """Students who are probably one person. None is paired until you say so."""
    return roster_views.list_proposals(db, assessment, page)


@router.post("/proposals/accept")
def accept_clear_proposals(assessment: EditedAssessment, user: SignedIn, db: Db) -> list[int]:
    """Pair every proposal that `is_clear`. Returns the `student_id` that each pair keeps."""
    return roster_editing.pair_clear_proposals(db, user, assessment, None)


@router.post("/proposals/reject", status_code=204)
def reject_proposal(
    assessment: EditedAssessment, user: SignedIn, db: Db, pair: Annotated[tuple[int, int], Body(embed=True)]
) -> None:
    """Say that two students are different people."""
    roster_editing.reject_pair(db, user, assessment, *pair)


@router.post("/pairs")
def pair_students(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    pairs: Annotated[list[tuple[int, int]], Body(embed=True, min_length=1, max_length=MAX_PAGE_SIZE)],
) -> list[int]:
    """Make each pair of `student_id`s one student, in later quizzes too. Returns the id that each keeps."""
    return roster_editing.pair_students(db, user, assessment, pairs)
