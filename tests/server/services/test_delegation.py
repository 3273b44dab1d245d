"""With MAX_INLINE_SIZE = 0, every response is unchanged and the web process unpacks no stored data."""

import io
import zipfile

import pytest
from sqlalchemy import func, select

from skillsight.serialization import archive
from skillsight_server.models import Fit, Job, ResultPart, chunks
from skillsight_server.services.delegation import sizes
from skillsight_server.web import delegation
from skillsight_worker.tasks import call
from tests.support.deployment import get_job_status, start_fit
from tests.support.forms import read_hidden_fields

STUDENT_ID = "pupil-000003-x"
FIT_OPTIONS = {"model": "dina", "engine": "em", "starts": 1}


@pytest.fixture
def force_delegation(app, run_jobs, monkeypatch):
    """A function that delegates every request, and returns a job runner that may unpack archives."""
    unpack = archive.unpack_archive

    def reject_unpack(content):
        raise AssertionError("The web process unpacked an archive.")

    def run_worker(queue_name=None):
        monkeypatch.setattr(archive, "unpack_archive", unpack)
        run_jobs()
        monkeypatch.setattr(archive, "unpack_archive", reject_unpack)

    def force_delegation(has_worker=True):
        monkeypatch.setattr(sizes, "MAX_INLINE_SIZE", 0)
        monkeypatch.setattr(chunks, "CHUNK_SIZE", 1000)
        monkeypatch.setattr(archive, "unpack_archive", reject_unpack)
        if has_worker:
            app.state.notify_queue = run_worker
        else:
            monkeypatch.setattr(delegation, "WAIT_TIMEOUT_SECONDS", 0)
        return run_worker

    return force_delegation


@pytest.fixture
def assessment_path(finished_fit_job):
    return f"/assessments/{finished_fit_job['assessment_id']}"


@pytest.fixture
def fit_path(finished_fit_job):
    return f"/fits/{finished_fit_job['fit_id']}"


def count_call_jobs(db):
    return db.scalar(select(func.count()).where(Job.kind == "call"))


def summarize_response(response):
    """Return the status, headers and content of `response`, without zip and PDF timestamps."""
    content = response.content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as zip_file:
            content = {name: zip_file.read(name) for name in zip_file.namelist() if "docProps" not in name}
    elif content.startswith(b"%PDF"):
        content = content.count(b"/Type /Page")
    headers = response.headers
    assert int(headers["content-length"]) == len(response.content)
    return response.status_code, headers["content-type"], headers.get("content-disposition"), content


def test_downloads_of_a_large_result_equal_those_built_inline(client, fit_path, force_delegation, db):
    names = ["tables/students.csv", "tables/students.csv?mastered=0.99", "tables/small_groups.xlsx"]
    names += ["tables.xlsx", "result", "inputs.zip", "technical-report.pdf", "jags", "jags.zip"]
    names += ["jags/data.R", "jags/absent.txt", "sampled/draws.csv"]
    expected = {name: summarize_response(client.get(f"/api{fit_path}/{name}")) for name in names}
    assert count_call_jobs(db) == 0
    force_delegation()
    for name in names:
        assert summarize_response(client.get(f"/api{fit_path}/{name}")) == expected[name], name
    assert count_call_jobs(db) == len(names)


@pytest.mark.sqlite_only
def test_convergence_of_a_large_fit_equals_that_computed_inline(
    client, finished_fit_job, run_jobs, force_delegation
):
    job = start_fit(
        client, finished_fit_job["assessment_id"], model="dina", engine="mcmc", chains=2, iterations=40
    )
    run_jobs()
    fit_path = f"/fits/{get_job_status(client, job)['fit_id']}"
    paths = [f"/api{fit_path}/{name}" for name in ("convergence", "convergence/2", "sampled/draws.csv")]
    expected = [client.get(path).raise_for_status().content for path in paths]
    force_delegation()
    assert [client.get(path).content for path in paths] == expected
    assert client.get(f"{fit_path}/convergence").status_code == 200


@pytest.mark.sqlite_only
def test_no_page_of_a_large_assessment_unpacks_its_data(client, assessment_path, fit_path, force_delegation):
    force_delegation()
    client.patch(f"/api{assessment_path}/responses", json={"missing": ["0"]}).raise_for_status()
    paths = [f"{assessment_path}/{page}" for page in ("responses", "skills", "fit", "fits", "sharing")]
    pages = ("", "/students", f"/student?id={STUDENT_ID}", "/questions", "/downloads", "/model", "/jags")
    for path in [*paths, *(fit_path + page for page in pages), f"/api{fit_path}/dashboard"]:
        assert client.get(path).status_code == 200, path


def test_changes_to_a_large_assessment_give_the_usual_responses(
    client, assessment_path, fit_path, force_delegation
):
    api_path = f"/api{assessment_path}"
    expected_preview = client.patch(f"{api_path}/responses", json={"missing": ["0"]}).json()
    client.patch(f"{api_path}/responses", json={"missing": None})
    expected_error = client.post(f"{api_path}/fits", json={"group": "absent"}).json()
    force_delegation()

    assert client.patch(f"{api_path}/responses", json={"missing": ["0"]}).json() == expected_preview
    assert client.patch(f"{api_path}/responses", json={"missing": None}).json()["blank_share"] == 0
    error_response = client.post(f"{api_path}/fits", json={"group": "absent"})
    assert (error_response.status_code, error_response.json()) == (422, expected_error)
    for path in (f"{api_path}/fits", f"/api{fit_path}/refit"):
        response = client.post(path, json=FIT_OPTIONS)
        assert (response.status_code, response.json()["options"]) == (202, FIT_OPTIONS)
        assert get_job_status(client, response.json()["job"])["state"] == "done"

    q_matrix_draft = client.get(f"{api_path}/skills").json()["tagging"]
    q_matrix_draft["rows"][:1] = [q_matrix_draft["rows"][0] | {"step": step} for step in (1, 2)]
    saved_draft = client.put(f"{api_path}/skills", json=q_matrix_draft).raise_for_status().json()["tagging"]
    assert (saved_draft["rows"], saved_draft["revision"]) == (
        q_matrix_draft["rows"],
        q_matrix_draft["revision"] + 1,
    )


@pytest.mark.sqlite_only
def test_quizzes_of_a_large_assessment_are_edited(client, assessment_path, force_delegation):
    force_delegation()
    path = f"/api{assessment_path}"
    client.post(
        f"{path}/responses", files={"file": ("later.csv", f"student,Q1,Q2\n{STUDENT_ID},1,0\nnew,0,1\n")}
    )
    client.put(f"{path}/matches", json={}).raise_for_status()
    first_quiz_path, second_quiz_path = (
        f"{path}/quizzes/{quiz['id']}" for quiz in client.get(f"{path}/quizzes").json()
    )
    assert (
        client.patch(second_quiz_path, json={"number": 1, "date": "2026-09-01"}).json()[0]["date"]
        == "2026-09-01"
    )
    client.patch(
        f"{second_quiz_path}/files/1", json={"name": "Period 1", "date": "2026-09-01"}
    ).raise_for_status()
    client.delete(first_quiz_path).raise_for_status()
    assert [quiz["files"][0]["name"] for quiz in client.get(f"{path}/quizzes").json()] == ["Period 1"]


@pytest.mark.sqlite_only
def test_matches_of_a_large_later_quiz_are_confirmed(client, assessment_path, force_delegation):
    force_delegation()
    later_quiz = f"student,Q1,Q2\n{STUDENT_ID},1,0\nnew,0,1\n"
    client.post(f"/api{assessment_path}/responses", files={"file": ("later.csv", later_quiz)})
    matches = {"anchors": {"Q1": "Q2"}, "students": {}}
    assert client.put(f"/api{assessment_path}/matches", json=matches).json()["confirmed"] == matches


def test_a_student_is_deleted_from_a_large_assessment(
    client, assessment_path, fit_path, force_delegation, db
):
    force_delegation()
    download_path = f"/api{fit_path}/tables/students.csv"
    assert STUDENT_ID in client.get(download_path).text
    for expected_status in (204, 404):
        response = client.post(f"/api{assessment_path}/delete-student", json={"student": STUDENT_ID})
        assert response.status_code == expected_status
    assert not any(STUDENT_ID.encode() in part.content for part in db.scalars(select(ResultPart)))
    assert STUDENT_ID not in client.get(download_path).raise_for_status().text


@pytest.mark.sqlite_only
def test_a_slow_download_is_prepared_once_and_sent_on_a_retry(client, fit_path, force_delegation, db):
    path = f"/api{fit_path}/tables/students.csv"
    expected = client.get(path).content
    run_worker = force_delegation(has_worker=False)
    response, page = client.get(path), client.get(path, headers={"Accept": "text/html"})
    assert (response.status_code, response.headers["retry-after"]) == (503, "5")
    assert f'data-follow="{response.json()["job_id"]}"' in page.text
    run_worker()
    assert client.get(path).content == expected
    assert count_call_jobs(db) == 1


@pytest.mark.sqlite_only
def test_only_the_newest_downloads_stay_cached(client, fit_path, force_delegation, db, monkeypatch):
    monkeypatch.setattr(call, "MAX_CACHED_RESULTS", 2)
    force_delegation()
    for table in ("skills", "items", "fit", "skills"):
        client.get(f"/api{fit_path}/tables/{table}.csv").raise_for_status()
    assert db.scalar(select(func.count()).where(ResultPart.name.startswith(call.PART_PREFIX))) == 2


@pytest.mark.sqlite_only
def test_a_slow_change_responds_with_its_job(client, assessment_path, force_delegation):
    run_worker = force_delegation(has_worker=False)
    response = client.post(f"/api{assessment_path}/fits", json=FIT_OPTIONS)
    assert (response.status_code, response.json()["kind"]) == (202, "call")
    run_worker()
    fit_id = client.get(response.headers["location"]).json()["outcome"]["fit_id"]
    assert client.get(f"/api/fits/{fit_id}/progress").json()["options"] == FIT_OPTIONS


@pytest.mark.sqlite_only
@pytest.mark.parametrize("has_worker", [True, False])
def test_duplicate_submission_starts_one_fit(
    client, finished_fit_job, assessment_path, force_delegation, db, has_worker
):
    path = f"{assessment_path}/fit"
    form = read_hidden_fields(client, path, path) | {"like": finished_fit_job["fit_id"]}
    run_worker = force_delegation(has_worker)
    first_location, second_location = (
        client.post(path, data=form, follow_redirects=False).headers["location"] for _ in "12"
    )
    assert first_location == second_location
    assert client.get(first_location).status_code == 200
    run_worker()
    new_fit_id = db.scalars(select(Fit.id).where(Fit.id != finished_fit_job["fit_id"])).one()
    assert client.get(first_location).url.path == f"/fits/{new_fit_id}"


def test_a_browser_saves_a_slow_download_when_it_is_ready(fit_path, page, client, monkeypatch):
    path = f"/api{fit_path}/tables/students.csv"
    expected = client.get(path).content
    monkeypatch.setattr(sizes, "MAX_INLINE_SIZE", 0)
    monkeypatch.setattr(delegation, "WAIT_TIMEOUT_SECONDS", 0)
    with page.expect_download() as download:
        assert page.goto(path).status == 503
    assert download.value.path().read_bytes() == expected
