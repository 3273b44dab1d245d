"""API routes for an assessment's skills and draft Q-matrix."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Form, Query, Response, UploadFile
from pydantic import BaseModel

from skillsight.exports.spreadsheets import MEDIA_TYPES, to_csv, to_xlsx
from skillsight.reading import review_q_matrix
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.models import Assessment
from skillsight_server.services.assessments import catalogue, quizzes, skills
from skillsight_server.services.assessments.previews import Question
from skillsight_server.services.assessments.suggestions import add_suggestions
from skillsight_server.services.assessments.tagging import Suggestion, Tagging
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.uploads import QuizNumber, get_quiz, read_upload

router = APIRouter(prefix="/assessments/{assessment_id}/skills", tags=["skills"])


class Advice(BaseModel):
    level: Literal["problem", "warning", "tip"]
    text: str
    skills: list[str]
    items: list[str]


class Grid(BaseModel):
    questions: list[Question]
    tagging: Tagging
    advice: list[Advice]


def build_skills_response(assessment: Assessment, tagging: Tagging) -> Grid:
    advice = [
        Advice.model_validate(entry, from_attributes=True) for entry in review_q_matrix(tagging.to_q_matrix())
    ]
    return Grid(questions=quizzes.list_questions(assessment), tagging=tagging, advice=advice)


@router.get("")
def read_skills(assessment: ViewedAssessment) -> Grid:
    return build_skills_response(assessment, quizzes.get_tagging(assessment))


@router.put("")
def save_skills(assessment: EditedAssessment, tagging: Tagging) -> Grid:
    """Replace the tagging. Finished fits do not change. A stale `revision` gets 409; a retry is safe."""
    skills.save_tagging(assessment, tagging)
    return read_skills(assessment)


@router.post("/import", status_code=202)
def upload_q_matrix(
    assessment: EditedAssessment, user: SignedIn, db: Db, q: UploadFile, quiz: Annotated[int, Form(ge=1)] = 1
) -> JobStatus:
    """Tag one quiz's questions from a Q-matrix or a filled-in template."""
    quiz_id = get_quiz(assessment, quiz).id
    return build_job_status(
        db, catalogue.enqueue_read_job(db, user, assessment, {"quiz_id": quiz_id}, q=read_upload(q))
    )


@router.post("/reuse")
def reuse_skills(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    source: Annotated[str, Body(description="An earlier assessment's id.")],
    by_name: Annotated[bool, Body(description="Match questions by name instead of by text.")] = False,
) -> Grid:
    skills.copy_tagging(db, user, assessment, source, by_name)
    return read_skills(assessment)


@router.post("/suggestions")
def suggest_changes(
    assessment: EditedAssessment,
    db: Db,
    suggestions: list[Suggestion],
    fit: Annotated[str | None, Query(description="The id of the fit whose analysis suggested them.")] = None,
) -> Grid:
    """Offer changes in the grid, to be accepted one by one. `notices` names those that no longer apply."""
    add_suggestions(db, assessment, suggestions, fit)
    return read_skills(assessment)


@router.get("/template", response_class=Response)
def download_template(
    assessment: ViewedAssessment, quiz: QuizNumber = 1, format: Literal["xlsx", "csv"] = "xlsx"
) -> Response:
    """One quiz's Q-matrix, with the ticks so far."""
    table = skills.build_q_template(assessment, get_quiz(assessment, quiz))
    content = to_xlsx({"Skills": table}) if format == "xlsx" else to_csv(table)
    headers = {"Content-Disposition": f'attachment; filename="skills.{format}"'}
    return Response(content, headers=headers, media_type=MEDIA_TYPES[format])
