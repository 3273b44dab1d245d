"""The student index: which uploaded rows belong to which student.

A record is one row of an upload. Its id encodes the quiz, the sheet and the line, so no import option
changes it. A student is a set of records, and has the id of the earliest such record.
A label is a student's identifier in a Dataset. It depends on the import options and the matches.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import LINE_BITS
from skillsight.reading.source_rows import SourceRows
from skillsight.reading.students import GENERATED_ID_PATTERN
from skillsight.serialization import archive
from skillsight_server.models import Assessment, AssessmentStudentIndex, Fit, FitStudentIndex, Quiz


@dataclass(frozen=True, eq=False)
class StudentIndex:
    """`record_ids`, `student_ids` and `labels` have one element per record.

    `sources` lists (quiz id, sheet) by source number. It is append-only, so a record id is never reused.
    A sheet is a worksheet name in the quiz's original file, or the number of any other file's sheet.
    """

    sources: list[tuple[str, str | int | None]]
    record_ids: np.ndarray
    student_ids: np.ndarray
    labels: Column

    def allocate_record_ids(self, owner_id: str, tab: str | None, row_keys: np.ndarray) -> np.ndarray:
        """Return the record ids of a sheet's `row_keys`. A new source is appended to `sources`."""
        sheet_numbers, record_ids = np.divmod(row_keys.astype(np.int64), 1 << LINE_BITS)
        for sheet_number in np.flatnonzero(np.bincount(sheet_numbers)).tolist():
            if (source := (owner_id, sheet_number or tab)) not in self.sources:
                self.sources.append(source)
            record_ids[sheet_numbers == sheet_number] += self.sources.index(source) << LINE_BITS
        return record_ids

    def select_label(self, label: str) -> np.ndarray:
        """Return a bool mask of the records with `label`."""
        values = self.labels.values
        return self.labels.codes == (values.index(label) if label in values else -1)

    def get_student_id(self, label: str) -> int:
        return int(self.student_ids[self.select_label(label)][0])

    def map_student_ids(self) -> dict[str, int]:
        """Return the student id of each label."""
        student_ids = _compute_group_minimum(self.student_ids, self.labels)
        return dict(zip(self.labels.values, student_ids.tolist(), strict=True))

    def get_labels(self, record_ids: np.ndarray) -> list[str]:
        """Return the labels of the students who have any of `record_ids`."""
        return self.labels.take(np.isin(self.record_ids, record_ids)).values

    def remove_labels(self, labels: Collection[str]) -> Self:
        return self.take_records(~self.labels.map_to_array(labels.__contains__))

    def take_records(self, mask: np.ndarray) -> Self:
        return replace(
            self,
            record_ids=self.record_ids[mask],
            student_ids=self.student_ids[mask],
            labels=self.labels.take(mask),
        )


class QuizRows(NamedTuple):
    """`file_labels` and `joined_labels` name the counted rows in the quiz's file and in the whole test."""

    quiz: Quiz
    rows: SourceRows
    file_labels: list[str]
    joined_labels: list[str]


def serialize_index(index: StudentIndex) -> bytes:
    arrays = {"record_ids": index.record_ids, "student_ids": index.student_ids, "codes": index.labels.codes}
    return archive.pack_archive({"sources": index.sources, "labels": index.labels.values}, arrays)


def load_index(owner: Assessment | Fit) -> StudentIndex:
    """Return the index of `owner`, or an empty one if it has none."""
    if owner.student_index is None:
        return StudentIndex([], np.zeros(0, np.int64), np.zeros(0, np.int64), Column.from_cells([]))
    header, arrays = archive.unpack_archive(owner.student_index.content)
    sources = [(owner_id, tab) for owner_id, tab in header["sources"]]
    labels = Column(header["labels"], arrays["codes"])
    return StudentIndex(sources, arrays["record_ids"], arrays["student_ids"], labels)


def store_index(owner: Assessment | Fit, index: StudentIndex) -> None:
    content = serialize_index(index)
    if owner.student_index is not None:
        owner.student_index.content = content
    elif isinstance(owner, Fit):
        owner.student_index = FitStudentIndex(content=content)
    else:
        owner.student_index = AssessmentStudentIndex(content=content)


def copy_index(source: Assessment | Fit, fit: Fit) -> None:
    """Copy the index of `source`, which supplied the Dataset, to the new `fit`."""
    if source.student_index is not None:
        fit.student_index = FitStudentIndex(content=source.student_index.content)


def update_index(assessment: Assessment, quiz_rows: Sequence[QuizRows]) -> None:
    """Regroup the records after the quizzes were read again. Students keep their ids."""
    previous_index = load_index(assessment)
    record_ids = np.concatenate(
        [
            previous_index.allocate_record_ids(
                quiz_row.quiz.id, quiz_row.rows.tab, quiz_row.rows.line_numbers
            )
            for quiz_row in quiz_rows
        ]
    )
    if len(quiz_rows) == 1:
        labels = quiz_rows[0].rows.labels
    else:
        labels = Column.from_cells(label for quiz_row in quiz_rows for label in _get_joined_labels(quiz_row))
    store_index(assessment, build_index(previous_index, record_ids, labels))


def remove_quiz_records(assessment: Assessment, quiz: Quiz) -> None:
    index = load_index(assessment)
    sources = [number for number, (owner_id, _) in enumerate(index.sources) if owner_id == quiz.id]
    store_index(assessment, index.take_records(~np.isin(index.record_ids >> LINE_BITS, sources)))


def build_index(previous_index: StudentIndex, record_ids: np.ndarray, labels: Column) -> StudentIndex:
    """Group `record_ids` by `labels`. Each group inherits the lowest of its student ids in `previous_index`.

    When a student is split, the group with the first record retains the id, and the other groups get new ids.
    A group whose records are all new, as in a replaced file, inherits the id that its label had.
    """
    first_record_ids = _compute_group_minimum(record_ids, labels)
    inherited_ids = record_ids.copy()
    _, current_indices, previous_indices = np.intersect1d(
        record_ids, previous_index.record_ids, return_indices=True
    )
    inherited_ids[current_indices] = previous_index.student_ids[previous_indices]
    student_ids = _compute_group_minimum(inherited_ids, labels)
    if len(previous_indices) < len(previous_index.record_ids):
        is_removed = np.ones(len(previous_index.record_ids), bool)
        is_removed[previous_indices] = False
        removed_ids = previous_index.take_records(is_removed).map_student_ids()
        for code in np.setdiff1d(labels.codes, labels.codes[current_indices]).tolist():
            if (label := labels.values[code]) in removed_ids and not GENERATED_ID_PATTERN.fullmatch(label):
                student_ids[code] = removed_ids[label]
    order = np.lexsort((first_record_ids, student_ids))
    is_duplicate = np.zeros(len(order), bool)
    is_duplicate[order[1:]] = np.diff(student_ids[order]) == 0
    # A student id that is a current record id belongs to the group of that record.
    student_ids = np.where(is_duplicate | np.isin(student_ids, record_ids), first_record_ids, student_ids)
    return StudentIndex(previous_index.sources, record_ids, student_ids[labels.codes], labels)


def _compute_group_minimum(values: np.ndarray, labels: Column) -> np.ndarray:
    group_minimums = np.full(len(labels.values), np.iinfo(np.int64).max)
    np.minimum.at(group_minimums, labels.codes, values)
    return group_minimums


def _get_joined_labels(quiz_rows: QuizRows) -> list[str]:
    joined_labels_by_file_label = dict(zip(quiz_rows.file_labels, quiz_rows.joined_labels, strict=True))

    def get_label(label: str) -> str:
        if label in joined_labels_by_file_label:
            return joined_labels_by_file_label[label]
        # An uncounted row is in no Dataset, and its generated label may be another student's in another quiz.
        return (
            f"{label} ({quiz_rows.quiz.name}, not counted)"
            if GENERATED_ID_PATTERN.fullmatch(label)
            else label
        )

    return quiz_rows.rows.labels.map(get_label).to_list()
