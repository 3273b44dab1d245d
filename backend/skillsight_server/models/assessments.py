"""Assessments and their quizzes. Deleting an assessment cascades to all data derived from it."""

from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillsight_server.models.base import Entity, create_cascade_foreign_key
from skillsight_server.models.chunks import ChunkedBytes, QuizChunk, create_chunk_relationship
from skillsight_server.models.rosters import StoredQuestionBank, StoredRoster
from skillsight_server.models.student_indexes import AssessmentStudentIndex
from skillsight_server.models.users import User
from skillsight_server.models.versioned_json import VersionedJson


class Quiz(Entity):
    """The responses of one occasion of an assessment, from one or more files.

    `upload` is the serialized parsed files, `files` the file summaries, `choices` the import options and
    `preview` the serialized `Preview`. `date` is in ISO format.
    `students` and `questions` are counts. `matches` links the items and students of a later quiz to the
    earlier ones, and is None until the user confirms it.
    """

    __tablename__ = "quizzes"
    __table_args__ = (UniqueConstraint("assessment_id", "position"),)

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments")
    position: Mapped[int]
    name: Mapped[str]
    students: Mapped[int]
    questions: Mapped[int]
    date: Mapped[str | None]
    files: Mapped[dict[str, Any] | None] = mapped_column(VersionedJson("list of files", 1))
    # The last column, since SQLite must scan a large value to read any subsequent column.
    first_chunk: Mapped[bytes] = mapped_column("upload", deferred=True, sort_order=1)
    choices: Mapped[dict[str, Any]] = mapped_column(VersionedJson("set of choices", 1))
    preview: Mapped[dict[str, Any]] = mapped_column(VersionedJson("preview", 1), deferred=True)
    matches: Mapped[dict[str, Any] | None] = mapped_column(VersionedJson("set of matches", 1), deferred=True)

    remaining_chunks: Mapped[list[QuizChunk]] = create_chunk_relationship(QuizChunk)
    upload = ChunkedBytes(QuizChunk)


class Assessment(Entity):
    """A test with one or more quizzes. `tagging` is the editable Q-matrix with its skill metadata."""

    __tablename__ = "assessments"

    owner_id: Mapped[str] = create_cascade_foreign_key("users")
    name: Mapped[str]
    tagging: Mapped[dict[str, Any] | None] = mapped_column(VersionedJson("tagging", 1), deferred=True)

    owner: Mapped[User] = relationship()
    student_index: Mapped[AssessmentStudentIndex | None] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )
    roster: Mapped[StoredRoster | None] = relationship(cascade="all, delete-orphan", passive_deletes=True)
    question_bank: Mapped[StoredQuestionBank | None] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )
    quizzes: Mapped[list[Quiz]] = relationship(
        order_by=Quiz.position, cascade="all, delete-orphan", passive_deletes=True
    )
