"""Compare MCMC with Tables 12 to 14 of Zhan et al., using their 2 chains of 10,000 iterations."""

import numpy as np
import pytest

import skillsight
from skillsight.estimation.mcmc.engine import initialize_class_chains
from skillsight.estimation.mcmc.samplers.class_gibbs import create_class_chain_factory
from skillsight.estimation.plan import plan_fit
from skillsight.inference.likelihood import compute_deviance
from skillsight.options import FitOptions
from skillsight.progress import ignore_progress
from tests.support import shared_data


def fit_tutorial_model(model):
    result = skillsight.fit(
        shared_data.load_dataset("fraction15"), model=model, engine="mcmc", chains=2, iterations=10_000
    )
    return result, shared_data.load_reference("fraction15_papers")["mcmc"][model]


def assert_fit_matches_published(result, published_values):
    fit, full_mastery_proportion = (
        result.summary()["fit"],
        result.model.structure.compute_profile_proportions(result.estimate.point)[0, -1],
    )
    assert fit["ppp"] == pytest.approx(published_values["ppp"], abs=0.05)
    assert fit["mean_deviance"] == pytest.approx(published_values["mean_deviance"], abs=10)
    assert full_mastery_proportion == pytest.approx(published_values["share_11111"]["mean"], abs=0.01)


def test_dina_matches_tables_12_and_13():
    result, published_values = fit_tutorial_model("dina")
    assert_fit_matches_published(result, published_values)
    for actual, expected in zip(result.summary()["items"], published_values["items"], strict=True):
        for parameter in ("guess", "slip"):
            assert actual[parameter] == pytest.approx(expected[parameter]["mean"], abs=0.01)
            assert actual[f"{parameter}_se"] == pytest.approx(expected[parameter]["sd"], abs=0.005)


def test_rrum_matches_tables_12_and_14():
    result, published_values = fit_tutorial_model("rrum")
    assert_fit_matches_published(result, published_values)
    for actual, expected in zip(result.summary()["items"], published_values["items"], strict=True):
        table = {"pi_star": expected["pi_star"]} | {f"r_star[{k}]": v for k, v in expected["r_star"].items()}
        for name, row in table.items():
            assert actual["parameters"][name] == pytest.approx(row["mean"], abs=row["sd"] / 2)


def test_initialize_class_chains_avoids_rrum_local_mode():
    requested_options = FitOptions(model="rrum", engine="mcmc", chains=8)
    model, encoded, options, *_ = plan_fit(shared_data.load_dataset("fraction15"), requested_options)

    def is_in_local_mode(chain):
        # The mean deviance is 6672 in the published mode and 6757 in the local mode.
        chain.advance(1, 100)
        draws = chain.advance(4, 25).parameters
        return np.mean([compute_deviance(model, draws.select(draw), encoded) for draw in range(4)]) > 6715

    assert any(
        map(
            is_in_local_mode,
            map(create_class_chain_factory(model, encoded), np.random.default_rng(1).spawn(8)),
        )
    )
    assert not any(map(is_in_local_mode, initialize_class_chains(model, encoded, options, ignore_progress)))
