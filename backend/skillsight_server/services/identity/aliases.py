"""The names, emails and export ids of every record that an assessment stores."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from skillsight.data import Dataset
from skillsight.reading.cells import normalize_text
from skillsight.reading.column import Column
from skillsight.reading.headers import infer_role
from skillsight.reading.parsed_responses import LINE_BITS, ParsedResponses
from skillsight.reading.students import GENERATED_ID_PATTERN
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, Quiz
from skillsight_server.services import results
from skillsight_server.services.identity.index import StudentIndex, load_index
from skillsight_server.services.identity.roster import load_roster
from skillsight_server.services.results.search import normalize_search_text

_WORD = re.compile(r"\w+")


class StudentRecord(NamedTuple):
    """`label` is the student's most recent label. `ids` has the export ids, with the primary id first.

    `quiz` is None for a record outside the assessment's index: one in an unused worksheet, one that
    exists only in a fit, or a roster entry. Only a roster entry has a negative `record_id`.
    """

    record_id: int
    student_id: int
    quiz: Quiz | None
    label: str
    name: str
    name_key: str
    email: str
    ids: tuple[str, ...]

    @property
    def source(self) -> int:
        return self.record_id >> LINE_BITS

    @property
    def is_roster_entry(self) -> bool:
        return self.record_id < 0

    @property
    def primary_id(self) -> str:
        return self.ids[0] if self.ids else ""


def normalize_name(name: str) -> str:
    """Return a key that ignores letter case, accents, punctuation and word order."""
    return " ".join(sorted(set(_WORD.findall(normalize_text(normalize_search_text(name))))))


def get_names(parsed_file: ParsedResponses) -> Column:
    """Return each row's full name, or "" if it has none."""
    columns = [
        column.cells
        for role in ("first", "name", "last")
        for column in parsed_file.find_source_columns(role)[:1]
    ]
    if len(columns) > 1:
        return Column.combine(lambda *parts: " ".join(parts).strip(), *columns)
    return columns[0] if columns else Column([""], np.zeros(len(parsed_file.line_numbers), np.uint8))


def load_records(
    db: Session, assessment: Assessment, index: StudentIndex, fits: Sequence[Fit]
) -> list[StudentRecord]:
    """Return the records of every upload, of `fits` alone and of the roster. Loads one file at a time."""
    students = zip(index.student_ids.tolist(), index.labels.to_list(), strict=True)
    indexed_students = dict(zip(index.record_ids.tolist(), students, strict=True))
    records = [record for quiz in assessment.quizzes for record in _read_quiz(quiz, index, indexed_students)]
    for fit in fits:
        fit_index = load_index(fit)
        known_ids = np.array([record.record_id for record in records], np.int64)
        orphan_index = fit_index.remove_labels(set(fit_index.get_labels(known_ids)))
        if len(orphan_index.record_ids) and (reader := results.find_result_reader(db, fit)):
            records += _read_dataset(results.load_dataset(reader), orphan_index)
    for number, entry in enumerate(load_roster(assessment).entries, 1):
        assert entry.student_id is not None
        ids = [*entry.identifiers.values(), entry.email]
        records.append(_create_record(-number, entry.student_id, None, entry.label, entry.name, ids))
    return records


def _read_quiz(
    quiz: Quiz, index: StudentIndex, indexed_students: Mapping[int, tuple[int, str]]
) -> Iterator[StudentRecord]:
    """`indexed_students` has the student id and label of each record in `index`."""
    for parsed_file in deserialize_upload(quiz.upload).sheets:
        record_ids = index.allocate_record_ids(quiz.id, parsed_file.tab, parsed_file.row_keys).tolist()
        id_columns = [
            column for column in parsed_file.fields if column.name == quiz.choices.get("student_column")
        ]
        id_columns = [column for column in id_columns if column.role not in ("name", "first", "last")]
        id_columns += parsed_file.find_source_columns("id", "email")
        if (
            not id_columns
            and not parsed_file.find_source_columns("name", "first", "last")
            and parsed_file.fields[0].role != "question"
        ):
            id_columns = parsed_file.fields[:1]
        id_rows = (
            zip(*(column.cells.to_list() for column in id_columns), strict=True) if id_columns else repeat(())
        )
        first_record_ids: dict[str, int] = {}
        for record_id, name, ids in zip(record_ids, get_names(parsed_file).to_list(), id_rows, strict=False):
            if record_id in indexed_students:
                student_id, label = indexed_students[record_id]
                yield _create_record(record_id, student_id, quiz, label, name, ids)
            else:
                label = next(filter(None, ids), name)
                student_id = first_record_ids.setdefault(label, record_id) if label else record_id
                yield _create_record(record_id, student_id, None, label, name, ids)


def _read_dataset(data: Dataset, orphan_index: StudentIndex) -> Iterator[StudentRecord]:
    rows = {label: row for row, label in enumerate(data.students)}
    columns = [column for header, column in data.roster.items() if infer_role(header) in ("id", "email")]
    first_record_ids: dict[str, int] = {}
    for record_id, label in zip(orphan_index.record_ids.tolist(), orphan_index.labels.to_list(), strict=True):
        if (row := rows.get(label)) is not None:
            name = data.names[row] if data.names else ""
            ids = [] if label == name or GENERATED_ID_PATTERN.match(label) else [label]
            ids += [column[row] for column in columns]
            yield _create_record(
                record_id, first_record_ids.setdefault(label, record_id), None, label, name, ids
            )


def _create_record(
    record_id: int, student_id: int, quiz: Quiz | None, label: str, name: str, ids: Iterable[str]
) -> StudentRecord:
    ids = tuple(value.lower() if "@" in value else value for value in ids if value)
    email = next((value for value in ids if "@" in value), "")
    return StudentRecord(record_id, student_id, quiz, label, name, normalize_name(name), email, ids)
