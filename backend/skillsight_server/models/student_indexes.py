"""The serialized student indexes of services/identity/index.py."""

from sqlalchemy.orm import Mapped, mapped_column

from skillsight_server.models.base import Base, create_cascade_foreign_key
from skillsight_server.models.chunks import (
    AssessmentStudentIndexChunk,
    ChunkedBytes,
    FitStudentIndexChunk,
    create_chunk_relationship,
)


class AssessmentStudentIndex(Base):
    """The students of the assessment's uploads under the current choices and matches."""

    __tablename__ = "assessment_student_indexes"

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments", primary_key=True)
    first_chunk: Mapped[bytes] = mapped_column("content", deferred=True)

    remaining_chunks: Mapped[list[AssessmentStudentIndexChunk]] = create_chunk_relationship(
        AssessmentStudentIndexChunk
    )
    content = ChunkedBytes(AssessmentStudentIndexChunk)


class FitStudentIndex(Base):
    """The students of the uploads at the time when the fit's Dataset was built."""

    __tablename__ = "fit_student_indexes"

    fit_id: Mapped[str] = create_cascade_foreign_key("fits", primary_key=True)
    first_chunk: Mapped[bytes] = mapped_column("content", deferred=True)

    remaining_chunks: Mapped[list[FitStudentIndexChunk]] = create_chunk_relationship(FitStudentIndexChunk)
    content = ChunkedBytes(FitStudentIndexChunk)
