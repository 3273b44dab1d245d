"""The API route that scores new students against an existing calibration."""

from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.services.assessments import scoring
from skillsight_server.web.access import Db, EditedAssessment, SignedIn
from skillsight_server.web.uploads import read_upload

router = APIRouter(tags=["fits"])


@router.post("/assessments/{assessment_id}/score", status_code=202)
def score_students(
    assessment: EditedAssessment,
    user: SignedIn,
    db: Db,
    fit: Annotated[str, Form(description="The id of an earlier fit.")] = "",
    calibration: UploadFile | None = None,
    by_name: Annotated[
        bool, Form(description="Match questions by name even where their texts differ.")
    ] = False,
    partial: Annotated[
        bool | None,
        Form(
            description="Whether the responses may lack some of the questions. Left out, up to half of them."
        ),
    ] = None,
) -> JobStatus:
    """Score this assessment's students against an earlier `fit` or a `calibration` file.

    They are marked as that fit's class was, except where this assessment's own choices differ.
    The job's outcome has a new `fit_id`, whose results are read like any other's.
    """
    return build_job_status(
        db, scoring.enqueue_score_job(db, user, assessment, fit, read_upload(calibration), by_name, partial)
    )
