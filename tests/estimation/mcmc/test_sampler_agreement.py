"""Samplers with different attribute and structural updates must converge to the same posterior."""

import numpy as np
import pytest

import skillsight
from skillsight.estimation.mcmc import selection
from skillsight.inference.sampled import profile_limit
from tests.support.engine_agreement import compute_z_scores
from tests.support.model_cases import FEATURE_CASES


def fit_mcmc(case, data, iteration_count):
    return skillsight.fit(
        data, engine="mcmc", chains=2, iterations=iteration_count, warmup=500, **case.options
    )


@pytest.mark.parametrize(
    "name",
    [
        "every rule, higher-order, groups",
        "every rule, independent, hierarchy",
        "levels, lcdm, higher-order",
        "kept strategies",
        "testlets, llm, higher-order",
        "Long-DINA",
    ],
)
def test_attribute_gibbs_agrees_with_profile_marginalization(name, monkeypatch):
    case = FEATURE_CASES[name]
    data = case.simulate_dataset(30)
    marginalized_fit = fit_mcmc(case, data, 3_000)
    monkeypatch.setattr(profile_limit, "MAX_SUMMED_PROFILES", 0)
    monkeypatch.setattr(selection, "MAX_CLASS_GIBBS_PROFILES", 0)
    attribute_gibbs_fit = fit_mcmc(case, data, 8_000)

    shared_indices = [attribute_gibbs_fit.draws.names.index(name) for name in marginalized_fit.draws.names]
    z_scores = compute_z_scores(
        marginalized_fit.draws.values, attribute_gibbs_fit.draws.values[..., shared_indices]
    )
    assert abs(z_scores).max() < 4.5
    assert np.sqrt(np.mean(z_scores**2)) < 1.4
    assert abs(attribute_gibbs_fit.diagnosis.mastery - marginalized_fit.diagnosis.mastery).mean() < 0.025
