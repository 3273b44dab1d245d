from datetime import date

import numpy as np
import pytest

from skillsight.data import Dataset, QMatrix
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Diagnosis
from skillsight.teaching.growth import find_status_changes
from skillsight.teaching.report_content import build_reports
from skillsight.teaching.report_types import ReportContext
from skillsight.teaching.timeline import Timeline
from skillsight.teaching.tracker import SkillHistory


@pytest.mark.parametrize(
    ("days", "expected"),
    [((1, 2, 5), [0, 0.25, 1]), ((1, None, 5), [0, 0.5, 1]), ((1, 1, 5), [0, 0.5, 1]), ((), [0, 0.5, 1])],
)
def test_timeline_uses_dates_only_if_complete_and_distinct(days, expected):
    timeline = Timeline(["a", "b", "c"], [day and date(2026, 9, day) for day in days])
    assert list(timeline.positions.values()) == expected


def test_status_change_starts_at_each_students_first_assessment_and_needs_two():
    mastery = np.array([[0.1, np.nan, 0.9, 0.1], [0.1, 0.1, np.nan, np.nan], [0.9, 0.9, 0.1, np.nan]])
    history = SkillHistory(np.array([2, 4, 7]), mastery, current=np.array([0.9, 0.9, 0.1, 0.9]))
    changes = find_status_changes(history, DEFAULT_THRESHOLDS)
    assert changes["gained"].tolist() == [True, True, False, False]
    assert changes["lost"].tolist() == [False, False, True, False]
    assert history.last_assessed.tolist() == [7, 7, 7, 2]


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([None, None, 0.001, 0.05, None], "<1% → 5%"),
        ([0.999, None, 0.995, 0.999], ">99% on each of 3 quizzes"),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.9], "10% → … → 50% → 60% → 90% (gained)"),
    ],
)
def test_report_trajectory_has_only_the_quizzes_that_assessed_the_skill(probabilities, expected):
    row_count = len(probabilities)
    is_assessed = np.array([[probability is not None, True] for probability in probabilities])
    mastery = np.array([[probability or 0.5, 0.9] for probability in probabilities])
    data = Dataset(
        students=["ana"] * row_count,
        scores=is_assessed.astype(np.int8) - 1,
        q=QMatrix.from_array(np.eye(2), ["Q1", "Q2"], ["add", "share"]),
        occasions=tuple(f"Week {week + 1}" for week in range(row_count)),
        occasion=np.arange(row_count),
    )
    diagnosis = Diagnosis(
        mastery, mastery.round().astype(np.int8), np.ones(row_count), is_assessed, is_assessed
    )
    (report,) = build_reports(data, diagnosis, ReportContext("Term"))
    assert report["skills"][0]["progress"] == f"Over time: {expected}"
