"""Reads an assessment's uploads, and combines them into one Dataset.

A quiz names its items as its file does. The tagging uses assessment-wide names, in which the items of a later
quiz are renamed unless they are anchors.
"""

import datetime
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from pydantic import BaseModel, Field

from skillsight.data import Dataset, QMatrix
from skillsight.errors import InputError
from skillsight.reading import Choices, File, Responses, Upload, add_occasion, build_later_item_names
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.models import Assessment, Quiz
from skillsight_server.services.assessments.previews import Preview, Question, build_preview, compute_overlap
from skillsight_server.services.assessments.quiz_uploads import find_export_date, store_upload
from skillsight_server.services.assessments.retagging import find_previous_names
from skillsight_server.services.assessments.tagging import Tagging
from skillsight_server.services.assessments.tagging_storage import load_tagging, store_tagging
from skillsight_server.services.delegation import delegate_write
from skillsight_server.services.identity.directory import DirectoryBuilder
from skillsight_server.services.identity.index import QuizRows, update_index
from skillsight_server.services.identity.resolution import StudentResolver


class Matches(BaseModel):
    anchors: dict[str, str] = Field(
        default={}, description="The earlier question that each later one repeats."
    )
    students: dict[str, str] = Field(
        default={}, description="A later student's earlier id, where the two differ."
    )


def get_preview(quiz: Quiz) -> Preview:
    return Preview.model_validate(quiz.preview)


def get_matches(quiz: Quiz) -> Matches:
    return Matches.model_validate(quiz.matches or {})


def find_unconfirmed_quiz(assessment: Assessment) -> Quiz | None:
    return next((quiz for quiz in assessment.quizzes[1:] if quiz.matches is None), None)


def map_item_names(assessment: Assessment) -> list[dict[str, str]]:
    """Return, for each quiz, the mapping from its file's item names to the assessment-wide names."""
    item_maps: list[dict[str, str]] = []
    for quiz in assessment.quizzes:
        file_items = [question["item"] for question in quiz.preview["questions"]]
        if item_maps:
            earlier_items = [item for item_map in item_maps for item in item_map.values()]
            anchors = get_matches(quiz).anchors
            item_maps.append(build_later_item_names(earlier_items, file_items, quiz.name, anchors))
        else:
            item_maps.append({item: item for item in file_items})
    return item_maps


def list_questions(assessment: Assessment, before: Quiz | None = None) -> list[Question]:
    """Return the distinct questions of all quizzes, or of those that precede `before`."""
    questions: dict[str, Question] = {}
    for quiz, item_map in zip(assessment.quizzes, map_item_names(assessment), strict=True):
        if quiz is before:
            break
        for question in quiz.preview["questions"]:
            name = item_map[question["item"]]
            questions.setdefault(name, Question(**question | {"item": name}))
    return list(questions.values())


def get_tagging(assessment: Assessment) -> Tagging:
    """Return the tagging with at least one row for each current item, and none for other items."""
    items = {name: name for item_map in map_item_names(assessment) for name in item_map.values()}
    tagging = load_tagging(assessment).select_items(items)
    tagging.suggestions = [suggestion for suggestion in tagging.suggestions if suggestion.item in items]
    return tagging


def add_quiz(
    assessment: Assessment, upload: Upload, name: str | None = None, choices: Mapping[str, Any] | None = None
) -> Quiz:
    """Append a quiz. Its preview is empty until `rebuild_previews_and_index` runs."""
    if unconfirmed_quiz := find_unconfirmed_quiz(assessment):
        raise InputError(f"Confirm or remove {unconfirmed_quiz.name} before you add another quiz.")
    name = name or generate_quiz_name(assessment)
    check_name_is_unused(assessment, name)
    quiz = Quiz(
        position=len(assessment.quizzes),
        name=name,
        choices=dict(choices or {}),
        preview={"questions": []},
        students=0,
        questions=0,
    )
    store_upload(quiz, upload)
    quiz.date = find_export_date(quiz)
    assessment.quizzes.append(quiz)
    return quiz


def generate_quiz_name(assessment: Assessment) -> str:
    names = (f"Quiz {number}" for number in count(len(assessment.quizzes) + 1))
    used_names = _list_used_names(assessment)
    return next(name for name in names if name not in used_names)


def check_name_is_unused(assessment: Assessment, name: str) -> None:
    if name in _list_used_names(assessment):
        raise InputError(f"There is a quiz called {name} already. Give this one another name.")


def _list_used_names(assessment: Assessment) -> set[str]:
    first_occasions = assessment.quizzes[0].preview["occasions"] if assessment.quizzes else []
    return {*first_occasions, *(quiz.name for quiz in assessment.quizzes)}


@delegate_write()
def update_import_options(assessment: Assessment, quiz: Quiz, form_values: Mapping[str, Any]) -> None:
    """Merge `form_values` into `quiz.choices`. An empty value resets an option to its default."""
    previous_options = Choices(**quiz.choices)
    import_options = previous_options.merge_form_values(form_values)
    if form_values.get("key"):
        import_options = deserialize_upload(quiz.upload).merge_key(previous_options, import_options)
    quiz.choices = import_options.model_dump(exclude_defaults=True)
    if import_options.tab != previous_options.tab:
        store_upload(quiz, deserialize_upload(quiz.upload))  # The summary depends on `tab`.
    previous_questions = get_preview(quiz).questions if quiz.questions else []
    previous_items = map_item_names(assessment)
    with _increment_revision_if_rows_change(assessment):
        rebuild_previews_and_index(assessment)
        if previous_names := find_previous_names(previous_questions, get_preview(quiz).questions):
            _move_tags(assessment, quiz, previous_names, previous_items)


def _move_tags(
    assessment: Assessment,
    quiz: Quiz,
    previous_names: Mapping[str, str],
    previous_items: list[dict[str, str]],
) -> None:
    """Remap the tagging's rows after the items of `quiz` were renumbered.

    `previous_items` is the result of `map_item_names` before the change.
    """
    # Anchors refer to question numbers, so `matches` is reset to unconfirmed.
    for affected_quiz in assessment.quizzes[max(quiz.position, 1) :]:
        affected_quiz.matches = None
    source_items: dict[str, str] = {}
    for position, items in enumerate(map_item_names(assessment)):
        for name, item in items.items():
            previous_name = previous_names.get(name, "") if position == quiz.position else name
            source_items.setdefault(item, previous_items[position].get(previous_name, ""))
    store_tagging(assessment, load_tagging(assessment).select_items(source_items), source_items)
    rebuild_previews_and_index(assessment)


@delegate_write()
def confirm_matches(assessment: Assessment, quiz: Quiz, matches: Matches) -> None:
    if quiz.position == 0:
        raise InputError("The first quiz has nothing earlier to match.")
    with _increment_revision_if_rows_change(assessment):
        quiz.matches = matches.model_dump()
        rebuild_previews_and_index(assessment, confirmed_quiz=quiz)


@contextmanager
def _increment_revision_if_rows_change(assessment: Assessment) -> Iterator[None]:
    """Increment the revision if `tagged_items` changes, so a stale client's save cannot erase tags."""
    previous_items = get_tagging(assessment).tagged_items
    yield
    if (current_tagging := get_tagging(assessment)).tagged_items != previous_items:
        store_tagging(assessment, current_tagging, {row.item for row in current_tagging.rows})


def read_with_q_matrix(quiz: Quiz, q: QMatrix | File) -> Responses:
    return deserialize_upload(quiz.upload).read_responses(Choices(**quiz.choices), q)


def read_responses(assessment: Assessment, quiz: Quiz) -> Responses:
    """Read the responses of `quiz` as its preview shows them, including untagged items."""
    upload = deserialize_upload(quiz.upload)
    import_options = Choices(**quiz.choices)
    responses = upload.read_responses(import_options)
    item_map = map_item_names(assessment)[quiz.position]
    tagging = get_tagging(assessment).select_items({item: item_map.get(item, "") for item in responses.items})
    if not tagging.steps:
        return responses
    # Items with steps may have scores above 1.
    stepped_responses = upload.read_responses(import_options, tagging.to_q_matrix())
    question_prompts = [prompt for prompt in responses.decisions if prompt.key == "questions"]
    return replace(stepped_responses, decisions=(*stepped_responses.decisions, *question_prompts))


def rebuild_previews_and_index(assessment: Assessment, confirmed_quiz: Quiz | None = None) -> None:
    """Rebuild each preview, the student index and the list of students.

    Matches that have become invalid are reset to unconfirmed. Those of `confirmed_quiz` raise InputError.
    """
    combined_dataset = None
    quiz_rows = []
    resolver, directory = StudentResolver(assessment), DirectoryBuilder(assessment)
    for quiz in assessment.quizzes:
        file_responses = read_responses(assessment, quiz)
        preview = build_preview(file_responses)
        responses = resolver.relabel_students(quiz, file_responses)
        later_dataset = build_untagged_dataset(responses)
        if combined_dataset is None:
            combined_dataset = later_dataset
        else:
            earlier_dataset = combined_dataset
            combined_dataset = _append_occasion(assessment, earlier_dataset, later_dataset, quiz, Matches())
            preview.overlap = compute_overlap(earlier_dataset, later_dataset, combined_dataset)
            try:
                if (matches := get_matches(quiz)) != Matches():
                    combined_dataset = _append_occasion(
                        assessment, earlier_dataset, later_dataset, quiz, matches
                    )
            except InputError:
                if quiz is confirmed_quiz:
                    raise
                quiz.matches = None
        quiz.preview = preview.model_dump()
        quiz.students = preview.students
        quiz.questions = len(preview.questions)
        joined_labels = combined_dataset.students[-len(later_dataset) :]
        quiz_rows.append(QuizRows(quiz, responses.source_rows, later_dataset.students, joined_labels))
        directory.add_quiz(quiz, file_responses, later_dataset.students, joined_labels)
    if quiz_rows:
        update_index(assessment, quiz_rows)
    directory.store_directory()


def build_untagged_dataset(responses: Responses) -> Dataset:
    """Build a Dataset without skills, which suffices to match students and items."""
    q = Tagging().select_items({item: item for item in responses.items}).to_q_matrix()
    return Dataset(
        responses.students,
        responses.scores,
        q,
        names=responses.names,
        occasions=responses.occasions,
        occasion=responses.occasion,
        labels=responses.labels,
    )


def build_dataset(assessment: Assessment, tagging: Tagging | None = None) -> Dataset:
    """Combine all quizzes under `tagging` or the stored one. Raises InputError for a missing match or tag."""
    if not assessment.quizzes:
        raise InputError("There are no responses yet. Add a quiz first.")
    if unconfirmed_quiz := find_unconfirmed_quiz(assessment):
        raise InputError(f"Confirm the repeated questions and the students of {unconfirmed_quiz.name} first.")
    combined_dataset = None
    tagging = tagging or get_tagging(assessment)
    resolver = StudentResolver(assessment)
    for quiz, item_map in zip(assessment.quizzes, map_item_names(assessment), strict=True):
        with _prefix_errors_with_quiz_name(quiz, len(assessment.quizzes) > 1):
            responses = read_with_q_matrix(quiz, tagging.select_items(item_map).to_q_matrix())
            data = resolver.relabel_students(quiz, responses).dataset()
        if quiz.date and not data.occasions:
            data = replace(data, occasion_dates=(datetime.date.fromisoformat(quiz.date),))
        matches = get_matches(quiz)
        matches.anchors = {item: anchor for item, anchor in matches.anchors.items() if item in data.q.items}
        combined_dataset = (
            data
            if combined_dataset is None
            else _append_occasion(assessment, combined_dataset, data, quiz, matches)
        )
    assert combined_dataset is not None
    combined_dataset = resolver.complete_classes(combined_dataset)
    dates = [date for date in combined_dataset.occasion_dates if date]
    # The order of the quizzes takes precedence over dates that contradict it.
    return combined_dataset if dates == sorted(dates) else replace(combined_dataset, occasion_dates=())


def _append_occasion(
    assessment: Assessment, earlier_dataset: Dataset, later_dataset: Dataset, quiz: Quiz, matches: Matches
) -> Dataset:
    if later_dataset.occasions:
        raise InputError(f"The file of {quiz.name} holds several quizzes. Add them one at a time.")
    return add_occasion(
        earlier_dataset,
        later_dataset,
        quiz.name,
        matches.anchors,
        matches.students,
        assessment.quizzes[0].name,
    )


@contextmanager
def _prefix_errors_with_quiz_name(quiz: Quiz, has_other_quizzes: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{quiz.name}: {error}" if has_other_quizzes else str(error)) from None
