"""API routes that list and edit an assessment's quizzes and their files, by stable ids."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.api.mappings import MappingArguments
from skillsight_server.models import Assessment
from skillsight_server.services.assessments import catalogue, quiz_editing, quiz_files
from skillsight_server.services.assessments.quiz_editing import EntryChanges, get_quiz_by_id
from skillsight_server.services.assessments.quiz_uploads import QuizFile, get_files
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.uploads import ResponsesFiles

router = APIRouter(prefix="/assessments/{assessment_id}/quizzes", tags=["responses"])


class QuizDetails(BaseModel):
    id: str
    number: int = Field(description="The value of `quiz` in other routes. It changes with the order.")
    name: str
    date: datetime.date | None
    students: int
    questions: int
    files: list[QuizFile]


def build_quiz_list(assessment: Assessment) -> list[QuizDetails]:
    return [
        QuizDetails(
            id=quiz.id,
            number=quiz.position + 1,
            name=quiz.name,
            date=datetime.date.fromisoformat(quiz.date) if quiz.date else None,
            students=quiz.students,
            questions=quiz.questions,
            files=get_files(quiz),
        )
        for quiz in assessment.quizzes
    ]


@router.get("")
def list_quizzes(assessment: ViewedAssessment) -> list[QuizDetails]:
    """In order of time."""
    return build_quiz_list(assessment)


@router.patch("/{quiz_id}")
def update_quiz(
    assessment: EditedAssessment, db: Db, quiz_id: str, changes: EntryChanges
) -> list[QuizDetails]:
    """Rename, date or move a quiz. Its tags and matches follow it."""
    quiz_editing.update_quiz(db, assessment, get_quiz_by_id(assessment, quiz_id), changes)
    return build_quiz_list(assessment)


@router.delete("/{quiz_id}", status_code=204)
def remove_quiz(assessment: EditedAssessment, user: SignedIn, db: Db, quiz_id: str) -> None:
    """Finished fits keep it."""
    quiz_editing.remove_quiz(db, user, assessment, get_quiz_by_id(assessment, quiz_id))


@router.post("/{quiz_id}/merge")
def merge_quiz(
    assessment: EditedAssessment,
    db: Db,
    quiz_id: str,
    target: Annotated[str, Body(embed=True, description="The id of the quiz that receives the files.")],
) -> list[QuizDetails]:
    """Move this quiz's files into another quiz with the same questions, and remove this one."""
    quiz_files.merge_quiz(
        db, assessment, get_quiz_by_id(assessment, quiz_id), get_quiz_by_id(assessment, target)
    )
    return build_quiz_list(assessment)


@router.post("/{quiz_id}/files", status_code=202)
def add_files(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    quiz_id: str,
    responses: ResponsesFiles,
    mapping: MappingArguments,
) -> JobStatus:
    """Add another class's file, or a make-up sitting."""
    arguments = mapping | {"quiz_id": get_quiz_by_id(assessment, quiz_id).id}
    return build_job_status(db, catalogue.enqueue_read_job(db, user, assessment, arguments, responses))


@router.post("/{quiz_id}/replace", status_code=202)
def replace_quiz(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    quiz_id: str,
    responses: ResponsesFiles,
    mapping: MappingArguments,
) -> JobStatus:
    """Replace all of the quiz's files. Tags follow the questions' text, or else their names."""
    arguments = mapping | {"quiz_id": get_quiz_by_id(assessment, quiz_id).id, "replaced_file_id": None}
    return build_job_status(db, catalogue.enqueue_read_job(db, user, assessment, arguments, responses))


@router.post("/{quiz_id}/files/{file_id}/replace", status_code=202)
def replace_file(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    quiz_id: str,
    file_id: int,
    responses: ResponsesFiles,
    mapping: MappingArguments,
) -> JobStatus:
    """Replace one file. The new one gets a new id."""
    quiz = get_quiz_by_id(assessment, quiz_id)
    arguments = mapping | {"quiz_id": quiz.id, "replaced_file_id": quiz_files.get_file(quiz, file_id).id}
    return build_job_status(db, catalogue.enqueue_read_job(db, user, assessment, arguments, responses))


@router.patch("/{quiz_id}/files/{file_id}")
def update_file(
    assessment: EditedAssessment, db: Db, quiz_id: str, file_id: int, changes: EntryChanges
) -> list[QuizDetails]:
    """Rename, date or move a file. A student's first attempt is the one in the earlier file."""
    quiz_files.update_file(db, assessment, get_quiz_by_id(assessment, quiz_id), file_id, changes)
    return build_quiz_list(assessment)


@router.delete("/{quiz_id}/files/{file_id}", status_code=204)
def remove_file(assessment: EditedAssessment, user: SignedIn, db: Db, quiz_id: str, file_id: int) -> None:
    quiz_files.remove_file(db, user, assessment, get_quiz_by_id(assessment, quiz_id), file_id)
