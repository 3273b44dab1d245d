"""Keeps tags, anchors and student pairs valid when quizzes are renamed, reordered, removed or replaced.

These links use assessment-wide names and labels, which depend on the order and the names of the quizzes.
They are read as equivalence classes before a change, and expressed in the new names after it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from skillsight.data import Dataset, QMatrix
from skillsight.reading import Choices, Responses, add_occasion, build_later_item_names
from skillsight.reading.name_matching import match_by_text
from skillsight.reading.students import GENERATED_ID_PATTERN
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.models import Assessment, Quiz
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.assessments.previews import build_preview
from skillsight_server.services.assessments.tagging_storage import load_tagging, store_tagging
from skillsight_server.services.identity.resolution import StudentResolver


@dataclass(frozen=True)
class _QuizLinks:
    """`items` and `students` map the file's names and labels to the assessment-wide ones."""

    item_suffix: str
    question_texts: dict[str, str | None]
    items: dict[str, str]
    students: dict[str, str]
    is_confirmed: bool


@contextmanager
def preserve_links(assessment: Assessment) -> Iterator[None]:
    """On exit, relink the quizzes and rebuild the previews and the index. The block must not add a quiz."""
    links_by_quiz_id = _read_links(assessment)
    yield
    responses = [_read_quiz(quiz) for quiz in assessment.quizzes]
    anchors, new_names = _relink_items(assessment, responses, links_by_quiz_id)
    student_pairs = _relink_students(assessment, responses, links_by_quiz_id)
    for index, quiz in enumerate(assessment.quizzes):
        matches = quizzes.Matches(anchors=anchors[index], students=student_pairs[index])
        quiz.matches = matches.model_dump() if index and links_by_quiz_id[quiz.id].is_confirmed else None
        quiz.preview = build_preview(responses[index]).model_dump()
    if assessment.tagging:
        _rename_tagged_items(assessment, new_names, links_by_quiz_id)
    quizzes.rebuild_previews_and_index(assessment)


def _read_quiz(quiz: Quiz) -> Responses:
    return deserialize_upload(quiz.upload).read_responses(Choices(**quiz.choices))


def _load_dataset(resolver: StudentResolver, quiz: Quiz, responses: Responses) -> Dataset:
    """The students of `quiz` as `add_occasion` receives them, without items."""
    data = quizzes.build_untagged_dataset(resolver.relabel_students(quiz, responses))
    return replace(data, q=QMatrix((), ()), scores=np.empty((len(data), 0), np.int8), labels={})


def _get_item_suffix(quiz: Quiz) -> str:
    return f" ({quiz.name})" if quiz.position else ""


def _read_links(assessment: Assessment) -> dict[str, _QuizLinks]:
    links_by_quiz_id = {}
    joined_dataset = None
    resolver = StudentResolver(assessment)
    for quiz, item_map in zip(assessment.quizzes, quizzes.map_item_names(assessment), strict=True):
        data = _load_dataset(resolver, quiz, _read_quiz(quiz))
        joined_dataset = _append_students(
            assessment, joined_dataset, data, quiz, quizzes.get_matches(quiz).students
        )
        links_by_quiz_id[quiz.id] = _QuizLinks(
            item_suffix=_get_item_suffix(quiz),
            question_texts={question["item"]: question["label"] for question in quiz.preview["questions"]},
            items=item_map,
            students=dict(zip(data.students, joined_dataset.students[-len(data) :], strict=True)),
            is_confirmed=quiz.matches is not None or not quiz.position,
        )
    return links_by_quiz_id


def _append_students(
    assessment: Assessment,
    joined_dataset: Dataset | None,
    data: Dataset,
    quiz: Quiz,
    student_pairs: Mapping[str, str],
) -> Dataset:
    if joined_dataset is None:
        return data
    return add_occasion(
        joined_dataset, data, quiz.name, students=student_pairs, first=assessment.quizzes[0].name
    )


def _relink_items(
    assessment: Assessment, responses: Sequence[Responses], links_by_quiz_id: Mapping[str, _QuizLinks]
) -> tuple[list[dict[str, str]], dict[str, str]]:
    """Return each quiz's anchors, and the new name of each remaining item by its previous name."""
    anchors_by_quiz = []
    new_names: dict[str, str] = {}
    used_names: list[str] = []
    for quiz, quiz_responses in zip(assessment.quizzes, responses, strict=True):
        quiz_links = links_by_quiz_id[quiz.id]
        question_texts = {item: quiz_responses.labels.get(item) for item in quiz_responses.items}
        previous_names = {
            item: quiz_links.items[previous_item]
            for item, previous_item in match_by_text(question_texts, quiz_links.question_texts).items()
        }
        anchors = {item: new_names[name] for item, name in previous_names.items() if name in new_names}
        item_map = (
            build_later_item_names(used_names, question_texts, quiz.name, anchors)
            if quiz.position
            else {item: item for item in question_texts}
        )
        new_names |= {name: item_map[item] for item, name in previous_names.items()}
        used_names += item_map.values()
        anchors_by_quiz.append(anchors)
    return anchors_by_quiz, new_names


def _relink_students(
    assessment: Assessment, responses: Sequence[Responses], links_by_quiz_id: Mapping[str, _QuizLinks]
) -> list[dict[str, str]]:
    """Return each quiz's pairs. A label that is new to a quiz resolves to its key in another quiz."""
    keys_by_alias = {
        label: key
        for quiz_links in links_by_quiz_id.values()
        for label, key in quiz_links.students.items()
        if not GENERATED_ID_PATTERN.fullmatch(label)
    }
    pairs_by_quiz = []
    joined_labels: dict[str, str] = {}
    joined_dataset = None
    resolver = StudentResolver(assessment)
    for quiz, quiz_responses in zip(assessment.quizzes, responses, strict=True):
        data = _load_dataset(resolver, quiz, quiz_responses)
        previous_keys = links_by_quiz_id[quiz.id].students
        labels_by_key = {
            keys_by_alias[label]: label
            for label in data.students
            if label in keys_by_alias and label not in previous_keys
        }
        labels_by_key |= {previous_keys[label]: label for label in data.students if label in previous_keys}
        student_pairs = {
            label: joined_labels[key]
            for key, label in labels_by_key.items()
            if key in joined_labels and (label != joined_labels[key] or GENERATED_ID_PATTERN.fullmatch(label))
        }
        joined_dataset = _append_students(assessment, joined_dataset, data, quiz, student_pairs)
        new_labels = dict(zip(data.students, joined_dataset.students[-len(data) :], strict=True))
        claimed_labels = set(joined_labels.values())
        joined_labels |= {
            key: new_labels[label]
            for key, label in labels_by_key.items()
            if new_labels[label] not in claimed_labels
        }
        pairs_by_quiz.append(student_pairs)
    return pairs_by_quiz


def _rename_tagged_items(
    assessment: Assessment, new_names: Mapping[str, str], links_by_quiz_id: Mapping[str, _QuizLinks]
) -> None:
    """Rename the stored rows, including those of columns that are currently not read as questions."""
    tagging = load_tagging(assessment)
    stored_items = {row.item for row in tagging.rows}
    previous_items = {item for quiz_links in links_by_quiz_id.values() for item in quiz_links.items.values()}
    current_items = {item for item_map in quizzes.map_item_names(assessment) for item in item_map.values()}
    new_suffixes = {
        links_by_quiz_id[quiz.id].item_suffix: _get_item_suffix(quiz) for quiz in assessment.quizzes
    }
    previous_suffixes = sorted(
        (quiz_links.item_suffix for quiz_links in links_by_quiz_id.values()), key=len, reverse=True
    )
    item_renames = dict(new_names)
    for item in stored_items - previous_items:
        suffix = next((suffix for suffix in previous_suffixes if item.endswith(suffix)), "")
        if (
            suffix in new_suffixes
            and (name := item.removesuffix(suffix) + new_suffixes[suffix]) not in current_items
        ):
            item_renames[item] = name
    if all(item_renames.get(item) == item for item in stored_items):
        return
    tagging.rows = [
        row.model_copy(update={"item": item_renames[row.item]})
        for row in tagging.rows
        if row.item in item_renames
    ]
    tagging.suggestions = [
        suggestion.model_copy(update={"item": item_renames[suggestion.item]})
        for suggestion in tagging.suggestions
        if suggestion.item in item_renames
    ]
    store_tagging(assessment, tagging, stored_items)
