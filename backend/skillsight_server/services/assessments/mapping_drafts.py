"""Uploads whose mapping can still be changed. Deleting a draft confirms its mapping."""

from datetime import timedelta

from pydantic import BaseModel, Field
from sqlalchemy import delete, select

from skillsight.reading import TableMapping
from skillsight.reading.mapping_views import TableView
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Job, MappingDraft, Quiz, User, get_utc_now
from skillsight_server.queue import enqueueing
from skillsight_server.services import audit, visibility

DRAFT_LIFETIME = timedelta(days=1)
CELLS_PER_SECOND = 10e6
DRAFT_DELETED_MESSAGE = (
    "The file's unused cells have been deleted. To read it in another way, upload it again."
)


class DraftDescription(BaseModel):
    file_name: str
    q_name: str | None = Field(description="The Q-matrix file that is waiting for the responses to be read.")
    problem: str | None = Field(description="Why the file was not understood.")
    cell_count: int
    views: list[TableView] = Field(
        description="Each tab, and a small one transposed too. The first is in use."
    )


class MappingRequest(TableMapping):
    tab: str | None = Field(default=None, description="The workbook's tab, if not the one in use.")
    remember: bool = Field(default=True, description="Apply it to your next files with the same headings.")
    use_q: bool = Field(default=True, description="Read the Q-matrix file that is waiting, if any.")


def get_draft(db: Session, user: User, draft_id: str) -> MappingDraft:
    """A draft belongs to its assessment's editors, or to its owner while it has no assessment."""
    draft = db.get(MappingDraft, draft_id)
    if draft and draft.assessment_id:
        if assessment := db.scalar(
            visibility.select_visible_assessments(user, "editor").filter_by(id=draft.assessment_id)
        ):
            audit.record_action(db, user, "viewed", assessment, "the assessment")
            return draft
    elif draft and draft.owner_id == user.id:
        return draft
    raise NotFound(DRAFT_DELETED_MESSAGE)


def get_description(draft: MappingDraft) -> DraftDescription:
    return DraftDescription.model_validate(draft.description)


def find_draft_id(db: Session, quiz: Quiz) -> str | None:
    return db.scalar(select(MappingDraft.id).filter_by(quiz_id=quiz.id))


def enqueue_mapping(db: Session, user: User, draft: MappingDraft, request: MappingRequest) -> Job:
    assessment = db.get(Assessment, draft.assessment_id) if draft.assessment_id else None
    arguments = {"draft_id": draft.id, "mapping": request.model_dump()}
    seconds = get_description(draft).cell_count / CELLS_PER_SECOND
    return enqueueing.enqueue_job(db, user, "read", assessment, arguments, seconds=seconds)


def delete_draft(db: Session, draft: MappingDraft) -> None:
    db.execute(delete(MappingDraft).filter_by(id=draft.id))


def delete_quiz_draft(db: Session, quiz: Quiz) -> None:
    db.execute(delete(MappingDraft).filter_by(quiz_id=quiz.id))


def delete_assessment_drafts(db: Session, assessment: Assessment) -> None:
    db.execute(delete(MappingDraft).filter_by(assessment_id=assessment.id))


def delete_expired_drafts(db: Session) -> None:
    db.execute(delete(MappingDraft).where(MappingDraft.created_at < get_utc_now() - DRAFT_LIFETIME))
