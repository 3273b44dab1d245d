from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import Dataset, QMatrix
from skillsight.evaluation import analyse
from skillsight.evaluation.models.compare import compare
from skillsight.evaluation.planning.strategies import build_study_model
from skillsight.inference.latent_regression import fit_latent_regression
from skillsight.model.simulate import simulate
from tests.support.evaluation_designs import EvaluationDesign, build_q_matrix
from tests.support.q_validation import (
    DESIGNS,
    METHODS,
    apply_suggestions,
    compute_repair_rates,
    corrupt_q_matrix,
)


def replace_required_levels(q, row, required_levels):
    return replace(
        q, rows=(*q.rows[:row], q.rows[row]._replace(required_levels=required_levels), *q.rows[row + 1 :])
    )


def list_suggested_entries(analysis_result):
    return [
        (entry.item, entry.strategy, entry.step, entry.skill, entry.level)
        for entry in analysis_result.suggestions
    ]


@pytest.mark.parametrize("method", METHODS)
def test_validation_repairs_q_matrix_with_10_percent_misspecified(method):
    repair_rate, corruption_rate = compute_repair_rates(DESIGNS["DINA, 1,000 students"], method, 3, 2)[-1]
    assert repair_rate > 0.8
    assert corruption_rate < 0.03


def test_compare_prefers_repaired_q_matrix():
    design = EvaluationDesign()
    data, q = design.simulate_dataset(1), corrupt_q_matrix(design.q, np.random.default_rng(1))
    misspecified_result = design.fit(replace(data, q=q))
    repaired_result = design.fit(
        replace(data, q=apply_suggestions(q, analyse("stepwise", misspecified_result).suggestions))
    )
    assert compare({"before": misspecified_result, "after": repaired_result})["best"] == "after"
    assert compare({"before": misspecified_result, "other": design.fit(design.simulate_dataset(2))}).reason


def test_entries_analysis_detects_misspecified_strategy_entry():
    generating_model = build_study_model("Multiple", 20)
    data = simulate(*generating_model, 3000, np.random.default_rng(1)).to_dataset(generating_model.model)
    result = EvaluationDesign().fit(
        replace(data, q=replace_required_levels(data.q, 1, (0, 0, 1, 0, 0, 0, 0)))
    )
    assert list_suggested_entries(analyse("entries", result)) == [("I01", "B", None, "A4", 1)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("row", "misspecified_levels", "level"), [(0, (2, 0), 1), (1, (1, 0), 2)])
def test_validation_corrects_misspecified_level(method, row, misspecified_levels, level):
    required_levels = np.array([[1, 0], [2, 0], [0, 1], [2, 1]] * 5)
    design = EvaluationDesign(
        student_count=2000, q=QMatrix.from_array(required_levels, [f"I{index}" for index in range(20)], "ab")
    )
    result = design.fit(
        replace(design.simulate_dataset(1), q=replace_required_levels(design.q, row, misspecified_levels))
    )
    assert list_suggested_entries(analyse(method, result)) == [(f"I{row}", None, None, "a", level)]


@pytest.mark.parametrize("method", ["stepwise", "entries"])
def test_validation_detects_missing_skill_with_non_enumerable_profiles(method):
    design = EvaluationDesign(student_count=400, q=build_q_matrix(17, 34))
    q = replace(
        design.q, rows=tuple(row._replace(item=f"{row.item}{copy}") for copy in "xy" for row in design.q.rows)
    )
    data = design._replace(q=replace_required_levels(q, 0, (1, 1) + (0,) * 15)).simulate_dataset(1)
    result = skillsight.fit(replace(data, q=q), model="dina", engine="mcmc", chains=1, iterations=200)
    assert list_suggested_entries(analyse(method, result)) == [("I1x", None, None, "b", 1)]


def test_validation_false_positive_rate_is_low_with_30_students():
    design = EvaluationDesign(student_count=30)
    results = [
        design.fit(design.simulate_dataset(seed), engine="mcmc", starts=None, chains=1, iterations=300)
        for seed in range(20)
    ]
    suggestion_counts = [
        len(analyse(method, result).suggestions) for result in results for method in METHODS[1:]
    ]
    assert np.mean(suggestion_counts) < 0.005 * design.q.required_levels.size


def test_latent_regression_recovers_probabilities_from_uncertain_membership():
    rng, true_probabilities = np.random.default_rng(1), np.array([0.1, 0.3, 0.6, 0.9])
    membership = rng.dirichlet([0.3] * 4, 20_000).T
    actual = fit_latent_regression(
        membership, 1.0 * (rng.random(20_000) < true_probabilities @ membership), np.ones(20_000)
    )
    standard_errors = np.sqrt(np.linalg.inv(actual.information).diagonal())
    assert (abs(actual.probabilities - true_probabilities) < 3 * standard_errors).all()
    assert standard_errors.max() < 0.015


@pytest.mark.parametrize(
    ("rows", "options", "expected_text"),
    [
        ("10 01 10 01 11", {"model": "dina"}, "meets the conditions"),
        ("10 01 11 11 11", {"model": "dina"}, "not identified: “Without those"),
        ("10 10 11 11 11", {"model": "dina"}, "needs it alone” fails for b"),
        ("10 10 10 01 11", {"model": "dino"}, "at least three items” fails for b"),
        ("10 10 10 11 11 11", {"model": "dina", "hierarchy": "a>b"}, "meets the conditions"),
        ("10 01 10 01 11 11", {"model": "gdina"}, "except at special values"),
        ("10 01 10 01 10 01 11", {"model": "gdina"}, "meets the conditions"),
        ("100 010 001 111", {"model": "gdina"}, "more parameters than there are answer patterns"),
    ],
)
def test_identifiability_analysis_reports_conditions(rows, options, expected_text):
    required_levels = np.array([list(row) for row in rows.split()], int)
    q = QMatrix.from_array(
        required_levels,
        [f"I{index}" for index in range(len(required_levels))],
        "abc"[: required_levels.shape[1]],
    )
    data = Dataset(["1", "2"], np.array([[0] * len(required_levels), [1] * len(required_levels)], np.int8), q)
    assert expected_text in analyse("identifiability", EvaluationDesign().fit(data, **options)).sentence
