"""An assessment's published fit, and the term links that resolve to it."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillsight_server.models.assessments import Assessment
from skillsight_server.models.base import Base, Entity, create_cascade_foreign_key
from skillsight_server.models.fits import Fit
from skillsight_server.models.users import User


class Publication(Base):
    """The fit that the assessment's term links show. Deleting the fit deletes this row."""

    __tablename__ = "publications"

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments", primary_key=True)
    fit_id: Mapped[str] = create_cascade_foreign_key("fits")
    published_at: Mapped[datetime]

    fit: Mapped[Fit] = relationship()


class TermLink(Entity):
    """Grants access to one student's report in whichever fit is published.

    `student_id`, `record_ids` and `name_digests` are the student's `StudentSnapshot` at the link's creation.
    """

    __tablename__ = "term_links"

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments")
    student_id: Mapped[int] = mapped_column(BigInteger)
    record_ids: Mapped[list[Any]]
    name_digests: Mapped[list[str]]
    creator_id: Mapped[str] = create_cascade_foreign_key("users")
    digest: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]

    assessment: Mapped[Assessment] = relationship()
    creator: Mapped[User] = relationship()
