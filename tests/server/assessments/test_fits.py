import pytest
from sqlalchemy import func, select

from skillsight.options import FitOptions
from skillsight_server.models import Fit, JobFile
from skillsight_server.services import results

EM_OPTIONS = {"model": "dina", "engine": "em"}


def test_fit_and_refit_use_q_matrix_snapshot_from_enqueue_time(client, create_assessment, run_jobs, db):
    assessment_path = create_assessment()
    q_matrix_draft = client.get(f"/api{assessment_path}/skills").json()["tagging"]
    q_matrix_draft["skills"][0]["next_step"] = "Count on."
    client.put(f"/api{assessment_path}/skills", json=q_matrix_draft)
    fit = client.post(f"/api{assessment_path}/fits", json=EM_OPTIONS).json()
    client.put(f"/api{assessment_path}/skills", json={"skills": [{"name": "Other"}]})
    run_jobs()
    assert client.get(f"/api/fits/{fit['id']}/progress").json()["job"]["state"] == "done"
    second_fit = client.post(f"/api/fits/{fit['id']}/refit", json={"model": "dino"}).json()
    run_jobs()
    assert second_fit["options"] == EM_OPTIONS | {"model": "dino"}
    for row in db.scalars(select(Fit)):
        assert results.get_result_reader(db, row).q.skills == ("Adding", "Sharing")
        assert row.skill_notes["Adding"]["next_step"] == "Count on."
    assert db.scalar(select(func.count()).select_from(JobFile)) == 0
    assert client.delete(f"/api/fits/{fit['id']}").status_code == 204
    assert [listed_fit["id"] for listed_fit in client.get(f"/api{assessment_path}/fits").json()] == [
        second_fit["id"]
    ]


@pytest.mark.sqlite_only
def test_fit_form_lists_all_options_and_omits_defaults_on_submit(client, create_assessment):
    assessment_path = create_assessment()
    form = client.get(f"{assessment_path}/fit").text
    assert all(f'name="{name}"' in form for name in FitOptions.model_fields)
    client.post(
        f"{assessment_path}/fit", data={"model": "auto", "monotone": "true", "seed": "1", "starts": ""}
    )
    assert client.get(f"/api{assessment_path}/fits").json()[0]["options"] == {}


@pytest.mark.sqlite_only
def test_fit_form_submits_and_prefills_per_item_models_and_priors(client, create_assessment):
    assessment_path = create_assessment()
    priors = {
        "prior:parameter": ["slip", "guess"],
        "prior:item": ["Q1", ""],
        "prior:value": ["beta(2,9)", ""],
    }
    client.post(f"{assessment_path}/fit", data=EM_OPTIONS | priors | {"model:Q3": "llm", "priors": "flat"})
    [fit] = client.get(f"/api{assessment_path}/fits").json()
    assert fit["options"]["model"] == {"Q1": "dina", "Q2": "dina", "Q3": "llm", "Q4": "dina"}
    assert fit["options"]["priors"] == {"preset": "flat", "slip[Q1]": "beta(2,9)"}
    form = client.get(f"{assessment_path}/fit", params={"like": fit["id"]}).text
    assert all(f'"{value}" selected' in form for value in ("dina", "llm", "em", "flat", "slip", "Q1"))


@pytest.mark.sqlite_only
def test_invalid_fit_options_return_422_before_enqueue_and_preserve_form_values(client, create_assessment):
    assessment_path = create_assessment()
    prior = {"prior:parameter": "slip", "prior:item": "", "prior:value": "beta(1,9)"}
    response = client.post(f"{assessment_path}/fit", data={"model": "lcdm", "seed": "77"} | prior)
    assert response.status_code == 422 and "no prior for" in response.text
    assert all(
        expected_text in response.text
        for expected_text in ('"lcdm" selected', 'value="77"', 'value="beta(1,9)"')
    )
    assert client.get(f"/api{assessment_path}/fits").json() == []


@pytest.mark.sqlite_only
def test_prerequisites_become_hierarchy_when_skill_names_contain_delimiters(
    client, create_assessment, run_jobs
):
    assessment_path = create_assessment(q='item,"Add, subtract",x > y\nQ1,1,0\nQ2,1,0\nQ3,0,1\nQ4,0,1\n')
    q_matrix_draft = client.get(f"/api{assessment_path}/skills").json()["tagging"]
    q_matrix_draft["skills"][1]["after"] = ["Add, subtract"]
    client.put(f"/api{assessment_path}/skills", json=q_matrix_draft)
    client.post(f"/api{assessment_path}/fits", json=EM_OPTIONS)
    run_jobs()
    [fit] = client.get(f"/api{assessment_path}/fits").json()
    assert (fit["options"]["hierarchy"], fit["job"]["state"]) == ([["Add, subtract", "x > y"]], "done")


@pytest.mark.sqlite_only
def test_cancelled_fit_page_shows_status_and_retry_link(client, create_assessment):
    assessment_path = create_assessment()
    fit = client.post(f"/api{assessment_path}/fits", json=EM_OPTIONS).json()
    client.post(f"/api/jobs/{fit['job']['id']}/cancel")
    page = client.get(f"/fits/{fit['id']}/progress").text
    assert "was cancelled" in page and f"fit?like={fit['id']}" in page
    assert "Cancelled" in client.get(assessment_path).text


@pytest.mark.sqlite_only
def test_fit_with_like_parameter_copies_options_and_thresholds(client, create_assessment, run_jobs, db):
    assessment_path = create_assessment()
    options = {"model": ["dina", "dino", "dina", "dina"], "engine": "em", "priors": "slip=beta(2,9)"}
    first_fit_id = client.post(f"/api{assessment_path}/fits", json=options | {"monotone": False}).json()["id"]
    run_jobs()
    db.get_one(Fit, first_fit_id).thresholds = thresholds = {"not_yet": 0.1, "mastered": 0.9}
    db.commit()
    assert f'name="like" value="{first_fit_id}"' in client.get(f"{assessment_path}/skills").text
    client.post(f"{assessment_path}/fit", data={"like": first_fit_id})
    second_fit = db.scalars(select(Fit).where(Fit.id != first_fit_id)).one()
    assert second_fit.thresholds == thresholds
    assert second_fit.options == {
        "model": {"Q1": "dina", "Q2": "dino", "Q3": "dina", "Q4": "dina"},
        "engine": "em",
        "monotone": False,
        "priors": {"slip": "beta(2,9)"},
    }
