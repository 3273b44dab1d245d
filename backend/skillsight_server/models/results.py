"""The stored results of finished fits, and the report files generated from them."""

from typing import Any

from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillsight_server.models.base import Base, Entity, create_cascade_foreign_key
from skillsight_server.models.chunks import (
    ChunkedBytes,
    ReportFileChunk,
    ResultPartChunk,
    create_chunk_relationship,
)
from skillsight_server.models.fits import Fit


class StoredResult(Entity):
    """An immutable result. `header` is its metadata; per-student data is stored in `ResultPart` rows.

    Deleting a student replaces the row. That invalidates all derived data, and no request can mix the two
    versions.
    """

    __tablename__ = "results"

    fit_id: Mapped[str] = create_cascade_foreign_key("fits", unique=True)
    header: Mapped[dict[str, Any]] = mapped_column("about")

    fit: Mapped[Fit] = relationship()


class ResultPart(Base):
    __tablename__ = "result_parts"

    result_id: Mapped[str] = create_cascade_foreign_key("results", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    first_chunk: Mapped[bytes] = mapped_column("content", deferred=True)

    remaining_chunks: Mapped[list[ResultPartChunk]] = create_chunk_relationship(ResultPartChunk)
    content = ChunkedBytes(ResultPartChunk)


class ReportFile(Entity):
    """Student reports as one PDF or ZIP file. `label` describes the selection; `students` is a count."""

    __tablename__ = "report_files"

    result_id: Mapped[str] = create_cascade_foreign_key("results")
    label: Mapped[str]
    format: Mapped[str]
    students: Mapped[int]
    first_chunk: Mapped[bytes] = mapped_column("content", deferred=True)

    remaining_chunks: Mapped[list[ReportFileChunk]] = create_chunk_relationship(ReportFileChunk)
    content = ChunkedBytes(ReportFileChunk)
