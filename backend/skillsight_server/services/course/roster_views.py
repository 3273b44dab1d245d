"""Reads the student list one page at a time, so that the cost does not depend on the size of the course."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from skillsight.errors import InputError
from skillsight.reading.roster_file import MAX_ROSTER_SIZE
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, CourseStudent
from skillsight_server.services.identity.directory import RosterSummary, Spelling, format_search_text
from skillsight_server.services.identity.proposals import PairReason, Proposal
from skillsight_server.services.pagination import clamp_page

PAGE_SIZE = 30
PROPOSAL_PAGE_SIZE = 10
MAX_STUDENT_ID = 2**63 - 1
_MAX_SEARCH_WORD_COUNT = 10
UNKNOWN_STUDENT_MESSAGE = "The roster has no such student. They may have been paired or deleted since."


class RosterStudent(BaseModel):
    student_id: int = Field(description="Stays the same through imports, corrections and new quizzes.")
    label: str = Field(description="The student's `id` in new results.")
    name: str
    email: str
    identifiers: dict[str, str] = Field(description="Export and LMS ids, by their column's heading.")
    class_name: str
    teacher: str = ""
    is_imported: bool = Field(description="Whether a roster file lists the student.")
    quiz_count: int


class QuizRow(BaseModel):
    quiz: int = Field(description="The quiz's number, from 1.")
    quiz_name: str
    label: str
    name: str


class StudentDetails(RosterStudent):
    rows: list[QuizRow] = Field(description="How each quiz's file names the student.")


class SchoolClass(BaseModel):
    name: str
    teacher: str
    student_count: int


class RosterPage(BaseModel):
    total: int = Field(description="The number of students who match the filters.")
    page: int
    page_count: int
    students: list[RosterStudent]
    classes: list[SchoolClass]


class ProposedPair(BaseModel):
    students: tuple[RosterStudent, RosterStudent]
    reason: PairReason
    is_clear: bool = Field(description="The names differ only in accents or order, and match nobody else's.")


class ProposalPage(BaseModel):
    total: int
    clear_count: int
    page: int
    page_count: int
    proposals: list[ProposedPair]


def get_summary(assessment: Assessment) -> RosterSummary:
    return RosterSummary.model_validate(assessment.roster.summary if assessment.roster else {})


def check_roster_size(assessment: Assessment) -> None:
    if get_summary(assessment).is_too_large:
        raise InputError(f"A roster holds up to {MAX_ROSTER_SIZE:,} students, and this assessment has more.")


def list_classes(assessment: Assessment) -> list[SchoolClass]:
    summary = get_summary(assessment)
    teachers = summary.file_teachers | (assessment.roster.teachers if assessment.roster else {})
    return [
        SchoolClass(name=name, teacher=teachers.get(name, ""), student_count=student_count)
        for name, student_count in summary.class_sizes.items()
        if name
    ]


def list_students(
    db: Session,
    assessment: Assessment,
    search: str = "",
    class_name: str = "",
    is_imported: bool | None = None,
    page: int = 1,
    page_size: int = PAGE_SIZE,
) -> RosterPage:
    """Return one page in alphabetical order. Each word of `search` must be in a name, an id or an email."""
    conditions = [CourseStudent.assessment_id == assessment.id]
    search_words = format_search_text(search).split()[:_MAX_SEARCH_WORD_COUNT]
    conditions += [CourseStudent.search_text.contains(word) for word in search_words]
    if class_name:
        conditions.append(CourseStudent.class_name == class_name)
    if is_imported is not None:
        conditions.append(CourseStudent.is_imported == is_imported)
    total_count = db.scalars(select(func.count()).where(*conditions)).one()
    page, page_count = clamp_page(page, total_count, page_size)
    query = select(CourseStudent).where(*conditions).order_by(CourseStudent.position)
    students = db.scalars(query.offset((page - 1) * page_size).limit(page_size)).all()
    return RosterPage(
        total=total_count,
        page=page,
        page_count=page_count,
        students=_build_roster_students(assessment, students),
        classes=list_classes(assessment),
    )


def load_students(db: Session, assessment: Assessment) -> dict[int, CourseStudent]:
    """Return all students by id, in alphabetical order."""
    query = select(CourseStudent).filter_by(assessment_id=assessment.id).order_by(CourseStudent.position)
    return {student.student_id: student for student in db.scalars(query)}


def get_student(db: Session, assessment: Assessment, student_id: int) -> CourseStudent:
    is_in_range = 0 <= student_id <= MAX_STUDENT_ID
    if not is_in_range or (student := db.get(CourseStudent, (assessment.id, student_id))) is None:
        raise NotFound(UNKNOWN_STUDENT_MESSAGE)
    return student


def get_spellings(student: CourseStudent) -> list[Spelling]:
    return [Spelling.model_validate(spelling) for spelling in student.spellings]


def get_student_details(db: Session, assessment: Assessment, student_id: int) -> StudentDetails:
    student = get_student(db, assessment, student_id)
    spellings = {quiz_id: spelling for spelling in get_spellings(student) for quiz_id in spelling.quiz_ids}
    rows = [
        QuizRow(quiz=quiz.position + 1, quiz_name=quiz.name, label=spelling.label, name=spelling.name)
        for quiz in assessment.quizzes
        if (spelling := spellings.get(quiz.id))
    ]
    return StudentDetails(**_build_roster_students(assessment, [student])[0].model_dump(), rows=rows)


def get_proposals(assessment: Assessment) -> list[Proposal]:
    return list(map(Proposal._make, assessment.roster.proposals if assessment.roster else ()))


def list_proposals(db: Session, assessment: Assessment, page: int = 1) -> ProposalPage:
    proposals = get_proposals(assessment)
    page, page_count = clamp_page(page, len(proposals), PROPOSAL_PAGE_SIZE)
    page_proposals = proposals[(page - 1) * PROPOSAL_PAGE_SIZE : page * PROPOSAL_PAGE_SIZE]
    student_ids = {student_id for proposal in page_proposals for student_id in proposal[:2]}
    query = select(CourseStudent).filter_by(assessment_id=assessment.id)
    rows = db.scalars(query.where(CourseStudent.student_id.in_(student_ids))).all()
    students = {student.student_id: student for student in _build_roster_students(assessment, rows)}
    return ProposalPage(
        total=len(proposals),
        clear_count=sum(proposal.is_clear for proposal in proposals),
        page=page,
        page_count=page_count,
        proposals=[
            ProposedPair(students=(students[first_id], students[second_id]), reason=reason, is_clear=is_clear)
            for first_id, second_id, reason, is_clear in page_proposals
            if first_id in students and second_id in students  # Another request may have committed since.
        ],
    )


def _build_roster_students(assessment: Assessment, students: Sequence[CourseStudent]) -> list[RosterStudent]:
    teachers = {school_class.name: school_class.teacher for school_class in list_classes(assessment)}
    return [
        RosterStudent.model_validate(student, from_attributes=True).model_copy(
            update={"teacher": teachers.get(student.class_name, "")}
        )
        for student in students
    ]
