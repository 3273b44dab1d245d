"""Form submissions that were already processed."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from skillsight_server.models.base import Base


class SubmissionRecord(Base):
    """`digest` and the encryption key of `outcome` both derive from the request, which is not stored."""

    __tablename__ = "submissions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(index=True)
    outcome: Mapped[bytes]
