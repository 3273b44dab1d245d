"""Compare evaluation statistics with R GDINA on the ECPE data."""

from functools import cache

import numpy as np
import pytest

import skillsight
from skillsight.evaluation import analyse
from tests.support import shared_data


@cache
def fit_ecpe(model, hierarchy=None):
    return skillsight.fit(
        shared_data.load_dataset("ecpe"), model=model, engine="em", monotone=False, hierarchy=hierarchy
    )


@pytest.mark.parametrize("model", ["dina", "gdina"])
def test_m2_rmsea2_and_srmsr_match_r_gdina(model):
    actual, reference = (
        skillsight.evaluate(fit_ecpe(model), ["m2"]).to_dict(),
        shared_data.load_reference("ecpe_gdina")[model],
    )
    assert actual["m2_df"] == reference["m2_df"]
    assert actual["m2"] == pytest.approx(reference["m2"], abs=0.1)
    assert actual["rmsea2"] == pytest.approx(reference["rmsea2"], abs=1e-5)
    assert actual["srmsr"] == pytest.approx(reference["srmsr"], abs=1e-5)
    assert actual["rmsea2_low"] < actual["rmsea2"] < actual["rmsea2_high"]


def test_accuracy_matches_r_gdina():
    actual, reference = (
        analyse("accuracy", fit_ecpe("dina")),
        shared_data.load_reference("ecpe_gdina")["dina"],
    )
    assert actual["profile_accuracy"] == pytest.approx(reference["profile_accuracy"], abs=5e-4)
    assert actual["skills"]["Accuracy in the likeliest profile"] == pytest.approx(
        reference["skill_accuracy"], abs=5e-4
    )


def test_pvaf_and_suggested_q_matrix_match_r_gdina():
    actual, reference, q = (
        analyse("pvaf", fit_ecpe("gdina")),
        shared_data.load_reference("ecpe_gdina")["gdina"],
        fit_ecpe("gdina").data.q,
    )

    def format_q_vector(digits):
        return " + ".join(skill for skill, digit in zip(q.skills, digits, strict=True) if digit == "1")

    actual_pvaf = np.transpose(
        [actual["pvaf"][format_q_vector(digits)] for digits in reference["pvaf"]["q_vectors"]]
    )
    assert actual_pvaf == pytest.approx(
        np.array([reference["pvaf"]["by_item"][item] for item in q.items]), abs=1e-3
    )
    assert actual["items"]["Suggested skills"] == [
        format_q_vector(reference["suggested_q_at_pvaf_95"][item]) for item in q.items
    ]
    assert [(entry.item, entry.skill, entry.level) for entry in actual.suggestions] == [
        ("E9", "morphosyntactic", 1),
        ("E13", "lexical", 1),
    ]


def test_hierarchy_fit_and_likelihood_ratio_match_r_gdina():
    reference, result = (
        shared_data.load_reference("ecpe_gdina"),
        fit_ecpe("gdina", "lexical>cohesive,cohesive>morphosyntactic"),
    )
    actual = analyse("compare", result, candidates=[{"hierarchy": None}])
    reference_fits = reference["gdina_linear_hierarchy"], reference["gdina"]
    assert actual["models"]["Deviance"] == pytest.approx(
        [entry["deviance"] for entry in reference_fits], abs=0.06
    )
    assert actual["models"]["Parameters"] == [entry["parameters"] for entry in reference_fits]
    assert actual["likelihood_ratios"]["df"] == [13]
    assert actual["likelihood_ratios"]["Likelihood ratio"] == pytest.approx([25.51], abs=0.1)
    # In a linear hierarchy the first and last skills' correlation is the product of the other two,
    # so one class proportion is redundant.
    assert analyse("m2", result)["m2_df"] == 406 - 67
