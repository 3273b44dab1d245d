from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING
from skillsight.estimation import mcmc
from skillsight.estimation.plan import plan_fit
from skillsight.options import FitOptions
from tests.support.model_cases import FEATURE_CASES
from tests.support.simulated_data import DESIGNS, compute_recovery, simulate_dataset


def simulate_students(student_count, **dimensions):
    data = simulate_dataset(DESIGNS["DINA"], student_count, seed=1, **dimensions)[0]
    return replace(
        data, roster={"weight": ["1"] * student_count, "room": list("abcd") * (student_count // 4)}
    )


def simulate_sparse_responses():
    data = simulate_students(4_000)
    data.scores[np.random.default_rng(1).random(data.scores.shape) < 0.7] = MISSING
    return data


def simulate_feature_case(name):
    return FEATURE_CASES[name].simulate_dataset(30)


AUTO_OPTION_CASES = {
    "a class": (simulate_students(32), {}, "flexible higher-order CLASS_GIBBS"),
    "a class with many skills": (
        simulate_students(32, skill_count=7),
        {},
        "flexible higher-order ATTRIBUTE_GIBBS",
    ),
    "a district": (simulate_students(5_000), {}, "flexible saturated em"),
    "a district with many skills": (simulate_students(5_000, skill_count=8), {}, "flexible higher-order em"),
    "few students in each group": (simulate_students(2_000), {"group": "room"}, "flexible higher-order em"),
    "few answers to each item": (simulate_sparse_responses(), {}, "flexible saturated CLASS_GIBBS"),
    "very many skills": (
        simulate_students(5_000, item_count=40, skill_count=14),
        {},
        "flexible higher-order ATTRIBUTE_GIBBS",
    ),
    "strategies": (simulate_feature_case("shared strategies"), {}, "dina higher-order CLASS_GIBBS"),
    "separate strategies": (
        simulate_feature_case("shared strategies"),
        {"strategies": "separate"},
        "dina higher-order CLASS_GIBBS",
    ),
    "testlets": (simulate_feature_case("testlets, saturated"), {}, "llm higher-order COLLAPSED_GIBBS"),
    "occasions": (simulate_feature_case("Long-DINA"), {}, "flexible transition TRANSITION_HMC"),
    "occasions with a prior of Long-DINA": (
        simulate_feature_case("Long-DINA"),
        {"priors": "occasion_mean=normal(0,1)"},
        "flexible+llm higher-order LONGITUDINAL_HMC",
    ),
    "weights": (simulate_students(32), {"weight": "weight"}, "flexible higher-order em"),
    "a named model in a class": (simulate_students(32), {"model": "dina"}, "dina saturated CLASS_GIBBS"),
    "a named model in a district": (simulate_students(5_000), {"model": "dina"}, "dina saturated em"),
    "too many profiles": (
        simulate_students(32, item_count=40, skill_count=20),
        {"model": "dina"},
        "dina higher-order ATTRIBUTE_GIBBS",
    ),
    "starts": (simulate_students(32), {"starts": 3}, "flexible higher-order em"),
    "no warm-up": (simulate_students(5_000), {"warmup": 0}, "flexible saturated CLASS_GIBBS"),
    "hyperpriors": (
        simulate_students(5_000),
        {"model": "dina", "priors": "hyperpriors"},
        "dina saturated CLASS_GIBBS",
    ),
    "a prior with no mode": (
        simulate_students(5_000),
        {"priors": "slip=beta(0.5,2)"},
        "flexible saturated CLASS_GIBBS",
    ),
    "a prior on shares": (
        simulate_students(32),
        {"priors": "shares=dirichlet(2)"},
        "flexible saturated CLASS_GIBBS",
    ),
}


@pytest.mark.parametrize("name", AUTO_OPTION_CASES)
def test_plan_fit_resolves_auto_options_with_one_sentence_reason(name):
    data, options, expected = AUTO_OPTION_CASES[name]
    plan = plan_fit(data, FitOptions(partial_mastery=False, **options))
    item_model_names = "+".join(sorted({item.type_name for item in plan.model.item_models}))
    method = mcmc.select_sampler(plan.model).name if plan.options.engine == "mcmc" else plan.options.engine
    assert f"{item_model_names} {plan.model.structure.name} {method}" == expected
    assert plan.reason.count(".") == 1 and "because" in plan.reason


def test_plan_reason_is_none_when_options_are_explicit():
    assert plan_fit(simulate_students(32), FitOptions(model="dina", engine="em")).reason is None


def test_user_prior_overrides_only_its_parameter():
    priors = plan_fit(simulate_students(32), FitOptions(priors="guess=beta(5,5)")).model.priors.coefficients
    assert [str(prior) for prior in priors[:2]] == ["beta(5, 5)", "beta, learnt from all items"]


def test_auto_binary_fit_converges_and_recovers_true_false_guess():
    summary = skillsight.fit(
        simulate_dataset(DESIGNS["true/false"], 25, seed=1)[0], partial_mastery=False
    ).summary()
    assert (
        summary["fit"]["converged"] and summary["fit"]["max_rhat"] < 1.01 and summary["fit"]["min_ess"] > 400
    )
    assert np.mean([item["guess"] for item in summary["items"]]) == pytest.approx(0.5, abs=0.1)
    assert {"guess", "slip", "slope"} <= {prior["parameter"] for prior in summary["priors"]}


@pytest.mark.parametrize(
    ("design_name", "max_brier"), [("DINA", 0.062), ("additive", 0.072), ("either-or", 0.065)]
)
@pytest.mark.parametrize(("partial_mastery", "tolerance"), [(False, 0.02), (True, 0.03)])
def test_auto_fit_with_30_students_is_accurate_and_calibrated(
    design_name, max_brier, partial_mastery, tolerance
):
    """A reduced version of benchmarks/auto_options.py."""
    simulations = [simulate_dataset(DESIGNS[design_name], 30, seed) for seed in range(1, 16)]
    fits = [
        skillsight.fit(data, partial_mastery=partial_mastery, chains=1, iterations=300, warmup=19)
        for data, _ in simulations
    ]
    recovery = compute_recovery(
        np.vstack([fit.diagnosis.mastery for fit in fits]),
        np.vstack([true_profiles for _, true_profiles in simulations]),
    )
    assert recovery.brier < max_brier and recovery.confident_error_rate < 0.03
    assert recovery.expected_accuracy == pytest.approx(recovery.accuracy, abs=tolerance)
