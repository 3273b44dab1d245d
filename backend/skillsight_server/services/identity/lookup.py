"""Finds all records of the student whom a label, name, email or export id identifies."""

from collections.abc import Iterable, Sequence

from skillsight.errors import InputError, format_list
from skillsight_server.errors import NotFound
from skillsight_server.models import Fit, Quiz
from skillsight_server.services.identity.aliases import StudentRecord, normalize_name
from skillsight_server.services.identity.index import StudentIndex, load_index


def find_student(
    records: list[StudentRecord], index: StudentIndex, fits: Sequence[Fit], text: str, fit: Fit | None
) -> list[StudentRecord]:
    """Return the records of the one student whom `text` identifies. With `fit`, it is a label of that fit.

    Raises NotFound if there is none, and InputError if there are several.
    """
    matches = _match_text(records, index, fits, text, fit)
    if not matches:
        raise NotFound("This assessment has no student with that name, email or id.")
    if "@" in text and len({match.name_key for match in matches} - {""}) <= 1:
        return _expand_student(records, matches)
    student_records = _expand_student(records, matches[:1])
    if not set(matches) <= set(student_records):
        candidates = {match.student_id: _describe_record(match) for match in reversed(matches)}
        raise InputError(
            f"That matches {len(candidates):,} students: {format_list(sorted(candidates.values()))}. "
            "Give the id of the one to delete."
        )
    return student_records


def _match_text(
    records: list[StudentRecord], index: StudentIndex, fits: Sequence[Fit], text: str, fit: Fit | None
) -> list[StudentRecord]:
    def select_records(indexes: Iterable[StudentIndex]) -> list[StudentRecord]:
        record_ids = {
            record_id
            for student_index in indexes
            for record_id in student_index.record_ids[student_index.select_label(text)].tolist()
        }
        return [record for record in records if record.record_id in record_ids]

    if fit:
        return select_records([load_index(fit)])
    roster_records = [record for record in records if record.is_roster_entry and record.label == text]
    if current_records := select_records([index]) or roster_records:
        return current_records
    name_key, casefolded_text = normalize_name(text), text.casefold()
    return select_records(map(load_index, fits)) + [
        record
        for record in records
        if (name_key and record.name_key == name_key) or casefolded_text in map(str.casefold, record.ids)
    ]


def _describe_record(record: StudentRecord) -> str:
    return record.label if record.name in record.label else f"{record.label} ({record.name})"


def _expand_student(records: list[StudentRecord], seed_records: list[StudentRecord]) -> list[StudentRecord]:
    """Return the records of the students of `seed_records`, and all records linked by an alias."""
    student_ids = {seed_record.student_id for seed_record in seed_records}
    roster_ids = {record.student_id for record in records if record.is_roster_entry}
    while True:
        student_records = [record for record in records if record.student_id in student_ids]
        # Two roster entries are two students, whatever aliases they share.
        excluded_ids = student_ids if student_ids.isdisjoint(roster_ids) else student_ids | roster_ids
        other_records = [record for record in records if record.student_id not in excluded_ids]
        linked_records = _link_by_email(student_records, other_records) or _link_unreviewed_records(
            student_records, other_records
        )
        if not linked_records:
            return student_records
        student_ids |= {record.student_id for record in linked_records}


def _link_by_email(
    student_records: list[StudentRecord], other_records: list[StudentRecord]
) -> list[StudentRecord]:
    """An email identifies a student. If several students of one sheet share it, the name must match too."""
    emails = {record.email for record in student_records} - {""}
    name_keys = {record.name_key for record in student_records} - {""}
    candidates = [record for record in other_records if record.email in emails]
    email_owners = {
        (record.source, record.student_id)
        for record in student_records + candidates
        if record.email in emails
    }
    is_shared = len({source for source, _ in email_owners}) < len(email_owners)
    return [record for record in candidates if not is_shared or record.name_key in name_keys]


def _link_unreviewed_records(
    student_records: list[StudentRecord], other_records: list[StudentRecord]
) -> list[StudentRecord]:
    """Link by id or name where the user has not confirmed the student matches."""
    sources = {record.source for record in student_records}
    # Two students of one sheet are distinct in every other sheet too.
    same_source_ids = {record.student_id for record in other_records if record.source in sources}
    for student_record in student_records:
        display_key = _get_display_key(student_record)
        same_name_records = [
            record for record in other_records if display_key and _get_display_key(record) == display_key
        ]
        for candidate in same_name_records:
            if candidate.student_id not in same_source_ids and (
                quiz := _get_unconfirmed_quiz(student_record, candidate)
            ):
                _check_unique_match(student_record, candidate, same_name_records, other_records, quiz)
                return [candidate]
        if linked_records := [
            record
            for record in other_records
            if not _is_reviewed_pair(student_record, record)
            and record.student_id not in same_source_ids
            and _has_same_aliases(student_record, record)
        ]:
            return linked_records
    return []


def _is_reviewed_pair(first_record: StudentRecord, second_record: StudentRecord) -> bool:
    """Return whether the student index already determines if both records are one student's."""
    return all(record.quiz or record.is_roster_entry for record in (first_record, second_record))


def _get_display_key(record: StudentRecord) -> str:
    return record.name_key or record.primary_id.casefold()


def _get_unconfirmed_quiz(first_record: StudentRecord, second_record: StudentRecord) -> Quiz | None:
    if not (first_record.quiz and second_record.quiz):
        return None
    later_quiz = max(first_record.quiz, second_record.quiz, key=lambda quiz: quiz.position)
    return later_quiz if later_quiz.position and later_quiz.matches is None else None


def _check_unique_match(
    student_record: StudentRecord,
    candidate: StudentRecord,
    same_name_records: list[StudentRecord],
    other_records: list[StudentRecord],
    quiz: Quiz,
) -> None:
    """Raise InputError if a third student with the same name could be paired with either record."""
    pair_sources = {student_record.source, candidate.source}
    for other_id in {record.student_id for record in same_name_records} - {candidate.student_id}:
        if (
            len({record.source for record in other_records if record.student_id == other_id} & pair_sources)
            == 1
        ):
            name = student_record.name or student_record.label
            raise InputError(
                f"Several students are called {name}, and it is not settled who is who in "
                f"{quiz.name}. Confirm its students first, then delete."
            )


def _has_same_aliases(first_record: StudentRecord, second_record: StudentRecord) -> bool:
    """Return whether the primary ids or the names are equal, and neither differs."""
    pairs = [
        (first_record.primary_id, second_record.primary_id),
        (first_record.name_key, second_record.name_key),
    ]
    comparisons = [left == right for left, right in pairs if left and right]
    return bool(comparisons) and all(comparisons)
