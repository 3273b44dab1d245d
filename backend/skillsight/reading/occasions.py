"""Adding a later quiz to a test, as a new occasion."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from skillsight.data import MISSING, Dataset, Marking, QMatrix, QRow
from skillsight.data.wrong_answers import Option, WrongAnswers
from skillsight.errors import InputError, format_list
from skillsight.reading.cells import normalize_text
from skillsight.reading.name_matching import match_unique_texts
from skillsight.reading.students import GENERATED_ID_PATTERN


def propose_anchors(earlier: Dataset, later: Dataset) -> dict[str, str]:
    """Candidate anchors, later item to earlier: matched by label or, without labels, by name and skills."""
    if earlier.labels and later.labels:
        return match_unique_texts(later.labels, earlier.labels)
    common_items = (item for item in later.q.items if item in earlier.q.items)
    return {
        item: item
        for item in common_items
        if _get_required_skills(later.q, item) == _get_required_skills(earlier.q, item)
    }


def build_later_item_names(
    earlier: Iterable[str], later: Iterable[str], occasion: str, anchors: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Each `later` item's name in the joined dataset: its anchor's name, or a new unique one."""
    used_names = set(earlier)
    names = {}
    for item in later:
        name = f"{item} ({occasion})"
        while name in used_names:
            name += "′"
        names[item] = (anchors or {}).get(item, name)
        used_names.add(name)
    return names


def unmatched_students(earlier: Dataset, later: Dataset) -> dict[str, list[str]]:
    """Later students with no matching id, each mapped to the unmatched earlier students of that name."""
    matched_pairs = set(_match_student_ids(earlier, later, {}).items())
    matched_later_ids = {later_id for later_id, _ in matched_pairs}
    matched_earlier_ids = {earlier_id for _, earlier_id in matched_pairs}
    candidates_by_name: dict[str, dict[str, None]] = {}
    for student, name in zip(earlier.students, earlier.names or earlier.students, strict=True):
        if student not in matched_earlier_ids:
            candidates_by_name.setdefault(normalize_text(name), {})[student] = None
    return {
        student: list(candidates_by_name[normalize_text(name)])
        for student, name in zip(later.students, later.names or later.students, strict=True)
        if student not in matched_later_ids and normalize_text(name) in candidates_by_name
    }


def add_occasion(
    earlier: Dataset,
    later: Dataset,
    name: str,
    anchors: Mapping[str, str] | None = None,
    students: Mapping[str, str] | None = None,
    first: str = "1",
) -> Dataset:
    """Append `later` to `earlier` as occasion `name`. `anchors` and `students` map later names to earlier.

    `first` names the earlier occasion, if it had no name.
    """
    occasions = earlier.occasions or (first,)
    anchors = dict(anchors or {})
    if name in occasions:
        raise InputError(f"There is an occasion {name} already. Give this one another name.")
    if later.occasions:
        raise InputError("The later file has several occasions. Add one at a time.")
    _check_pairs(anchors, later.q.items, earlier.q.items, "question")
    _check_pairs(students or {}, later.students, earlier.students, "student")
    item_names = build_later_item_names(earlier.q.items, later.q.items, name, anchors)
    q = _join_q_matrices(earlier.q, later.q, item_names, name)

    column_by_item = {item: index for index, item in enumerate(q.items)}
    scores = np.full((len(earlier) + len(later), len(q.items)), MISSING, np.int8)
    scores[: len(earlier), : len(earlier.q.items)] = earlier.scores
    scores[len(earlier) :, [column_by_item[item_names[item]] for item in later.q.items]] = later.scores

    matches = _match_student_ids(earlier, later, students or {})
    earlier_ids = set(earlier.students)
    ids = [
        matches.get(student) or (f"{student} ({name})" if student in earlier_ids else student)
        for student in later.students
    ]
    notices = [*earlier.notices, *(f"{name}: {notice}" for notice in later.notices)]
    if unmatched_count := len(later) - len(matches):
        notices.append(
            f"{name}: {unmatched_count:,} of {len(later):,} students match nobody in an earlier quiz."
        )

    last_row_by_student = {student: row for row, student in enumerate(earlier.students)}
    roster = {}
    for header in {**earlier.roster, **later.roster}:
        earlier_cells = earlier.roster.get(header, [""] * len(earlier))
        inherited_cells = [
            earlier_cells[last_row_by_student[student]] if student in last_row_by_student else ""
            for student in ids
        ]
        roster[header] = earlier_cells + later.roster.get(header, inherited_cells)
    dates = (earlier.occasion_dates or (None,) * len(occasions)) + (later.occasion_dates or (None,))
    earlier_occasion_indices = np.zeros(len(earlier), int) if earlier.occasion is None else earlier.occasion
    return Dataset(
        students=earlier.students + ids,
        scores=scores,
        q=q,
        names=(earlier.names or later.names) and (earlier.names or earlier.students) + (later.names or ids),
        roster=roster,
        occasions=(*occasions, name),
        occasion=np.concatenate([earlier_occasion_indices, np.full(len(later), len(occasions))]),
        labels={item_names[item]: label for item, label in later.labels.items()} | earlier.labels,
        notices=tuple(notices),
        source_ids=_join_source_ids(earlier, later),
        markings=_join_markings(earlier, later, item_names),
        question_names=(
            *(earlier.question_names or ({},) * len(occasions)),
            {item_names[item]: question_name for item, question_name in later.get_question_names(0).items()},
        ),
        occasion_dates=dates if any(dates) else (),
        wrong_answers=_join_wrong_answers(earlier, later, item_names, name),
    )


def _join_wrong_answers(
    earlier: Dataset, later: Dataset, names: Mapping[str, str], occasion: str
) -> WrongAnswers:
    """An anchor with another key has its options in another order, so they are not pooled."""
    earlier_keys, later_keys = (
        {
            item: rules.key
            for marking in reversed(data.markings or ())
            for item, rules in marking.items.items()
        }
        for data in (earlier, later)
    )

    def rename_option(option: Option) -> Option:
        item, key = names.get(option.item, f"{option.item} ({occasion})"), later_keys.get(option.item)
        is_reordered = earlier_keys.get(item, key) != key
        return Option(item, f"{option.text} ({occasion})" if is_reordered else option.text)

    return earlier.wrong_answers.append(later.wrong_answers, len(earlier), rename_option)


def _join_source_ids(earlier: Dataset, later: Dataset) -> dict[str, dict[str, Any]]:
    if "student" not in earlier.source_ids:
        return {}
    return {"student": later.source_ids.get("student", {}) | earlier.source_ids["student"], "occasion": {}}


def _join_markings(earlier: Dataset, later: Dataset, names: Mapping[str, str]) -> tuple[Marking, ...] | None:
    if earlier.markings is None or later.markings is None:
        return None
    return (*earlier.markings, *(marking.rename_items(names) for marking in later.markings))


def _match_student_ids(earlier: Dataset, later: Dataset, confirmed_ids: Mapping[str, str]) -> dict[str, str]:
    """Maps later ids to earlier ids. Generated ids are skipped, as row numbers differ between files."""
    available_ids = set(earlier.students) - set(confirmed_ids.values())
    identical_ids = {
        student: student
        for student in later.students
        if student in available_ids and not GENERATED_ID_PATTERN.fullmatch(student)
    }
    return identical_ids | dict(confirmed_ids)


def _check_pairs(pairs: Mapping[str, str], later: Sequence[str], earlier: Sequence[str], noun: str) -> None:
    if unknown_names := (set(pairs) - set(later)) | (set(pairs.values()) - set(earlier)):
        raise InputError(f"There is no {noun} {format_list(sorted(unknown_names))} to match. Check the name.")
    if duplicates := [name for name, count in Counter(pairs.values()).items() if count > 1]:
        raise InputError(f"Two later {noun}s are matched to {format_list(duplicates)}. Keep one.")


def _get_required_skills(q: QMatrix, item: str) -> frozenset[str]:
    rows = (row for row in q.rows if row.item == item)
    return frozenset(
        normalize_text(skill)
        for row in rows
        for skill, level in zip(q.skills, row.required_levels, strict=True)
        if level
    )


def _join_q_matrices(
    earlier: QMatrix, later: QMatrix, item_names: Mapping[str, str], occasion: str
) -> QMatrix:
    """An anchor keeps its earlier rows. Skills match by name."""
    skills = {normalize_text(skill): skill for skill in earlier.skills}
    skills |= {normalize_text(skill): skill for skill in later.skills if normalize_text(skill) not in skills}

    def expand_row(q: QMatrix, row: QRow) -> QRow:
        level_by_skill = dict(zip(map(normalize_text, q.skills), row.required_levels, strict=True))
        return row._replace(required_levels=tuple(level_by_skill.get(skill, 0) for skill in skills))

    earlier_step_counts, later_step_counts = (
        Counter(item_step.item for item_step in q.item_steps) for q in (earlier, later)
    )
    if mismatched_items := [
        item
        for item, name in item_names.items()
        if name in earlier_step_counts and earlier_step_counts[name] != later_step_counts[item]
    ]:
        raise InputError(
            f"{format_list(mismatched_items)} had another number of steps earlier, so it is not a repeat."
        )
    rows = [expand_row(earlier, row) for row in earlier.rows] + [
        expand_row(later, row)._replace(
            item=item_names[row.item], testlet=row.testlet and f"{row.testlet} ({occasion})"
        )
        for row in later.rows
        if item_names[row.item] not in earlier_step_counts
    ]
    return QMatrix(tuple(skills.values()), tuple(rows))
