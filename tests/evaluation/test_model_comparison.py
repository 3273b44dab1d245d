from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight import InputError
from skillsight.evaluation import analyse
from skillsight.evaluation.models.compare import compare
from tests.support.evaluation_designs import EvaluationDesign


def refit_with_suggested_options(result, analysis_result):
    return skillsight.fit(result.data, **result.options.model_dump() | analysis_result.refit)


def test_compare_selects_true_item_model_and_returns_valid_refit_options():
    result = skillsight.fit(EvaluationDesign("dino").simulate_dataset(1), starts=1)
    actual = analyse("compare", result)
    assert actual["best"].startswith("DINO")
    assert len(actual["models"]["Model"]) == 9
    assert refit_with_suggested_options(result, actual).model.item_model_name == "dino"
    agreement = actual.to_dict()["plots"][1]["values"]
    assert np.diagonal(agreement).tolist() == [1] * 9
    assert 0.7 < np.min(agreement) < 0.99


def test_compare_reports_likelihood_ratios_only_for_nested_models():
    design = EvaluationDesign()
    candidates = [{"model": "acdm"}, {"model": "gdina"}, {"structure": "independent"}]
    ratios = analyse("compare", design.fit(design.simulate_dataset(1)), candidates=candidates)[
        "likelihood_ratios"
    ]
    p_values = dict(zip(zip(ratios["Model"], ratios["Within"], strict=True), ratios["p"], strict=True))
    assert {pair: value > 0.05 for pair, value in p_values.items()} == {
        ("DINA, saturated (this fit)", "G-DINA, saturated"): True,
        ("A-CDM, saturated", "G-DINA, saturated"): False,
        ("DINA, independent", "DINA, saturated (this fit)"): False,
        ("DINA, independent", "G-DINA, saturated"): False,
    }


def test_compare_excludes_dropped_rows_from_deviance():
    design = EvaluationDesign()
    subset_result = design.fit(design.simulate_dataset(1)).drop_rows([0, 1, 2])
    refitted_result = design.fit(subset_result.data)
    models = analyse("compare", subset_result, candidates=[{"model": "dino"}])["models"]
    assert models["Deviance"][0] == pytest.approx(refitted_result.estimate.deviance)
    assert "different answers" in compare({"before": subset_result, "after": refitted_result}).reason


def test_compare_ranks_mcmc_fits_by_looic_and_reports_dic():
    design = EvaluationDesign(
        student_count=200, options={"engine": "mcmc", "starts": None, "chains": 1, "iterations": 400}
    )
    actual = analyse(
        "compare", design.fit(design.simulate_dataset(1), model="dino"), candidates=[{"model": "dina"}]
    )
    assert (actual["criterion"], actual["best"]) == ("LOOIC", "DINA, saturated")
    assert actual["models"]["DIC"][0] < actual["models"]["DIC"][1]
    assert actual["models"]["Behind the best"][1] > 2 * actual["models"]["Its standard error"][1] > 0


def test_compare_with_em_engine_omits_engine_from_refit_options():
    design = EvaluationDesign(
        student_count=60, options={"engine": "mcmc", "starts": None, "chains": 1, "iterations": 100}
    )
    per_item_candidates = [{"model": [item_model] + ["dina"] * 14} for item_model in ("acdm", "llm")]
    actual = analyse(
        "compare",
        design.fit(design.simulate_dataset(1), model="dino"),
        engine="em",
        candidates=per_item_candidates,
    )
    assert len(set(actual["models"]["Model"])) == 3
    assert list(actual.refit) == ["model"]


def test_compare_raises_on_unknown_candidate_model():
    design = EvaluationDesign(student_count=100)
    with pytest.raises(InputError, match="'rasch' is not a model"):
        analyse("compare", design.fit(design.simulate_dataset(1)), candidates=[{"model": "rasch"}])


def test_wald_tests_select_item_model_per_item():
    dina_data, dino_data = (
        EvaluationDesign(item_model, 3000).simulate_dataset(2) for item_model in ("dina", "dino")
    )
    # Both datasets use seed 2, so their true profiles are identical.
    data = replace(dina_data, scores=np.where(np.arange(15) == 7, dino_data.scores, dina_data.scores))
    result = skillsight.fit(data, starts=1)
    actual = analyse("rules", result)
    assert dict(zip(actual["items"]["Item"], actual["items"]["Rule"], strict=True)) == {
        "I7": "DINA",
        "I8": "DINO",
        "I9": "DINA",
        "I10": "DINA",
    }
    assert [
        item["model"] for item in refit_with_suggested_options(result, actual).summary()["items"][6:9]
    ] == [
        "dina",
        "dino",
        "dina",
    ]
