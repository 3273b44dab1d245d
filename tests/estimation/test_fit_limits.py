"""Options that are rejected before an engine runs."""

import numpy as np
import pytest

import skillsight
from skillsight import InputError
from skillsight.data import Dataset, QMatrix, QRow
from skillsight.fitting import check_fit
from skillsight.options import FitOptions
from tests.support import dina_data
from tests.support.evaluation_designs import build_q_matrix


def build_dataset(q):
    scores = np.random.default_rng(1).integers(2, size=(20, len(q.items)), dtype=np.int8)
    return Dataset([f"s{index}" for index in range(20)], scores, q)


def build_strategy_dataset(strategy_count, skill_count):
    rows = [
        QRow("Q1", tuple(int(skill % 2 == index % 2) for skill in range(skill_count)), strategy=f"S{index}")
        for index in range(strategy_count)
    ]
    return build_dataset(QMatrix(tuple(f"k{skill}" for skill in range(skill_count)), tuple(rows)))


@pytest.mark.parametrize(
    ("strategy_count", "skill_count", "message"),
    [(13, 2, "at most 12 strategies"), (40, 2, "names 40"), (12, 7, "at most 6 skills, and Q1 has 7")],
)
def test_kept_strategies_above_the_limit_are_rejected(strategy_count, skill_count, message):
    data = build_strategy_dataset(strategy_count, skill_count)
    with pytest.raises(InputError, match=message):
        skillsight.fit(data, strategies="kept")
    assert check_fit(data, FitOptions(strategies="shared")).bytes > 0


def test_kept_strategies_at_the_limit_are_accepted():
    assert check_fit(build_strategy_dataset(12, 2), FitOptions(strategies="kept")).bytes > 0


def test_a_fit_above_the_memory_limit_is_rejected_and_suggests_an_option_within_it():
    data = build_dataset(build_q_matrix(skill_count=12, item_count=30))
    options, memory_limit = FitOptions(model="dina", engine="mcmc"), 600 << 20
    with pytest.raises(InputError, match=r"limit here is 600 MB\. With engine=em it would need about"):
        check_fit(data, options, memory_limit)
    assert check_fit(data, options.replace(engine="em"), memory_limit).bytes <= memory_limit
    with pytest.raises(InputError, match="Use fewer students"):
        check_fit(data, options, 1 << 20)


def test_the_library_rejects_a_fit_that_exceeds_system_memory():
    data = build_dataset(build_q_matrix(skill_count=16, item_count=300))
    with pytest.raises(InputError, match=r"would need about [\d,]+ MB of memory.* With \w+="):
        skillsight.fit(data, model="dina", engine="mcmc", chains=32)


@pytest.mark.parametrize(
    "options",
    [
        {"priors": "slip=beta(1,9); guess=beta(2,2); slip=beta(5,5)"},
        {"priors": "guess[Q3]=beta(1,9); guess [ Q3 ]=beta(5,5)"},
        {"priors": "flat; informative"},
        {"priors": {"slip": "beta(1,9)", " slip": "beta(5,5)"}},
        {"priors": '{"slip": "beta(1,9)", "slip": "beta(5,5)"}'},
        {"model": "Q1=dina,Q1=llm"},
    ],
)
def test_duplicate_values_for_one_parameter_are_rejected(options):
    with pytest.raises(InputError, match=r"^Option (priors|model): \S+ is set twice"):
        skillsight.fit(dina_data.build_dataset(dina_data.simulate_dina(20)[0]), **options)


def test_an_item_prior_may_override_the_general_prior():
    priors = "slip=beta(2,9); slip[Q3]=beta(5,5)"
    result = skillsight.fit(
        dina_data.build_dataset(dina_data.simulate_dina(20)[0]), model="dina", engine="em", priors=priors
    )
    slip_priors = {record["prior"] for record in result.summary()["priors"] if record["parameter"] == "slip"}
    assert slip_priors == {"beta(2, 9)", "beta(5, 5)"}
