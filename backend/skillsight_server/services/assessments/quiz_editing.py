"""Renames, dates, reorders and removes an assessment's quizzes. The caller holds `lock_assessment`."""

import datetime
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from skillsight.errors import InputError
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Quiz, User
from skillsight_server.services import audit
from skillsight_server.services.assessments import catalogue, quizzes
from skillsight_server.services.assessments.relinking import preserve_links
from skillsight_server.services.delegation import delegate_write
from skillsight_server.services.identity.index import remove_quiz_records


class EntryChanges(BaseModel):
    """Changes to a quiz or to one of its files. What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    date: datetime.date | None = Field(
        default=None, description="A new date also moves it among the dated ones. Null clears the date."
    )
    number: int | None = Field(default=None, ge=1, description="Its new number in the order, from 1.")


def get_quiz_by_id(assessment: Assessment, quiz_id: str) -> Quiz:
    if quiz := next((quiz for quiz in assessment.quizzes if quiz.id == quiz_id), None):
        return quiz
    raise NotFound("This quiz has been removed.")


def update_quiz(db: Session, assessment: Assessment, quiz: Quiz, changes: EntryChanges) -> None:
    name = quiz.name if changes.name is None else catalogue.validate_name(changes.name)
    date = quiz.date
    if "date" in changes.model_fields_set:
        date = changes.date.isoformat() if changes.date else None
    _update_quiz(db, assessment, quiz, name, date, changes.number)


@delegate_write()
def _update_quiz(
    db: Session, assessment: Assessment, quiz: Quiz, name: str, date: str | None, number: int | None
) -> None:
    if name != quiz.name:
        quizzes.check_name_is_unused(assessment, name)
    has_date_changed, quiz.date = date != quiz.date, date
    ordered_quizzes = list(assessment.quizzes)
    if number:
        ordered_quizzes.insert(number - 1, ordered_quizzes.pop(quiz.position))
        _check_date_order(ordered_quizzes, quiz)
    elif has_date_changed:
        ordered_quizzes = _insert_by_date(ordered_quizzes, quiz)
    if name != quiz.name or ordered_quizzes != assessment.quizzes:
        _check_quiz_order(assessment, ordered_quizzes)
        with preserve_links(assessment):
            quiz.name = name
            store_order(db, assessment, ordered_quizzes)


def move_to_date(db: Session, assessment: Assessment, quiz: Quiz) -> None:
    """Move `quiz` to the position that its date requires, if that order is valid."""
    ordered_quizzes = _insert_by_date(assessment.quizzes, quiz)
    if ordered_quizzes != assessment.quizzes and not _find_order_error(assessment, ordered_quizzes):
        with preserve_links(assessment):
            store_order(db, assessment, ordered_quizzes)


@delegate_write()
def remove_quiz(db: Session, user: User, assessment: Assessment, quiz: Quiz) -> None:
    audit.record_action(db, user, "deleted", assessment, "a quiz")
    with preserve_links(assessment):
        store_order(
            db, assessment, [other_quiz for other_quiz in assessment.quizzes if other_quiz is not quiz]
        )
    remove_quiz_records(assessment, quiz)
    if not assessment.quizzes:
        # Without a quiz, the first rebuild kept the index, and resolved links by the removed records.
        quizzes.rebuild_previews_and_index(assessment)


def store_order(db: Session, assessment: Assessment, order: Sequence[Quiz]) -> None:
    """Set `assessment.quizzes` to `order`, which deletes the omitted quizzes."""
    assessment.quizzes = list(order)
    # The unique constraint on `position` is checked per row, so negative values are assigned first.
    for index, quiz in enumerate(order):
        quiz.position = -1 - index
    db.flush()
    for index, quiz in enumerate(order):
        quiz.position = index
    db.flush()


def _insert_by_date(ordered_quizzes: Sequence[Quiz], quiz: Quiz) -> list[Quiz]:
    """Return `ordered_quizzes` with `quiz` at the nearest index that preserves date order."""
    other_quizzes = [other_quiz for other_quiz in ordered_quizzes if other_quiz is not quiz]
    index = quiz.position
    if quiz.date:
        indexed_dates = [
            (other_index, other_quiz.date)
            for other_index, other_quiz in enumerate(other_quizzes)
            if other_quiz.date
        ]
        index = max([index, *(other_index + 1 for other_index, date in indexed_dates if date < quiz.date)])
        index = min([index, *(other_index for other_index, date in indexed_dates if date > quiz.date)])
    return [*other_quizzes[:index], quiz, *other_quizzes[index:]]


def _check_date_order(ordered_quizzes: Sequence[Quiz], quiz: Quiz) -> None:
    index = ordered_quizzes.index(quiz)
    for other_index, other_quiz in enumerate(ordered_quizzes):
        earlier_quiz, later_quiz = (other_quiz, quiz) if other_index < index else (quiz, other_quiz)
        if earlier_quiz.date and later_quiz.date and earlier_quiz.date > later_quiz.date:
            raise InputError(
                f"{earlier_quiz.name} is dated after {later_quiz.name}. "
                "Change or clear a date to put it first."
            )


def _check_quiz_order(assessment: Assessment, ordered_quizzes: Sequence[Quiz]) -> None:
    if ordered_quizzes != assessment.quizzes and (
        error_message := _find_order_error(assessment, ordered_quizzes)
    ):
        raise InputError(error_message)


def _find_order_error(assessment: Assessment, ordered_quizzes: Sequence[Quiz]) -> str | None:
    if unconfirmed_quiz := quizzes.find_unconfirmed_quiz(assessment):
        return f"Confirm the matches of {unconfirmed_quiz.name} before you change the order of the quizzes."
    first_quiz = assessment.quizzes[0]
    if ordered_quizzes[0] is not first_quiz and first_quiz.preview["occasions"]:
        return f"The file of {first_quiz.name} holds several quizzes, so it has to stay first."
    return None
