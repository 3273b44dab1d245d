"""Applies the roster to responses: one label and name for each student, their class and their teacher."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat

from skillsight.data import Dataset
from skillsight.reading import Responses
from skillsight.reading.headers import normalize_header
from skillsight.reading.roster_file import infer_roster_role
from skillsight.reading.students import GENERATED_ID_PATTERN
from skillsight_server.models import Assessment, Quiz
from skillsight_server.services.identity.roster import load_roster
from skillsight_server.services.identity.roster_matching import Identity, RosterMatcher

CLASS_HEADER = "Class"
TEACHER_HEADER = "Teacher"
# `Responses` does not record the header of the column that its labels came from.
LABEL_HEADER = "Student id"

_ROW_SUFFIX = re.compile(r"(^Row \d+[^()]*| \(row \d+[^()]*\))$")
# In a file of responses, these headers can denote an experimental condition or a test form.
_AMBIGUOUS_CLASS_HEADER = re.compile("gr[ou].*|form")


class StudentResolver:
    """Without a roster, the labels and names of the files are unchanged."""

    def __init__(self, assessment: Assessment) -> None:
        self._entries = load_roster(assessment).entries
        self._teachers = assessment.roster.teachers if assessment.roster else {}
        self._matcher = RosterMatcher(self._entries)
        self._entry_labels = {entry.label for entry in self._entries}

    def relabel_students(self, quiz: Quiz, responses: Responses) -> Responses:
        """Return `responses` with the roster's labels, names and classes."""
        if not self._entries and not self._teachers:
            return responses
        identities = read_identities(responses)
        file_labels = list(identities)
        pinned_entry_indices = {
            entry.pinned_labels[quiz.id]: index
            for index, entry in enumerate(self._entries)
            if quiz.id in entry.pinned_labels
        }
        matches = self._matcher.match_rows(list(identities.values()), pinned_entry_indices)
        entries = {file_labels[row]: self._entries[match.entry_index] for row, match in matches.items()}

        def get_label(label: str) -> str:
            if label in entries:
                return entries[label].label
            if label in identities:
                return f"{label} (not paired)" if label in self._entry_labels else label
            match = self._matcher.find_match(_build_identity(label))  # An excluded source row.
            return self._entries[match.entry_index].label if match else label

        labels = list(map(get_label, responses.students))
        roster_names = [entries[label].name if label in entries else "" for label in responses.students]
        names = [
            roster_name or name
            for roster_name, name in zip(roster_names, responses.names or labels, strict=True)
        ]
        class_names = [
            (entries[label].class_name if label in entries else "") or identities[label].class_name
            for label in responses.students
        ]
        return replace(
            responses,
            students=labels,
            names=names if responses.names or names != labels else None,
            roster=_prepend_column(responses.roster, CLASS_HEADER, class_names),
            source_rows=replace(responses.source_rows, labels=responses.source_rows.labels.map(get_label)),
        )

    def complete_classes(self, data: Dataset) -> Dataset:
        """Fill in the class and teacher columns of `data`, which joins the relabeled quizzes."""
        if (class_header := _find_header(data.roster, "class")) is None:
            return data
        if self._entries or self._teachers:
            class_header = CLASS_HEADER if CLASS_HEADER in data.roster else class_header
        elif not data.occasions:
            return data
        cells = list(zip(data.students, data.roster[class_header], strict=True))
        latest_classes = {student: class_name for student, class_name in cells if class_name}
        if not self._entries and not self._teachers:
            # A file without the column, such as that of a make-up test, leaves blank cells.
            class_names = [class_name or latest_classes.get(student, "") for student, class_name in cells]
            return replace(data, roster=data.roster | {class_header: class_names})
        class_names = [latest_classes.get(student, "") for student in data.students]
        file_teachers = data.roster.get(_find_header(data.roster, "teacher") or "", ())
        teachers = infer_teachers(zip(class_names, file_teachers, strict=False)) | self._teachers
        roster = _prepend_column(
            data.roster, TEACHER_HEADER, [teachers.get(name, "") for name in class_names]
        )
        return replace(data, roster=_prepend_column(roster, CLASS_HEADER, class_names))


def read_identities(responses: Responses) -> dict[str, Identity]:
    """Return each student's identity by label. With several occasions, it is that of their last row."""
    id_headers = [header for header in responses.roster if infer_roster_role(header) == "id"]
    id_columns = [zip(repeat(header), responses.roster[header]) for header in id_headers]
    detail_columns = [
        responses.roster.get(_find_header(responses.roster, role) or "", repeat(""))
        for role in ("email", "class", "teacher")
    ]
    rows = zip(responses.students, responses.names or repeat(""), *detail_columns, *id_columns, strict=False)
    return {row[0]: _build_identity(*row) for row in rows}


def infer_teachers(class_teacher_pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the most frequent teacher of each class."""
    teacher_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for class_name, teacher in class_teacher_pairs:
        if class_name and teacher:
            teacher_counts[class_name][teacher] += 1
    return {class_name: teachers.most_common(1)[0][0] for class_name, teachers in teacher_counts.items()}


def _build_identity(
    label: str,
    name: str = "",
    email: str = "",
    class_name: str = "",
    teacher: str = "",
    *ids: tuple[str, str],
) -> Identity:
    """Classify `label` as an email, a name or an id."""
    base_label = _ROW_SUFFIX.sub("", label) if GENERATED_ID_PATTERN.fullmatch(label) else label
    name = "" if name == label and label != base_label else name
    identifiers = tuple(pair for pair in ids if pair[1])
    if "@" in base_label:
        email, name = base_label, "" if name == base_label else name
    elif name in ("", base_label) and not any(map(str.isdigit, base_label)):
        name = base_label
    elif base_label:
        identifiers, name = ((LABEL_HEADER, base_label), *identifiers), "" if name == base_label else name
    return Identity(label, name, email.lower(), identifiers, class_name, teacher)


def _find_header(columns: dict[str, list[str]], role: str) -> str | None:
    headers = (header for header in columns if infer_roster_role(header) == role)
    return next(
        (header for header in headers if not _AMBIGUOUS_CLASS_HEADER.fullmatch(normalize_header(header))),
        None,
    )


def _prepend_column(columns: dict[str, list[str]], header: str, cells: list[str]) -> dict[str, list[str]]:
    """Return `columns` with `cells` first, or unchanged if every cell is blank."""
    return {header: cells} | columns | {header: cells} if any(cells) else columns
