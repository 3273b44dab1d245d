from functools import cache

import pytest

import skillsight
from skillsight.evaluation import ANALYSES, analyse
from skillsight.evaluation.binary_fit import BINARY_FIT_NOTE, get_binary_result
from skillsight.evaluation.models.compare import compare
from skillsight.evaluation.refit import get_compatible_overrides
from tests.support.simulated_data import DESIGNS, MISSPECIFIED_DESIGNS, simulate_dataset
from tests.support.transition_designs import simulate_study

SETTINGS = {"predictive": {"replications": 20}, "compare": {"candidates": [{"model": "dina"}]}}
ANALYSIS_NAMES = [name for name, analysis in ANALYSES.items() if not analysis.is_slow or name in SETTINGS]


@cache
def fit_class():
    return skillsight.fit(simulate_dataset(DESIGNS["DINA"], 100, 1)[0], chains=2, iterations=120, warmup=20)


@pytest.mark.parametrize("name", ANALYSIS_NAMES)
def test_analysis_of_a_default_fit_is_defined_and_reports_when_it_uses_binary_skills(name):
    analysis_result = analyse(name, fit_class(), **SETTINGS.get(name, {}))
    assert analysis_result.verdict != "undefined"
    assert (BINARY_FIT_NOTE in analysis_result.notes) != ANALYSES[name].supports_partial_mastery


def test_binary_refit_is_computed_once():
    binary_result = get_binary_result(fit_class())
    assert not binary_result.model.has_partial_mastery
    assert get_binary_result(fit_class()) is binary_result


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [({"model": "dina"}, False), ({"structure": "saturated"}, False), ({"seed": 2}, None)],
)
def test_only_a_conflicting_override_turns_partial_mastery_off(overrides, expected):
    assert get_compatible_overrides(fit_class(), **overrides).get("partial_mastery") is expected


def test_comparison_prefers_partial_mastery_where_skills_have_degrees(monkeypatch):
    monkeypatch.setattr("skillsight.evaluation.models.fit_indices._MAX_SIMULATED_ROWS", 60)
    data, _ = simulate_dataset(MISSPECIFIED_DESIGNS["degrees"], 70, 1)
    result = skillsight.fit(data, chains=1, iterations=200, warmup=100, threads=1)
    comparison = analyse("compare", result, candidates=[{"model": "dina"}], threads=1)
    assert (comparison["criterion"], comparison.refit) == ("LOOIC", {})
    assert "LOO is summed over a random 60 of the students." in comparison.notes


def test_transition_fits_are_compared_by_loo_and_never_by_bic():
    data = simulate_study(20)
    result = skillsight.fit(data, chains=1, iterations=140, warmup=40, threads=1)
    assert {result.summary()["fit"][name] for name in ("aic", "bic", "tutorial_aic")} == {None}
    comparison = analyse("compare", result, candidates=[{"model": "dino"}], threads=1)
    assert (comparison["criterion"], comparison.refit) == ("LOOIC", {})
    em_result = skillsight.fit(data, model="dina", structure="saturated", engine="em", starts=1)
    assert "no criterion in common" in compare({"transition": result, "saturated": em_result}).reason
