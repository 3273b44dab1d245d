"""Concurrent changes to one assessment are serialized: each is stored or gets 409."""

from concurrent.futures import ThreadPoolExecutor

from skillsight import Calibration
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment
from skillsight_server.services.assessments import quizzes, skills
from skillsight_server.services.assessments.tagging import Skill
from tests.server.assessments.conftest import Q_CSV
from tests.support.tagging_api import get_tagging


def test_only_one_of_several_saves_from_one_revision_is_stored(client, create_assessment):
    path = create_assessment()
    for round_index in range(5):
        q_matrix_draft = get_tagging(client, path)
        bodies = [
            q_matrix_draft | {"skills": [*q_matrix_draft["skills"], {"name": f"{round_index}{suffix}"}]}
            for suffix in "abc"
        ]
        with ThreadPoolExecutor(3) as pool:
            responses = list(pool.map(lambda body: client.put(f"/api{path}/skills", json=body), bodies))
        assert sorted(response.status_code for response in responses) == [200, 409, 409]
        accepted_response = next(response for response in responses if response.status_code == 200)
        assert get_tagging(client, path) == accepted_response.json()["tagging"]


def test_an_import_waits_for_a_save_in_progress_and_keeps_it(
    client, create_assessment, db, run_jobs, monkeypatch
):
    path = create_assessment()
    client.post(f"/api{path}/skills/import", files={"q": ("q.csv", Q_CSV.replace("Q1,1,0", "Q1,1,1"))})
    commit_futures = []

    def save_then_lock(job_db, assessment_id):
        cached_assessment = job_db.get_one(Assessment, assessment_id)
        q_matrix_draft = quizzes.get_tagging(cached_assessment)
        q_matrix_draft.skills.append(Skill(name="Estimating", description="Saved during the import"))
        skills.save_tagging(lock_assessment(db, assessment_id), q_matrix_draft)
        commit_futures.append(pool.submit(db.commit))
        return lock_assessment(job_db, assessment_id)

    monkeypatch.setattr("skillsight_worker.tasks.read.lock_assessment", save_then_lock)
    with ThreadPoolExecutor(1) as pool:
        run_jobs()
    assert [future.exception() for future in commit_futures] == [None]
    q_matrix_draft = get_tagging(client, path)
    assert [skill["name"] for skill in q_matrix_draft["skills"]] == ["Adding", "Sharing", "Estimating"]
    assert q_matrix_draft["rows"][0]["needs"] == {"Adding": 1, "Sharing": 1}


def test_a_retried_save_succeeds_once_and_a_different_stale_save_gets_409(client, create_assessment):
    path = create_assessment()
    body = get_tagging(client, path)
    body["skills"].append({"name": " Estimating "})
    first_response, retry_response = (client.put(f"/api{path}/skills", json=body) for _ in range(2))
    assert retry_response.status_code == 200 and retry_response.json() == first_response.json()

    body["rows"][0]["needs"] = {"Estimating": 1}
    assert client.put(f"/api{path}/skills", json=body).status_code == 409
    assert get_tagging(client, path) == first_response.json()["tagging"]


def test_scoring_preserves_a_concurrently_saved_q_matrix(
    client, create_assessment, post_files, run_jobs, monkeypatch
):
    fit_id = client.post(f"/api{create_assessment()}/fits", json={"model": "dina", "engine": "em"}).json()[
        "id"
    ]
    run_jobs()
    path = create_assessment(q=None)
    score_dataset = Calibration.score_dataset

    def save_then_score(calibration, *arguments):
        client.put(f"/api{path}/skills", json={"skills": [{"name": "Estimating"}]})
        return score_dataset(calibration, *arguments)

    monkeypatch.setattr(Calibration, "score_dataset", save_then_score)
    assert post_files(f"/api{path}/score", {"fit": fit_id})["state"] == "done"
    assert [skill["name"] for skill in get_tagging(client, path)["skills"]] == ["Estimating"]
