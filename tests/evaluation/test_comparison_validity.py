"""Comparisons use only the criteria and tests that are valid for their fits."""

from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight import InputError
from skillsight.evaluation import analyse
from skillsight.evaluation.models.compare import compare
from tests.support import dina_data
from tests.support.evaluation_designs import EvaluationDesign, build_q_matrix

EM_OPTIONS = {"model": "dina", "engine": "em", "starts": 1}


def build_weighted_dataset(seed, student_count=1000):
    """Four independent skills, with lognormal weights that are unrelated to the responses."""
    required_levels = build_q_matrix(skill_count=4, item_count=18).required_levels
    weights = np.random.default_rng([seed, 1]).lognormal(sigma=1.5, size=student_count)
    scores = dina_data.simulate_dina(student_count, required_levels, seed)[0]
    return dina_data.build_dataset(
        scores, required_levels, roster={"weight": [str(weight) for weight in weights]}
    )


def test_weighted_and_unweighted_fits_are_not_ranked_together():
    data = build_weighted_dataset(1, 200)
    weighted_result = skillsight.fit(data, weight="weight", **EM_OPTIONS)
    comparison = compare({"weighted": weighted_result, "unweighted": skillsight.fit(data, **EM_OPTIONS)})
    assert "different sampling weights" in comparison.reason
    with pytest.raises(InputError, match="may not change the option weight"):
        analyse("compare", weighted_result, candidates=[{"weight": None}])


def test_adjusted_bic_selects_the_true_structure_where_unadjusted_bic_overfits():
    unadjusted_error_count = 0
    for seed in range(6):
        data = build_weighted_dataset(seed)
        results = {
            structure: skillsight.fit(data, weight="weight", structure=structure, **EM_OPTIONS)
            for structure in ("saturated", "independent")
        }
        comparison = compare(results)
        assert (comparison["criterion"], comparison["best"]) == ("Adjusted BIC", "independent")
        assert "BIC" not in comparison["models"]
        saturated_bic, independent_bic = (result.summary()["fit"]["bic"] for result in results.values())
        unadjusted_error_count += saturated_bic < independent_bic
    assert unadjusted_error_count >= 2


def test_an_unconverged_fit_is_in_no_likelihood_ratio_test():
    design = EvaluationDesign(student_count=300)
    data = design.simulate_dataset(1)
    results = {
        "independent": design.fit(data, structure="independent"),
        "saturated": design.fit(data),
        "truncated": design.fit(data, model="gdina", iterations=2),
    }
    comparison = compare(results)
    assert comparison["likelihood_ratios"]["Within"] == ["saturated"]
    assert comparison.verdict == "caution"
    assert any(note.startswith("truncated has not converged") for note in comparison.notes)
    del results["independent"]
    assert "provisionally ahead" in compare(results).sentence


def test_fits_over_occasions_are_not_ranked_by_loo():
    data = dina_data.build_dataset(dina_data.simulate_dina(40)[0])
    data = replace(
        data, students=data.students[:20] * 2, occasions=("1", "2"), occasion=np.repeat([0, 1], 20)
    )
    results = {
        model: skillsight.fit(data, model=model, chains=1, iterations=240) for model in ("rdina", "llm")
    }
    comparison = compare(results)
    assert comparison["criterion"] == "BIC"
    assert "LOOIC" not in comparison["models"]


def test_candidates_with_models_by_item_are_labelled_by_their_exceptions():
    design = EvaluationDesign(student_count=100)
    candidates = [{"model": ["dina"] * 14 + [model]} for model in ("acdm", "llm")]
    labels = analyse("compare", design.fit(design.simulate_dataset(1)), candidates=candidates)["models"][
        "Model"
    ]
    assert {f"{title} for I15, DINA for the rest, saturated" for title in ("A-CDM", "LLM")} < set(labels)


@pytest.mark.parametrize("is_unidimensional", [True, False])
def test_slope_is_flagged_only_at_its_bound(is_unidimensional):
    if is_unidimensional:
        scores = dina_data.simulate_dina(1000, np.ones((18, 1), int))[0]
        data = dina_data.build_dataset(scores, build_q_matrix(item_count=18).required_levels)
    else:
        data = EvaluationDesign().simulate_dataset(1)
    summary = skillsight.fit(data, structure="higher-order", **EM_OPTIONS).summary()
    assert any(record["slope_at_bound"] for record in summary["structure_parameters"]) == is_unidimensional
    assert any("its bound of 8" in notice for notice in summary["notices"]) == is_unidimensional


def test_a_plan_states_its_assumptions():
    notes = " ".join(
        analyse("plan", build_q_matrix(), guess=0.25, mastery=0.4, rule="acdm", replications=2).notes
    )
    for expected in ("follow A-CDM", "right 25% of the time", "wrong 10%", "40% of students", "about 0.5"):
        assert expected in notes
