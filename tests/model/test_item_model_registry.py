"""One entry in ITEM_MODELS makes an item model available to every engine and analysis."""

import numpy as np
import pytest

import skillsight
from skillsight.data import Dataset, QMatrix
from skillsight.estimation import jags
from skillsight.estimation.jags.items.nodes import Parameterization, select_parameterization
from skillsight.evaluation import analyse
from skillsight.model import ITEM_MODELS, Link, build_model
from skillsight.model.measurement import Term
from skillsight.model.measurement.registry import ItemModelType
from skillsight.options import FitOptions
from tests.support.engine_agreement import compute_z_scores

REQUIRED_LEVELS = np.array([[1, 0], [0, 1], [1, 0], [0, 1], [1, 0], [0, 1], [1, 1], [1, 1]])
Q = QMatrix.from_array(REQUIRED_LEVELS, [f"Q{number}" for number in range(1, 9)], ["a", "b"])
TRUE_FLOOR = 0.15
TRUE_GAIN = 0.7

requires_jags = pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags is not installed")


def build_linear_terms(mastered, ideal_responses):
    """P(correct) = floor + gain · the proportion of the item's attributes that are mastered."""
    yield Term("floor"), np.ones(len(mastered))
    yield Term("gain"), mastered.mean(1)


def build_common_effect_terms(mastered, ideal_responses):
    """RDINA's terms, with a different design matrix."""
    yield Term("intercept"), np.ones(len(mastered))
    yield Term("effect"), mastered.sum(1)


def build_common_penalty_terms(mastered, ideal_responses):
    """The rRUM with one penalty for all attributes."""
    yield Term("pi_star"), np.ones(len(mastered))
    yield Term("r_star"), (~mastered).sum(1)


NEW_MODELS = {
    "linear": ItemModelType("Linear", Link.IDENTITY, build_linear_terms),
    "commoneffect": ItemModelType("Common effect", Link.LOGIT, build_common_effect_terms),
    "commonpenalty": ItemModelType("Common penalty", Link.LOG, build_common_penalty_terms),
}


@pytest.fixture
def linear_model(monkeypatch):
    monkeypatch.setitem(ITEM_MODELS, "linear", NEW_MODELS["linear"])


def simulate_linear_data(student_count):
    rng = np.random.default_rng(1)
    profiles = rng.random((student_count, 2)) < 0.5
    probabilities = TRUE_FLOOR + TRUE_GAIN * (profiles @ REQUIRED_LEVELS.T) / REQUIRED_LEVELS.sum(1)
    scores = (rng.random(probabilities.shape) < probabilities).astype(np.int8)
    return Dataset([f"S{index}" for index in range(student_count)], scores, Q)


@pytest.mark.usefixtures("linear_model")
def test_em_and_mcmc_recover_the_new_models_parameters():
    data = simulate_linear_data(5_000)
    em_result = skillsight.fit(data, model="linear", engine="em")
    mcmc_result = skillsight.fit(data, model="linear", engine="mcmc", chains=2, iterations=1_000)

    assert {"floor[Q1]", "gain[Q1]"} <= set(mcmc_result.draws.names)
    em_coefficients = em_result.estimate.point.coefficients
    # The tolerance is three times the largest posterior standard deviation, 0.017.
    np.testing.assert_allclose(em_coefficients, np.tile([TRUE_FLOOR, TRUE_GAIN], len(Q.items)), atol=0.05)
    np.testing.assert_allclose(mcmc_result.estimate.point.coefficients, em_coefficients, atol=0.005)


@requires_jags
@pytest.mark.parametrize(
    ("name", "priors"),
    [("linear", "flat"), ("commoneffect", "hyperpriors"), ("commonpenalty", "informative")],
)
def test_jags_agrees_with_mcmc_on_a_new_model(monkeypatch, name, priors):
    monkeypatch.setitem(ITEM_MODELS, name, NEW_MODELS[name])
    # With 15 students the priors affect the posterior. Q1 checks a mixture with a specialized writer.
    data = simulate_linear_data(15)
    options = {"model": ["dina"] + [name] * 7, "priors": priors, "chains": 2, "warmup": 300}
    mcmc_result = skillsight.fit(data, engine="mcmc", iterations=10_000, **options)
    jags_result = skillsight.fit(data, engine="jags", iterations=2_000, **options)

    assert select_parameterization(jags_result.model.item_models[-1]) is Parameterization.GENERAL
    assert jags_result.draws.names == mcmc_result.draws.names
    # The differences in units of Monte Carlo error are standard normal if the posteriors are equal.
    z_scores = compute_z_scores(mcmc_result.draws.values, jags_result.draws.values)
    assert np.abs(z_scores).max() < 4.5
    assert np.sqrt(np.mean(z_scores**2)) < 1.5


@pytest.mark.parametrize("name", list(ITEM_MODELS))
def test_jags_writer_depends_on_the_design_and_not_on_the_name(monkeypatch, name):
    monkeypatch.setitem(ITEM_MODELS, "renamed", ITEM_MODELS[name]._replace(title="Renamed"))
    original_item, renamed_item = (
        build_model(Q, FitOptions(model=model_name, structure="saturated", engine="jags")).item_models[-1]
        for model_name in (name, "renamed")
    )
    assert select_parameterization(renamed_item) is select_parameterization(original_item)
    assert select_parameterization(renamed_item) is not Parameterization.GENERAL


@pytest.mark.usefixtures("linear_model")
def test_compare_ranks_the_new_model_first_on_its_own_data():
    result = skillsight.fit(simulate_linear_data(2_000), model="dina", engine="em")
    figures = analyse("compare", result, threads=1).to_dict()["figures"]
    assert "Linear" in next(figure["value"] for figure in figures if figure["name"] == "best")


@pytest.mark.usefixtures("linear_model")
def test_plan_simulates_the_new_model():
    summary = analyse("plan", Q, rule="linear", replications=2, threads=1).to_dict()
    assert any("answers follow Linear" in note for note in summary["notes"])
