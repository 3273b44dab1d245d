"""Selects the one fit of an assessment that its term links show."""

import datetime

from pydantic import BaseModel, Field

from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, Publication, User, get_utc_now
from skillsight_server.services import audit, results
from skillsight_server.services.assessments.fit_titles import build_fit_titles
from skillsight_server.services.index_backfill import backfill_assessment


class PublishedFit(BaseModel):
    fit_id: str
    published_at: datetime.datetime
    quiz_name: str | None = Field(description="The last quiz in it; null if its only quiz was removed.")
    quiz_date: datetime.date | None

    @property
    def as_of_text(self) -> str:
        """Such as "Week 4, 7 October 2026". An undated quiz gets the date of publication."""
        as_of_date = self.quiz_date or self.published_at
        quiz_label = (
            f"Quiz {self.quiz_name}" if self.quiz_name and self.quiz_name.isdigit() else self.quiz_name
        )
        return ", ".join(filter(None, [quiz_label, f"{as_of_date.day} {as_of_date:%B %Y}"]))


def find_publication(db: Session, assessment: Assessment) -> Publication | None:
    return db.get(Publication, assessment.id)


def find_published_fit(db: Session, assessment: Assessment) -> PublishedFit | None:
    publication = find_publication(db, assessment)
    return describe_publication(db, publication) if publication else None


def describe_publication(db: Session, publication: Publication) -> PublishedFit:
    fit = publication.fit
    title = build_fit_titles(db, fit.assessment, [fit])[fit.id]
    return PublishedFit(
        fit_id=fit.id,
        published_at=publication.published_at.replace(tzinfo=datetime.UTC),
        quiz_name=title.quiz_name,
        quiz_date=title.quiz_date,
    )


def publish_fit(db: Session, user: User, fit: Fit) -> Publication:
    """Raises NotFound if `fit` has no result. Publishing the published fit changes nothing."""
    results.get_result_reader(db, fit)
    publication = find_publication(db, fit.assessment) or Publication(assessment_id=fit.assessment_id)
    if publication.fit_id != fit.id:
        if fit.student_index is None or fit.assessment.roster is None:
            backfill_assessment(db, fit.assessment)
        publication.fit, publication.published_at = fit, get_utc_now()
        db.add(publication)
        db.flush()
        audit.record_action(db, user, "shared", fit.assessment, f"the results {fit.id}, with students")
    return publication


def unpublish_fit(db: Session, user: User, assessment: Assessment) -> None:
    if publication := find_publication(db, assessment):
        description = f"the results {publication.fit_id}, with students"
        audit.record_action(db, user, "unshared", assessment, description)
        db.delete(publication)
