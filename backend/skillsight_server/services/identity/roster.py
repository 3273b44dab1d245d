"""The stored roster: the students whom the user imported, edited or paired."""

import re
from collections import Counter

from pydantic import BaseModel

from skillsight.reading.cells import normalize_text
from skillsight.reading.students import GENERATED_ID_PATTERN
from skillsight_server.models import Assessment, StoredRoster


class RosterEntry(BaseModel):
    """One student.

    student_id     None until the student index assigns it
    identifiers    export and LMS ids by column header, with the primary id first
    former_names   the previous values of `name`, which quiz files may still have
    import_number  the import that last listed the student; None if no import lists them
    aliases        the labels in quiz files that the user paired with the student, valid in every quiz
    pinned_labels  by quiz id, a label that is the student's in that quiz only
    has_namesake   another student has or had this name, so the name alone does not identify the student
    """

    student_id: int | None = None
    label: str = ""
    name: str = ""
    former_names: list[str] = []
    email: str = ""
    identifiers: dict[str, str] = {}
    class_name: str = ""
    import_number: int | None = None
    aliases: list[str] = []
    pinned_labels: dict[str, str] = {}
    has_namesake: bool = False

    @property
    def primary_id(self) -> str:
        return next(iter(self.identifiers.values()), "")

    def set_name(self, name: str) -> None:
        names = dict.fromkeys([*self.former_names, self.name])
        self.former_names = [former_name for former_name in names if former_name not in ("", name)]
        self.name = name


class Roster(BaseModel):
    """`rejected_pairs` has sorted pairs of student ids. `allocated_id_count` makes new student ids unique."""

    entries: list[RosterEntry] = []
    rejected_pairs: list[tuple[int, int]] = []
    import_count: int = 0
    allocated_id_count: int = 0


def load_roster(assessment: Assessment) -> Roster:
    return Roster.model_validate(assessment.roster.content if assessment.roster else {})


def store_roster(assessment: Assessment, roster: Roster) -> StoredRoster:
    """Update the labels and namesake flags of `roster` in place, and store it. `revision` is unchanged."""
    _assign_labels(roster.entries)
    name_counts = Counter(normalize_text(entry.name) for entry in roster.entries if entry.name)
    for entry in roster.entries:
        entry.has_namesake |= name_counts[normalize_text(entry.name)] > 1
    stored_roster = get_stored_roster(assessment)
    stored_roster.content = roster.model_dump(mode="json", exclude_defaults=True)
    return stored_roster


def get_stored_roster(assessment: Assessment) -> StoredRoster:
    """Return the roster row of the locked `assessment`, adding an empty one if it has none."""
    if assessment.roster is None:
        assessment.roster = StoredRoster(revision=0, teachers={}, summary={}, proposals=[], content={})
    return assessment.roster


def remove_entries(assessment: Assessment, student_ids: set[int]) -> None:
    """Erase the entries and the rejected pairs of `student_ids`."""
    roster = load_roster(assessment)
    roster.entries = [entry for entry in roster.entries if entry.student_id not in student_ids]
    roster.rejected_pairs = [pair for pair in roster.rejected_pairs if student_ids.isdisjoint(pair)]
    store_roster(assessment, roster)


def _assign_labels(entries: list[RosterEntry]) -> None:
    """Assign each entry a unique label outside `GENERATED_ID_PATTERN`. Valid labels are preserved."""
    used_labels: set[str] = set()
    unlabeled_entries = []
    for entry in entries:
        is_valid = _get_base_label(entry) in (entry.label, re.sub(r" \(\d+\)$", "", entry.label))
        if is_valid and entry.label not in used_labels and not GENERATED_ID_PATTERN.fullmatch(entry.label):
            used_labels.add(entry.label)
        else:
            unlabeled_entries.append(entry)
    label_counts: Counter[str] = Counter()
    for entry in unlabeled_entries:
        label = base_label = _get_base_label(entry)
        while label in used_labels or GENERATED_ID_PATTERN.fullmatch(label):
            label_counts[base_label] += 1
            label = f"{base_label} ({label_counts[base_label] + 1})"
        entry.label = label
        used_labels.add(label)


def _get_base_label(entry: RosterEntry) -> str:
    if entry.primary_id:
        return entry.primary_id
    return (
        entry.email
        if entry.email and entry.label == entry.email
        else entry.name or entry.email or entry.label
    )
