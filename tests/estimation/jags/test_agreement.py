"""The cases cover every item model, structure and random effect. The benchmark runs all combinations."""

import numpy as np
import pytest

import skillsight
from skillsight.estimation import jags
from tests.support.engine_agreement import compare_engines, compute_z_scores
from tests.support.model_cases import CASES

pytestmark = pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")


@pytest.mark.parametrize(
    "name",
    [
        "every rule, hyperpriors",
        "every rule, higher-order, groups",
        "flexible, pooled priors",
        "levels",
        "separate strategies",
        "kept strategies",
        "testlets, saturated",
        "testlets, half-normal prior",
        "Long-DINA",
    ],
)
def test_native_sampler_and_jags_agree_within_monte_carlo_error(name):
    case = CASES[name]
    native_result, jags_result, z_scores = compare_engines(
        case, case.simulate_dataset(6 if case.occasions else 10), 3_000
    )
    assert abs(z_scores).max() < 5
    assert np.sqrt(np.mean(z_scores**2)) < 1.5
    native_fit, jags_fit = native_result.summary()["fit"], jags_result.summary()["fit"]
    assert jags_fit["ppp"] == pytest.approx(native_fit["ppp"], abs=0.06)
    assert jags_fit["mean_deviance"] == pytest.approx(native_fit["mean_deviance"], abs=2.5)
    assert np.abs(jags_result.diagnosis.mastery - native_result.diagnosis.mastery).mean() < 0.05


def test_z_scores_detect_different_priors():
    case = CASES["dina, saturated"]
    data = case.simulate_dataset(20)
    flat_prior_result, informative_prior_result = (
        skillsight.fit(data, engine="mcmc", chains=2, iterations=1_000, priors=priors, **case.options)
        for priors in ("flat", "informative")
    )
    assert (
        np.sqrt(
            np.mean(
                compute_z_scores(flat_prior_result.draws.values, informative_prior_result.draws.values) ** 2
            )
        )
        > 1.5
    )
