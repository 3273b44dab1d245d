"""API routes that estimate a Q-matrix from the responses, and edit and accept the proposal."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from pydantic import Field

from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.api.skills import Grid, build_skills_response, read_skills
from skillsight_server.services.assessments import proposals
from skillsight_server.services.assessments.proposal_tagging import ProposalOptions
from skillsight_server.services.assessments.tagging import Tagging
from skillsight_server.web.access import Db, EditedAssessment, SignedIn

router = APIRouter(prefix="/assessments/{assessment_id}/skills/proposals", tags=["skills"])


class Proposal(Grid):
    estimate: dict[str, Any] = Field(description="What `skillsight estimate-q --json` prints.")
    skill_ids: list[str] = Field(description="The id in `tagging` of each of the estimate's skills.")


@router.post("", status_code=202)
def start_proposal(
    assessment: EditedAssessment, user: SignedIn, db: Db, options: ProposalOptions
) -> JobStatus:
    """Estimate which question needs which skill. The assessment's tagging does not change."""
    return build_job_status(db, proposals.enqueue_proposal(db, user, assessment, options))


@router.get("/{job_id}")
def read_proposal(assessment: EditedAssessment, db: Db, job_id: str) -> Proposal:
    """409 until the job is done, and once the assessment's questions have changed."""
    outcome = proposals.get_outcome(assessment, proposals.get_proposal_job(db, assessment, job_id))
    skills_response = build_skills_response(assessment, Tagging.model_validate(outcome["tagging"]))
    return Proposal(**dict(skills_response), estimate=outcome["estimate"], skill_ids=outcome["skill_ids"])


@router.put("/{job_id}")
def save_proposal(assessment: EditedAssessment, db: Db, job_id: str, tagging: Tagging) -> Proposal:
    """Name the proposal's skills or change its ticks. A stale `revision` gets 409; a retry is safe."""
    proposals.save_proposal(assessment, proposals.get_proposal_job(db, assessment, job_id), tagging)
    return read_proposal(assessment, db, job_id)


@router.post("/{job_id}/accept")
def accept_proposal(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    job_id: str,
    revision: Annotated[int, Body(embed=True, description="That of the assessment's present tagging.")],
) -> Grid:
    """Replace the assessment's skills and ticks with the proposal's. A stale `revision` gets 409."""
    proposals.accept_proposal(
        db, user, assessment, proposals.get_proposal_job(db, assessment, job_id), revision
    )
    return read_skills(assessment)
