"""A result is out of date after a change to its key, read options or Q-matrix."""

import pytest

from tests import fixtures
from tests.server.assessments.conftest import RESPONSES_CSV
from tests.server.test_release_data import create_client
from tests.support.forms import read_hidden_fields
from tests.support.tagging_api import edit_q_matrix_draft

pytestmark = pytest.mark.sqlite_only

LETTERS_CSV = "student,Q1,Q2,Q3,Q4\nana,A,B,C,D\nbo,A,C,C,A\ncy,B,B,D,D\ndi,A,B,D,A\n"
OPTIONS = {"model": "dina", "engine": "em"}


@pytest.fixture
def fitted_paths(client, create_assessment, run_jobs):
    path = create_assessment(LETTERS_CSV)
    client.patch(f"/api{path}/responses", json={"key": "ABCD"})
    fit_id = client.post(f"/api{path}/fits", json=OPTIONS).json()["id"]
    run_jobs()
    return path, f"/fits/{fit_id}"


def get_changed_inputs(client, fit_path):
    """Return the fit's changed inputs, and assert that the pages and the API agree."""
    status = client.get(f"/api{fit_path}/progress").json()
    is_out_of_date = bool(status["changed_inputs"])
    assert (
        status["out_of_date"]
        == client.get(f"/api{fit_path}/dashboard").json()["out_of_date"]
        == is_out_of_date
    )
    assert ("These results are out of date" in client.get(f"{fit_path}/students").text) == is_out_of_date
    return status["changed_inputs"]


def test_large_data_are_compared_by_digests_without_being_loaded(client, fitted_paths, monkeypatch):
    path, fit_path = fitted_paths
    client.patch(f"/api{path}/responses", json={"key": "2=C"})
    monkeypatch.setattr("skillsight_server.services.delegation.sizes.MAX_INLINE_SIZE", 0)
    monkeypatch.delattr("skillsight_server.services.assessments.quizzes.build_dataset")
    assert get_changed_inputs(client, fit_path) == ["responses"]


def test_a_corrected_key_outdates_the_results_until_it_is_undone(client, fitted_paths):
    path, fit_path = fitted_paths
    assert get_changed_inputs(client, fit_path) == []
    client.patch(f"/api{path}/responses", json={"key": "2=C"})
    assert get_changed_inputs(client, fit_path) == ["responses"]
    assert "Out of date" in client.get(f"{path}/fits").text
    client.patch(f"/api{path}/responses", json={"key": "2=B"})
    assert get_changed_inputs(client, fit_path) == []
    assert "Out of date" not in client.get(f"{path}/fits").text
    client.patch(f"/api{path}/responses", json={"questions": ["Q1", "Q2", "Q3"]})
    assert get_changed_inputs(client, fit_path) == ["responses"]


def test_changed_q_entry_offers_a_new_fit_and_a_refit_stays_out_of_date(client, fitted_paths, run_jobs):
    path, fit_path = fitted_paths
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["rows"][0]["needs"]["Sharing"] = 1
    refit_id = client.post(f"/api{fit_path}/refit", json={"seed": 5}).json()["id"]
    run_jobs()
    assert (
        get_changed_inputs(client, fit_path) == get_changed_inputs(client, f"/fits/{refit_id}") == ["skills"]
    )

    client.post(f"{path}/fit", data=read_hidden_fields(client, fit_path, f"{path}/fit"))
    run_jobs()
    statuses = client.get(f"/api{path}/fits").json()
    assert [status["out_of_date"] for status in statuses] == [False, True, True]
    assert statuses[0]["options"] == OPTIONS
    assert f'href="/fits/{statuses[0]["id"]}">See the current results' in client.get(fit_path).text


def test_prerequisites_and_later_quizzes_are_inputs(client, fitted_paths, post_files):
    path, fit_path = fitted_paths
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["skills"][1]["after"] = ["Adding"]
    assert get_changed_inputs(client, fit_path) == ["skills"]
    post_files(f"/api{path}/responses", file=RESPONSES_CSV)
    assert get_changed_inputs(client, fit_path) == ["quizzes"]


def test_edits_that_do_not_affect_the_data_are_not_changes(client, fitted_paths):
    path, fit_path = fitted_paths
    assert client.post(f"/api{path}/delete-student", json={"student": "bo"}).status_code == 204
    client.patch(f"/api{path}/responses", json={"missing": ["X"]})
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["skills"] = [{"name": "Unused"}, *reversed(q_matrix_draft["skills"])]
    assert get_changed_inputs(client, fit_path) == []


def test_scored_students_are_out_of_date_after_their_key_changes(
    client, fitted_paths, create_assessment, post_files
):
    path = create_assessment(LETTERS_CSV, None)
    client.patch(f"/api{path}/responses", json={"key": "ABCD"})
    job = post_files(f"/api{path}/score", {"fit": fitted_paths[1].rpartition("/")[2]})
    client.patch(f"/api{path}/responses", json={"key": "2=C"})
    assert get_changed_inputs(client, f"/fits/{job['outcome']['fit_id']}") == ["responses"]


def test_fits_of_the_release_are_current_until_an_input_changes(create_database):
    database = create_database("sqlite")
    fixtures.upgrade_release_database(database)
    owner = create_client(database, "owner")
    changed_inputs = {
        name: owner.get(f"/api/fits/{fit_id}/progress").json()["changed_inputs"]
        for name, fit_id in fixtures.RELEASE_IDS["fits"].items()
    }
    assert {name: changes for name, changes in changed_inputs.items() if changes} == {
        "first_quiz": ["quizzes"]
    }

    path = f"/assessments/{fixtures.RELEASE_IDS['assessments']['class']}"
    with edit_q_matrix_draft(owner, path) as q_matrix_draft:
        q_matrix_draft["rows"][0]["needs"] = {}
    assert get_changed_inputs(owner, f"/fits/{fixtures.RELEASE_IDS['fits']['em']}") == ["skills"]
