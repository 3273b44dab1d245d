"""Tests of requesting analyses of a stored fit and retrieving their results."""

import html
import json
import re

import pytest
from sqlalchemy import select

import skillsight
from skillsight_server.models import Job
from tests.support.dina_data import build_dataset, simulate_dina


def test_analyses_endpoint_matches_library_evaluate(client, store_result, result, run_jobs):
    resource_path = f"/api{store_result(result)}/analyses"
    assert client.get(f"{resource_path}/m2").status_code == 404
    assert client.post(resource_path).status_code == 202
    run_jobs()
    assert client.get(resource_path).json() == json.loads(json.dumps(skillsight.evaluate(result).to_dict()))
    table = client.get(f"{resource_path}/pvaf").json()["tables"][0]
    assert (
        client.get(f"{resource_path}/pvaf/{table['name']}.csv").text.count("\n")
        == len(table["columns"]["Item"]) + 1
    )


def test_compare_analysis_is_sharded_and_child_outcomes_are_cleared(
    client, db, store_result, result, run_jobs
):
    resource_path = f"/api{store_result(result)}/analyses"
    job = client.post(resource_path, json={"compare": {}}).json()
    run_jobs()
    assert (
        client.get(f"{resource_path}/compare").json()
        == skillsight.evaluate(result, ["compare"])["compare"].to_dict()
    )
    child_jobs = db.scalars(select(Job).filter_by(parent_id=job["id"])).all()
    assert [(child_job.state, child_job.outcome) for child_job in child_jobs] == [("done", None)] * 6


@pytest.mark.sqlite_only
def test_invalid_setting_returns_422_with_its_name_and_submitted_values(client, store_result, result):
    response = client.post(
        f"{store_result(result)}/analyses/bootstrap", data={"replications": "plenty", "seed": "77"}
    )
    assert response.status_code == 422
    assert "Setting replications" in response.text
    assert 'value="plenty"' in response.text
    assert 'value="77"' in response.text


@pytest.mark.sqlite_only
def test_accuracy_analysis_uses_thresholds_from_query(client, store_result, result, run_jobs):
    resource_path, accuracy_by_threshold = store_result(result), {}
    for threshold in (0.8, 0.99):
        assert client.get(f"/api{resource_path}/analyses/accuracy?mastered={threshold}").status_code == 404
        client.get(f"{resource_path}/workbench/trust?mastered={threshold}")
        run_jobs()
        accuracy_by_threshold[threshold] = client.get(
            f"/api{resource_path}/analyses/accuracy?mastered={threshold}"
        ).json()
        assert (
            accuracy_by_threshold[threshold]
            == skillsight.evaluate(result, {"accuracy": {"mastered": threshold}})["accuracy"].to_dict()
        )
    assert accuracy_by_threshold[0.8] != accuracy_by_threshold[0.99]


@pytest.mark.sqlite_only
def test_download_links_and_rerun_form_preserve_query_thresholds(client, store_result, result, run_jobs):
    page_path = f"{store_result(result)}/workbench/trust?mastered=0.99"
    client.get(page_path)
    run_jobs()
    text = html.unescape(client.get(page_path).text)
    assert client.get(re.search(r'href="(\S+/accuracy/\S+)"', text)[1]).status_code == 200
    rerun_response = client.post(re.search(r'action="(\S+/accuracy\S*)"', text)[1], follow_redirects=False)
    assert rerun_response.headers["location"] == f"{page_path}#accuracy"


@pytest.mark.sqlite_only
@pytest.mark.settings(jobs_per_user=1)
def test_analysis_results_are_readable_when_job_limit_is_reached(
    client, store_result, result, run_jobs, enqueue_job
):
    resource_path = store_result(result)
    client.post(f"/api{resource_path}/analyses", json={"m2": {}})
    run_jobs()
    enqueue_job("compute_square", operand=2)
    text = client.get(f"{resource_path}/workbench/fit").text
    assert "RMSEA2" in text and "jobs waiting or running" in text


@pytest.mark.sqlite_only
def test_undefined_statistics_are_omitted_with_one_explanation(client, store_result, run_jobs):
    resource_path = store_result(
        skillsight.fit(build_dataset(simulate_dina(30)[0]), model="dina", engine="em")
    )
    client.post(f"/api{resource_path}/analyses", json={"m2": {}})
    run_jobs()
    text = client.get(f"{resource_path}/workbench/fit").text
    assert text.count("M2 needs") == 1 and "Degrees of freedom" not in text


@pytest.mark.sqlite_only
def test_delete_student_invalidates_person_fit_analysis(client, assessment, store_result, result, run_jobs):
    resource_path = f"/api{store_result(result)}/analyses"
    client.post(resource_path, json={"persons": {}})
    run_jobs()
    misfitting_student = client.get(f"{resource_path}/persons").json()["tables"][0]["columns"]["Student"][0]
    response = client.post(
        f"/api/assessments/{assessment.id}/delete-student", json={"student": misfitting_student}
    )
    assert response.status_code == 204
    assert client.get(f"{resource_path}/persons").status_code == 404
