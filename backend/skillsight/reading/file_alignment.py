"""Adds files to a quiz's Upload: checks that each is the same quiz, and aligns its column names."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace

from skillsight.errors import InputError, format_list
from skillsight.formatting import format_count
from skillsight.reading import limits
from skillsight.reading.cells import normalize_text
from skillsight.reading.choices import Choices, ImportLog
from skillsight.reading.file_merging import merge_parsed_files
from skillsight.reading.name_matching import match_by_text, match_names
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn
from skillsight.reading.upload import Upload

MAX_FILES = 200
_KIND_DESCRIPTIONS = {
    "points": "an export of marks",
    "answers": "an export of chosen answers",
    "plain": "a plain table",
}


def list_files(upload: Upload, tab: str | None = None) -> list[ParsedResponses]:
    """One ParsedResponses per file. For a single workbook, that of `tab` or else of the default tab."""
    if upload.has_file_sheets:
        return list(upload.sheets)
    has_tab = bool(tab and match_names([tab], {parsed_file.tab or "": None for parsed_file in upload.sheets}))
    log = ImportLog(Choices(tab=tab if has_tab else None))
    parsed_file = upload.select_parsed_file(log)
    return [replace(parsed_file, notices=(*parsed_file.notices, *log.notices))]


def combine_files(
    files: Sequence[ParsedResponses], added_files: Sequence[ParsedResponses], number: int
) -> Upload:
    """Append `added_files` to the aligned `files`. Their file numbers count up from the unused `number`."""
    parsed_files = list(files)
    limits.check_limit(
        "The quiz", len(parsed_files) + len(added_files), MAX_FILES, "files", "Export them together."
    )
    source_by_digest = {compute_file_digest(parsed_file): parsed_file.source for parsed_file in parsed_files}
    for file_number, added_file in enumerate(added_files, number):
        parsed_file = (
            align_parsed_file(added_file, merge_parsed_files(parsed_files)) if parsed_files else added_file
        )
        if (digest := compute_file_digest(parsed_file)) in source_by_digest:
            raise InputError(
                f"{parsed_file.source} has the same responses as {source_by_digest[digest]}, "
                "which this quiz has already. "
                "Give each file once."
            )
        source_by_digest[digest] = parsed_file.source
        parsed_files.append(replace(parsed_file, number=file_number))
    row_count = sum(len(parsed_file.line_numbers) for parsed_file in parsed_files)
    limits.check_limit("The quiz", row_count, limits.MAX_STUDENTS, "students")
    question_count = len(
        {
            source_column.name
            for parsed_file in parsed_files
            for source_column in parsed_file.find_source_columns("question")
        }
    )
    limits.check_limit("The quiz", question_count, limits.MAX_QUESTIONS, "questions")
    limits.check_limit("The quiz", row_count * question_count, limits.MAX_CELLS, "cells")
    return Upload(
        tuple(sort_files(parsed_files)), has_file_sheets=True, last_number=number + len(added_files) - 1
    )


def combine_uploads(uploads: Sequence[Upload], tab: str | None = None) -> Upload:
    """One Upload of the newly parsed `uploads`. A single workbook keeps all of its tabs."""
    if len(uploads) == 1:
        return uploads[0]
    return combine_files(
        [], [parsed_file for upload in uploads for parsed_file in list_files(upload, tab)], 0
    )


def sort_files(sheets: Sequence[ParsedResponses]) -> list[ParsedResponses]:
    """Sort the dated `sheets` by date. Undated files keep their indices."""
    dated_files = iter(
        sorted(
            (parsed_file for parsed_file in sheets if parsed_file.date),
            key=lambda parsed_file: str(parsed_file.date),
        )
    )
    return [next(dated_files) if parsed_file.date else parsed_file for parsed_file in sheets]


def compute_file_digest(parsed_file: ParsedResponses) -> str:
    """A hash of the cells and question texts, independent of the file's name, format and column order."""
    digest = hashlib.sha256()
    for source_column in sorted(parsed_file.fields, key=lambda source_column: source_column.name):
        digest.update(
            json.dumps([source_column.name, source_column.label, source_column.cells.values]).encode()
        )
        digest.update(source_column.cells.codes.tobytes())
    return digest.hexdigest()


def align_parsed_file(parsed_file: ParsedResponses, quiz: ParsedResponses) -> ParsedResponses:
    """`parsed_file` with the column names and roles of `quiz`. Raises InputError for a different quiz."""
    quiz_name = (quiz.parts or (quiz,))[0].source
    if parsed_file.kind != quiz.kind:
        raise InputError(
            f"{parsed_file.source} is {_KIND_DESCRIPTIONS[parsed_file.kind]}, but {quiz_name} is "
            f"{_KIND_DESCRIPTIONS[quiz.kind]}. Export the files of one quiz in the same way."
        )
    column_names = _match_columns(parsed_file, quiz)
    quiz_columns = {source_column.name: source_column for source_column in quiz.fields}
    used_names = set(quiz_columns)
    source_columns = []
    for source_column in parsed_file.fields:
        if source_column.name in column_names:
            quiz_column = quiz_columns[column_names[source_column.name]]
            _check_scoring_rules(source_column, quiz_column, parsed_file.source, quiz_name)
            source_columns.append(replace(source_column, name=quiz_column.name, role=quiz_column.role))
        else:
            name = source_column.name
            while name in used_names:
                name += "′"
            used_names.add(name)
            source_columns.append(replace(source_column, name=name))
    aligned_file = replace(parsed_file, fields=source_columns)
    _check_questions(aligned_file, quiz, quiz_name)
    if (identity := _describe_identity(aligned_file)) != (quiz_identity := _describe_identity(quiz)):
        raise InputError(
            f"{parsed_file.source} knows its students by {identity}, but {quiz_name} by {quiz_identity}. "
            "Give both files the same columns for the students."
        )
    return aligned_file


def _match_columns(parsed_file: ParsedResponses, quiz: ParsedResponses) -> dict[str, str]:
    """The name in `quiz` of each column of `parsed_file`: by question text, name, or else a unique role."""
    column_names = match_by_text(
        *(
            {source_column.name: source_column.label for source_column in compared_file.fields}
            for compared_file in (parsed_file, quiz)
        )
    )
    quiz_roles = {source_column.name: source_column.role for source_column in quiz.fields}
    for role in dict.fromkeys(source_column.role for source_column in parsed_file.fields):
        unmatched_names = [
            source_column.name
            for source_column in parsed_file.find_source_columns(role)
            if source_column.name not in column_names
        ]
        available_names = [
            name
            for name, other_role in quiz_roles.items()
            if other_role == role and name not in column_names.values()
        ]
        if role not in ("question", "detail", "other") and len(unmatched_names) == len(available_names) == 1:
            column_names[unmatched_names[0]] = available_names[0]
    return column_names


def _check_scoring_rules(
    source_column: SourceColumn, quiz_column: SourceColumn, source: str, quiz_name: str
) -> None:
    if (
        source_column.role == "question"
        and source_column.maximum
        and quiz_column.maximum not in (None, source_column.maximum)
    ):
        raise InputError(
            f"{source_column.name} is out of {source_column.maximum:g} in {source}, "
            f"but out of {quiz_column.maximum:g} in "
            f"{quiz_name}. Give it the same full marks in both, and export them again."
        )
    for version, answer in source_column.key.items():
        if normalize_text(quiz_column.key.get(version, answer)) != normalize_text(answer):
            raise InputError(
                f"The right answer to {source_column.name} is {answer} in {source}, "
                f"but {quiz_column.key[version]} in "
                f"{quiz_name}. Correct the key in one of them, or add {source} as a quiz of its own."
            )


def _check_questions(parsed_file: ParsedResponses, quiz: ParsedResponses, quiz_name: str) -> None:
    column_names, quiz_names = (
        {source_column.name for source_column in compared_file.find_source_columns("question")}
        for compared_file in (parsed_file, quiz)
    )
    resolution_hint = "If it is another quiz, add it as a quiz of its own."
    if 2 * len(column_names & quiz_names) < len(column_names) or (quiz_names and not column_names):
        raise InputError(
            f"{parsed_file.source} has {format_count(len(column_names), 'question')}, and {quiz_name} has "
            f"{len(column_names & quiz_names) or 'none'} of them. {resolution_hint}"
        )
    if column_names != quiz_names and any(map(_is_numbered_by_position, (parsed_file, quiz))):
        raise InputError(
            f"{parsed_file.source} has {format_count(len(column_names), 'question')} and {quiz_name} has "
            f"{len(quiz_names):,}, with only numbers to tell which are the same. {resolution_hint}"
        )


def _is_numbered_by_position(parsed_file: ParsedResponses) -> bool:
    has_labels = any(source_column.label for source_column in parsed_file.find_source_columns("question"))
    return not parsed_file.has_question_names or (parsed_file.kind != "plain" and not has_labels)


def _describe_identity(parsed_file: ParsedResponses) -> str:
    """The names of the columns that label the students by default."""
    source_columns = (parsed_file.find_source_columns("id") + parsed_file.find_source_columns("email"))[:1]
    source_columns = source_columns or parsed_file.find_source_columns("name", "first", "last")
    return format_list(sorted(source_column.name for source_column in source_columns)) or "their rows alone"
