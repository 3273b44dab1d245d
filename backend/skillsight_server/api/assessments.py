"""API routes that create, list and rename assessments."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, UploadFile
from pydantic import BaseModel

from skillsight_server.api.fits import FitStatus, build_fit_status
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.api.mappings import MappingArguments
from skillsight_server.api.schemas import UtcDatetime
from skillsight_server.models import Assessment
from skillsight_server.services.assessments import catalogue, examples
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.uploads import ResponsesFiles, read_upload

router = APIRouter(prefix="/assessments", tags=["assessments"])


class QuizOutline(BaseModel):
    name: str
    students: int
    questions: int


class AssessmentOutline(BaseModel):
    id: str
    name: str
    owner_id: str
    created_at: UtcDatetime
    quizzes: list[QuizOutline]


def build_assessment_outline(assessment: Assessment) -> AssessmentOutline:
    return AssessmentOutline.model_validate(assessment, from_attributes=True)


@router.get("")
def list_assessments(user: SignedIn, db: Db) -> list[AssessmentOutline]:
    """Yours and those shared with you, newest first."""
    return [build_assessment_outline(assessment) for assessment, _ in catalogue.list_assessments(db, user)]


@router.post("", status_code=202)
def upload_assessment(
    user: SignedIn,
    db: Db,
    responses: ResponsesFiles,
    mapping: MappingArguments,
    q: UploadFile | None = None,
    name: Annotated[str, Form()] = "",
) -> JobStatus:
    """Send responses, and a Q-matrix if you have one. The job's outcome has the new `assessment_id`."""
    job = catalogue.enqueue_new_assessment(db, user, responses, read_upload(q), name, mapping)
    return build_job_status(db, job)


@router.post("/example", status_code=202)
def open_example(user: SignedIn, db: Db, kind: examples.ExampleKind = "quiz") -> FitStatus:
    """Make an assessment of a simulated class's quiz or of a simulated term, and fit it."""
    return build_fit_status(db, examples.create_example_assessment(db, user, kind))


@router.get("/{assessment_id}")
def read_assessment(assessment: ViewedAssessment) -> AssessmentOutline:
    return build_assessment_outline(assessment)


@router.patch("/{assessment_id}")
def rename_assessment(
    assessment: EditedAssessment, name: Annotated[str, Body(embed=True)]
) -> AssessmentOutline:
    catalogue.rename_assessment(assessment, name)
    return build_assessment_outline(assessment)
