import json
from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.model import ITEM_MODELS
from tests.support.simulated_data import DESIGNS, simulate_dataset

SHORT_RUN_OPTIONS = {"engine": "mcmc", "iterations": 60, "chains": 2}


def simulate_dina_dataset(student_count=30, **dimensions):
    return simulate_dataset(DESIGNS["DINA"], student_count, seed=1, **dimensions)[0]


def build_dataset(scores, required_levels):
    scores, required_levels = np.array(scores, np.int8), np.array(required_levels)
    names = (
        [f"{letter}{n}" for n in range(count)]
        for letter, count in zip("IA", required_levels.shape, strict=True)
    )
    return Dataset([f"S{n}" for n in range(len(scores))], scores, QMatrix.from_array(required_levels, *names))


def test_draws_depend_on_seed_but_not_thread_count():
    serial_draws, threaded_draws, reseeded_draws = (
        skillsight.fit(
            simulate_dina_dataset(), model="dina", engine="mcmc", **options
        ).estimate.draws.coefficients
        for options in ({"threads": 1}, {"threads": 3}, {"threads": 3, "seed": 2})
    )
    assert np.array_equal(serial_draws, threaded_draws) and not np.array_equal(
        serial_draws[:, :9], reseeded_draws[:, :9]
    )


def test_guess_prior_is_renormalised_conditional_on_slip():
    """With no responses, slip is uniform. Truncating the joint prior would give slip a mean of 1/3."""
    data = build_dataset([[1, MISSING]], [[1], [1]])
    draws = skillsight.fit(data, model="dina", engine="mcmc", iterations=8_000).draws
    assert draws["slip"][..., 1].mean() == pytest.approx(1 / 2, abs=0.02)
    assert draws["guess"][..., 1].mean() == pytest.approx(1 / 4, abs=0.02)


@pytest.mark.parametrize("item_model", ITEM_MODELS)
def test_draws_satisfy_monotonicity_with_reversed_items(item_model):
    data = simulate_dina_dataset(100, item_count=12)
    data.scores[:, -3:] ^= 1
    result = skillsight.fit(data, model=item_model, **SHORT_RUN_OPTIONS)
    for item, coefficient_slice in zip(
        result.model.item_models, result.model.coefficient_slices, strict=True
    ):
        assert (
            result.estimate.draws.coefficients[..., coefficient_slice]
            @ item.design.monotonicity_constraints.T
            >= -1e-9
        ).all()


def test_reversed_item_has_high_guess_and_slip_without_monotonicity():
    data = simulate_dina_dataset(300)
    data.scores[:, 0] ^= 1
    item = skillsight.fit(data, model="dina", monotone=False, **SHORT_RUN_OPTIONS).summary()["items"][0]
    assert item["guess"] > 0.6 and item["slip"] > 0.6


def test_item_prior_affects_only_that_item():
    items = skillsight.fit(
        simulate_dina_dataset(), model="dina", priors="slip[I3]=beta(300,700)", **SHORT_RUN_OPTIONS
    ).summary()["items"]
    assert items[2]["slip"] == pytest.approx(0.3, abs=0.03) and items[2]["slip_se"] < 0.025
    assert items[1]["slip_se"] > 0.04


def test_fit_raises_when_lcdm_has_slip_prior():
    with pytest.raises(skillsight.InputError, match="lcdm has no prior for 'slip'"):
        skillsight.fit(simulate_dina_dataset(), model="lcdm", priors="slip=beta(1,9)")


def test_default_warmup_is_half_of_iterations_and_nonconvergence_is_reported():
    result = skillsight.fit(simulate_dina_dataset(), iterations=500)
    summary = result.summary()
    assert result.draws["guess"].shape == (4, 250, 20) and summary["fit"]["warmup"] == 250
    assert not summary["fit"]["converged"] and "not converged" in summary["notices"][0]


def test_likelihood_does_not_underflow_with_1500_items():
    data, true_profiles = simulate_dataset(DESIGNS["DINA"], 20, seed=1, item_count=1_500)
    result = skillsight.fit(data, engine="mcmc", iterations=38, warmup=19, chains=1)
    assert np.isfinite(result.estimate.deviance)
    assert ((result.diagnosis.mastery > 0.5) == true_profiles).mean() > 0.9


DEGENERATE_DATASETS = {
    "one student, one item": build_dataset([[1]], [[1]]),
    "one skill": simulate_dina_dataset(skill_count=1, item_count=2),
    "all right": replace(simulate_dina_dataset(), scores=np.ones((30, 20), np.int8)),
    "all wrong": replace(simulate_dina_dataset(), scores=np.zeros((30, 20), np.int8)),
    "a blank cell, student and item": build_dataset(
        [[1, MISSING, MISSING], [MISSING] * 3, [0, 1, MISSING]], np.eye(3)
    ),
    "a skill that no item needs": build_dataset([[1, 0], [0, 0]], [[1, 0], [1, 0]]),
}


@pytest.mark.parametrize("name", DEGENERATE_DATASETS)
@pytest.mark.parametrize("model", ["auto", "rrum", "lcdm"])
def test_degenerate_datasets_give_finite_serializable_result(name, model):
    data = DEGENERATE_DATASETS[name]
    result = skillsight.fit(
        data, model=model, priors="hyperpriors" if model != "auto" else None, **SHORT_RUN_OPTIONS
    )
    assert np.isfinite(result.draws.values).all()
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["students"]) == len(data)
