"""Small fits that the tests of this package share."""

from dataclasses import replace

import pandas
import pytest

import skillsight

Q = pandas.DataFrame(
    {"item": [f"E{number}" for number in range(1, 10)], "add": [1, 0, 1] * 3, "<b>carry": [0, 1, 1] * 3}
)
SHORT_RUN = {"chains": 2, "iterations": 120, "threads": 1}
EM_OPTIONS = {"model": "dina", "engine": "em", "starts": 1, "threads": 1}


@pytest.fixture(scope="session")
def data():
    simulated_data = skillsight.simulate(Q, students=80).data
    return replace(simulated_data, roster={"school": ["north", "south"] * 40})


@pytest.fixture(scope="session")
def results(data):
    term = skillsight.simulate(Q, students=30, occasions=3).data
    return {
        "em": skillsight.fit(data, group="school", **EM_OPTIONS),
        "higher-order": skillsight.fit(data, model="dina", structure="higher-order", **SHORT_RUN),
        "partial mastery": skillsight.fit(data, **SHORT_RUN),
        "transition": skillsight.fit(term, **SHORT_RUN),
        "saturated occasions": skillsight.fit(term, structure="saturated", **EM_OPTIONS),
        "long-dina": skillsight.fit(term, model="rdina", **SHORT_RUN),
        "scored": skillsight.fit(data, **EM_OPTIONS).score(data),
    }


@pytest.fixture(
    params=[
        "em",
        "higher-order",
        "partial mastery",
        "transition",
        "saturated occasions",
        "long-dina",
        "scored",
    ]
)
def result(results, request):
    return results[request.param]


@pytest.fixture(scope="session")
def evaluation(results):
    return skillsight.evaluate(results["em"])
