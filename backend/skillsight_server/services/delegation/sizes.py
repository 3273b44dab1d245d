"""Estimates of the bytes that a call would load, made without loading them."""

from sqlalchemy import func, select

from skillsight.serialization import archive
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, Quiz, ResultPart
from skillsight_server.models.chunks import QuizChunk, ResultPartChunk
from skillsight_server.services import results
from skillsight_server.services.results.result_reader import StoredResultReader

# Peak memory while reading is about ten times the estimated size.
MAX_INLINE_SIZE = 8_000_000
# A student's values for one skill are Python objects in a download, and a score is one byte.
BYTES_PER_STUDENT_SKILL = 50
# Draws stay in their arrays, so a stored result needs less memory per byte than responses do.
RESULT_BYTES_DIVISOR = 4


def estimate_data_size(db: Session, subject: Assessment | Fit | StoredResultReader) -> int:
    """Estimate the unpacked bytes of an assessment's uploads, or of a fit's result."""
    if isinstance(subject, Assessment):
        quizzes = subject.quizzes
        student_count = sum(quiz.students or 0 for quiz in quizzes)
        item_count = sum(quiz.questions or 0 for quiz in quizzes)
        joined_cell_count = student_count * item_count
        if joined_cell_count > MAX_INLINE_SIZE:
            return joined_cell_count
        return sum(_estimate_upload_size(db, quiz) for quiz in quizzes)
    reader = results.find_result_reader(db, subject) if isinstance(subject, Fit) else subject
    return _estimate_result_size(reader) if reader else 0


def estimate_total_size(db: Session, assessment: Assessment) -> int:
    """The larger of an assessment's uploads and its largest result."""
    fits = db.scalars(select(Fit).where(Fit.assessment_id == assessment.id)).all()
    return max([estimate_data_size(db, assessment), *(estimate_data_size(db, fit) for fit in fits)])


def _estimate_upload_size(db: Session, quiz: Quiz) -> int:
    """The upload may contain columns and worksheets that `quiz.choices` excludes."""
    first_chunk_size = select(func.length(Quiz.first_chunk)).where(Quiz.id == quiz.id)
    remaining_chunk_sizes = select(func.length(QuizChunk.content)).where(QuizChunk.quiz_id == quiz.id)
    stored_size = sum(db.scalars(first_chunk_size.union_all(remaining_chunk_sizes)))
    return stored_size if stored_size > MAX_INLINE_SIZE else archive.get_unpacked_size(quiz.upload)


def _estimate_result_size(reader: StoredResultReader) -> int:
    row_count = reader.student_count * max(len(reader.occasions), 1)
    student_size = row_count * (len(reader.q.rows) + BYTES_PER_STUDENT_SKILL * len(reader.q.skills))
    first_chunk_size = select(func.length(ResultPart.first_chunk)).filter_by(
        result_id=reader.id, name="result"
    )
    remaining_chunk_sizes = select(func.length(ResultPartChunk.content)).filter_by(
        result_id=reader.id, name="result"
    )
    return max(
        student_size,
        sum(reader.db.scalars(first_chunk_size.union_all(remaining_chunk_sizes))) // RESULT_BYTES_DIVISOR,
    )
