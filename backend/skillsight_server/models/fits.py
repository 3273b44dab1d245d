"""Model fits."""

from typing import Any

from sqlalchemy.orm import Mapped, mapped_column, relationship

from skillsight_server.models.assessments import Assessment
from skillsight_server.models.base import Entity, create_cascade_foreign_key
from skillsight_server.models.jobs import Job
from skillsight_server.models.student_indexes import FitStudentIndex
from skillsight_server.models.versioned_json import VersionedJson


class Fit(Entity):
    """One model fitted to an assessment, or one scoring of it against a calibration.

    `skill_notes` is {skill: {description, next_step, id, after}} at the time of the request.
    `thresholds` has the classification thresholds {not_yet, mastered}, and is empty for the defaults.
    `input_comparison` caches how the fitted data differ from the current data of the assessment.
    """

    __tablename__ = "fits"

    assessment_id: Mapped[str] = create_cascade_foreign_key("assessments")
    options: Mapped[dict[str, Any]] = mapped_column(VersionedJson("set of fit options", 1))
    skill_notes: Mapped[dict[str, Any]] = mapped_column(default=dict)
    thresholds: Mapped[dict[str, Any]] = mapped_column("cuts", default=dict)
    input_comparison: Mapped[dict[str, Any] | None]

    assessment: Mapped[Assessment] = relationship()
    student_index: Mapped[FitStudentIndex | None] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )
    job: Mapped[Job | None] = relationship(
        primaryjoin="and_(Job.fit_id == Fit.id, Job.kind.in_(['fit', 'score']))", viewonly=True
    )
