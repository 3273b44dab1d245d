import pytest

from skillsight_server.models import Fit
from skillsight_server.services import results
from tests.support.school_fits import fit_school


@pytest.fixture
def store_result(db, assessment):
    """Return a function that stores `result` as a fit of `assessment` and returns its path without /api."""

    def store_result(result):
        db.add(
            fit := Fit(assessment_id=assessment.id, options=result.options.model_dump(exclude_defaults=True))
        )
        results.store_result(db, fit, result)
        db.commit()
        return f"/fits/{fit.id}"

    return store_result


@pytest.fixture
def fit_path(store_result):
    return store_result(fit_school())


@pytest.fixture
def get_json(client):
    def get_json(path, **query):
        response = client.get(
            f"/api{path}", params={name.rstrip("_"): value for name, value in query.items()}
        )
        assert response.status_code == 200, response.text
        return response.json()

    return get_json


@pytest.fixture
def run_posted_job(client, run_jobs, get_json):
    """Return a function that POSTs to `path`, runs the enqueued job and returns its final status."""

    def run_posted_job(path, **request_arguments):
        response = client.post(f"/api{path}", **request_arguments)
        assert response.status_code == 202, response.text
        run_jobs()
        return get_json(f"/jobs/{response.json()['id']}")

    return run_posted_job
