"""Structural checks of a Q-matrix, fast enough to run on every edit."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from skillsight.data import QMatrix
from skillsight.errors import format_list

_MIN_ITEMS_PER_SKILL = 3
_HIGH_SKILL_COUNT = 4
_MAX_PROFILE_COUNT = 4096
_MAX_NESTING_WARNINGS = 5


class QMatrixAdvice(NamedTuple):
    level: Literal["problem", "warning", "tip"]
    text: str
    skills: tuple[str, ...] = ()
    items: tuple[str, ...] = ()


def review_q_matrix(q: QMatrix) -> list[QMatrixAdvice]:
    """The advice for `q` in descending severity; empty if every check passes."""
    if not q.skills:
        return [QMatrixAdvice("problem", "Name the skills that this test is about.")]
    levels = np.array([row.required_levels for row in q.rows], int).reshape(len(q.rows), len(q.skills))
    if not levels.any():
        return [QMatrixAdvice("problem", "Tick the skills that each question needs.")]
    advice = [
        *_review_items(q, levels > 0),
        *_review_skill_coverage(q),
        *_review_skill_pairs(q, levels > 0),
        *_review_identifiability(q, levels),
    ]
    return sorted(advice, key=lambda entry: ("problem", "warning", "tip").index(entry.level))


def _format_skills(skills: tuple[str, ...]) -> str:
    return format_list(f"“{skill}”" for skill in skills)


def _select_skills(q: QMatrix, mask: np.ndarray) -> tuple[str, ...]:
    return tuple(q.skills[skill] for skill in np.flatnonzero(mask))


def _review_items(q: QMatrix, is_required: np.ndarray) -> Iterator[QMatrixAdvice]:
    counts = list(zip(q.rows, is_required.sum(axis=1).tolist(), strict=True))
    items_with_skills = {row.item for row, count in counts if count}
    if items := tuple(item for item in q.items if item not in items_with_skills):
        yield QMatrixAdvice(
            "warning", f"No skill is ticked for {format_list(items)}, which will be left out.", items=items
        )
    if items := tuple(
        dict.fromkeys(row.item for row, count in counts if not count and row.item in items_with_skills)
    ):
        text = f"A strategy or step of {format_list(items)} needs no skill. Tick one, or remove that row."
        yield QMatrixAdvice("problem", text, items=items)
    if items := tuple(dict.fromkeys(row.item for row, count in counts if count >= _HIGH_SKILL_COUNT)):
        text = (
            f"A wrong answer to {format_list(items)} says little about which skill is missing, "
            "as so many are ticked. Tick only those that a student cannot do without."
        )
        yield QMatrixAdvice("tip", text, items=items)


def _review_skill_coverage(q: QMatrix) -> Iterator[QMatrixAdvice]:
    counts = (q.required_levels > 0).sum(axis=0)
    if skills := _select_skills(q, counts == 0):
        yield QMatrixAdvice(
            "warning", f"No question needs {_format_skills(skills)}, which will show as not assessed.", skills
        )
    for count, count_text in ((1, "one question"), (2, "two questions")):
        if skills := _select_skills(q, counts == count):
            text = (
                f"{_format_skills(skills)} {'each have' if skills[1:] else 'has'} only {count_text}, "
                f"so a lucky guess or a slip can change the result. "
                f"Aim for {_MIN_ITEMS_PER_SKILL} or more."
            )
            yield QMatrixAdvice("warning", text, skills)


def _review_skill_pairs(q: QMatrix, is_required: np.ndarray) -> Iterator[QMatrixAdvice]:
    cooccurrence_counts = is_required.T.astype(float) @ is_required
    row_counts = cooccurrence_counts.diagonal()
    # is_implied[a, b]: every row that requires skill a also requires skill b.
    is_implied = (cooccurrence_counts == row_counts[:, None]) & (row_counts[:, None] > 0)
    is_equivalent = is_implied & is_implied.T
    for skills in dict.fromkeys(_select_skills(q, row) for row in is_equivalent if row.sum() > 1):
        text = (
            f"{_format_skills(skills)} are never asked apart, so the test cannot tell which a student lacks. "
            "Merge them, or add a question that needs only one."
        )
        yield QMatrixAdvice("problem", text, skills)

    is_nested = is_implied & ~is_equivalent
    nested_skills = np.flatnonzero(is_nested.any(axis=1))
    for skill in nested_skills[:_MAX_NESTING_WARNINGS]:
        name = q.skills[skill]
        implied_skills = _select_skills(q, is_nested[skill])
        text = (
            f"“{name}” is only asked together with {_format_skills(implied_skills)}, so it cannot be judged "
            f"for a student who lacks {'one of those' if implied_skills[1:] else 'that'}. "
            f"A question on “{name}” alone would help."
        )
        yield QMatrixAdvice("warning", text, (name, *implied_skills))
    if remaining_skills := tuple(q.skills[skill] for skill in nested_skills[_MAX_NESTING_WARNINGS:]):
        yield QMatrixAdvice(
            "warning",
            f"Also only ever asked together with another skill: {_format_skills(remaining_skills)}.",
            remaining_skills,
        )

    has_single_skill_item = is_required[is_required.sum(axis=1) == 1].any(axis=0)
    if skills := _select_skills(q, (row_counts > 0) & ~has_single_skill_item & (is_implied.sum(axis=1) == 1)):
        yield QMatrixAdvice(
            "tip",
            f"No question needs only {_format_skills(skills)}. One that does would sharpen the result.",
            skills,
        )


def _review_identifiability(q: QMatrix, levels: np.ndarray) -> Iterator[QMatrixAdvice]:
    """Compares the counts of profiles and of ideal response patterns, if profiles are enumerable."""
    levels = levels[:, levels.any(axis=0)]
    skill_levels = [sorted({0, *column}) for column in levels.T.tolist()]
    if np.prod([float(len(distinct_levels)) for distinct_levels in skill_levels]) > _MAX_PROFILE_COUNT:
        return
    profiles = np.stack(np.meshgrid(*skill_levels), axis=-1).reshape(-1, len(skill_levels))
    ideal_responses = {row: (profiles >= row).all(axis=1) for row in set(map(tuple, levels.tolist()))}
    levels_by_row = dict(zip(q.rows, map(tuple, levels.tolist()), strict=True))
    step_requirements = {
        frozenset(levels_by_row[row] for row in item_step.rows) for item_step in q.item_steps
    }
    response_patterns = np.packbits(
        [np.any([ideal_responses[row] for row in strategies], axis=0) for strategies in step_requirements],
        axis=0,
    )
    class_count = len({column.tobytes() for column in response_patterns.T})
    if class_count < len(profiles):
        text = (
            f"Students can have {len(profiles):,} combinations of these skills. Where a question takes all "
            f"of its skills, the answers sort them into only {class_count:,} groups, so some results will be "
            "unsure."
        )
        yield QMatrixAdvice("tip", text)
