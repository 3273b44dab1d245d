"""The job queue's tables. They hold all job state; a broker only notifies the workers."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, attribute_keyed_dict, mapped_column, relationship

from skillsight_server.models.base import Base, Entity, create_cascade_foreign_key
from skillsight_server.models.chunks import ChunkedBytes, JobFileChunk, create_chunk_relationship
from skillsight_server.models.users import User

ACTIVE_STATES = ("queued", "running")


class JobFile(Base):
    """An input file of a job, such as a raw upload. It is deleted when the job ends in any state."""

    __tablename__ = "job_files"

    job_id: Mapped[str] = create_cascade_foreign_key("jobs", primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    first_chunk: Mapped[bytes] = mapped_column("content")

    remaining_chunks: Mapped[list[JobFileChunk]] = create_chunk_relationship(JobFileChunk)
    content = ChunkedBytes(JobFileChunk)


class Job(Entity):
    """A queued task. `state` goes from queued through running to done, failed or cancelled.

    `seconds` is the estimated duration, and `crash_count` counts the worker crashes during the job.
    `claim` is incremented whenever a worker claims the job; only the latest claim may finish it.
    """

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "owner_id", "lane", "started_at"),)

    kind: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    owner_id: Mapped[str] = create_cascade_foreign_key("users")
    assessment_id: Mapped[str | None] = create_cascade_foreign_key("assessments")
    fit_id: Mapped[str | None] = create_cascade_foreign_key("fits")
    parent_id: Mapped[str | None] = create_cascade_foreign_key("jobs")
    position: Mapped[int] = mapped_column(default=0)
    queue_name: Mapped[str] = mapped_column("lane")
    seconds: Mapped[float]

    state: Mapped[str] = mapped_column(index=True)
    stage: Mapped[str] = mapped_column(default="")
    progress_fraction: Mapped[float] = mapped_column("share", default=0.0)
    outcome: Mapped[dict[str, Any] | None]
    error: Mapped[str | None]

    claim: Mapped[int] = mapped_column(default=0)
    crash_count: Mapped[int] = mapped_column("losses", default=0)
    started_at: Mapped[datetime | None]
    heartbeat_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]

    owner: Mapped[User] = relationship()
    children: Mapped[list[Job]] = relationship(order_by="Job.position", passive_deletes="all")
    files: Mapped[dict[str, JobFile]] = relationship(
        collection_class=attribute_keyed_dict("key"), passive_deletes="all"
    )

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES


class Worker(Entity):
    """One slot of a running worker, for the admin page and the readiness check."""

    __tablename__ = "workers"

    host: Mapped[str]
    queue_name: Mapped[str] = mapped_column("lane")
    seen_at: Mapped[datetime]
