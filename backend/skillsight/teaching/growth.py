"""Changes in mastery since each skill's first assessment."""

from collections.abc import Sequence

import numpy as np

from skillsight.results.diagnosis import Thresholds
from skillsight.serialization.jsonable import ColumnTable, records_to_columns
from skillsight.teaching.skill_summaries import SkillSummary
from skillsight.teaching.tracker import SkillHistory, classify_probabilities


def find_status_changes(history: SkillHistory, thresholds: Thresholds) -> dict[str, np.ndarray]:
    """bool [student]: "gained" (NOT_YET when first assessed, MASTERED now) and "lost" (the reverse).

    A student who was assessed only once has neither.
    """
    first_status = classify_probabilities(history.first_mastery, thresholds)
    current_status = classify_probabilities(history.current, thresholds)
    is_reassessed = np.count_nonzero(history.is_assessed, axis=0) > 1
    return {
        "gained": is_reassessed & first_status.is_not_yet & current_status.is_mastered,
        "lost": is_reassessed & first_status.is_mastered & current_status.is_not_yet,
    }


def compute_endpoint_rates(history: SkillHistory) -> tuple[float, float] | tuple[None, None]:
    """The mean probabilities of the assessed students: `first_mastery` and `current`."""
    is_assessed = history.is_assessed.any(0)
    if not is_assessed.any():
        return None, None
    return float(history.first_mastery[is_assessed].mean()), float(history.current[is_assessed].mean())


def build_growth_table(occasions: Sequence[str], summaries: Sequence[Sequence[SkillSummary]]) -> ColumnTable:
    """A row for each skill and occasion, from `summaries` [occasion][skill]."""
    table = records_to_columns(
        [
            {"occasion": occasion} | summary.to_dict()
            for trajectory in zip(*summaries, strict=True)
            for occasion, summary in zip(occasions, trajectory, strict=True)
        ]
    )
    del table["advice"]
    return table
