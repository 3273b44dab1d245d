"""API routes for a course's list of skills, and for copying it to another term."""

from typing import Annotated

from fastapi import APIRouter, Body, UploadFile

from skillsight_server.api.assessments import AssessmentOutline, build_assessment_outline
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.api.skills import Grid, read_skills
from skillsight_server.services.assessments import catalogue
from skillsight_server.services.course import copying, question_bank, skill_list
from skillsight_server.services.course.question_bank import TagOffer
from skillsight_server.web.access import Db, EditedAssessment, SignedIn, ViewedAssessment
from skillsight_server.web.uploads import get_quiz, read_upload

router = APIRouter(prefix="/assessments/{assessment_id}", tags=["course"])


@router.post("/skills/list", status_code=202)
def upload_skill_list(assessment: EditedAssessment, user: SignedIn, db: Db, file: UploadFile) -> JobStatus:
    """Add skills with descriptions and next steps, from a spreadsheet or a Canvas outcomes file."""
    return build_job_status(
        db, catalogue.enqueue_read_job(db, user, assessment, {}, skills=read_upload(file))
    )


@router.put("/skills/order")
def reorder_skills(assessment: EditedAssessment, names: list[str]) -> Grid:
    """Send every skill's name, in the order for new results."""
    skill_list.reorder_skills(assessment, names)
    return read_skills(assessment)


@router.post("/copy", status_code=201)
def copy_course(
    assessment: EditedAssessment, user: SignedIn, db: Db, name: Annotated[str, Body(embed=True)]
) -> AssessmentOutline:
    """Make an assessment of your own with these skills and no students. Known questions arrive tagged."""
    return build_assessment_outline(copying.copy_course(db, user, assessment, name))


@router.get("/skills/offers")
def list_tag_offers(assessment: ViewedAssessment) -> list[TagOffer]:
    """Untagged quizzes that have the column names of a quiz of the course that this one was copied from."""
    return question_bank.list_tag_offers(assessment)


@router.post("/skills/offers")
def accept_tag_offer(
    assessment: EditedAssessment, quiz: Annotated[int, Body(ge=1)], source: Annotated[int, Body()]
) -> Grid:
    """Say that `quiz` is the same as the earlier course's quiz `source`, and take its tags."""
    question_bank.accept_tag_offer(assessment, get_quiz(assessment, quiz), source)
    return read_skills(assessment)
