"""An assessment's roster, the student list derived from it, and the tags copied from an earlier course."""

from typing import Any

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from skillsight_server.models.base import Base, create_cascade_foreign_key
from skillsight_server.models.versioned_json import VersionedJson


class StoredRoster(Base):
    """`content` and `teachers` (by class) are the user's data, and `revision` increments on each edit.

    `summary` and `proposals` are derived, like the assessment's `CourseStudent` rows.
    """

    __tablename__ = "rosters"

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments", primary_key=True)
    revision: Mapped[int]
    teachers: Mapped[dict[str, Any]]
    summary: Mapped[dict[str, Any]]
    proposals: Mapped[list[Any]] = mapped_column(deferred=True)
    content: Mapped[dict[str, Any]] = mapped_column(VersionedJson("roster", 1), deferred=True)


class CourseStudent(Base):
    """A student who is on the roster or in a quiz. services/identity/directory.py rebuilds these rows.

    `student_id` and `label` are those of the student index. `position` is the alphabetical rank.
    `identifiers` has the export and LMS ids by column header. `spellings` is a list of `Spelling`.
    """

    __tablename__ = "course_students"
    __table_args__ = (Index("ix_course_students_assessment_id_position", "assessment_id", "position"),)

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments", primary_key=True)
    student_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    position: Mapped[int]
    search_text: Mapped[str]
    class_name: Mapped[str]
    label: Mapped[str]
    name: Mapped[str]
    email: Mapped[str]
    is_imported: Mapped[bool]
    quiz_count: Mapped[int]
    identifiers: Mapped[dict[str, Any]]
    spellings: Mapped[list[Any]]


class StoredQuestionBank(Base):
    """The tagged questions of the course that the assessment was copied from."""

    __tablename__ = "question_banks"

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments", primary_key=True)
    content: Mapped[dict[str, Any]] = mapped_column(VersionedJson("question bank", 1))
