"""Adds, replaces, edits and removes the files of a quiz. The caller holds `lock_assessment`."""

import datetime
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from skillsight.errors import InputError
from skillsight.formatting import format_count
from skillsight.reading import Choices, Upload
from skillsight.reading.answer_keys import name_key_entries
from skillsight.reading.choices import ImportLog
from skillsight.reading.file_alignment import combine_files, list_files, sort_files
from skillsight.reading.name_matching import match_by_text
from skillsight.reading.parsed_responses import ParsedResponses
from skillsight.reading.questions import get_question_labels
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Assessment, Quiz, User
from skillsight_server.services import audit
from skillsight_server.services.assessments import catalogue, mapping_drafts, quizzes
from skillsight_server.services.assessments.quiz_editing import EntryChanges, move_to_date, store_order
from skillsight_server.services.assessments.quiz_uploads import (
    QuizFile,
    find_export_date,
    get_files,
    store_upload,
)
from skillsight_server.services.assessments.relinking import preserve_links
from skillsight_server.services.delegation import delegate_write

# These options refer to columns, worksheets or values, so a change of files can invalidate them.
_FILE_DEPENDENT_OPTIONS = (
    "tab",
    "student_column",
    "questions",
    "key",
    "maximums",
    "order",
    "occasions",
    "dates",
)


def get_file(quiz: Quiz, file_id: int) -> QuizFile:
    if file := next((file for file in get_files(quiz) if file.id == file_id), None):
        return file
    raise NotFound("This file has been removed or replaced.")


def add_files(db: Session, assessment: Assessment, quiz: Quiz, uploads: Sequence[Upload]) -> None:
    with _change_files(db, assessment, quiz):
        _append_parsed_files(
            db, quiz, [parsed_file for upload in uploads for parsed_file in list_files(upload)]
        )


def replace_files(
    db: Session,
    user: User,
    assessment: Assessment,
    quiz: Quiz,
    uploads: Sequence[Upload],
    file_id: int | None,
) -> None:
    """Replace the file `file_id` with `uploads` or, if it is None, all files of `quiz`."""
    previous_upload, parsed_files = _load_files(quiz)
    file_index = 0 if file_id is None else get_files(quiz).index(get_file(quiz, file_id))
    retained_files = [] if file_id is None else parsed_files[:file_index] + parsed_files[file_index + 1 :]
    first_number = previous_upload.last_number + 1
    if not retained_files and len(uploads) == 1:
        numbered_files = [
            replace(parsed_file, number=number)
            for number, parsed_file in enumerate(uploads[0].sheets, first_number)
        ]
        upload = replace(uploads[0], sheets=tuple(numbered_files), last_number=numbered_files[-1].number)
    else:
        added_files = [parsed_file for upload in uploads for parsed_file in list_files(upload)]
        upload = combine_files(retained_files, added_files, first_number)
        new_files = [parsed_file for parsed_file in upload.sheets if parsed_file.number >= first_number]
        upload = replace(
            upload,
            sheets=tuple(sort_files(retained_files[:file_index] + new_files + retained_files[file_index:])),
        )
    if not retained_files:
        _check_tagged_items_match(assessment, quiz, upload)
    audit.record_action(db, user, "deleted", assessment, "responses, by replacing them")
    with _change_files(db, assessment, quiz):
        _store_files(db, quiz, previous_upload, upload)


def update_file(db: Session, assessment: Assessment, quiz: Quiz, file_id: int, changes: EntryChanges) -> None:
    file = get_file(quiz, file_id)
    name = file.name if changes.name is None else catalogue.validate_name(changes.name)
    date = changes.date if "date" in changes.model_fields_set else file.date
    _update_file(db, assessment, quiz, file_id, name, date, changes.number)


@delegate_write()
def _update_file(
    db: Session,
    assessment: Assessment,
    quiz: Quiz,
    file_id: int,
    name: str,
    date: datetime.date | None,
    number: int | None,
) -> None:
    previous_upload, parsed_files = _load_files(quiz)
    file_index = get_files(quiz).index(get_file(quiz, file_id))
    if previous_upload.has_file_sheets:
        has_date_changed = date != parsed_files[file_index].date
        parsed_file = replace(parsed_files.pop(file_index), source=name, date=date)
        parsed_files.insert(number - 1 if number else file_index, parsed_file)
        parsed_files = sort_files(parsed_files) if has_date_changed and not number else parsed_files
    else:
        parsed_files = [
            replace(parsed_file, source=name, date=date) for parsed_file in previous_upload.sheets
        ]
    with _change_files(db, assessment, quiz):
        _store_files(db, quiz, previous_upload, replace(previous_upload, sheets=tuple(parsed_files)))


@delegate_write()
def remove_file(db: Session, user: User, assessment: Assessment, quiz: Quiz, file_id: int) -> None:
    previous_upload, parsed_files = _load_files(quiz)
    del parsed_files[get_files(quiz).index(get_file(quiz, file_id))]
    if not parsed_files:
        raise InputError(f"This is the only file of {quiz.name}. Replace it, or remove the quiz.")
    audit.record_action(db, user, "deleted", assessment, "a file of responses")
    with _change_files(db, assessment, quiz):
        _store_files(db, quiz, previous_upload, replace(previous_upload, sheets=tuple(parsed_files)))


@delegate_write()
def merge_quiz(db: Session, assessment: Assessment, quiz: Quiz, target: Quiz) -> None:
    """Move the files of `quiz` into `target`, and remove `quiz`."""
    if quiz is target:
        raise InputError("Choose another quiz to add these responses to.")
    with _change_files(db, assessment, target):
        _append_parsed_files(db, target, _load_files(quiz)[1])
        store_order(
            db, assessment, [other_quiz for other_quiz in assessment.quizzes if other_quiz is not quiz]
        )


@contextmanager
def _change_files(db: Session, assessment: Assessment, quiz: Quiz) -> Iterator[None]:
    """Wraps `preserve_links`, and updates `quiz.date` from the files, unless the user has overridden it."""
    has_export_date = quiz.date in (None, find_export_date(quiz))
    with preserve_links(assessment):
        yield
    if has_export_date:
        quiz.date = find_export_date(quiz) or quiz.date
        move_to_date(db, assessment, quiz)


def _load_files(quiz: Quiz) -> tuple[Upload, list[ParsedResponses]]:
    """Return the upload of `quiz`, and its parsed files in the order of `get_files`."""
    upload = deserialize_upload(quiz.upload)
    return upload, list_files(upload, quiz.choices.get("tab"))


def _append_parsed_files(db: Session, quiz: Quiz, added_files: Sequence[ParsedResponses]) -> None:
    previous_upload, parsed_files = _load_files(quiz)
    _store_files(
        db, quiz, previous_upload, combine_files(parsed_files, added_files, previous_upload.last_number + 1)
    )


def _check_tagged_items_match(assessment: Assessment, quiz: Quiz, upload: Upload) -> None:
    """Raise InputError if `upload` lacks most of the tagged questions, which indicates a different quiz."""
    item_map = quizzes.map_item_names(assessment)[quiz.position]
    tagged_items = quizzes.get_tagging(assessment).tagged_items
    question_texts = {
        question.item: question.label
        for question in quizzes.get_preview(quiz).questions
        if item_map[question.item] in tagged_items
    }
    match_count = len(match_by_text(question_texts, upload.get_question_labels(Choices())))
    if 2 * match_count < len(question_texts):
        raise InputError(
            f"{upload.sheets[0].source} has {match_count or 'none'} of the "
            f"{format_count(len(question_texts), 'ticked question')} of {quiz.name}, "
            "so their ticks would be lost. If it is another quiz, add it as a quiz of its own."
        )


def _store_files(db: Session, quiz: Quiz, previous_upload: Upload, upload: Upload) -> None:
    # A draft's mapping would rebuild the upload from the previous file.
    mapping_drafts.delete_quiz_draft(db, quiz)
    quiz.choices = _migrate_import_options(quiz.choices, previous_upload, upload)
    store_upload(quiz, upload)


def _migrate_import_options(
    import_options: dict[str, Any], previous_upload: Upload, upload: Upload
) -> dict[str, Any]:
    """Return the `import_options` that are valid for `upload`, with question names mapped to its columns."""
    previous_options = Choices(**import_options)
    previous_file = previous_upload.select_parsed_file(ImportLog(previous_options))
    tab = (
        None
        if upload.has_file_sheets or import_options.get("tab") not in upload.tabs
        else import_options["tab"]
    )
    parsed_file = upload.select_parsed_file(ImportLog(Choices(tab=tab)))
    new_names = match_by_text(get_question_labels(previous_file), get_question_labels(parsed_file))
    candidate_options: dict[str, Any] = import_options | {"tab": tab}
    if isinstance(answer_key := name_key_entries(previous_file, previous_options).key, dict):
        candidate_options["key"] = {
            new_names[name]: answer for name, answer in answer_key.items() if name in new_names
        }
    if previous_options.questions:
        added_names = [
            column.name
            for column in parsed_file.find_source_columns("question")
            if column.name not in new_names.values()
        ]
        candidate_options["questions"] = [
            new_names[name] for name in previous_options.questions if name in new_names
        ] + added_names
    if any(name != new_name for name, new_name in new_names.items()):
        candidate_options |= {"maximums": None, "order": None}
    # The `totals` confirmation does not apply to an added file.
    if {parsed_file.number for parsed_file in upload.sheets} - {
        parsed_file.number for parsed_file in previous_upload.sheets
    }:
        candidate_options["totals"] = None
    valid_options = {
        name: value
        for name, value in candidate_options.items()
        if value and name not in _FILE_DEPENDENT_OPTIONS
    }
    for name in filter(candidate_options.get, _FILE_DEPENDENT_OPTIONS):
        with suppress(InputError):
            upload.read_responses(Choices(**valid_options, **{name: candidate_options[name]}))
            valid_options[name] = candidate_options[name]
    return valid_options
