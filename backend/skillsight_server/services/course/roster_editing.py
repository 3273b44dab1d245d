"""Edits the roster of a locked assessment. Audit entries never name a student."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from skillsight.errors import InputError, format_list
from skillsight.reading.cells import normalize_text
from skillsight.reading.roster_file import MAX_FIELD_LENGTH
from skillsight.reading.students import GENERATED_ID_PATTERN
from skillsight_server.database import Session
from skillsight_server.errors import Conflict, NotFound
from skillsight_server.models import Assessment, User
from skillsight_server.services import audit, link_revocation
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.course import roster_views
from skillsight_server.services.delegation import delegate_write
from skillsight_server.services.identity.directory import Spelling
from skillsight_server.services.identity.roster import (
    Roster,
    RosterEntry,
    get_stored_roster,
    load_roster,
    store_roster,
)
from skillsight_server.services.identity.roster_matching import RosterMatcher

FieldText = Annotated[
    str, StringConstraints(max_length=MAX_FIELD_LENGTH), AfterValidator(lambda text: " ".join(text.split()))
]
PAIRING_DESCRIPTION = "which names are one student"
# The label of a student's row, by quiz id.
type QuizLabels = dict[str, str]


class StudentChanges(BaseModel):
    """A field that is left out is unchanged. An empty one takes its value from the quiz files."""

    model_config = ConfigDict(extra="forbid")

    name: FieldText | None = None
    email: FieldText | None = None
    class_name: FieldText | None = None


class RosterEditor:
    """Creates a student's entry on the first edit, and links the student's current rows to it."""

    def __init__(self, db: Session, assessment: Assessment) -> None:
        self.roster: Roster = load_roster(assessment)
        self.students = roster_views.load_students(db, assessment)
        self._entries = {entry.student_id: entry for entry in self.roster.entries}
        self._rows: dict[int | None, tuple[RosterEntry, QuizLabels]] = {}

    def open_entry(self, student_id: int) -> tuple[RosterEntry, QuizLabels]:
        """Return the student's entry and rows, both of which the caller may change."""
        if student_id not in self._rows:
            if (student := self.students.get(student_id)) is None:
                raise NotFound(roster_views.UNKNOWN_STUDENT_MESSAGE)
            spellings = roster_views.get_spellings(student)
            if (entry := self._entries.get(student_id)) is None:
                _copy_identity(spellings[0], entry := RosterEntry(student_id=student_id))
                self.roster.entries.append(entry)
            quiz_labels = {quiz_id: spelling.label for spelling in spellings for quiz_id in spelling.quiz_ids}
            self._rows[student_id] = entry, quiz_labels
        return self._rows[student_id]

    def add_entry(self, entry: RosterEntry, quiz_labels: QuizLabels) -> None:
        """Append the one new `entry` of this edit, which has no student id yet."""
        self.roster.entries.append(entry)
        self._rows[None] = entry, quiz_labels

    def remove_entry(self, student_id: int) -> None:
        entry, _ = self._rows.pop(student_id)
        del self.students[student_id]
        self.roster.entries = [other_entry for other_entry in self.roster.entries if other_entry is not entry]

    def link_rows(self) -> None:
        """Pin the rows of each opened entry, and make its unambiguous labels aliases for later quizzes."""
        matcher = RosterMatcher(self.roster.entries)
        entry_indices = {id(entry): entry_index for entry_index, entry in enumerate(self.roster.entries)}
        for entry, quiz_labels in self._rows.values():
            entry.pinned_labels = quiz_labels
            aliases = (
                label
                for label in quiz_labels.values()
                if not GENERATED_ID_PATTERN.fullmatch(label)
                and matcher.find_owners(label) <= {entry_indices[id(entry)]}
            )
            entry.aliases = list(dict.fromkeys([*entry.aliases, *aliases]))


@contextmanager
def edit_roster(db: Session, user: User, assessment: Assessment, description: str) -> Iterator[RosterEditor]:
    """Store the editor's roster on exit and regroup the students. `description` is for the audit log."""
    roster_views.check_roster_size(assessment)
    editor = RosterEditor(db, assessment)
    # `Quiz.matches` refers to labels, which the roster can change, so its pairs move into the roster.
    for student in editor.students.values():
        if student.quiz_count > 1 and any(spelling["is_matched"] for spelling in student.spellings):
            editor.open_entry(student.student_id)
    editor.link_rows()
    yield editor
    editor.link_rows()
    for quiz in assessment.quizzes:
        if quiz.matches and quiz.matches.get("students"):
            quiz.matches = quiz.matches | {"students": {}}
    store_roster(assessment, editor.roster).revision += 1
    quizzes.rebuild_previews_and_index(assessment)
    roster_views.check_roster_size(assessment)
    audit.record_action(db, user, "changed", assessment, description)


@delegate_write()
def update_student(
    db: Session, user: User, assessment: Assessment, student_id: int, changes: StudentChanges
) -> None:
    if changes.email and "@" not in changes.email:
        raise InputError("An email address needs an @.")
    class_names = {normalize_text(name): name for name in roster_views.get_summary(assessment).class_sizes}
    with edit_roster(db, user, assessment, "a student on the roster") as editor:
        entry, _ = editor.open_entry(student_id)
        if changes.name is not None:
            entry.set_name(changes.name)
        if changes.email is not None:
            entry.email = changes.email.lower()
        if changes.class_name is not None:
            entry.class_name = class_names.get(normalize_text(changes.class_name), changes.class_name)


def set_teachers(db: Session, user: User, assessment: Assessment, teachers: Mapping[str, str]) -> None:
    """Set the teacher of each class in `teachers`. An empty name means no teacher."""
    current_teachers = {
        school_class.name: school_class.teacher for school_class in roster_views.list_classes(assessment)
    }
    if unknown_names := sorted(set(teachers) - set(current_teachers)):
        raise InputError(f"There is no class {format_list(unknown_names)}.")
    if changes := {name: teacher for name, teacher in teachers.items() if teacher != current_teachers[name]}:
        stored_roster = get_stored_roster(assessment)
        stored_roster.teachers = stored_roster.teachers | changes
        stored_roster.revision += 1
        audit.record_action(db, user, "changed", assessment, "the teachers of classes")


@delegate_write()
def pair_students(db: Session, user: User, assessment: Assessment, pairs: list[tuple[int, int]]) -> list[int]:
    """Merge each pair of student ids into one student. Return the retained id of each pair."""
    with edit_roster(db, user, assessment, PAIRING_DESCRIPTION) as editor:
        return [_merge_students(editor, assessment, *pair) for pair in pairs]


def pair_clear_proposals(
    db: Session, user: User, assessment: Assessment, expected_count: int | None
) -> list[int]:
    """Accept every proposal with `is_clear`. Raises Conflict if the count is not `expected_count`."""
    pairs = [
        (proposal.first_id, proposal.second_id)
        for proposal in roster_views.get_proposals(assessment)
        if proposal.is_clear
    ]
    if expected_count not in (None, len(pairs)):
        raise Conflict("The roster has changed since you opened this page. Check the pairs again.")
    return pair_students(db, user, assessment, pairs) if pairs else []


def _merge_students(editor: RosterEditor, assessment: Assessment, first_id: int, second_id: int) -> int:
    """Return the retained id: the imported student's, else the lower. The latest import's fields apply."""
    if first_id == second_id:
        raise InputError("Choose two different students.")
    retained_id, merged_id = sorted(
        (first_id, second_id),
        key=lambda student_id: (editor.open_entry(student_id)[0].import_number is None, student_id),
    )
    (entry, quiz_labels), (merged_entry, merged_labels) = (
        editor.open_entry(retained_id),
        editor.open_entry(merged_id),
    )
    if shared_quizzes := [
        quiz.name for quiz in assessment.quizzes if quiz.id in quiz_labels and quiz.id in merged_labels
    ]:
        raise InputError(
            f"{entry.name or entry.label} and {merged_entry.name or merged_entry.label} each have answers in "
            f"{format_list(shared_quizzes, 3)}, so they cannot be one student. Unpair or delete one first."
        )
    if merged_entry.import_number is None:
        # Fields derived from quiz files are not copied, so that `unpair_rows` removes them with the rows.
        spellings = roster_views.get_spellings(editor.students[merged_id])
        merged_entry.name, merged_entry.identifiers = "", {}
        if any(spelling.email == merged_entry.email for spelling in spellings):
            merged_entry.email = ""
    preferred_entry, other_entry = sorted(
        (entry, merged_entry), key=lambda candidate: -(candidate.import_number or 0)
    )
    entry.identifiers = preferred_entry.identifiers | other_entry.identifiers | preferred_entry.identifiers
    entry.name, entry.email = (
        preferred_entry.name or other_entry.name,
        preferred_entry.email or other_entry.email,
    )
    entry.class_name, entry.import_number = (
        preferred_entry.class_name or other_entry.class_name,
        preferred_entry.import_number,
    )
    entry.aliases = entry.aliases + merged_entry.aliases
    entry.has_namesake = False
    quiz_labels |= merged_labels
    editor.remove_entry(merged_id)
    return retained_id


def reject_pair(db: Session, user: User, assessment: Assessment, first_id: int, second_id: int) -> None:
    """Record that the two students are distinct, so that the pair is not proposed again."""
    for student_id in (first_id, second_id):
        roster_views.get_student(db, assessment, student_id)
    _store_rejection(assessment, first_id, second_id)
    audit.record_action(db, user, "changed", assessment, PAIRING_DESCRIPTION)


def _store_rejection(assessment: Assessment, first_id: int, second_id: int) -> None:
    pair = min(first_id, second_id), max(first_id, second_id)
    roster = load_roster(assessment)
    roster.rejected_pairs = sorted({*roster.rejected_pairs, pair})
    remaining_proposals = [
        list(proposal) for proposal in roster_views.get_proposals(assessment) if proposal[:2] != pair
    ]
    store_roster(assessment, roster).proposals = remaining_proposals


@delegate_write()
def unpair_rows(
    db: Session, user: User, assessment: Assessment, student_id: int, quiz_numbers: list[int]
) -> int:
    """Move the student's rows in `quiz_numbers` (from 1) to a new student, and return that student's id."""
    student = roster_views.get_student(db, assessment, student_id)
    spellings = {
        quiz_id: spelling for spelling in roster_views.get_spellings(student) for quiz_id in spelling.quiz_ids
    }
    moved_quizzes = [
        quiz for quiz in assessment.quizzes if quiz.position + 1 in quiz_numbers and quiz.id in spellings
    ]
    if not moved_quizzes or len(moved_quizzes) < len(set(quiz_numbers)):
        raise InputError("Choose the quizzes in which these answers are somebody else’s.")
    if len(moved_quizzes) == len(spellings) and not student.is_imported:
        raise InputError("Leave at least one quiz with this student.")
    with edit_roster(db, user, assessment, PAIRING_DESCRIPTION) as editor:
        entry, quiz_labels = editor.open_entry(student_id)
        moved_labels = {quiz.id: quiz_labels.pop(quiz.id) for quiz in moved_quizzes}
        released_labels = set(moved_labels.values()) - set(quiz_labels.values())
        entry.aliases = [alias for alias in entry.aliases if alias not in released_labels]
        if not student.is_imported and entry.label in released_labels:
            _copy_identity(spellings[next(iter(quiz_labels))], entry)
        _copy_identity(spellings[moved_quizzes[0].id], new_entry := RosterEntry())
        # A shared id or email is retained by `entry`, so later quizzes match `entry`.
        retained_values = {entry.email, *entry.identifiers.values(), *quiz_labels.values()}
        new_entry.identifiers = {
            header: value for header, value in new_entry.identifiers.items() if value not in retained_values
        }
        new_entry.email = "" if new_entry.email in retained_values else new_entry.email
        editor.add_entry(new_entry, moved_labels)
    new_id = load_roster(assessment).entries[-1].student_id
    assert new_id is not None
    _store_rejection(assessment, student_id, new_id)
    students = roster_views.load_students(db, assessment)
    link_revocation.revoke_split_links(db, user, assessment, students, student_id)
    return new_id


def _copy_identity(spelling: Spelling, entry: RosterEntry) -> None:
    entry.label, entry.name, entry.email = spelling.label, spelling.name, spelling.email
    entry.identifiers = spelling.identifiers
