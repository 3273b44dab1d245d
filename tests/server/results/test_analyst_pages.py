"""Fit lists, p-value formatting and refits on the analyst pages."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from skillsight import InputError
from skillsight.estimation import jags
from skillsight.evaluation import analyse
from skillsight.exports.analysis_tables import format_rows
from skillsight_server.models import Fit
from skillsight_server.pages.assessments.fit_form import FitFormData
from tests.support.evaluation_designs import EvaluationDesign

DESIGN = EvaluationDesign(student_count=200)


def test_listed_fits_are_labelled_by_their_differing_options(client, store_result, assessment):
    data = DESIGN.simulate_dataset(1)
    first_row, *other_rows = data.q.rows
    edited_q = replace(data.q, rows=(first_row._replace(required_levels=(1, 1, 0)), *other_rows))
    store_result(DESIGN.fit(data))
    store_result(DESIGN.fit(data, weight="weight"))
    store_result(DESIGN.fit(replace(data, q=edited_q), model=["llm"] + ["dina"] * 14))
    page = client.get(f"/assessments/{assessment.id}/fits").text
    assert "skills: version 1 · weight: none" in page
    assert "skills: version 1 · weight: weight" in page
    assert "skills: version 2 · LLM for item 1, DINA for the rest · weight: none" in page
    assert "seed" not in page


@pytest.mark.sqlite_only
def test_the_comparison_of_fits_omits_those_with_other_weights(store_result, run_posted_job, get_json):
    data = DESIGN.simulate_dataset(1)
    path = store_result(DESIGN.fit(data))
    store_result(DESIGN.fit(data, weight="weight"))
    store_result(DESIGN.fit(data, hierarchy="a>b"))
    assert run_posted_job(f"{path}/analyses", json={"fits": {}})["state"] == "done"
    comparison = get_json(f"{path}/analyses/fits")
    assert comparison["tables"][0]["columns"]["Model"] == [
        "This fit: DINA model, saturated structure, by EM, hierarchy: none",
        "Fit 3: DINA model, saturated structure, by EM, hierarchy: a>b",
    ]
    assert "other sampling weights" in comparison["notes"][-1]


@pytest.mark.sqlite_only
@pytest.mark.skipif(bool(jags.get_unavailable_reason()), reason="pyjags cannot be installed here")
def test_a_longer_jags_run_keeps_an_iteration_limit(client, store_result, db):
    result = DESIGN.fit(
        EvaluationDesign(student_count=20).simulate_dataset(1),
        engine="jags",
        starts=None,
        chains=1,
        iterations=20,
    )
    path = store_result(result)
    assert "four times as many iterations" in client.get(path).text
    client.post(f"{path}/longer")
    assert db.scalar(select(Fit).order_by(Fit.created_at.desc())).options["iterations"] == 80


def test_tiny_p_values_are_not_printed_as_zero():
    design = EvaluationDesign("dino")
    result = design.fit(design.simulate_dataset(1), model="dina")
    for name, settings, header in [
        ("rules", {}, "DINA"),
        ("compare", {"candidates": [{"model": "gdina"}]}, "p"),
    ]:
        table = analyse(name, result, **settings).to_dict()["tables"][-1]
        assert format_rows(table, 1)[0][list(table["columns"]).index(header)] == "<0.001"
    assert format_rows({"columns": {"Bias": [0.0, 0.5], "p": [None, 0.0421]}}, 9)[1] == ["0.500", "0.042"]


def test_the_fit_form_refuses_two_priors_for_one_parameter():
    form = FitFormData({}, {}, [("slip", "", "beta(1,9)"), ("slip", "", "beta(5,5)")], [])
    with pytest.raises(InputError, match="prior of slip is set twice"):
        form.to_options([])


@pytest.mark.sqlite_only
@pytest.mark.settings(job_memory_mb=350)
def test_fit_above_job_memory_limit_is_rejected_with_an_alternative_option(client, fit_path):
    response = client.post(f"/api{fit_path}/refit", json={"engine": "mcmc", "starts": None})
    assert response.status_code == 422
    assert "the limit here is 350 MB. With engine=em" in response.json()["detail"]
