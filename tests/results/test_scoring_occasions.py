"""Scoring one occasion's responses against a fit of several occasions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import skillsight
from skillsight.results.calibration import Calibration
from skillsight.results.scoring_result import ScoringResult
from tests.support.term_data import build_term_dataset, simulate_term
from tests.support.transition_designs import simulate_study


@pytest.fixture(scope="module")
def study_result():
    return skillsight.fit(simulate_study(300), model="dina", structure="saturated", engine="em", starts=1)


def build_score_frame(data, rows):
    return pd.DataFrame(data.scores[rows], columns=data.q.items).assign(student=np.array(data.students)[rows])


def test_constant_occasion_column_selects_the_occasion(study_result):
    data = study_result.data
    rows = np.flatnonzero(data.occasion == 1)
    expected = study_result.score(data.take(rows)).diagnosis.mastery
    frame = build_score_frame(data, rows)
    scoring_result = study_result.score(frame.assign(occasion="week 2"))
    assert scoring_result.diagnosis.mastery == pytest.approx(expected)
    restored_result = ScoringResult.from_bytes(scoring_result.to_bytes(), scoring_result.data)
    assert [record["students"] for record in restored_result.summary()["occasions"]] == [0, len(rows)]

    default_result = study_result.score(frame)
    assert default_result.diagnosis.mastery.mean() < expected.mean() - 0.01
    assert any("as if they sat the quiz “Week 1”" in notice for notice in default_result.notices)


def test_answered_items_select_the_occasion():
    data = build_term_dataset(simulate_term(1))
    result = skillsight.fit(data, chains=1, iterations=40, threads=1)
    quiz = replace(data.take(np.flatnonzero(data.occasion == 6)), occasions=(), occasion=None)
    scoring_result = Calibration.from_json(result.calibration.to_json()).score(quiz)
    assert set(scoring_result.encoded.occasion.tolist()) == {6}


def test_student_with_one_blank_occasion_has_evidence(study_result):
    data = study_result.data
    scores = np.where(data.occasion[:, None] == 0, np.int8(-1), data.scores)
    notices = study_result.score(replace(data, scores=scores)).notices
    assert not any("answered nothing" in notice for notice in notices)
