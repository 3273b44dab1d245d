"""Merges a roster file into an assessment's roster."""

from collections import Counter, defaultdict
from dataclasses import replace

from pydantic import BaseModel

from skillsight.reading.cells import normalize_text
from skillsight.reading.person_names import compare_names
from skillsight.reading.roster_file import RosterFile, RosterRow, format_class_name
from skillsight_server.database import Session
from skillsight_server.models import Assessment, User
from skillsight_server.services.course import roster_views
from skillsight_server.services.course.roster_editing import RosterEditor, edit_roster
from skillsight_server.services.identity.roster import Roster, RosterEntry, get_stored_roster
from skillsight_server.services.identity.roster_matching import Evidence, Identity, RosterMatcher


class ImportOutcome(BaseModel):
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    notices: list[str] = []


def import_roster(
    db: Session, user: User, assessment: Assessment, roster_file: RosterFile, is_complete: bool
) -> ImportOutcome:
    """Add and update the students of `roster_file`. A blank cell changes nothing.

    With `is_complete`, unlisted students are removed from the roster. Their responses are retained.
    """
    outcome = ImportOutcome(notices=roster_file.notices)
    with edit_roster(db, user, assessment, "the roster, from a file") as editor:
        roster = editor.roster
        roster.import_count += 1
        entries = _match_entries(roster.entries, roster_file.rows, is_complete)
        rows = (
            roster_file.rows
            if is_complete
            else _rename_conflicting_classes(assessment, roster, roster_file.rows, entries)
        )
        for index, row in enumerate(rows):
            if (entry := entries.get(index)) is None:
                roster.entries.append(entry := RosterEntry())
            elif entry.has_namesake and entry.student_id is not None:
                editor.open_entry(entry.student_id)  # Its rows may have matched by the previous class.
            was_imported, previous_fields = entry.import_number is not None, _get_fields(entry)
            _update_entry(entry, row, is_complete)
            entry.import_number = roster.import_count
            if not was_imported:
                outcome.added += 1
            elif _get_fields(entry) == previous_fields:
                outcome.unchanged += 1
            else:
                outcome.changed += 1
        if is_complete:
            outcome.removed = _remove_unlisted_entries(editor)
        stored_roster = get_stored_roster(assessment)
        stored_roster.teachers = stored_roster.teachers | {
            row.class_name: row.teacher for row in rows if row.teacher
        }
    return outcome


def _get_fields(entry: RosterEntry) -> tuple[object, ...]:
    return entry.name, entry.email, entry.identifiers, entry.class_name


def _match_entries(
    entries: list[RosterEntry], rows: list[RosterRow], is_complete: bool
) -> dict[int, RosterEntry]:
    """Return the entry that each row updates, by row index."""
    identities = [
        Identity(
            row.primary_id or row.email or row.name,
            row.name,
            row.email,
            tuple(row.identifiers.items()),
            row.class_name,
        )
        for row in rows
    ]
    file_classes = {row.class_name for row in rows}
    matched_entries = {}
    for index, match in RosterMatcher(entries).match_rows(identities).items():
        entry = entries[match.entry_index]
        # A file that does not cover the entry's class may list a different student with the same name.
        is_other_class = (
            entry.import_number and rows[index].class_name and entry.class_name not in {"", *file_classes}
        )
        if is_complete or match.evidence > Evidence.NAME or not is_other_class:
            matched_entries[index] = entry
    if is_complete:
        # An id was corrected if one student of that name would be removed and one added.
        matched_ids = {entry.student_id for entry in matched_entries.values()}
        entries_by_name = defaultdict(list)
        for entry in entries:
            if entry.name and entry.import_number and entry.student_id not in matched_ids:
                entries_by_name[normalize_text(entry.name)].append(entry)
        unmatched_names = {
            index: normalize_text(row.name) for index, row in enumerate(rows) if index not in matched_entries
        }
        name_counts = Counter(unmatched_names.values())
        for index, name in unmatched_names.items():
            if (
                name_counts[name] == len(same_name_entries := entries_by_name[name]) == 1
                and same_name_entries[0].class_name == rows[index].class_name
            ):
                matched_entries[index] = same_name_entries[0]
    return matched_entries


def _rename_conflicting_classes(
    assessment: Assessment, roster: Roster, rows: list[RosterRow], entries: dict[int, RosterEntry]
) -> list[RosterRow]:
    """Rename each class in `rows` whose name belongs to an imported class with another teacher."""
    other_classes = {entry.class_name for entry in roster.entries if entry.import_number}
    other_classes -= {
        entry.class_name for index, entry in entries.items() if entry.class_name == rows[index].class_name
    }
    teachers = {
        school_class.name: school_class.teacher
        for school_class in roster_views.list_classes(assessment)
        if school_class.teacher and school_class.name in other_classes
    }
    new_names = {
        row.class_name: format_class_name(row.class_name, row.teacher)
        for row in rows
        if row.teacher
        and row.class_name in teachers
        and not compare_names(teachers[row.class_name], row.teacher)
    }
    return [replace(row, class_name=new_names.get(row.class_name, row.class_name)) for row in rows]


def _update_entry(entry: RosterEntry, row: RosterRow, is_complete: bool) -> None:
    if (
        row.name
        and entry.name not in (row.name, *entry.aliases)
        and not entry.has_namesake
        and compare_names(entry.name, row.name)
    ):
        entry.aliases = [*entry.aliases, entry.name]  # Quiz files may have the uncorrected spelling.
    entry.set_name(row.name or entry.name)
    entry.email = row.email or entry.email
    entry.class_name = row.class_name or entry.class_name
    if entry.import_number is None:
        entry.identifiers = row.identifiers or entry.identifiers
    elif is_complete and len(row.identifiers) >= len(entry.identifiers):
        entry.identifiers = row.identifiers
    else:
        entry.identifiers = entry.identifiers | row.identifiers


def _remove_unlisted_entries(editor: RosterEditor) -> int:
    """Return the number of entries that the latest import omits. Entries with responses are retained."""
    roster = editor.roster
    unlisted_ids = [
        entry.student_id
        for entry in roster.entries
        if entry.student_id is not None and entry.import_number not in (None, roster.import_count)
    ]
    for student_id in unlisted_ids:
        entry, rows = editor.open_entry(student_id)
        entry.import_number = None
        if not rows:
            editor.remove_entry(student_id)
    for entry in roster.entries:
        entry.has_namesake = False  # `store_roster` recomputes the flag.
    return len(unlisted_ids)
