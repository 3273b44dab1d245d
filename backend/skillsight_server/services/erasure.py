"""Deletes an assessment, or one student from all data of an assessment."""

from sqlalchemy import and_, delete, select

from skillsight_server import disk_space
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment, Fit, Job, User, get_utc_now
from skillsight_server.models.jobs import ACTIVE_STATES
from skillsight_server.queue import claims
from skillsight_server.services import audit
from skillsight_server.services.assessments import mapping_drafts
from skillsight_server.services.delegation.calls import JOB_ID_KEY, delegate_write
from skillsight_server.services.delegation.sizes import estimate_total_size
from skillsight_server.services.student_removal import remove_student

JOB_STOPPED_MESSAGE = "This was stopped because a student was deleted from the assessment. Start it again."


def delete_assessment(db: Session, user: User, assessment: Assessment) -> None:
    """Foreign key cascades delete the dependent rows. A running job whose row is deleted cannot commit."""
    audit.record_action(db, user, "deleted", assessment, "the assessment")
    with disk_space.limit_deletion_journal(db):
        db.execute(delete(Assessment).where(Assessment.id == assessment.id))


@delegate_write(estimate_total_size)
def delete_student(
    db: Session, user: User, assessment: Assessment, student: str, fit_id: str | None = None
) -> None:
    """Delete the student with the label, name, email or export id `student`.

    With `fit_id`, `student` is a label of that fit. Item parameters and other students are unchanged.
    """
    # The lock blocks new jobs. Active jobs have a copy of the data, so they are failed below.
    lock_assessment(db, assessment.id)
    fit = db.scalar(select(Fit).filter_by(id=fit_id, assessment_id=assessment.id))
    if fit_id and fit is None:
        raise NotFound
    is_other_job = and_(Job.assessment_id == assessment.id, Job.id != db.info.get(JOB_ID_KEY, ""))
    claims.update_jobs(
        db,
        and_(is_other_job, Job.state.in_(ACTIVE_STATES)),
        state="failed",
        error=JOB_STOPPED_MESSAGE,
        ended_at=get_utc_now(),
    )
    # No other job is active now. An error may quote a row, and a shard's outcome may hold classifications.
    claims.update_jobs(db, and_(is_other_job, Job.error != JOB_STOPPED_MESSAGE), error="This failed.")
    claims.update_jobs(db, and_(is_other_job, Job.kind == "analysis share"), outcome=None)
    # The arguments name the uploaded files, and a make-up file may be named after its student.
    claims.update_jobs(db, and_(is_other_job, Job.kind == "read"), arguments={})
    remove_student(db, assessment, student, fit)
    mapping_drafts.delete_assessment_drafts(db, assessment)
    audit.record_action(db, user, "deleted", assessment, "a student")
