import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skillsight
from skillsight.plots.figure import Figure
from skillsight.results.diagnosis import Diagnosis, MasteryStatus, Thresholds
from skillsight.teaching import item_flags
from skillsight_server.services.results import quantization, search
from tests.support.simulated_data import SimulationDesign, simulate_dataset

threshold_strategy = st.integers(0, 10_000).map(lambda basis_points: basis_points / 10_000)


@given(threshold_strategy, threshold_strategy, st.lists(st.floats(0, 1), max_size=20))
def test_quantization_preserves_mastery_classification(first_threshold, second_threshold, probabilities):
    thresholds = Thresholds(*sorted([first_threshold, second_threshold]))
    boundary_values = [
        np.nextafter(threshold, direction)
        for threshold in (first_threshold, second_threshold)
        for direction in (0, threshold, 1)
    ]
    mastery = np.array([[0.5, *probabilities, *boundary_values]])
    is_assessed = np.arange(mastery.size)[None] > 0
    expected_statuses = Diagnosis(mastery, mastery, mastery, is_assessed, is_assessed).classify_mastery(
        thresholds
    )
    status_masks = quantization.classify_mastery(
        quantization.quantize_probabilities(np.where(is_assessed, mastery, np.nan)), thresholds
    )
    assert (status_masks.is_mastered == (expected_statuses == MasteryStatus.MASTERED)).all()
    assert (status_masks.is_not_yet == (expected_statuses == MasteryStatus.NOT_YET)).all()
    assert (status_masks.is_unsure == (expected_statuses == MasteryStatus.UNSURE)).all()


@given(st.lists(st.text("abÉé 李\0\n", max_size=5), min_size=1, max_size=8), st.text("abe 李", max_size=4))
def test_indexed_search_matches_a_linear_scan(names, query):
    index = search.build_search_index([str(number) for number in range(len(names))], names)
    expected = [
        all(word in search.normalize_search_text(name.replace("\0", "")) for word in query.split())
        for name in names
    ]
    assert search.match_query(index["letters"], index["ends"], query).tolist() == expected


def test_problem_items_are_flagged_with_their_cause():
    data = simulate_dataset(
        SimulationDesign(guess=(0.1, 0.1), slip=(0.1, 0.1)), 60, seed=2, item_count=16, skill_count=2
    )[0]
    scores = data.scores.copy()
    scores[:, 0], scores[:, 1], scores[:, 2], scores[:, 3] = 1, 0, -1, 1 - scores[:, 3]
    items = [{"guess": 0.1, "slip": 0.1}] * 16
    items[4:7] = [{"guess": 0.8, "slip": 0.02}, {"guess": 0.1, "slip": 0.6}, {"guess": 0.5, "slip": 0.4}]
    assert [
        question["problem"] for question in item_flags.flag_items(replace(data, scores=scores), items)
    ] == [
        "Everyone got it right.",
        "Nobody got it right.",
        "Nobody answered it.",
        "Stronger students missed it more often.",
        "Most students get it right even without the skills.",
        "Most students miss it even with the skills.",
        "Students do about as well without the skills.",
        *[None] * 9,
    ]


def test_figure_json_escapes_html_and_serializes_nan_as_null():
    trace = {"name": "<a href='x'>", "y": np.array([np.nan, 0.5]), "hovertemplate": "%{y}<br>"}
    assert json.loads(Figure("", [trace]).to_json())["data"] == [
        {"name": "&lt;a href='x'&gt;", "y": [None, 0.5], "hovertemplate": "%{y}<br>"}
    ]


@pytest.mark.parametrize("structure", ["saturated", "higher-order"])
def test_em_and_mcmc_agree_on_the_standard_errors_of_mastery_proportions(structure):
    data = simulate_dataset(
        SimulationDesign(guess=(0.2, 0.4), slip=(0.15, 0.3)), 6000, seed=4, item_count=15, skill_count=3
    )[0]
    em_errors, mcmc_errors = (
        skillsight.fit(data, model="dina", structure=structure, **engine).summary()["share_errors"]
        for engine in ({"engine": "em", "starts": 1}, {"engine": "mcmc", "chains": 1, "iterations": 6000})
    )
    ratios = [em_errors[skill] / mcmc_errors[skill] for skill in data.q.skills]
    # The MCMC standard error of one skill has a Monte Carlo error of about 6%.
    assert ratios == pytest.approx([1, 1, 1], abs=0.15)
    assert np.mean(ratios) == pytest.approx(1, abs=0.07)
