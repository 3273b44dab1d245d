import json

import pytest

from tests.server.assessments.conftest import RESPONSES_CSV
from tests.support import shared_data

pytestmark = pytest.mark.sqlite_only


def get_q_matrix_draft(client, assessment_path):
    return client.get(f"/api{assessment_path}/skills").json()["tagging"]


def get_skills_by_item(client, assessment_path):
    return {row["item"]: sorted(row["needs"]) for row in get_q_matrix_draft(client, assessment_path)["rows"]}


def test_put_skills_returns_advice_and_dataset_excludes_items_without_skills(
    client, create_assessment, get_queued_dataset
):
    assessment_path = create_assessment(q=None)
    rows = [{"item": item, "needs": {"A": 1, "B": 1}} for item in ("Q1", "Q2", "Q3")]
    response_body = client.put(
        f"/api{assessment_path}/skills", json={"skills": [{"name": "A"}, {"name": "B"}], "rows": rows}
    ).json()
    assert (
        response_body["advice"][0]["skills"] == ["A", "B"]
        and "never asked apart" in response_body["advice"][0]["text"]
    )
    assert get_queued_dataset(assessment_path).q.items == ("Q1", "Q2", "Q3")


@pytest.mark.parametrize(
    ("draft_overrides", "expected_message"),
    [
        ({"skills": [{"name": "A"}, {"name": "a"}]}, "Two skills"),
        ({"rows": [{"item": "Q1", "needs": {"Z": 1}}]}, "no skill Z"),
        ({"rows": [{"item": "Q9"}]}, "no question Q9"),
        ({"rows": [{"item": "Q1"}, {"item": "Q1"}]}, "each strategy of Q1"),
        ({"rows": [{"item": "Q1", "step": 2}]}, "steps of Q1"),
    ],
)
def test_put_skills_rejects_invalid_draft_and_preserves_stored_draft(
    client, create_assessment, draft_overrides, expected_message
):
    assessment_path = create_assessment()
    original_draft = get_q_matrix_draft(client, assessment_path)
    assert (
        expected_message
        in client.put(f"/api{assessment_path}/skills", json=original_draft | draft_overrides).json()["detail"]
    )
    assert get_q_matrix_draft(client, assessment_path) == original_draft


@pytest.mark.parametrize("file_extension", ["xlsx", "csv"])
def test_template_import_restores_q_entries_and_preserves_descriptions(
    client, create_assessment, post_files, tmp_path, file_extension
):
    exports_directory = shared_data.get_path("exports")
    source_path = create_assessment(exports_directory / "canvas_classic.csv", exports_directory / "q.csv")
    (file := tmp_path / f"skills.{file_extension}").write_bytes(
        client.get(f"/api{source_path}/skills/template?format={file_extension}").content
    )
    assessment_path = create_assessment(exports_directory / "canvas_classic.csv", None)
    skills = [{"name": "multiplying", "description": "Of means times."}, {"name": "Unused"}]
    client.put(f"/api{assessment_path}/skills", json={"skills": skills})
    assert post_files(f"/api{assessment_path}/skills/import", q=file)["state"] == "done"
    assert get_skills_by_item(client, assessment_path) == get_skills_by_item(client, source_path)
    descriptions = [
        (skill["name"], skill["description"])
        for skill in get_q_matrix_draft(client, assessment_path)["skills"]
    ]
    assert descriptions[:2] == [("Multiplying", "Of means times."), ("Unused", "")] and len(descriptions) == 4


def test_q_matrix_items_are_matched_by_name_ignoring_order_and_case(client, create_assessment):
    assessment_path = create_assessment(q="item,A,B\nq4,0,1\nq1,1,0\nq3,1,1\nq2,1,0\n")
    assert get_skills_by_item(client, assessment_path) == {
        "Q1": ["A"],
        "Q2": ["A"],
        "Q3": ["A", "B"],
        "Q4": ["B"],
    }


def test_reuse_copies_q_entries_only_for_identical_item_text_unless_by_name(client, create_assessment):
    export_path = shared_data.get_path("exports", "canvas_classic.csv")
    source_path = create_assessment(export_path, shared_data.get_path("exports", "q.csv"))
    assessment_path = create_assessment(export_path.read_text("utf-8").replace("2/5 of 60", "1/2 of 8"), None)
    source = {"source": source_path.rpartition("/")[2]}
    assert "11 of 12 questions" in client.post(f"{assessment_path}/skills/reuse", data=source).text
    assert get_skills_by_item(client, assessment_path) == get_skills_by_item(client, source_path) | {"Q1": []}
    client.post(f"/api{assessment_path}/skills/reuse", json=source | {"by_name": True})
    assert get_skills_by_item(client, assessment_path) == get_skills_by_item(client, source_path)


def test_reuse_returns_404_for_source_owned_by_another_user(client, create_assessment, sign_in, run_jobs):
    source_id, second_user = create_assessment().rpartition("/")[2], sign_in("bo")
    second_user.post("/api/assessments", data={"pasted": RESPONSES_CSV})
    run_jobs()
    [target_assessment] = second_user.get("/api/assessments").json()
    assert (
        second_user.post(
            f"/api/assessments/{target_assessment['id']}/skills/reuse", json={"source": source_id}
        ).status_code
        == 404
    )


def test_post_suggestions_stores_them_without_changing_q_entries(client, create_assessment):
    assessment_path = create_assessment()
    original_skills_by_item, suggestion = (
        get_skills_by_item(client, assessment_path),
        {"item": "Q1", "skill": "Sharing", "level": 1},
    )
    assert client.post(
        f"{assessment_path}/skills/suggestions", data={"suggestions": json.dumps([suggestion])}
    ).is_success
    [stored_suggestion] = get_q_matrix_draft(client, assessment_path)["suggestions"]
    assert (
        stored_suggestion.items() >= suggestion.items()
        and get_skills_by_item(client, assessment_path) == original_skills_by_item
    )
