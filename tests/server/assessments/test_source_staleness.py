"""A scored result is out of date when the key, read options or Q-matrix of its source fit change."""

from types import SimpleNamespace

import pytest

from tests.server.assessments.conftest import RESPONSES_CSV
from tests.support.tagging_api import edit_q_matrix_draft

pytestmark = pytest.mark.sqlite_only

LETTERS_CSV = "student,Q1,Q2,Q3,Q4\nana,A,B,C,D\nbo,A,C,C,A\ncy,B,B,D,D\ndi,A,B,D,A\n"


@pytest.fixture
def scored_assessment(client, create_assessment, run_jobs, post_files):
    source_path = create_assessment(LETTERS_CSV)
    scored_path = create_assessment(LETTERS_CSV, None)

    def set_key(key):
        client.patch(f"/api{source_path}/responses", json={"key": key}).raise_for_status()

    def run_fit():
        fit_id = client.post(f"/api{source_path}/fits", json={"model": "dina", "engine": "em"}).json()["id"]
        run_jobs()
        return fit_id

    def score_students(fit_id):
        return post_files(f"/api{scored_path}/score", {"fit": fit_id})["outcome"]["fit_id"]

    set_key("ABCD")
    source_fit_id = run_fit()
    return SimpleNamespace(
        source_path=source_path,
        source_fit_id=source_fit_id,
        scored_fit_id=score_students(source_fit_id),
        set_key=set_key,
        run_fit=run_fit,
        score_students=score_students,
    )


def get_changed_inputs(client, fit_id):
    return client.get(f"/api/fits/{fit_id}/progress").json()["changed_inputs"]


def test_source_key_change_outdates_scored_result_until_reverted(client, scored_assessment):
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == []
    scored_assessment.set_key("2=C")
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == ["source_fit"]
    assert "Score them again" in client.get(f"/fits/{scored_assessment.scored_fit_id}").text
    scored_assessment.set_key("2=B")
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == []


def test_source_q_matrix_change_outdates_scored_result(client, scored_assessment):
    with edit_q_matrix_draft(client, scored_assessment.source_path) as q_matrix_draft:
        q_matrix_draft["rows"][0]["needs"]["Sharing"] = 1
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == ["source_fit"]


def test_rescoring_is_current_only_against_current_fit(client, scored_assessment):
    scored_assessment.set_key("2=C")
    outdated_fit_id = scored_assessment.score_students(scored_assessment.source_fit_id)
    assert get_changed_inputs(client, outdated_fit_id) == ["source_fit"]
    assert get_changed_inputs(client, scored_assessment.score_students(scored_assessment.run_fit())) == []
    client.delete(f"/api/fits/{scored_assessment.source_fit_id}").raise_for_status()
    assert get_changed_inputs(client, outdated_fit_id) == ["source_fit"]


@pytest.mark.parametrize("source_change", ["add_quiz", "delete_fit"])
def test_unrelated_source_change_does_not_hide_key_change(
    client, scored_assessment, post_files, source_change
):
    if source_change == "add_quiz":
        post_files(f"/api{scored_assessment.source_path}/responses", file=RESPONSES_CSV)
    else:
        client.delete(f"/api/fits/{scored_assessment.source_fit_id}").raise_for_status()
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == []
    client.patch(
        f"/api{scored_assessment.source_path}/responses?quiz=1", json={"key": "2=C"}
    ).raise_for_status()
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == ["source_fit"]


def test_source_assessment_deletion_keeps_scored_result_current(client, scored_assessment):
    client.delete(f"/api{scored_assessment.source_path}").raise_for_status()
    assert get_changed_inputs(client, scored_assessment.scored_fit_id) == []
