"""Q-matrix proposals. Each is a job's outcome, and is edited separately until it is accepted.

A job's arguments are its `options`, and the assessment's `tagging` and `questions` when it was enqueued. Its
outcome has the `estimate`, the `skill_ids` of the estimate's columns and the proposed `tagging`.
"""

from typing import Any

from sqlalchemy import Select, select

from skillsight.serialization.dataset import serialize_dataset
from skillsight_server.database import Session
from skillsight_server.errors import Conflict, NotFound
from skillsight_server.models import Assessment, Job, User
from skillsight_server.queue import enqueueing
from skillsight_server.services import audit
from skillsight_server.services.assessments import quizzes, skills
from skillsight_server.services.assessments.proposal_tagging import (
    ProposalOptions,
    plan_proposal,
    tag_all_rows,
)
from skillsight_server.services.assessments.tagging import Tagging
from skillsight_server.services.assessments.tagging_storage import assign_skill_ids
from skillsight_server.services.delegation import delegate_write

JOB_KIND = "estimate q"
MAX_LISTED_PROPOSALS = 10


@delegate_write()
def enqueue_proposal(db: Session, user: User, assessment: Assessment, options: ProposalOptions) -> Job:
    tagging = quizzes.get_tagging(assessment)
    # A placeholder skill keeps the untagged items in the dataset.
    data = quizzes.build_dataset(assessment, tag_all_rows(tagging, ["placeholder"]))
    cost = plan_proposal(data, tagging, options).cost
    arguments = {
        "options": options.model_dump(),
        "tagging": tagging.model_dump(),
        "questions": _list_question_keys(assessment),
    }
    files = {"dataset": serialize_dataset(data)}
    return enqueueing.enqueue_job(
        db, user, JOB_KIND, assessment, arguments, seconds=cost.seconds, memory_bytes=cost.bytes, files=files
    )


def list_proposal_jobs(db: Session, assessment: Assessment) -> list[Job]:
    """The latest active and finished jobs, newest first."""
    query = _select_jobs(assessment).where(Job.state.not_in(["failed", "cancelled"]))
    return list(db.scalars(query.order_by(Job.created_at.desc()).limit(MAX_LISTED_PROPOSALS)))


def get_proposal_job(db: Session, assessment: Assessment, job_id: str) -> Job:
    if job := db.scalar(_select_jobs(assessment).where(Job.id == job_id)):
        return job
    raise NotFound("This assessment has no such proposal.")


def get_outcome(assessment: Assessment, job: Job) -> dict[str, Any]:
    """Raises Conflict if `job` has not finished, or if its items are no longer the assessment's."""
    if job.outcome is None:
        raise Conflict(f"There is no proposal, as its job is {job.state}.")
    if job.arguments["questions"] != _list_question_keys(assessment):
        raise Conflict("The questions have changed since this proposal was made. Ask for a new one.")
    return job.outcome


def save_proposal(assessment: Assessment, job: Job, tagging: Tagging) -> None:
    """Replace the proposed tagging. The caller holds `lock_assessment`. A stale revision raises Conflict."""
    outcome = get_outcome(assessment, job)
    current_tagging = Tagging.model_validate(outcome["tagging"])
    items = {row.item: row.item for row in current_tagging.rows}
    assign_skill_ids(tagging.skills, current_tagging.skills)
    tagging = tagging.validate_for_items(items).select_items(items)
    if (tagging.skills, tagging.rows) == (current_tagging.skills, current_tagging.rows):
        return  # This includes the retry of a save whose response was lost.
    if tagging.revision not in (None, current_tagging.revision):
        raise Conflict(skills.STALE_REVISION_MESSAGE)
    updated_tagging = Tagging(
        skills=tagging.skills, rows=tagging.rows, revision=(current_tagging.revision or 0) + 1
    )
    job.outcome = outcome | {"tagging": updated_tagging.model_dump()}


def accept_proposal(db: Session, user: User, assessment: Assessment, job: Job, revision: int) -> None:
    """Replace the assessment's tagging, which must be at `revision`, with the proposal of `job`."""
    outcome = get_outcome(assessment, job)
    replaced_tagging = quizzes.get_tagging(assessment)
    notices = [
        "These skills and ticks came from a proposal. Check each against the wording of its questions."
    ]
    if outcome["estimate"]["too_few_students"]:
        notices.append(outcome["estimate"]["notices"][0])
    skills.save_tagging(
        assessment, Tagging.model_validate(outcome["tagging"] | {"revision": revision}), notices
    )
    if replaced_tagging.skills and replaced_tagging.revision == revision:
        audit.record_action(db, user, "deleted", assessment, "the skills and ticks that a proposal replaced")


def _select_jobs(assessment: Assessment) -> Select[Job]:
    return select(Job).filter_by(assessment_id=assessment.id, kind=JOB_KIND)


def _list_question_keys(assessment: Assessment) -> list[list[str | None]]:
    return [[question.item, question.label] for question in quizzes.list_questions(assessment)]
