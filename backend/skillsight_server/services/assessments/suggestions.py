"""Classifies and stores the Q-matrix changes that an analysis of a fit suggested."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from skillsight.errors import format_list
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Fit
from skillsight_server.services.assessments import fits, quizzes, skills
from skillsight_server.services.assessments.tagging import Review, Suggestion, Tagging


class SuggestionStatus(NamedTuple):
    """`pending` uses the current skill names. `obsolete` refers to a deleted skill, question or row."""

    pending: list[Suggestion]
    accepted: list[Suggestion]
    obsolete: list[Suggestion]


def classify_suggestions(
    tagging: Tagging, suggestions: Iterable[Suggestion], fit: Fit | None
) -> SuggestionStatus:
    """`suggestions` name the skills as `fit` did or, without a fit, as `tagging` does."""
    names_by_id = {skill.id: skill.name for skill in tagging.skills}
    names_by_casefolded_name = {skill.name.casefold(): skill.name for skill in tagging.skills}
    rows_by_item = tagging.group_rows_by_item()
    status = SuggestionStatus([], [], [])
    for suggestion in suggestions:
        skill_id = fit.skill_notes.get(suggestion.skill, {}).get("id", suggestion.skill) if fit else None
        name = (
            names_by_id.get(skill_id)
            or names_by_casefolded_name.get(suggestion.skill.casefold())
            or names_by_id.get(suggestion.skill)
        )
        rows = [row for row in rows_by_item.get(suggestion.item, []) if suggestion.applies_to(row)]
        if name is None or not rows:
            status.obsolete.append(suggestion)
        elif all(row.needs.get(name, 0) == suggestion.level for row in rows):
            status.accepted.append(suggestion)
        else:
            status.pending.append(suggestion.model_copy(update={"skill": name}))
    return status


def classify_analysis_suggestions(fit: Fit, analysis_result: dict[str, Any]) -> SuggestionStatus:
    suggestions = map(Suggestion.model_validate, analysis_result["suggestions"])
    return classify_suggestions(quizzes.get_tagging(fit.assessment), suggestions, fit)


def add_suggestions(
    db: Session, assessment: Assessment, suggestions: list[Suggestion], fit_id: str | None
) -> None:
    """Store the pending `suggestions` in the tagging. `fit_id` is the fit that was validated."""
    fit = db.get(Fit, fit_id) if fit_id else None
    if fit_id and (fit is None or fit.assessment_id != assessment.id):
        raise NotFound("This assessment has no such fit.")
    tagging = quizzes.get_tagging(assessment)
    status = classify_suggestions(tagging, suggestions, fit)
    notices = []
    if status.accepted:
        notices.append(f"Already in the grid: {_describe_suggestions(status.accepted)}.")
    if status.obsolete:
        descriptions = _describe_suggestions(status.obsolete)
        notices.append(f"Left out, as the skill or the question is not in the grid: {descriptions}.")
    tagging.suggestions = status.pending
    latest_fit = fits.find_latest_fit(db, assessment)
    review = Review(fit_id=fit_id, latest_fit_id=latest_fit.id if latest_fit else None)
    skills.save_tagging(assessment, tagging, notices, review)


def find_validated_fit(db: Session, assessment: Assessment) -> Fit | None:
    """The fit whose suggestions were last reviewed, until another fit finishes."""
    review, latest_fit = quizzes.get_tagging(assessment).review, fits.find_latest_fit(db, assessment)
    if review and review.fit_id and review.latest_fit_id == (latest_fit and latest_fit.id):
        return db.get(Fit, review.fit_id)
    return None


def _describe_suggestions(suggestions: list[Suggestion]) -> str:
    return format_list(f"“{suggestion.skill}” for {suggestion.item}" for suggestion in suggestions)
