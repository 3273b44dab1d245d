from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight import inference
from skillsight.results.result import Result
from skillsight.teaching.dashboard import summarize_skills
from tests.support.extension_designs import (
    build_growth_design,
    build_many_skills_design,
    build_testlet_design,
)
from tests.support.simulated_data import SimulationDesign, simulate_dataset

NOISY_DESIGN = SimulationDesign(guess=(0.2, 0.4), slip=(0.15, 0.3))
SHORT_RUN_OPTIONS = {"chains": 1, "iterations": 400, "warmup": 100}
FIT_CASES = {
    "em": (lambda: simulate_dataset(SimulationDesign(), 400, 1), {"model": "dina", "engine": "em"}),
    "large em": (
        lambda: simulate_dataset(NOISY_DESIGN, 5000, 1),
        {"model": "dina", "engine": "em", "starts": 1},
    ),
    "classes": (lambda: simulate_dataset(NOISY_DESIGN, 40, 1), {"model": "dina", **SHORT_RUN_OPTIONS}),
    "partial mastery": (lambda: simulate_dataset(NOISY_DESIGN, 40, 1), SHORT_RUN_OPTIONS),
    "many skills": (
        lambda: build_many_skills_design(40, 18).simulate_dataset(1),
        {"model": "dina", **SHORT_RUN_OPTIONS},
    ),
    "transition": (lambda: build_growth_design(40, 2).simulate_dataset(1), SHORT_RUN_OPTIONS),
    "occasions": (
        lambda: build_growth_design(40, 2).simulate_dataset(1),
        {"model": "rdina", **SHORT_RUN_OPTIONS},
    ),
}


@pytest.fixture(scope="module", params=FIT_CASES)
def result(request):
    simulate, options = FIT_CASES[request.param]
    return skillsight.fit(simulate()[0], **options)


def test_joint_draws_have_the_diagnosed_means_and_correlated_students(result):
    draws = np.unpackbits(result.joint_draws, axis=-1)
    mastery = result.diagnosis.mastery
    assert np.abs(draws.mean(-1) - mastery).mean() < 0.05
    assert draws.sum(0).var(-1).sum() > 1.5 * (mastery * (1 - mastery)).sum()
    assert min(result.summary()["share_errors"].values()) > 0


def test_subset_rates_are_preserved_by_serialization_and_row_selection(result):
    rows = np.arange(0, 40, 3)
    expected = result.estimate_mastery_rates(rows)
    assert [rate.estimate for rate in expected.values()] == pytest.approx(
        result.diagnosis.mastery[rows].mean(0)
    )
    subset = Result.from_bytes(result.to_bytes(), result.data).select_rows(rows)
    assert subset.estimate_mastery_rates(np.ones(len(rows), bool)) == expected
    assert set(result.estimate_mastery_rates([]).values()) == {None}


def test_teaching_summaries_use_the_rates_of_the_last_occasion(result):
    summaries = summarize_skills(result, occasion_index=-1 if result.data.occasions else None)
    assert {summary.skill: summary.rate for summary in summaries} == result.estimate_mastery_rates()


def test_scored_students_have_rates_like_those_of_the_fit(result):
    widths = [
        np.mean([rate.high - rate.low for rate in source.estimate_mastery_rates().values()])
        for source in (result, result.score(result.data))
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_linearized_mastery_has_the_gradient_of_the_exact_posterior():
    data, _ = simulate_dataset(NOISY_DESIGN, 200, 1)
    result = skillsight.fit(data, model="dina", structure="higher-order", engine="em")
    point = result.estimate.point._replace(coefficients=result.estimate.point.coefficients.clip(0.05, 0.95))
    step = 1e-7 * np.random.default_rng(1).uniform(-1, 1, len(result.estimation_errors))
    coefficient_step, difficulty_step, slope_step = np.split(step, [-8, -4])
    shifted_point = point._replace(
        coefficients=point.coefficients + coefficient_step,
        difficulty=point.difficulty + difficulty_step,
        slope=point.slope + slope_step,
    )
    ((_, expected),) = inference.iterate_mastery_at_draws(
        result.model, shifted_point.map(lambda array: array[None]), result.encoded
    )
    ((_, actual),) = inference.iterate_linearized_mastery(
        result.model, point, np.outer(step, [1, 0]), result.encoded, len(data)
    )
    assert np.abs(actual[..., 1] - actual[..., 0]).max() > 1e-7
    np.testing.assert_allclose(actual[..., :1], expected, rtol=0, atol=1e-9)


def test_em_intervals_cover_the_true_rate_of_a_test_and_of_one_class():
    is_covered = []
    for seed in range(40):
        data, profiles = simulate_dataset(SimulationDesign(), 60, seed)
        result = skillsight.fit(data, model="dina", engine="em", starts=1)
        for rows in (np.arange(60), np.arange(20)):
            _, lower_bounds, upper_bounds = np.transpose(list(result.estimate_mastery_rates(rows).values()))
            is_covered.append(
                (lower_bounds <= profiles[rows].mean(0)) & (profiles[rows].mean(0) <= upper_bounds)
            )
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.04)


def simulate_weighted_class(seed):
    data, profiles = simulate_dataset(SimulationDesign(), 30, seed)
    weights = np.random.default_rng(seed).lognormal(0, 0.6, len(data))
    return replace(data, roster={"weight": list(map(str, weights))}), profiles


@pytest.mark.parametrize(
    ("simulate", "options"),
    [
        (simulate_weighted_class, {"model": "dina", "weight": "weight"}),
        (build_testlet_design(30).simulate_dataset, {"model": "rdina"}),
    ],
    ids=["weights", "testlets"],
)
def test_em_intervals_of_a_small_sample_cover_the_true_rate(simulate, options):
    is_covered = []
    for seed in range(8):
        data, profiles = simulate(seed)
        result = skillsight.fit(data, engine="em", starts=1, threads=1, **options)
        _, lower_bounds, upper_bounds = np.transpose(list(result.estimate_mastery_rates().values()))
        is_covered.append((lower_bounds <= profiles.mean(0)) & (profiles.mean(0) <= upper_bounds))
    assert np.mean(is_covered) > 0.8
