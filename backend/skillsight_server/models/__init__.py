"""The SQLAlchemy models."""

from skillsight_server.models.assessments import Assessment, Quiz
from skillsight_server.models.base import Base, Entity, get_utc_now
from skillsight_server.models.fits import Fit
from skillsight_server.models.jobs import Job, JobFile, Worker
from skillsight_server.models.mappings import MappingDraft, SavedMapping
from skillsight_server.models.publishing import Publication, TermLink
from skillsight_server.models.results import ReportFile, ResultPart, StoredResult
from skillsight_server.models.rosters import CourseStudent, StoredQuestionBank, StoredRoster
from skillsight_server.models.sharing import AssessmentShare, AuditEntry, StudentReportLink
from skillsight_server.models.student_indexes import AssessmentStudentIndex, FitStudentIndex
from skillsight_server.models.submissions import SubmissionRecord
from skillsight_server.models.users import Credential, SignInAttempt, TeamMember, User, UserTeam

__all__ = [
    "Assessment",
    "AssessmentShare",
    "AssessmentStudentIndex",
    "AuditEntry",
    "Base",
    "CourseStudent",
    "Credential",
    "Entity",
    "Fit",
    "FitStudentIndex",
    "Job",
    "JobFile",
    "MappingDraft",
    "Publication",
    "Quiz",
    "ReportFile",
    "ResultPart",
    "SavedMapping",
    "SignInAttempt",
    "StoredQuestionBank",
    "StoredResult",
    "StoredRoster",
    "StudentReportLink",
    "SubmissionRecord",
    "TeamMember",
    "TermLink",
    "User",
    "UserTeam",
    "Worker",
    "get_utc_now",
]
