"""Finds the incorrect option of each item that non-masters select most often."""

from typing import Any, TypedDict

import numpy as np

from skillsight.data import MISSING, Dataset, QRow
from skillsight.results.diagnosis import Diagnosis

MIN_SELECTION_COUNT = 2


class Distractor(TypedDict):
    """Each of the tied `options` was selected in `count` of the `total` responses by non-masters."""

    options: list[str]
    count: int
    total: int


def find_distractors(
    data: Dataset, diagnosis: Diagnosis, row_cohorts: np.ndarray | None = None
) -> dict[int, dict[str, Distractor]]:
    """By cohort index and item name. `row_cohorts` is int [row], and by default all rows are in cohort 0."""
    incorrect_responses = data.wrong_answers
    row_cohorts = np.zeros(len(data), int) if row_cohorts is None else row_cohorts
    if not incorrect_responses.options:
        return {}
    column_by_item = {item: column_index for column_index, item in enumerate(data.q.items)}
    option_column_indices = np.array(
        [column_by_item.get(option.item, -1) for option in incorrect_responses.options], np.int32
    )
    entry_column_indices = option_column_indices[incorrect_responses.option_indices]
    distractors: dict[int, dict[str, Distractor]] = {}
    for step in data.q.item_steps:
        # A score of 0 is a failure on the item's first step.
        if (step.step or 1) > 1 or (column_index := column_by_item[step.item]) not in option_column_indices:
            continue
        is_counted = data.scores[:, column_index] != MISSING
        rows = np.flatnonzero(is_counted)
        is_counted[rows] = ~np.any([_has_skills(data, diagnosis, rows, row) for row in step.rows], axis=0)
        response_counts = np.bincount(row_cohorts[is_counted])
        entry_indices = np.flatnonzero(entry_column_indices == column_index)
        entry_indices = entry_indices[is_counted[incorrect_responses.rows[entry_indices]]]
        cohort_option_keys = row_cohorts[incorrect_responses.rows[entry_indices]].astype(np.int64) * len(
            incorrect_responses.options
        )
        cohort_option_keys, selection_counts = np.unique(
            cohort_option_keys + incorrect_responses.option_indices[entry_indices], return_counts=True
        )
        for key, selection_count in sorted(
            zip(cohort_option_keys.tolist(), selection_counts.tolist(), strict=True),
            key=lambda pair: -pair[1],
        ):
            if selection_count < MIN_SELECTION_COUNT:
                break
            cohort_index, option_index = divmod(key, len(incorrect_responses.options))
            distractor = distractors.setdefault(cohort_index, {}).setdefault(
                step.name,
                Distractor(options=[], count=selection_count, total=int(response_counts[cohort_index])),
            )
            if selection_count == distractor["count"]:
                distractor["options"] = sorted(
                    [*distractor["options"], incorrect_responses.options[option_index].text]
                )
    return distractors


def build_distractor_columns(items: list[str], distractors: dict[str, Distractor]) -> dict[str, list[Any]]:
    """The columns that the question table has if any of `items` has a distractor."""
    if not distractors:
        return {}
    records = [distractors.get(item) for item in items]
    return {
        "wrong_option": [record and " | ".join(record["options"]) for record in records],
        "wrong_option_count": [record and record["count"] for record in records],
        "answered_without_skills": [record and record["total"] for record in records],
    }


def _has_skills(data: Dataset, diagnosis: Diagnosis, rows: np.ndarray, strategy: QRow) -> np.ndarray:
    """bool [rows]: each required level has a probability of at least 0.5 on the row's occasion."""
    has_skills = np.ones(len(rows), bool)
    for skill_index in np.flatnonzero(strategy.required_levels):
        if diagnosis.levels is None:
            has_skills &= diagnosis.mastery[rows, skill_index] >= 0.5
        else:
            level_index = data.q.levels[skill_index].index(strategy.required_levels[skill_index])
            has_skills &= diagnosis.levels[rows, skill_index, level_index:].sum(1) >= 0.5
    return has_skills
