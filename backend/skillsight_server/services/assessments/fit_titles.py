"""Builds the title of each fit from the latest quiz that it includes."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, StoredResult


class FitTitle(NamedTuple):
    """`quiz_name` is None if the fit's only quiz has been removed."""

    quiz_name: str | None
    quiz_date: datetime.date | None
    quiz_count: int


def build_fit_titles(db: Session, assessment: Assessment, fits: Sequence[Fit]) -> dict[str, FitTitle]:
    """Return the titles by fit id. A result with several occasions uses its stored occasion names."""
    query = select(StoredResult.fit_id, StoredResult.header["occasions"])
    occasions_by_fit = dict(db.execute(query.where(StoredResult.fit_id.in_([fit.id for fit in fits]))).all())
    dates_by_quiz_name = {
        quiz.name: datetime.date.fromisoformat(quiz.date) for quiz in assessment.quizzes if quiz.date
    }
    titles = {}
    for fit in fits:
        quiz_names = occasions_by_fit.get(fit.id) or [
            quiz.name for quiz in assessment.quizzes if quiz.created_at <= fit.created_at
        ]
        titles[fit.id] = (
            FitTitle(quiz_names[-1], dates_by_quiz_name.get(quiz_names[-1]), len(quiz_names))
            if quiz_names
            else FitTitle(None, None, 1)
        )
    return titles
