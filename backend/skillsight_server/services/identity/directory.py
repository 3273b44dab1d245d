"""Rebuilds an assessment's `CourseStudent` rows from its roster and its quizzes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from natsort import natsorted
from pydantic import BaseModel
from sqlalchemy import delete, insert, inspect
from sqlalchemy.orm import object_session

from skillsight.reading import Responses
from skillsight.reading.person_names import split_name
from skillsight.reading.roster_file import MAX_ROSTER_SIZE
from skillsight_server.database import Session
from skillsight_server.models import Assessment, CourseStudent, Quiz
from skillsight_server.services.identity.index import load_index, store_index
from skillsight_server.services.identity.proposals import Candidate, propose_pairs
from skillsight_server.services.identity.resolution import infer_teachers, read_identities
from skillsight_server.services.identity.roster import Roster, RosterEntry, load_roster, store_roster
from skillsight_server.services.identity.roster_matching import Identity, normalize_id
from skillsight_server.services.identity.snapshots import find_link_holder_overrides

# The owner of the source in the student index that allocates ids for students without a quiz record.
ROSTER_SOURCE = "roster"


class Spelling(BaseModel):
    """A label and name that quiz files have for a student. `is_matched`: `Quiz.matches` made the link."""

    label: str
    name: str
    email: str
    identifiers: dict[str, str]
    quiz_ids: list[str]
    is_matched: bool = False


class RosterSummary(BaseModel):
    """`class_sizes` includes the blank class. `file_teachers` has the teachers that quiz files name.

    `link_holder_overrides` is the result of `find_link_holder_overrides`.
    """

    is_too_large: bool = False
    imported_count: int = 0
    class_sizes: dict[str, int] = {}
    file_teachers: dict[str, str] = {}
    link_holder_overrides: dict[str, int | None] = {}


@dataclass
class _Student:
    """`quiz_ids` is keyed by the identity in the file, and by whether `Quiz.matches` made the link."""

    entry: RosterEntry = field(default_factory=RosterEntry)
    quiz_ids: dict[tuple[Identity, bool], list[str]] = field(default_factory=dict)
    quiz_mask: int = 0
    class_name: str = ""

    @property
    def identities(self) -> list[Identity]:
        return [identity for identity, _ in self.quiz_ids]


class DirectoryBuilder:
    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment
        self._students: dict[str, _Student] = {}
        self._is_too_large = False

    def add_quiz(
        self, quiz: Quiz, responses: Responses, labels: Sequence[str], joined_labels: Sequence[str]
    ) -> None:
        """`responses` is unresolved. `labels` applies the roster, and `joined_labels` the matches too."""
        self._is_too_large |= len(set(labels)) > MAX_ROSTER_SIZE
        if self._is_too_large:
            return
        identities = read_identities(responses)
        for file_label, (label, joined_label) in dict(
            zip(responses.students, zip(labels, joined_labels, strict=True), strict=True)
        ).items():
            if (student := self._students.get(joined_label)) is None:
                student = self._students[joined_label] = _Student()
            identity = identities[file_label]
            student.quiz_ids.setdefault((identity, label != joined_label), []).append(quiz.id)
            student.quiz_mask |= 1 << quiz.position
            student.class_name = identity.class_name or student.class_name

    def store_directory(self) -> None:
        """Call after `update_index`, whose ids this replaces with those of the roster's entries."""
        assessment = self._assessment
        roster = load_roster(assessment)
        for entry in roster.entries:
            self._students.setdefault(entry.label, _Student()).entry = entry
        is_too_large = self._is_too_large or len(self._students) > MAX_ROSTER_SIZE
        student_ids = _assign_student_ids(assessment, roster) if roster.entries or not is_too_large else {}
        students = {} if is_too_large else self._students
        rows = [_build_row(label, student_ids[label], student) for label, student in students.items()]
        rows = natsorted(rows, key=lambda row: row["search_text"])

        db = object_session(assessment)
        assert isinstance(db, Session)
        stored_roster = store_roster(assessment, roster)
        _replace_rows(db, assessment, rows)
        stored_roster.summary = RosterSummary(
            is_too_large=is_too_large,
            imported_count=sum(row["is_imported"] for row in rows),
            class_sizes=Counter(natsorted(row["class_name"] for row in rows)),
            file_teachers=infer_teachers(
                (identity.class_name, identity.teacher)
                for student in students.values()
                for identity in student.identities
            ),
            link_holder_overrides=find_link_holder_overrides(
                db, assessment, (CourseStudent(**row) for row in rows)
            ),
        ).model_dump()
        quiz_count = len(assessment.quizzes)
        candidates = [
            _build_candidate(student_ids[label], student, quiz_count) for label, student in students.items()
        ]
        stored_roster.proposals = list(map(list, propose_pairs(candidates, roster.rejected_pairs)))


def format_search_text(text: str) -> str:
    return " ".join(split_name(text))


def _assign_student_ids(assessment: Assessment, roster: Roster) -> dict[str, int]:
    """Return the student id of every label. An entry's id is stable when its records change."""
    student_index = load_index(assessment)
    student_ids = student_index.map_student_ids()
    if not roster.entries:
        return student_ids
    entry_ids = {entry.label: entry.student_id for entry in roster.entries if entry.student_id is not None}
    reserved_ids = set(entry_ids.values())
    student_ids = {
        label: value for label, value in student_ids.items() if value not in reserved_ids
    } | entry_ids
    labels = dict.fromkeys([*student_index.labels.values, *(entry.label for entry in roster.entries)])
    if new_labels := [label for label in labels if label not in student_ids]:
        record_numbers = roster.allocated_id_count + 1 + np.arange(len(new_labels))
        roster.allocated_id_count += len(new_labels)
        student_ids |= zip(
            new_labels,
            student_index.allocate_record_ids(ROSTER_SOURCE, None, record_numbers).tolist(),
            strict=True,
        )
    for entry in roster.entries:
        entry.student_id = student_ids[entry.label]
    store_index(
        assessment,
        replace(
            student_index, student_ids=student_index.labels.map_to_array(student_ids.__getitem__, np.int64)
        ),
    )
    return student_ids


def _build_row(label: str, student_id: int, student: _Student) -> dict[str, Any]:
    entry, identities = student.entry, student.identities
    name = entry.name or next((identity.name for identity in identities if identity.name), "")
    email = entry.email or next((identity.email for identity in reversed(identities) if identity.email), "")
    identifiers = dict(entry.identifiers)
    for identity in identities:
        for header, value in identity.identifiers:
            if value not in identifiers.values():
                identifiers.setdefault(header, value)
    spellings: dict[tuple[str, str], dict[str, Any]] = {}
    for (identity, is_matched), quiz_ids in student.quiz_ids.items():
        spelling = spellings.setdefault(
            (identity.label, identity.name),
            {
                "label": identity.label,
                "name": identity.name,
                "email": identity.email,
                "identifiers": dict(identity.identifiers),
                "quiz_ids": [],
                "is_matched": False,
            },
        )
        spelling["quiz_ids"] += quiz_ids
        spelling["is_matched"] |= is_matched
    search_terms = [
        name or label,
        label,
        email,
        *identifiers.values(),
        *(text for key in spellings for text in key),
    ]
    return {
        "student_id": student_id,
        "label": label,
        "name": name,
        "email": email,
        "class_name": entry.class_name or student.class_name,
        "identifiers": identifiers,
        "is_imported": entry.import_number is not None,
        "quiz_count": student.quiz_mask.bit_count(),
        "spellings": list(spellings.values()),
        "search_text": " ".join(map(format_search_text, dict.fromkeys(search_terms))),
    }


def _build_candidate(student_id: int, student: _Student, quiz_count: int) -> Candidate:
    entry, identities = student.entry, student.identities
    identifier_values = [entry.email, *entry.identifiers.values()]
    for identity in identities:
        identifier_values += [identity.email, *(value for _, value in identity.identifiers)]
    import_mask = 0 if entry.import_number is None else 1 << (quiz_count + entry.import_number)
    names = {entry.name, *(identity.name for identity in identities)} - {""}
    return Candidate(
        student_id,
        names,
        set(map(normalize_id, filter(None, identifier_values))),
        student.quiz_mask | import_mask,
        bool(import_mask),
    )


def _replace_rows(db: Session, assessment: Assessment, rows: list[dict[str, Any]]) -> None:
    if inspect(assessment).pending:
        db.flush()
    db.execute(delete(CourseStudent).filter_by(assessment_id=assessment.id))
    if rows:
        db.execute(
            insert(CourseStudent),
            [
                row | {"assessment_id": assessment.id, "position": position}
                for position, row in enumerate(rows)
            ],
        )
