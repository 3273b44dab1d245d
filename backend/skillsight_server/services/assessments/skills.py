"""Edits an assessment's tagging, imports it from a file, or copies it from another assessment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skillsight.data import Dataset
from skillsight.errors import InputError
from skillsight.reading import File, build_q_table, propose_anchors
from skillsight_server.database import Session
from skillsight_server.errors import Conflict, NotFound
from skillsight_server.models import Assessment, Quiz, User
from skillsight_server.services import visibility
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.assessments.previews import Question
from skillsight_server.services.assessments.quizzes import Matches
from skillsight_server.services.assessments.tagging import Review, Tagging
from skillsight_server.services.assessments.tagging_storage import assign_skill_ids, store_tagging
from skillsight_server.services.delegation import delegate_write

STALE_REVISION_MESSAGE = "The skills were changed elsewhere since this page was opened. Reload it to go on."


def save_tagging(
    assessment: Assessment, tagging: Tagging, notices: Sequence[str] = (), review: Review | None = None
) -> None:
    """Replace the tagging. The caller holds `lock_assessment`. Raises Conflict if the revision is stale."""
    current_tagging = quizzes.get_tagging(assessment)
    items = {row.item: row.item for row in current_tagging.rows}
    assign_skill_ids(tagging.skills, current_tagging.skills)
    if tagging.revision not in (None, current_tagging.revision):
        if _has_same_content(tagging, current_tagging, items):
            return  # A retry of a save that was stored, but whose response was lost.
        raise Conflict(STALE_REVISION_MESSAGE)
    updated_tagging = tagging.validate_for_items(items)
    updated_tagging.notices = list(notices)
    updated_tagging.review = review or current_tagging.review
    if updated_tagging.steps == current_tagging.steps:
        store_tagging(assessment, updated_tagging, items)
    else:
        _store_and_rescore(assessment, updated_tagging, list(items), current_tagging.revision)


@delegate_write()
def _store_and_rescore(
    assessment: Assessment, tagging: Tagging, items: list[str], base_revision: int | None
) -> None:
    """Steps change the scores. A job runs this after the request has released the lock."""
    if quizzes.get_tagging(assessment).revision != base_revision:
        raise Conflict(STALE_REVISION_MESSAGE)
    store_tagging(assessment, tagging, items)
    quizzes.rebuild_previews_and_index(assessment)


def _has_same_content(tagging: Tagging, current_tagging: Tagging, items: dict[str, str]) -> bool:
    try:
        normalized_tagging = tagging.validate_for_items(items).select_items(items)
    except InputError:
        return False
    fields = {"skills", "rows", "suggestions"}
    return normalized_tagging.model_dump(include=fields) == current_tagging.model_dump(include=fields)


def import_q_matrix(assessment: Assessment, quiz: Quiz, file: File) -> None:
    """Tag `quiz` from the Q-matrix `file`. For a plain table, it also selects the item columns."""
    responses = quizzes.read_with_q_matrix(quiz, file)
    assert responses.q
    quizzes.update_import_options(
        assessment, quiz, {} if responses.exported else {"questions": list(responses.headings.values())}
    )
    item_map = quizzes.map_item_names(assessment)[quiz.position]
    imported_tagging = Tagging.from_q_matrix(responses.q).select_items(
        {item_map[header]: item for item, header in responses.headings.items()}
    )
    preview_notices = quizzes.get_preview(quiz).notices
    save_tagging(
        assessment,
        quizzes.get_tagging(assessment).merge_tagging(imported_tagging),
        [notice for notice in responses.notices if notice not in preview_notices],
    )


def copy_tagging(db: Session, user: User, assessment: Assessment, source_id: str, by_name: bool) -> None:
    """Copy the skills of the assessment `source_id`, and the Q-matrix rows of the items that match."""
    source = db.scalar(visibility.select_visible_assessments(user).where(Assessment.id == source_id))
    if source is None:
        raise NotFound
    source_questions = quizzes.list_questions(source)
    questions = quizzes.list_questions(assessment)
    source_tagging = quizzes.get_tagging(source)
    tagged_items = source_tagging.tagged_items
    item_matches = {
        item: match
        for item, match in match_questions(source_questions, questions, by_name).items()
        if match in tagged_items
    }
    notice = (
        f"The skills of {source.name} were copied, "
        f"with the ticks of {len(item_matches)} of {len(questions)} questions."
    )
    if not by_name and not _have_labels(source_questions, questions):
        notice += " There is no wording to compare. If it is the same quiz, copy again by question number."
    elif len(item_matches) < len(questions):
        notice += " The others match none of its tagged questions."
    save_tagging(
        assessment,
        quizzes.get_tagging(assessment).merge_tagging(source_tagging.select_items(item_matches)),
        [notice],
    )


def build_q_template(assessment: Assessment, quiz: Quiz) -> dict[str, list[Any]]:
    """Return the current Q-matrix of `quiz` as a table that can be edited and uploaded."""
    item_map = quizzes.map_item_names(assessment)[quiz.position]
    labels = {
        question.item: question.label for question in quizzes.get_preview(quiz).questions if question.label
    }
    return build_q_table(
        list(item_map), labels, quizzes.get_tagging(assessment).select_items(item_map).to_q_matrix()
    )


def propose_matches(assessment: Assessment, quiz: Quiz, by_name: bool) -> Matches:
    """Propose anchors and student matches for confirmation. Equal item names count only with `by_name`."""
    preview = quizzes.get_preview(quiz)
    if preview.overlap is None:
        raise InputError("The first quiz has nothing earlier to match.")
    anchors = match_questions(quizzes.list_questions(assessment, quiz), preview.questions, by_name)
    return Matches(anchors=anchors, students=preview.overlap.proposed_matches)


def match_questions(
    earlier_questions: list[Question], later_questions: list[Question], by_name: bool
) -> dict[str, str]:
    """Map `later_questions` to `earlier_questions` by text or, with `by_name`, by name."""
    if not by_name and not _have_labels(earlier_questions, later_questions):
        return {}

    def build_empty_dataset(questions: list[Question]) -> Dataset:
        q = Tagging().select_items({question.item: question.item for question in questions}).to_q_matrix()
        labels = {question.item: question.label for question in questions if question.label and not by_name}
        return Dataset([], np.empty((0, len(questions)), np.int8), q, labels=labels)

    return propose_anchors(build_empty_dataset(earlier_questions), build_empty_dataset(later_questions))


def _have_labels(earlier_questions: list[Question], later_questions: list[Question]) -> bool:
    return all(
        any(question.label for question in questions) for questions in (earlier_questions, later_questions)
    )
