import io
import zipfile

import pytest
from pypdf import PdfReader

from skillsight.exports.technical_report import build_input_archive
from tests.support.covariate_data import simulate_covariate_data

pytestmark = pytest.mark.sqlite_only
EM_OPTIONS = {"model": "dina", "engine": "em"}


@pytest.fixture
def assessment_path(create_assessment):
    archive = zipfile.ZipFile(io.BytesIO(build_input_archive(simulate_covariate_data(150, seed=2))))
    return create_assessment(*(archive.read(name).decode() for name in ("responses.csv", "q.csv")))


def test_the_form_fits_covariates_and_fixed_values_and_the_pages_show_them(client, assessment_path, run_jobs):
    fields = {"covariates": ["pretest", ""], "group": "arm", "fixed": "guess[Q1]=0.2\r\nslip[Q2]=0.1"}
    client.post(f"{assessment_path}/fit", data=EM_OPTIONS | fields)
    run_jobs()
    [fit] = client.get(f"/api{assessment_path}/fits").json()
    assert fit["options"]["fixed"] == {"guess[Q1]": 0.2, "slip[Q2]": 0.1}
    [effect] = client.get(f"/api/fits/{fit['id']}/summary").json()["covariates"]
    model_page = client.get(f"/fits/{fit['id']}/model").text
    assert all(text in model_page for text in (f"{effect['low']:.3f} to", "2 more fixed", "guess 0.200"))
    assert "Differences between groups" in client.get(f"/fits/{fit['id']}/groups").text
    report = PdfReader(io.BytesIO(client.get(f"/api/fits/{fit['id']}/technical-report.pdf").content))
    report_text = " ".join(page.extract_text() for page in report.pages)
    assert all(text in report_text for text in ("Effect on ability", "Difference", "Fixed parameters"))
    form = client.get(f"{assessment_path}/fit", params={"like": fit["id"]}).text
    assert '"pretest" selected' in form
    assert "guess[Q1]=0.2\nslip[Q2]=0.1" in form


def test_the_api_links_to_an_earlier_fit_and_refuses_before_queueing(client, assessment_path, run_jobs):
    fits_path = f"/api{assessment_path}/fits"
    source_fit = client.post(fits_path, json=EM_OPTIONS).json()
    assert client.post(fits_path, params={"link_to": source_fit["id"]}).status_code == 404
    run_jobs()
    assert client.post(fits_path, json={"covariates": ["age"]}).status_code == 422
    assert f'value="{source_fit["id"]}"' in client.get(f"{assessment_path}/fit").text
    options = client.post(fits_path, params={"link_to": source_fit["id"]}).json()["options"]
    [item, *_] = client.get(f"/api/fits/{source_fit['id']}/summary").json()["items"]
    assert (options["model"], len(options["fixed"])) == ("dina", 32)
    assert options["fixed"]["slip[Q1]"] == item["slip"]
    assert len(client.get(fits_path).json()) == 2
