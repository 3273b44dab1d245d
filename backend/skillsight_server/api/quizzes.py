"""API routes for an assessment's quizzes: previews, import options, answer keys and matches."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel

from skillsight.reading import Choices
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.api.mappings import MappingArguments
from skillsight_server.services.assessments import catalogue, quiz_editing, quizzes, skills
from skillsight_server.services.assessments.previews import Preview
from skillsight_server.services.assessments.quizzes import Matches
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.uploads import QuizNumber, ResponsesFiles, get_quiz, read_upload

router = APIRouter(prefix="/assessments/{assessment_id}", tags=["responses"])
_ADVANCE_DESCRIPTION = (
    "Mark it as the last quiz of its layout was marked, confirm its matches if they are plain, and refuse a "
    "file that was added before. The outcome's `step` is the first that needs you: responses, matches or "
    "skills."
)


class Matching(BaseModel):
    confirmed: Matches | None
    proposed: Matches


@router.get("/responses")
def read_preview(assessment: ViewedAssessment, quiz: QuizNumber = 1) -> Preview:
    """Who and what was read, and each choice that was made. A decision with a `problem` blocks a fit."""
    return quizzes.get_preview(get_quiz(assessment, quiz))


@router.patch("/responses")
def change_choices(assessment: EditedAssessment, choices: Choices, quiz: QuizNumber = 1) -> Preview:
    """Change the choices that you send. Null goes back to the default."""
    quizzes.update_import_options(
        assessment, get_quiz(assessment, quiz), choices.model_dump(exclude_unset=True)
    )
    return read_preview(assessment, quiz)


@router.post("/key", status_code=202)
def upload_key(
    assessment: EditedAssessment, user: SignedIn, db: Db, key: UploadFile, quiz: QuizNumber = 1
) -> JobStatus:
    """Send the right answers as a file."""
    quiz_id = get_quiz(assessment, quiz).id
    return build_job_status(
        db, catalogue.enqueue_read_job(db, user, assessment, {"quiz_id": quiz_id}, key=read_upload(key))
    )


@router.post("/responses", status_code=202)
def add_later_quiz(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    responses: ResponsesFiles,
    mapping: MappingArguments,
    q: UploadFile | None = None,
    name: Annotated[str, Form()] = "",
    first_name: Annotated[str, Form(description="A new name for the first quiz.")] = "",
    date: Annotated[datetime.date | None, Form(description="Left out, it is read from the export.")] = None,
    advance: Annotated[bool, Form(description=_ADVANCE_DESCRIPTION)] = False,
) -> JobStatus:
    """Add the next occasion. Confirm its matches before a fit, unless `advance` has."""
    name_fields = {"quiz_name": name, "first_name": first_name}
    names = {key: catalogue.validate_name(value) for key, value in name_fields.items() if value}
    arguments = names | mapping | {"date": date and date.isoformat(), "advance": advance}
    job = catalogue.enqueue_read_job(db, user, assessment, arguments, responses, q=read_upload(q))
    return build_job_status(db, job)


@router.delete("/responses", status_code=204)
def remove_quiz_by_number(assessment: EditedAssessment, user: SignedIn, db: Db, quiz: QuizNumber) -> None:
    """Later quizzes move up by one number. Finished fits keep it."""
    quiz_editing.remove_quiz(db, user, assessment, get_quiz(assessment, quiz))


@router.get("/matches")
def read_matches(assessment: ViewedAssessment, quiz: QuizNumber = 2, by_name: bool = False) -> Matching:
    """Anchors are proposed by the questions' text, or with `by_name` by their names."""
    later_quiz = get_quiz(assessment, quiz)
    confirmed_matches = None if later_quiz.matches is None else quizzes.get_matches(later_quiz)
    return Matching(
        confirmed=confirmed_matches, proposed=skills.propose_matches(assessment, later_quiz, by_name)
    )


@router.put("/matches")
def confirm_matches(assessment: EditedAssessment, matches: Matches, quiz: QuizNumber = 2) -> Matching:
    """Say which questions are repeats and which students changed their id, even if there are none."""
    quizzes.confirm_matches(assessment, get_quiz(assessment, quiz), matches)
    return read_matches(assessment, quiz)
