"""API routes that enqueue, list and delete fits."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from skillsight.options import FitOptions
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.api.schemas import UtcDatetime
from skillsight_server.database import Session
from skillsight_server.models import Fit
from skillsight_server.services.assessments import fits, linking, staleness
from skillsight_server.web.access import (
    Db,
    EditedAssessment,
    EditedFit,
    SignedIn,
    ViewedAssessment,
    ViewedFit,
)

router = APIRouter(tags=["fits"])


class FitStatus(BaseModel):
    id: str
    assessment_id: str
    created_at: UtcDatetime
    options: dict[str, Any]
    job: JobStatus | None
    out_of_date: bool
    changed_inputs: list[staleness.ChangedInput] = Field(
        description="What differs between the finished fit and the assessment as it is now."
    )


def build_fit_status(
    db: Session, fit: Fit, changed_inputs: list[staleness.ChangedInput] | None = None
) -> FitStatus:
    job = build_job_status(db, fit.job) if fit.job else None
    if changed_inputs is None:
        changed_inputs = staleness.get_changed_inputs(db, fit)
    return FitStatus(
        id=fit.id,
        assessment_id=fit.assessment_id,
        created_at=fit.created_at,
        options=fit.options,
        job=job,
        out_of_date=bool(changed_inputs),
        changed_inputs=changed_inputs,
    )


@router.post("/assessments/{assessment_id}/fits", status_code=202)
def start_fit(
    assessment: EditedAssessment, user: SignedIn, db: Db, options: FitOptions | None = None, link_to: str = ""
) -> FitStatus:
    """Fit the responses and skills as they stand. Follow or cancel it by its `job`.

    With `link_to`, the id of an earlier fit, the items of the same names are fixed at that fit's estimates.
    """
    return build_fit_status(db, linking.enqueue_fit(db, user, assessment, options or FitOptions(), link_to))


@router.get("/assessments/{assessment_id}/fits")
def list_fits(assessment: ViewedAssessment, db: Db) -> list[FitStatus]:
    """Newest first."""
    assessment_fits = fits.list_fits(db, assessment)
    changed_inputs = staleness.list_changed_inputs(db, assessment, assessment_fits)
    return [build_fit_status(db, fit, changed_inputs[fit.id]) for fit in assessment_fits]


@router.get("/fits/{fit_id}/progress")
def read_fit_progress(fit: ViewedFit, db: Db) -> FitStatus:
    return build_fit_status(db, fit)


@router.post("/fits/{fit_id}/refit", status_code=202)
def refit(fit: EditedFit, user: SignedIn, db: Db, changes: FitOptions) -> FitStatus:
    """Fit a finished fit's own data again, with the options that you send changed."""
    return build_fit_status(db, fits.enqueue_refit(db, user, fit, **changes.model_dump(exclude_unset=True)))


@router.delete("/fits/{fit_id}", status_code=204)
def delete_fit(fit: EditedFit, user: SignedIn, db: Db) -> None:
    """Its results, reports and student links go with it."""
    fits.delete_fit(db, user, fit)
