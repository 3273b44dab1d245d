"""Tables whose mapping is not confirmed yet, and the mappings that users have saved."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from skillsight_server.models.base import Base, Entity, create_cascade_foreign_key
from skillsight_server.models.chunks import Chunk, ChunkedBytes, create_chunk_relationship
from skillsight_server.models.versioned_json import VersionedJson


class MappingDraftChunk(Chunk):
    __tablename__ = "mapping_draft_chunks"

    draft_id: Mapped[str] = mapped_column(
        ForeignKey("mapping_drafts.id", ondelete="CASCADE"), primary_key=True
    )


class MappingDraft(Entity):
    """An upload's cells, except private ones, until its mapping is confirmed.

    `quiz_id` is None until the file is parsed as a quiz, and `assessment_id` too if it is a first quiz.
    `arguments` are those of the job that read it, and `description` is a `DraftDescription`.
    """

    __tablename__ = "mapping_drafts"

    owner_id: Mapped[str] = create_cascade_foreign_key("users")
    assessment_id: Mapped[str | None] = create_cascade_foreign_key("assessments")
    quiz_id: Mapped[str | None] = create_cascade_foreign_key("quizzes")
    arguments: Mapped[dict[str, Any]]
    description: Mapped[dict[str, Any]] = mapped_column(VersionedJson("mapping draft", 1), deferred=True)
    first_chunk: Mapped[bytes] = mapped_column("content", deferred=True, sort_order=1)
    remaining_chunks = create_chunk_relationship(MappingDraftChunk)
    content = ChunkedBytes(MappingDraftChunk)


class SavedMapping(Base):
    """`roles` is a `PortableMapping` for the owner's tables whose headers have `headings_digest`."""

    __tablename__ = "saved_mappings"

    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), primary_key=True)
    headings_digest: Mapped[str] = mapped_column(primary_key=True)
    roles: Mapped[dict[str, Any]] = mapped_column(VersionedJson("saved mapping", 1))
