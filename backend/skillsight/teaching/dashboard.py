"""Computes the teacher's dashboard from a result.

An `occasion_index` of None selects all occasions, and a negative index is relative to the end.
"""

import numpy as np

from skillsight.data import Dataset
from skillsight.model.structural import TransitionStructure
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, StatusMasks, Thresholds
from skillsight.results.rate_intervals import MasteryRate, RowSubsets
from skillsight.results.scoring_result import ScoringResult
from skillsight.serialization.jsonable import ColumnTable
from skillsight.teaching import check_in, cohorts, growth, item_flags, small_groups, tracker
from skillsight.teaching.current_rates import estimate_current_rates
from skillsight.teaching.distractors import find_distractors
from skillsight.teaching.skill_summaries import SkillSummary, summarize_skill


def build_teaching_tables(
    result: ScoringResult,
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    occasion_index: int | None = None,
    group_count: int = small_groups.DEFAULT_GROUP_COUNT,
) -> dict[str, ColumnTable]:
    """The tables "reteach", "small_groups" and "questions".

    With occasions there are also "so_far" and "growth", and with several sections or teachers "classes".
    """
    data = result.data
    summaries = summarize_skills(result, thresholds, occasion_index)
    probabilities = select_probabilities(result, occasion_index)
    status = tracker.classify_probabilities(probabilities, thresholds)
    partitions = cohorts.partition_students(data, result.options.group)
    identity_columns = _build_identity_columns(data, partitions["class"])
    tables = {
        "reteach": check_in.build_reteach_table(summaries, status),
        "small_groups": small_groups.build_group_table(
            identity_columns, probabilities, status, summaries, group_count
        ),
        "questions": item_flags.build_question_table(
            item_flags.flag_items(data, result.calibration.summary["items"]),
            find_distractors(data, result.diagnosis).get(0, {}),
        ),
    }
    if any(len(partition.names) > 1 for partition in partitions.values()):
        subsets = cohorts.list_cohort_subsets(partitions, len(data.latest_rows))
        rates = estimate_rates(result, subsets, occasion_index)
        tables["classes"] = cohorts.build_cohort_table(partitions, data.q.skills, rates)
    if result.current is not None:
        histories = tracker.build_histories(data, result.diagnosis, result.current.mastery)
        tables["so_far"] = tracker.build_tracker_table(
            identity_columns, data.q.skills, data.occasions, histories, thresholds
        )
        tables["growth"] = growth.build_growth_table(
            data.occasions,
            [summarize_skills(result, thresholds, occasion) for occasion in range(len(data.occasions))],
        )
    return tables


def summarize_skills(
    result: ScoringResult, thresholds: Thresholds = DEFAULT_THRESHOLDS, occasion_index: int | None = None
) -> list[SkillSummary]:
    """A summary for each skill, in Q-matrix order."""
    probabilities = select_probabilities(result, occasion_index)
    status = tracker.classify_probabilities(probabilities, thresholds)
    all_students = cohorts.list_cohort_subsets({}, probabilities.shape[1])
    (rates,) = estimate_rates(result, all_students, occasion_index)
    return [
        summarize_skill(
            skill=name,
            probabilities=np.nan_to_num(probabilities[skill]),
            status=StatusMasks(*(mask[skill] for mask in status)),
            rate=MasteryRate.from_array(rates[skill]),
        )
        for skill, name in enumerate(result.data.q.skills)
    ]


def select_probabilities(result: ScoringResult, occasion_index: int | None = None) -> np.ndarray:
    """[skill, student] probabilities of mastery; NaN where the student is not assessed."""
    if occasion_index is None and result.current is not None:
        return np.where(result.current.is_assessed, result.current.mastery, np.nan).T
    rows = _find_student_rows(result.data, occasion_index)
    is_assessed = result.diagnosis.is_assessed[rows] & (rows >= 0)[:, None]
    return np.where(is_assessed, result.diagnosis.mastery[rows], np.nan).T


def needs_common_items(result: ScoringResult) -> bool:
    """Whether the occasions lack the common items by which the result's model would link them."""
    data = result.data
    is_transition = isinstance(result.model.structure, TransitionStructure)
    return bool(data.occasions) and not is_transition and not data.linked_occasions.all()


def estimate_rates(result: ScoringResult, subsets: RowSubsets, occasion_index: int | None) -> np.ndarray:
    """[subset, skill, field of MasteryRate]. `subsets` indexes students."""
    if occasion_index is None and result.current is not None:
        return estimate_current_rates(result, subsets)
    rows = _find_student_rows(result.data, occasion_index)[subsets.rows]
    return result.estimate_subset_rates(
        RowSubsets(rows[rows >= 0], subsets.subset_index[rows >= 0], subsets.subset_count)
    )


def _find_student_rows(data: Dataset, occasion_index: int | None) -> np.ndarray:
    """[student] the row on the occasion, or −1 for an absent student."""
    occasion = range(len(data.occasions) or 1)[occasion_index or 0]
    occasion_rows = np.flatnonzero(data.occasion_index == occasion)
    rows = np.full(len(data.latest_rows), -1)
    rows[data.student_index[occasion_rows]] = occasion_rows
    return rows


def _build_identity_columns(data: Dataset, sections: cohorts.Partition) -> ColumnTable:
    """An empty name is replaced by the ID."""
    rows = data.latest_rows.tolist()
    return {
        "student": [data.students[row] for row in rows],
        "name": [(data.names and data.names[row]) or data.students[row] for row in rows],
        "class_name": [sections.names[index] for index in sections.cohort_index.tolist()],
    }
