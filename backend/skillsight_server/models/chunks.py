"""Binary values of any size, stored in chunks.

Postgres accepts a bytea of 1 GB but cannot return more than 537 MB, and a download should not be in memory at
once. The row that owns a value holds its first chunk, and the rows of a `Chunk` table hold the remainder.
"""

from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint
from sqlalchemy.orm import Mapped, Relationship, mapped_column, relationship

from skillsight_server.models.base import Base

CHUNK_SIZE = 16 * 2**20


class Chunk(Base):
    """`position` counts from 1, since the owner holds chunk 0. A subclass adds the owner's key."""

    __abstract__ = True

    position: Mapped[int] = mapped_column(primary_key=True, sort_order=1)
    content: Mapped[bytes] = mapped_column(sort_order=2)


class QuizChunk(Chunk):
    __tablename__ = "quiz_chunks"

    quiz_id: Mapped[str] = mapped_column(ForeignKey("quizzes.id", ondelete="CASCADE"), primary_key=True)


class JobFileChunk(Chunk):
    __tablename__ = "job_file_chunks"
    __table_args__ = (
        ForeignKeyConstraint(["job_id", "key"], ["job_files.job_id", "job_files.key"], ondelete="CASCADE"),
    )

    job_id: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)


class ResultPartChunk(Chunk):
    __tablename__ = "result_part_chunks"
    __table_args__ = (
        ForeignKeyConstraint(
            ["result_id", "name"], ["result_parts.result_id", "result_parts.name"], ondelete="CASCADE"
        ),
    )

    result_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)


class ReportFileChunk(Chunk):
    __tablename__ = "report_file_chunks"

    report_file_id: Mapped[str] = mapped_column(
        ForeignKey("report_files.id", ondelete="CASCADE"), primary_key=True
    )


class AssessmentStudentIndexChunk(Chunk):
    __tablename__ = "assessment_student_index_chunks"

    assessment_id: Mapped[str] = mapped_column(
        ForeignKey("assessment_student_indexes.assessment_id", ondelete="CASCADE"), primary_key=True
    )


class FitStudentIndexChunk(Chunk):
    __tablename__ = "fit_student_index_chunks"

    fit_id: Mapped[str] = mapped_column(
        ForeignKey("fit_student_indexes.fit_id", ondelete="CASCADE"), primary_key=True
    )


def split_chunks(value: bytes) -> list[bytes]:
    """Split `value` into chunks of at most CHUNK_SIZE bytes. An empty `value` yields one empty chunk."""
    return [value[start : start + CHUNK_SIZE] for start in range(0, len(value) or 1, CHUNK_SIZE)]


def create_chunk_relationship(chunk_class: type[Chunk]) -> Relationship[Any]:
    return relationship(
        chunk_class, order_by=chunk_class.position, cascade="all, delete-orphan", passive_deletes=True
    )


class ChunkedBytes:
    """A descriptor for the concatenation of a row's `first_chunk` and `remaining_chunks` attributes."""

    def __init__(self, chunk_class: type[Chunk]) -> None:
        self.chunk_class = chunk_class

    def __get__(self, row: Any, owner: type) -> bytes:
        if row is None:
            return self  # type: ignore[return-value]
        return b"".join([row.first_chunk, *(chunk.content for chunk in row.remaining_chunks)])

    def __set__(self, row: Any, value: bytes) -> None:
        row.first_chunk, *remaining_contents = split_chunks(value)
        row.remaining_chunks = [
            self.chunk_class(position=position, content=content)
            for position, content in enumerate(remaining_contents, 1)
        ]
