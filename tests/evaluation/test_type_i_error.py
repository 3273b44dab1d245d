"""Type I error rates under the true model, and power against injected misfit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest

from skillsight.evaluation import analyse
from tests.support.evaluation_designs import DESIGNS, EvaluationDesign, build_q_matrix
from tests.support.rejection_rates import add_local_dependence, compute_rejection_rates


@pytest.mark.parametrize(
    "name", ["A-CDM", "30% blanks", "booklets", "weights", "groups", "hierarchy", "steps"]
)
def test_m2_p_value_is_uniform_under_true_model(name):
    design = DESIGNS[name]
    p_values = [analyse("m2", design.fit(design.simulate_dataset(seed)))["m2_p"] for seed in range(40)]
    assert kstest(p_values, "uniform").pvalue > 0.005


def test_rejection_rates_are_near_nominal_under_true_model():
    actual = compute_rejection_rates(EvaluationDesign(student_count=600), 20)
    assert max(actual.values()) <= 0.1, actual
    assert 0.02 < actual["Wald, bias"] < 0.08


def test_analyses_detect_locally_dependent_pair():
    design = EvaluationDesign()
    result = design.fit(add_local_dependence(design.simulate_dataset(1)))
    assert analyse("m2", result)["m2_p"] < 0.001
    for name in ("pairs", "q3", "predictive"):
        actual = analyse(name, result)
        assert (actual["pairs"]["Item"][0], actual["pairs"]["With"][0]) == ("I1", "I2"), name
    assert analyse("q3", result)["dependent"] == 1


def test_predictive_checks_accept_true_model_and_reject_misspecified_model():
    design = EvaluationDesign(
        "acdm", options={"engine": "mcmc", "starts": None, "iterations": 300, "chains": 1}
    )
    data = design.simulate_dataset(1)
    well_specified_result, misspecified_result = (
        analyse("predictive", design.fit(data, **options), replications=100)
        for options in ({}, {"model": "dino", "structure": "independent"})
    )
    assert (well_specified_result.verdict, misspecified_result.verdict) == ("good", "caution")
    assert misspecified_result["score_ppp"] < 0.05 < well_specified_result["score_ppp"]


def test_rmsd_flags_item_with_misspecified_q_row():
    design = EvaluationDesign()
    data = design.simulate_dataset(1)
    rows = (data.q.rows[0]._replace(required_levels=(0, 1, 0)), *data.q.rows[1:])
    actual = analyse("rmsd", design.fit(replace(data, q=replace(data.q, rows=rows))))
    assert actual["items"]["Poor"] == [True] + [False] * 14


def test_person_fit_flags_student_with_only_hard_items_correct():
    design = EvaluationDesign(q=build_q_matrix(item_count=40))
    data = design.simulate_dataset(1)
    data.scores[7] = data.q.required_levels.sum(1) > 1
    assert analyse("persons", design.fit(data), show=1)["students"]["Student"] == ["S8"]


def test_dif_flags_only_biased_item():
    design = EvaluationDesign(student_count=2000)
    data = design.simulate_dataset(1)
    advantaged_mask = (np.array(data.roster["half"]) == "1") & (np.arange(len(data)) % 3 == 0)
    data.scores[advantaged_mask, 4] = 1
    actual = analyse("dif", design.fit(data))["items"]
    assert [
        item for item, p_value in zip(actual["Item"], actual["Adjusted p"], strict=True) if p_value < 0.05
    ] == ["I5"]
    assert actual["Success of 1"][4] - actual["Success of 0"][4] == pytest.approx(0.15, abs=0.06)
