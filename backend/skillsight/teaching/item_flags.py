"""Flags the items that do not discriminate, with an explanation for teachers."""

from itertools import compress
from typing import Any

import numpy as np

from skillsight.data import MISSING, Dataset
from skillsight.results.classical import compute_classical_statistics
from skillsight.serialization.jsonable import ColumnTable, columns_to_records, records_to_columns
from skillsight.teaching.distractors import Distractor, build_distractor_columns

MIN_RESPONSE_COUNT = 8
_MAX_CORRELATION_ROWS = 5_000
# An item-rest correlation is flagged below −max(_MIN_CORRELATION_MAGNITUDE, _CRITICAL_Z / √n).
_MIN_CORRELATION_MAGNITUDE = 0.1
_CRITICAL_Z = 1.3


def flag_items(data: Dataset, item_records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A record for each item step, from a summary's "items". "problem" and "advice" are None if unflagged."""
    response_records = columns_to_records(summarize_responses(data.responses))
    is_reversed = _detect_negative_correlations(data)
    records = []
    for step_index, (item_step, item) in enumerate(zip(data.q.item_steps, item_records, strict=True)):
        response_record = response_records[step_index]
        problem, advice = _diagnose_item(
            response_record["answered"],
            response_record["right_share"],
            is_reversed[step_index],
            item["guess"],
            item["slip"],
        )
        records.append(
            {
                "item": item_step.name,
                "text": data.labels.get(item_step.item),
                "skills": list(compress(data.q.skills, data.q.required_levels[step_index])),
                **response_record,
                "guess": item["guess"],
                "slip": item["slip"],
                "problem": problem,
                "advice": advice,
            }
        )
    return records


def summarize_responses(responses: np.ndarray) -> ColumnTable:
    """The response count and proportion correct of each column of `responses` [row, item_step]."""
    response_counts = np.count_nonzero(responses != MISSING, axis=0).tolist()
    correct_counts = np.count_nonzero(responses == 1, axis=0).tolist()
    correct_proportions = [
        correct_count / response_count if response_count else None
        for correct_count, response_count in zip(correct_counts, response_counts, strict=True)
    ]
    return {"answered": response_counts, "right_share": correct_proportions}


def summarize_answered_steps(data: Dataset) -> list[tuple[int, dict[str, Any]]]:
    """The index and the `summarize_responses` record of each item step that has a response in `data`."""
    records = columns_to_records(summarize_responses(data.responses))
    return [(step_index, record) for step_index, record in enumerate(records) if record["answered"]]


def build_question_table(records: list[dict[str, Any]], distractors: dict[str, Distractor]) -> ColumnTable:
    """`records` is the return value of `flag_items`, and `distractors` is for a single cohort."""
    table = records_to_columns([record | {"skills": ", ".join(record["skills"])} for record in records])
    return table | build_distractor_columns([record["item"] for record in records], distractors)


def _detect_negative_correlations(data: Dataset) -> np.ndarray:
    """bool [item_step]. Detects an incorrect key, which monotonicity constraints mask in the estimates."""
    statistics = compute_classical_statistics(
        data.q, data.responses[:: 1 + len(data) // _MAX_CORRELATION_ROWS]
    )
    critical_value = _CRITICAL_Z / np.sqrt(statistics.response_count.clip(1))
    return statistics.item_rest_correlation < -np.maximum(_MIN_CORRELATION_MAGNITUDE, critical_value)


def _diagnose_item(
    response_count: int,
    proportion_correct: float | None,
    is_reversed: bool,
    guess: float | None,
    slip: float | None,
) -> tuple[str, str] | tuple[None, None]:
    """The problem and the advice."""
    if response_count == 0:
        return "Nobody answered it.", "It played no part in the results."
    if response_count < MIN_RESPONSE_COUNT or guess is None or slip is None:
        return None, None
    if proportion_correct == 1:
        return "Everyone got it right.", "It cannot show who needs help. Make it harder next time."
    if proportion_correct == 0:
        return "Nobody got it right.", "Check the answer key, and whether this has been taught."
    if is_reversed or guess > 1 - slip + 0.05:
        return "Stronger students missed it more often.", "Check the answer key and the wording."
    if guess > 0.7:
        return "Most students get it right even without the skills.", "It may be easy, or give itself away."
    if slip > 0.5:
        return "Most students miss it even with the skills.", "It may be unclear, or need another skill."
    if 1 - slip - guess < 0.2:
        return "Students do about as well without the skills.", "Check that it has the right skills ticked."
    return None, None
