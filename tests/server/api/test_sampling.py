import csv
import io
import zipfile
from dataclasses import replace

import pytest

import skillsight
from skillsight.data import QMatrix
from skillsight.estimation.chains.convergence import Convergence
from skillsight_server.models import Fit
from skillsight_server.queue import enqueueing
from skillsight_server.services import results
from tests.support.model_cases import CASES

MARKUP_ITEM_NAME = "=<b>Q1</b>"


@pytest.fixture(scope="module")
def data():
    data = CASES["dina, saturated"].simulate_dataset(30)
    first_row, *other_rows = data.q.rows
    return replace(data, q=QMatrix(data.q.skills, (first_row._replace(item=MARKUP_ITEM_NAME), *other_rows)))


@pytest.fixture
def store_fit(client, db, assessment, data):
    def store_fit(**options):
        result = skillsight.fit(data, model="dina", **options)
        db.add(fit := Fit(assessment_id=assessment.id, options=options))
        db.flush()
        enqueueing.enqueue_job(db, db.merge(client.user), "fit", fit).state = "done"
        results.store_result(db, fit, result)
        db.commit()
        return f"/fits/{fit.id}", result

    return store_fit


def test_convergence_endpoint_sorts_by_required_length_factor_and_serves_chains(client, store_fit):
    fit_path, result = store_fit(engine="mcmc", iterations=400)
    parameters = client.get(f"/api{fit_path}/convergence").json()["parameters"]
    assert sorted(parameter["name"] for parameter in parameters) == sorted(result.draws.names)
    length_factors = [
        Convergence(parameter["rhat"], parameter["ess"], parameter["tail_ess"]).required_length_factor
        for parameter in parameters
    ]
    assert length_factors == sorted(length_factors, reverse=True) and not parameters[0]["converged"]
    chains = client.get(f"/api{fit_path}/convergence/1").json()
    assert chains["parameter"]["name"] == f"guess[{MARKUP_ITEM_NAME}]"
    assert chains["draws"] == result.draws["guess"][..., 0].tolist()
    assert client.get(f"/api{fit_path}/convergence/0").status_code == 404
    assert client.get(f"{fit_path}/convergence?parameter=999").status_code == 404


def test_predictive_job_computes_and_stores_waic_and_loo(client, store_fit, run_jobs):
    fit_path, result = store_fit(engine="mcmc", iterations=400)
    assert client.get(f"/api{fit_path}/convergence").json()["predictive"] is None
    assert client.post(f"/api{fit_path}/predictive").status_code == 202
    run_jobs()
    assert client.get(f"/api{fit_path}/convergence").json()["predictive"] == result.predictive().to_dict()


@pytest.mark.sqlite_only
def test_draws_csv_includes_convergence_warning(client, store_fit):
    fit_path, result = store_fit(engine="mcmc", iterations=40)
    rows = list(
        csv.DictReader(
            io.StringIO(client.get(f"/api{fit_path}/sampled/draws.csv").content.decode("utf-8-sig"))
        )
    )
    assert len(rows) == 80
    assert float(rows[21][f"guess[{MARKUP_ITEM_NAME}]"]) == pytest.approx(
        result.draws["guess"][1, 1, 0], abs=1e-6
    )
    assert rows[21]["fit warning"] == "not converged"
    assert client.get(f"/api{fit_path}/sampled/convergence.xlsx").content.startswith(b"PK")


@pytest.mark.sqlite_only
def test_em_fit_serves_jags_files_and_returns_422_for_draws(client, store_fit):
    fit_path, result = store_fit(engine="em")
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/api{fit_path}/jags.zip").content))
    assert (
        archive.read("data.R").decode()
        == result.jags_files()["data.R"]
        == client.get(f"/api{fit_path}/jags/data.R").text
    )
    model = client.get(f"/api{fit_path}/jags").json()
    assert model["code"] == archive.read("model.bug").decode()
    assert model["key"]["slip[1]"] == f"slip of {MARKUP_ITEM_NAME}"
    assert MARKUP_ITEM_NAME not in client.get(f"{fit_path}/jags").text
    assert client.get(f"/api{fit_path}/jags/other").status_code == 404
    assert "Only a sampler" in client.get(f"{fit_path}/convergence").text
    for error_response in (
        client.get(f"/api{fit_path}/convergence"),
        client.post(f"/api{fit_path}/predictive"),
    ):
        assert error_response.status_code == 422 and "mcmc or jags" in error_response.json()["detail"]


@pytest.mark.sqlite_only
def test_convergence_page_renders_for_single_draw(client, store_fit):
    fit_path, _ = store_fit(engine="mcmc", chains=1, iterations=2)
    assert "not converged" in client.get(f"{fit_path}/convergence").text
    assert client.get(f"/api{fit_path}/convergence/1").json()["parameter"]["rhat"] is None


def test_convergence_page_plots_selected_parameter_and_computes_loo(page, store_fit):
    fit_path, result = store_fit(engine="mcmc", iterations=400)
    page.goto(f"{fit_path}/convergence")
    page.get_by_label("Parameter, worst first").select_option(label=f"guess[{MARKUP_ITEM_NAME}]")
    page.get_by_role("button", name="Show").click()
    for plot in ("draws", "posterior density", "autocorrelation"):
        page.get_by_role("img", name=f"The {plot} of guess[{MARKUP_ITEM_NAME}]").locator(
            ".scatterlayer .trace"
        ).nth(3).wait_for()
    page.get_by_role("button", name="Compute WAIC and LOO").click()
    assert page.locator("#loo").inner_text() == f"{result.predictive().to_dict()['loo']:.1f}"
