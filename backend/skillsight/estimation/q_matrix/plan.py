"""Validates a Q-matrix estimation, and prepares its responses and its prior. It does not import numba."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING, Dataset
from skillsight.errors import InputError, format_list
from skillsight.estimation.cost import FitCost
from skillsight.estimation.q_matrix.cost import estimate_cost
from skillsight.estimation.q_matrix.options import (
    DEFAULT_CONFIDENCE,
    MAX_DEFAULT_SKILLS,
    MAX_ITEMS,
    MAX_ROWS,
    MAX_SECONDS,
    MAX_SKILLS,
    MIN_ITEMS_PER_SKILL,
    EstimateQOptions,
)
from skillsight.formatting import format_count
from skillsight.reading.q_draft import QDraft


class QPosterior(NamedTuple):
    """`probabilities` is [item, skill], and `item_models` has each item's most probable model."""

    probabilities: np.ndarray
    item_models: list[str]
    deviance: float
    parameter_count: float
    bic: float


@dataclass(frozen=True, eq=False)
class QPlan:
    """
    skills     the skill names; a candidate with K skills uses the first K
    responses  int8 [row, item] of MISSING, 0 and 1
    prior      [item, skill] P(entry = 1), or NaN where the entry is unsure
    """

    items: tuple[str, ...]
    skills: tuple[str, ...]
    skill_counts: tuple[int, ...]
    responses: np.ndarray
    student_count: int
    prior: np.ndarray
    options: EstimateQOptions
    cost: FitCost
    notices: tuple[str, ...]


def plan_q_estimation(
    data: Dataset, draft: QDraft | None, options: EstimateQOptions, reserved_names: Iterable[str] = ()
) -> QPlan:
    """Raises InputError for invalid input or an exceeded limit. No new skill gets one of `reserved_names`."""
    items = data.q.items
    if len(items) > MAX_ITEMS:
        raise InputError(
            f"The responses have {len(items):,} items, and a Q-matrix is estimated for up to {MAX_ITEMS}. "
            "Take one part of the test at a time."
        )
    draft = draft or QDraft((), np.empty((len(items), 0)))
    skill_counts = _resolve_skill_counts(options.skills, len(items), len(draft.skills))
    notices: list[str] = []
    prior = _build_prior(draft, items, skill_counts, options.confidence, notices)
    responses, student_count = _prepare_responses(data, options.seed, notices)
    cost = estimate_cost(len(responses), len(items), skill_counts, options)
    if cost.seconds > MAX_SECONDS:
        raise InputError(
            f"This would take about {cost.seconds / 60:,.0f} minutes, and the limit is {MAX_SECONDS // 60}. "
            "Each further skill doubles the time, so ask for fewer skills, or use fewer students."
        )
    used_names = {name.casefold() for name in (*draft.skills, *reserved_names)}
    generated_names = (f"Skill {number}" for number in count(len(draft.skills) + 1))
    unused_names = (name for name in generated_names if name.casefold() not in used_names)
    skills = (*draft.skills, *islice(unused_names, skill_counts[-1] - len(draft.skills)))
    return QPlan(items, skills, skill_counts, responses, student_count, prior, options, cost, tuple(notices))


def _resolve_skill_counts(
    requested_counts: tuple[int, ...] | None, item_count: int, draft_skill_count: int
) -> tuple[int, ...]:
    """In ascending order. Skill counts that `item_count` items cannot identify are omitted."""
    if draft_skill_count > MAX_SKILLS:
        raise InputError(
            f"The draft has {draft_skill_count} skills, and a Q-matrix is estimated for up to {MAX_SKILLS}."
        )
    default_counts = [draft_skill_count] if draft_skill_count else range(1, MAX_DEFAULT_SKILLS + 1)
    skill_counts = sorted(set(requested_counts or default_counts))
    if skill_counts[0] < draft_skill_count:
        raise InputError(
            f"Option skills: the draft already has {draft_skill_count} skills. Ask for at least that many."
        )
    if item_count < MIN_ITEMS_PER_SKILL * skill_counts[0]:
        raise InputError(
            f"Estimating {format_count(skill_counts[0], 'skill')} takes at least "
            f"{MIN_ITEMS_PER_SKILL * skill_counts[0]} items, and the responses have {item_count}."
        )
    return tuple(
        skill_count for skill_count in skill_counts if MIN_ITEMS_PER_SKILL * skill_count <= item_count
    )


def _build_prior(
    draft: QDraft,
    items: tuple[str, ...],
    skill_counts: tuple[int, ...],
    confidence: float | None,
    notices: list[str],
) -> np.ndarray:
    if confidence is not None and not draft.skills:
        raise InputError("Option confidence: it applies to the entries of a draft, and there is no draft.")
    entries = np.full((len(items), skill_counts[-1]), np.nan)
    entries[:, : len(draft.skills)] = draft.entries
    is_complete = not np.isnan(entries).any()
    if confidence is None:
        confidence = DEFAULT_CONFIDENCE if is_complete else 1.0
        if is_complete:
            notices.append(
                "The draft marks no entry as unsure, so each was taken to be right with probability "
                f"{confidence}."
            )
    if confidence == 1 and is_complete:
        raise InputError("Every entry of the draft is fixed, so there is nothing to estimate.")
    is_empty_row = (entries[:, : skill_counts[0]] == 0).all(1)
    if confidence == 1 and is_empty_row.any():
        raise InputError(
            f"The draft gives {format_list(np.array(items)[is_empty_row])} no skill. Mark some with 1 or ?."
        )
    if undefined_skills := np.array(draft.skills)[~(draft.entries == 1).any(0)].tolist():
        notices.append(
            f"The draft gives no item to {format_list(undefined_skills)}, so check that the name suits the "
            "items that were found."
        )
    return entries * confidence + (1 - entries) * (1 - confidence)


def _prepare_responses(data: Dataset, seed: int, notices: list[str]) -> tuple[np.ndarray, int]:
    """The binary responses [row, item], and the number of students among their rows."""
    scores = data.scores
    student_index = data.student_index
    if len(data.occasions) > 1 and not data.linked_occasions.all():
        scores = np.full((student_index.max() + 1, scores.shape[1]), MISSING, np.int8)
        for occasion_index in reversed(range(len(data.occasions))):
            rows = data.occasion_index == occasion_index
            occasion_scores = data.scores[rows]
            scores[student_index[rows]] = np.where(
                occasion_scores == MISSING, scores[student_index[rows]], occasion_scores
            )
        student_index = np.arange(len(scores))
        notices.append(
            "The occasions have no questions in common, so each student's answers were read as one test, "
            "as if nothing was learnt in between."
        )
    rows = np.flatnonzero((scores != MISSING).any(1))
    if not len(rows):
        raise InputError("The responses are all blank, so there is nothing to estimate from.")
    if len(rows) > MAX_ROWS:
        notices.append(f"A random {MAX_ROWS:,} of the {len(rows):,} rows were used.")
        rows = np.sort(np.random.default_rng(seed).choice(rows, MAX_ROWS, replace=False))
    scores = scores[rows]
    max_scores = scores.max(0).clip(1)
    if (max_scores > 1).any():
        notices.append("Where a question has partial credit, only its top score counted as right.")
    responses = np.where(scores == MISSING, MISSING, scores == max_scores).astype(np.int8)
    return responses, len(np.unique(student_index[rows]))
