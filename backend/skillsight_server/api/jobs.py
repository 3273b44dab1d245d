"""API routes that poll and cancel jobs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from skillsight_frontend.control_names import replace_option_names
from skillsight_server.api.schemas import UtcDatetime
from skillsight_server.database import Session
from skillsight_server.models import Job
from skillsight_server.queue import enqueueing
from skillsight_server.services import visibility
from skillsight_server.web.access import Db, EditedJob, SignedIn, ViewedJob

router = APIRouter(tags=["jobs"])

# Sent by pages, so that `error` names their controls. Its value is the option that the form sets, or "".
PageControl = Annotated[str | None, Query(include_in_schema=False)]


class JobStatus(BaseModel):
    id: str
    kind: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    stage: str
    share: float = Field(validation_alias="progress_fraction")
    outcome: dict[str, Any] | None
    error: str | None
    assessment_id: str | None
    fit_id: str | None
    created_at: UtcDatetime
    ended_at: UtcDatetime | None


def build_job_status(db: Session, job: Job) -> JobStatus:
    stage, progress_fraction = enqueueing.get_job_progress(db, job)
    job_status = JobStatus.model_validate(job, from_attributes=True)
    return job_status.model_copy(update={"stage": stage, "share": progress_fraction})


@router.get("/jobs")
def list_jobs(user: SignedIn, db: Db) -> list[JobStatus]:
    """Your latest hundred jobs."""
    query = visibility.select_visible_jobs(user).where(Job.owner_id == user.id, Job.parent_id.is_(None))
    return [build_job_status(db, job) for job in db.scalars(query.order_by(Job.created_at.desc()).limit(100))]


@router.get("/jobs/{job_id}")
def read_job(job: ViewedJob, db: Db, control: PageControl = None) -> JobStatus:
    """Poll this until `state` is done, failed or cancelled."""
    job_status = build_job_status(db, job)
    if control is not None and job_status.error:
        job_status.error = replace_option_names(job_status.error, control)
    return job_status


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job: EditedJob, db: Db) -> JobStatus:
    """A job that has already ended stays as it is."""
    enqueueing.cancel_job(db, job)
    return build_job_status(db, job)
