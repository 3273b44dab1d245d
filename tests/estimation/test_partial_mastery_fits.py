import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING
from skillsight.errors import InputError
from skillsight.estimation.binary_fallback import fit_binary_fallback
from skillsight.estimation.mcmc.partial_mastery import workload
from skillsight.estimation.plan import plan_fit
from skillsight.options import FitOptions
from skillsight.progress import ignore_progress
from skillsight.results.calibration import Calibration
from skillsight.results.result import Result
from tests.support.simulated_data import DESIGNS, MISSPECIFIED_DESIGNS, simulate_dataset

SHORT_RUN = {"chains": 2, "iterations": 120, "warmup": 20}
# Pairs of (options incompatible with partial mastery, expected substring of the reason).
CONFLICTS = [
    ({"engine": "em"}, "EM"),
    ({"starts": 2}, "starts"),
    ({"weight": "weight"}, "weights"),
    ({"structure": "saturated"}, "saturated"),
    ({"structure": "independent"}, "independent"),
    ({"monotone": False}, "monotone"),
    ({"priors": {"guess": "beta(10,10)"}}, "guess"),
    ({"priors": "informative"}, "informative"),
]


def build_dataset(student_count=30):
    data, _ = simulate_dataset(DESIGNS["DINA"], student_count, 1)
    return replace(data, roster={"weight": ["1"] * student_count})


@cache
def fit_default_dataset():
    return skillsight.fit(build_dataset(), **SHORT_RUN)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, True),
        ({"priors": "slope=normal(1,1)", "structure": "higher-order"}, True),
        ({"model": "flexible", "partial_mastery": True}, True),
        ({"partial_mastery": False}, False),
        ({"model": "flexible"}, False),
        ({"model": "dina"}, False),
    ],
)
def test_partial_mastery_is_on_for_auto_and_off_for_a_named_model(options, expected):
    plan = plan_fit(build_dataset(), FitOptions(**options))
    assert plan.options.partial_mastery is plan.model.has_partial_mastery is expected
    assert plan_fit(build_dataset(), plan.options).options == plan.options


@pytest.mark.parametrize(("options", "cause"), CONFLICTS)
def test_default_falls_back_to_binary_skills_and_states_the_cause(options, cause):
    plan = plan_fit(build_dataset(), FitOptions(**options))
    assert plan.options == plan_fit(build_dataset(), FitOptions(partial_mastery=False, **options)).options
    assert cause in plan.reason.partition("partial mastery is off")[2]


@pytest.mark.parametrize(("options", "cause"), [*CONFLICTS, ({"model": "dina"}, "flexible")])
def test_explicit_partial_mastery_rejects_a_conflicting_option(options, cause):
    with pytest.raises(InputError, match=f"Option partial_mastery.*{cause}"):
        plan_fit(build_dataset(), FitOptions(partial_mastery=True, **options))


def run_binary_fallback(design, student_count, memory_limit=2**40, **options):
    data, _ = simulate_dataset(design, student_count, 1)
    requested_options = FitOptions(threads=1, **options)
    return fit_binary_fallback(
        data, requested_options, plan_fit(data, requested_options), memory_limit, ignore_progress
    )


def test_large_sample_with_binary_skills_is_fitted_by_em_and_states_the_cause():
    data = build_dataset(800)
    result = skillsight.fit(data)
    assert (result.options.partial_mastery, result.options.engine) == (False, "em")
    assert "no sign of degrees" in result.reason
    refit = skillsight.fit(data, **result.options.model_dump())
    np.testing.assert_array_equal(refit.diagnosis.mastery, result.diagnosis.mastery)


@pytest.mark.parametrize(
    "design", [MISSPECIFIED_DESIGNS["degrees"], MISSPECIFIED_DESIGNS["general ability"], DESIGNS["noisy"]]
)
def test_binary_fallback_is_rejected_where_it_would_change_the_diagnosis(design):
    assert run_binary_fallback(design, 500) is None


@pytest.mark.parametrize(
    ("student_count", "options"),
    [
        (499, {}),
        (800, {"partial_mastery": True}),
        (800, {"engine": "mcmc"}),
        (800, {"iterations": 100}),
        (800, {"priors": "slope=normal(1,1)"}),
        (800, {"memory_limit": 1}),
    ],
)
def test_binary_fallback_needs_a_large_sample_default_options_and_memory(student_count, options):
    assert run_binary_fallback(DESIGNS["DINA"], student_count, **options) is None


def test_default_fit_converges_by_rhat_and_both_effective_sample_sizes():
    statistics = skillsight.fit(build_dataset()).summary()["fit"]
    assert statistics["converged"]
    assert statistics["max_rhat"] < 1.01
    assert min(statistics["min_ess"], statistics["min_tail_ess"]) > 400


def test_thread_count_does_not_change_the_result():
    data = build_dataset(150)
    serial_result, threaded_result = (
        skillsight.fit(data, threads=threads, **SHORT_RUN) for threads in (1, 2)
    )
    np.testing.assert_array_equal(serial_result.draws.values, threaded_result.draws.values)
    np.testing.assert_array_equal(serial_result.diagnosis.mastery, threaded_result.diagnosis.mastery)


def test_stored_result_and_calibration_reproduce_the_diagnosis():
    result = fit_default_dataset()
    restored_result = Result.from_bytes(result.to_bytes(), result.data)
    assert restored_result.to_dict() == result.to_dict()
    np.testing.assert_array_equal(restored_result.draws["temperature"], result.draws["temperature"])
    scoring_result = Calibration.from_json(result.calibration.to_json()).score(result.data)
    np.testing.assert_array_equal(scoring_result.diagnosis.mastery, result.diagnosis.mastery)


def test_calibration_with_a_nonpositive_temperature_is_rejected():
    stored_calibration = json.loads(fit_default_dataset().calibration.to_json())
    stored_calibration["draws"]["temperature"][0] = [0.0]
    with pytest.raises(InputError, match="temperature"):
        Calibration.from_json(json.dumps(stored_calibration))


def test_large_sample_is_calibrated_on_a_subsample_and_every_student_is_diagnosed(monkeypatch):
    monkeypatch.setattr(workload, "CALIBRATION_RESPONSES", 1_000)
    data, profiles = simulate_dataset(DESIGNS["DINA"], 1_500, 1)
    result = skillsight.fit(data, chains=1, iterations=40, warmup=10)
    assert result.summary()["fit"]["calibration_students"] == 1_000
    assert any("1,000 of the 1,500" in notice for notice in result.notices)
    assert np.mean((result.diagnosis.mastery > 0.5) == profiles) > 0.9


def test_subsample_includes_rare_items_and_small_groups():
    data = build_dataset(20_000)
    data.scores[50:, 0] = MISSING
    data = replace(data, roster={"school": ["large"] * 19_960 + ["small"] * 40})
    plan = plan_fit(data, FitOptions(group="school"))
    rows = workload.select_calibration_rows(plan.model, plan.encoded)
    assert len(rows) < 5_100
    assert {*range(50), *range(19_960, 20_000)} <= set(rows.tolist())
