"""Compares mastery rates between cohorts. A cohort is the students of one section or of one teacher."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from skillsight.data import Dataset
from skillsight.data.dataset import factorize_labels
from skillsight.results.rate_intervals import MasteryRate, RowSubsets
from skillsight.serialization.jsonable import ColumnTable, records_to_columns
from skillsight.teaching.sections import find_filter_header, find_teacher_header

CohortKind = Literal["class", "teacher"]
RateDifference = Literal["higher", "lower"]


class Partition(NamedTuple):
    """`cohort_index` is [student], into `names`. The name "" is for students whose cohort is unknown."""

    names: list[str]
    cohort_index: np.ndarray


def partition_students(data: Dataset, group_column: str | None) -> dict[CohortKind, Partition]:
    """Partitions the students by the section and teacher cells of their latest row."""
    rows = data.latest_rows.tolist()

    def build_partition(header: str | None) -> Partition:
        cells = [data.roster[header][row] for row in rows] if header else [""] * len(rows)
        return Partition(*factorize_labels(cells))

    partitions: dict[CohortKind, Partition] = {
        "class": build_partition(find_filter_header(data, group_column))
    }
    if teacher_header := find_teacher_header(data):
        partitions["teacher"] = build_partition(teacher_header)
    return partitions


def list_cohort_subsets(partitions: Mapping[CohortKind, Partition], student_count: int) -> RowSubsets:
    """The subset of all students, followed by each cohort of each partition."""
    subset_indices = [np.zeros(student_count, int)]
    subset_count = 1
    for cohort_names, cohort_index in partitions.values():
        subset_indices.append(subset_count + cohort_index)
        subset_count += len(cohort_names)
    rows = np.tile(np.arange(student_count), len(subset_indices))
    return RowSubsets(rows, np.concatenate(subset_indices), subset_count)


def compare_rates(rate: MasteryRate | None, overall_rate: MasteryRate | None) -> RateDifference | None:
    """None unless the two intervals are disjoint."""
    if rate is None or overall_rate is None:
        return None
    if rate.low > overall_rate.high:
        return "higher"
    return "lower" if rate.high < overall_rate.low else None


def build_cohort_table(
    partitions: Mapping[CohortKind, Partition], skills: Sequence[str], rates: np.ndarray
) -> ColumnTable:
    """A row for each named cohort and skill. `rates` is [subset of `list_cohort_subsets`, skill, 3]."""
    cohorts = [
        (cohort_kind, name, student_count)
        for cohort_kind, (cohort_names, cohort_index) in partitions.items()
        for name, student_count in zip(cohort_names, np.bincount(cohort_index).tolist(), strict=True)
    ]
    records = []
    for (cohort_kind, name, student_count), cohort_rates in zip(cohorts, rates[1:], strict=True):
        for skill, rate_values, overall_values in zip(skills, cohort_rates, rates[0], strict=True):
            rate = MasteryRate.from_array(rate_values)
            estimate, low, high = rate or (None, None, None)
            records.append(
                {
                    "by": cohort_kind,
                    "name": name,
                    "students": student_count,
                    "skill": skill,
                    "share": estimate,
                    "low": low,
                    "high": high,
                    "difference": compare_rates(rate, MasteryRate.from_array(overall_values)),
                }
            )
    return records_to_columns([record for record in records if record["name"]])
