import numpy as np
import pytest

import skillsight
from skillsight.errors import InputError
from tests.support.extension_designs import build_testlet_design

SHORT_RUN_OPTIONS = {"chains": 1, "iterations": 1000, "warmup": 200}


@pytest.fixture(scope="module")
def data():
    """The first two testlets have no effect, and the others have a variance of 1."""
    design = build_testlet_design(400, "llm")
    parameters = design.true_parameters._replace(testlet_sd=np.array([0.0, 0.0, 1.0, 1.0]))
    return design._replace(true_parameters=parameters).simulate_dataset(1)[0]


def test_default_prior_allows_zero_variance(data):
    testlets = skillsight.fit(data, **SHORT_RUN_OPTIONS).summary()["testlets"]
    assert all(record["variance_low"] < 0.01 for record in testlets[:2])
    assert all(0.2 < record["variance_low"] < 1 < record["variance_high"] for record in testlets[2:])


@pytest.mark.parametrize("options", [{"model": "llm"}, {"priors": "testlet_precision=gamma(1, 1)"}])
def test_a_named_model_or_prior_keeps_the_gamma_prior(data, options):
    summary = skillsight.fit(data, **SHORT_RUN_OPTIONS, **options).summary()
    priors = {record["parameter"]: record["prior"] for record in summary["priors"]}
    assert priors["testlet_precision"] == "gamma(1, 1)" and "testlet_sd" not in priors
    assert min(record["variance_low"] for record in summary["testlets"]) > 0.05


def test_fit_rejects_both_testlet_priors_together(data):
    with pytest.raises(InputError, match="testlet_precision or testlet_sd, but not both"):
        skillsight.fit(data, priors="testlet_precision=gamma(1, 1); testlet_sd=normal(0, 1)")
