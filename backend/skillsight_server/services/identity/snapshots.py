"""Maps a student snapshot, from a link or a fit, to the assessment's current student.

The student id alone is insufficient: pairing deletes an id, unpairing can assign it another person's
records, and replacing a file transfers it to any student with the same label.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from skillsight_server.database import Session
from skillsight_server.models import Assessment, CourseStudent, TermLink, get_utc_now
from skillsight_server.services.credentials import compute_digest
from skillsight_server.services.identity.aliases import normalize_name
from skillsight_server.services.identity.index import StudentIndex, load_index


class StudentSnapshot(NamedTuple):
    student_id: int
    record_ids: list[int]
    name_digests: list[str]


def get_link_snapshot(link: TermLink) -> StudentSnapshot:
    return StudentSnapshot(link.student_id, link.record_ids, link.name_digests)


def compute_name_digests(names: Iterable[str]) -> list[str]:
    return sorted({compute_digest(normalize_name(name))[:16] for name in names})


def build_fit_snapshots(student_index: StudentIndex, names: Mapping[str, str]) -> dict[str, StudentSnapshot]:
    """Return a snapshot by label. `names` has the name of each requested label of `student_index`."""
    student_index = student_index.take_records(student_index.labels.map_to_array(names.__contains__))
    record_ids = _group_record_ids(student_index.labels.codes, student_index.record_ids)
    return {
        label: StudentSnapshot(student_id, record_ids[code], compute_name_digests([names[label]]))
        for code, (label, student_id) in enumerate(student_index.map_student_ids().items())
    }


class SnapshotResolver:
    """`students` has the assessment's `CourseStudent` rows by id, if the caller has loaded all of them."""

    def __init__(
        self, db: Session, assessment: Assessment, students: Mapping[int, CourseStudent] | None = None
    ) -> None:
        self._db, self._assessment_id, self._students = db, assessment.id, students
        student_index = load_index(assessment)
        sort_order = student_index.record_ids.argsort()
        self._record_ids, self._owner_ids = (
            student_index.record_ids[sort_order],
            student_index.student_ids[sort_order],
        )

    def create_snapshots(self, students: Collection[CourseStudent]) -> list[StudentSnapshot]:
        is_included = np.isin(self._owner_ids, [student.student_id for student in students])
        record_ids = _group_record_ids(self._owner_ids[is_included], self._record_ids[is_included])
        return [
            StudentSnapshot(
                student.student_id,
                record_ids.get(student.student_id, []),
                _compute_student_name_digests(student),
            )
            for student in students
        ]

    def find_owner_ids(self, record_ids: list[int]) -> set[int]:
        """Return the ids of the current students who have any of `record_ids`."""
        record_indices = self._record_ids.searchsorted(record_ids)
        is_present = self._record_ids.searchsorted(record_ids, "right") > record_indices
        return set(self._owner_ids[record_indices[is_present]].tolist())

    def find_candidate_ids(self, snapshot: StudentSnapshot) -> set[int]:
        """Return the ids of the current students who have the id or any record of `snapshot`."""
        candidate_ids = self.find_owner_ids(snapshot.record_ids)
        if student := self._find_student(snapshot.student_id):
            # With all records replaced or removed, only the name shows that the id is the same person's.
            is_replaced = snapshot.record_ids and not candidate_ids
            if not is_replaced or not set(snapshot.name_digests).isdisjoint(
                _compute_student_name_digests(student)
            ):
                candidate_ids.add(student.student_id)
        return candidate_ids

    def resolve_student(self, snapshot: StudentSnapshot) -> CourseStudent | None:
        """Return None if the student no longer exists, or has been split into several."""
        candidate_ids = self.find_candidate_ids(snapshot)
        return self._find_student(candidate_ids.pop()) if len(candidate_ids) == 1 else None

    def _find_student(self, student_id: int) -> CourseStudent | None:
        if self._students is None:
            return self._db.get(CourseStudent, (self._assessment_id, student_id))
        return self._students.get(student_id)


def find_link_holder_overrides(
    db: Session, assessment: Assessment, students: Iterable[CourseStudent]
) -> dict[str, int | None]:
    """Return the holder's id, by link id, of each unexpired link that does not resolve to its `student_id`.

    `students` has all current students, and is consumed only if there is a link. None means no holder.
    """
    query = select(TermLink).where(
        TermLink.assessment_id == assessment.id, TermLink.expires_at > get_utc_now()
    )
    if not (links := db.scalars(query).all()):
        return {}
    resolver = SnapshotResolver(db, assessment, {student.student_id: student for student in students})
    overrides = {}
    for link in links:
        holder = resolver.resolve_student(get_link_snapshot(link))
        if (holder_id := holder.student_id if holder else None) != link.student_id:
            overrides[link.id] = holder_id
    return overrides


def _compute_student_name_digests(student: CourseStudent) -> list[str]:
    """A student without a name is displayed by their label, so that is their name in a fit."""
    names = (spelling["name"] or spelling["label"] for spelling in student.spellings)
    return compute_name_digests([student.name or student.label, *names])


def _group_record_ids(keys: np.ndarray, record_ids: np.ndarray) -> dict[int, list[int]]:
    record_ids_by_key: dict[int, list[int]] = {}
    for key, record_id in zip(keys.tolist(), record_ids.tolist(), strict=True):
        record_ids_by_key.setdefault(key, []).append(record_id)
    return record_ids_by_key
