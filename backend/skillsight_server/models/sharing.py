"""Access grants, student report links and the audit log."""

from datetime import datetime

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillsight_server.models.assessments import Assessment
from skillsight_server.models.base import Entity, create_cascade_foreign_key
from skillsight_server.models.fits import Fit
from skillsight_server.models.users import User, UserTeam


class AssessmentShare(Entity):
    """Grants one user or one team the role of viewer or editor."""

    __tablename__ = "shares"
    __table_args__ = (
        UniqueConstraint("assessment_id", "user_id"),
        UniqueConstraint("assessment_id", "team_id"),
    )

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments")
    user_id: Mapped[str | None] = create_cascade_foreign_key("users")
    team_id: Mapped[str | None] = create_cascade_foreign_key("teams")
    role: Mapped[str]

    user: Mapped[User | None] = relationship()
    team: Mapped[UserTeam | None] = relationship()

    @property
    def grantee_label(self) -> str:
        return self.user.label if self.user else f"the team {self.team and self.team.name}"


class StudentReportLink(Entity):
    """Grants access to the report of one student.

    `student` is the label in the fit and `student_id` the internal id. `student_id` and `student_name` are
    None until the backfill has indexed the fit.
    """

    __tablename__ = "student_links"

    fit_id: Mapped[str] = create_cascade_foreign_key("fits")
    student: Mapped[str]
    student_id: Mapped[int | None] = mapped_column(BigInteger)
    student_name: Mapped[str | None]
    creator_id: Mapped[str] = create_cascade_foreign_key("users")
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]

    fit: Mapped[Fit] = relationship()
    creator: Mapped[User] = relationship()

    @property
    def assessment(self) -> Assessment:
        return self.fit.assessment

    @property
    def creator_name(self) -> str:
        return self.creator.name


class AuditEntry(Entity):
    """Outlives the rows that it refers to, so it has no foreign keys and holds no student data.

    `description` identifies the object of the action.
    """

    __tablename__ = "audit"
    __table_args__ = (Index(None, "assessment_id", "created_at"), Index(None, "created_at"))

    user_id: Mapped[str | None]
    actor_label: Mapped[str] = mapped_column("who")
    action: Mapped[str]
    description: Mapped[str] = mapped_column("what")
    assessment_id: Mapped[str | None]
    assessment_name: Mapped[str | None]
