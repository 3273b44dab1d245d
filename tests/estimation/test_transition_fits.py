"""Fits of the transition structure. `benchmarks/term.py` has the full studies."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cache

import numpy as np
import pytest

import skillsight
from skillsight.errors import InputError
from skillsight.results.calibration import Calibration
from skillsight.results.result import Result
from tests.support.model_cases import FEATURE_CASES, LEVELS_Q, STEPS_Q, STRATEGIES_Q, ModelCase
from tests.support.term_data import build_term_dataset, freeze_profiles, simulate_term
from tests.support.transition_designs import GAIN, GUESS, LOSS, simulate_study

SHORT_RUN = {"chains": 1, "iterations": 200, "warmup": 20, "threads": 1}


@cache
def fit_term():
    term = simulate_term(1)
    return term, skillsight.fit(build_term_dataset(term), threads=1)


def test_default_fit_of_a_term_converges_and_diagnoses_every_skill():
    term, result = fit_term()
    summary = result.to_dict()
    assert (summary["structure"], summary["fit"]["converged"], summary["notices"]) == ("transition", True, [])
    assert [record["student"] for record in summary["current"]] == list(dict.fromkeys(result.data.students))
    mastery = np.array([list(record["mastery"].values()) for record in summary["current"]])
    assert np.mean((mastery > 0.5) == term.profiles[:, -1]) > 0.86
    assert [record["mastered_share"] for record in summary["skills"]] == pytest.approx(mastery.mean(0))


def test_group_proportions_include_skills_absent_from_last_occasion():
    data = build_term_dataset(simulate_term(1))
    data = replace(data, roster={"class": ["AB"[index % 2] for index in data.student_index]})
    result = skillsight.fit(data, group="class", **SHORT_RUN)
    mastery_proportions = result.summary()["groups"][1]["mastered_share"]
    assert list(mastery_proportions.values()) == pytest.approx(result.current.mastery[1::2].mean(0))


def test_current_mastery_uses_per_student_assessment_occasions():
    term, result = fit_term()
    is_in_week = term.item_week == np.arange(10)[:, None]
    is_assessed = np.einsum("si,wi,ik->swk", term.scores >= 0, is_in_week, term.q_matrix > 0)
    expected_last_occasions = np.where(is_assessed, np.arange(10)[:, None], -1).max(1)
    assert np.array_equal(result.current.last_assessed, expected_last_occasions)
    is_before_start = np.arange(10)[:, None] < term.first_week
    assert (np.isnan(result.current.trajectory) == is_before_start).all()
    assert np.isnan(result.diagnosis.gained[result.data.occasion[:, None] <= term.first_week]).all()
    table = result.tables()["current"]
    assert table["last_assessed"][0] == result.data.occasions[expected_last_occasions[0, 0]]


def test_certainty_of_mastery_decays_without_new_evidence():
    current = fit_term()[1].current
    mastery_at_last_assessment = np.take_along_axis(
        current.trajectory, current.last_assessed[:, None], axis=1
    )[:, 0]
    is_stale_and_confident = (current.last_assessed < 7) & (abs(mastery_at_last_assessment - 0.5) > 0.48)
    assert is_stale_and_confident.sum() > 10
    assert (abs(current.mastery - 0.5) < abs(mastery_at_last_assessment - 0.5) - 0.01)[
        is_stale_and_confident
    ].all()


def test_stored_result_subset_and_calibration_keep_the_current_mastery():
    _, result = fit_term()
    restored_result = Result.from_bytes(result.to_bytes(), result.data)
    assert restored_result.to_dict() == result.to_dict()
    subset_result = restored_result.drop_rows(np.flatnonzero(result.data.student_index == 3))
    assert np.array_equal(subset_result.current.mastery, np.delete(result.current.mastery, 3, axis=0))
    scoring_result = Calibration.from_json(result.calibration.to_json()).score(result.data)
    assert abs(scoring_result.current.mastery - result.current.mastery).mean() < 0.01


def test_few_changes_are_reported_where_nothing_changes():
    term = freeze_profiles(simulate_term(2), np.random.default_rng(2))
    current = skillsight.fit(build_term_dataset(term), **SHORT_RUN).current
    assert np.mean((current.gained > 0.5) | (current.lost > 0.5)) < 0.03


def test_long_interval_increases_transition_probability():
    data = simulate_study(16, occasion_count=4)
    dates = [date(2026, 9, 7) + timedelta(weeks=weeks) for weeks in (0, 1, 2, 10)]
    # The last occasion has no responses, so only the elapsed time informs its transition.
    data = data.take(np.flatnonzero(data.occasion < 3))
    undated_logit, dated_logit = (
        skillsight.fit(replace(data, occasion_dates=tuple(days)), **SHORT_RUN).estimate.point.loss_logit[0, 2]
        for days in ((), dates)
    )
    assert dated_logit - undated_logit == pytest.approx(np.log(8), abs=0.5)


@pytest.mark.parametrize("options", [{}, {"model": "dina", "structure": "transition"}])
def test_rates_are_recovered_by_group(options):
    data = simulate_study(600, absence_probability=0.05)
    summary = skillsight.fit(data, group="group", **options | SHORT_RUN).summary()
    for name, expected in [("gain_probability", GAIN), ("loss_probability", LOSS)]:
        estimates = [[record[name] for record in group["transitions"]] for group in summary["groups"]]
        order = np.argsort([group["group"] for group in summary["groups"]])
        assert np.array(estimates)[order] == pytest.approx(expected, abs=0.1)
    assert np.mean([item["guess"] for item in summary["items"]]) == pytest.approx(GUESS, abs=0.03)


@pytest.mark.parametrize("q", [LEVELS_Q, STEPS_Q, STRATEGIES_Q], ids=["levels", "steps", "strategies"])
def test_auto_selects_transitions_with_levels_steps_and_strategies(q):
    data = ModelCase(q, {"model": "rdina"}, ("1", "2")).simulate_dataset(40)
    result = skillsight.fit(data, **SHORT_RUN)
    assert result.to_dict()["structure"] == "transition"
    is_answered = data.scores >= 0
    has_full_credit = data.scores == data.scores.max(0)
    assert result.predict()[is_answered].mean() == pytest.approx(
        has_full_credit[is_answered].mean(), abs=0.03
    )


def test_testlets_fall_back_to_long_dina_and_carry_mastery_forward():
    data = FEATURE_CASES["Long-DINA with testlets"].simulate_dataset(20)
    result = skillsight.fit(data, chains=1, iterations=20)
    assert result.model.structure.name == "higher-order"
    assert "instead of transitions" in result.reason and "share a passage" in result.reason
    is_assessed_last = result.diagnosis.is_assessed[data.latest_rows]
    expected = result.diagnosis.mastery[data.latest_rows]
    assert np.array_equal(result.current.mastery[is_assessed_last], expected[is_assessed_last])
    with pytest.raises(InputError, match="neither testlets"):
        skillsight.fit(data, structure="transition")


def test_transition_structure_needs_occasions():
    with pytest.raises(InputError, match="needs several occasions"):
        skillsight.fit(FEATURE_CASES["17 skills"].simulate_dataset(10), model="dina", structure="transition")
