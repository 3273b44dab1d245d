"""A correction to the key or the Q-matrix changes only the specified entries."""

import pytest

from tests.server.assessments.conftest import RESPONSES_CSV
from tests.support.forms import read_hidden_fields
from tests.support.tagging_api import edit_q_matrix_draft, get_skills_by_item, get_tagging, rename_skill

pytestmark = pytest.mark.sqlite_only

LETTERS_CSV = "student,Q1,Q2,Q3,Q4\nana,A,B,C,D\nbo,A,C,C,A\ncy,B,B,D,D\n"
ITEMS = ["Q1", "Q2", "Q3", "Q4"]


def get_key(client, path):
    prompts = client.get(f"/api{path}/responses").json()["decisions"]
    return next(prompt["value"] for prompt in prompts if prompt["key"] == "key")


def get_skill_names(client, path):
    return [skill["name"] for skill in get_tagging(client, path)["skills"]]


@pytest.mark.parametrize("first_key", ["ABCD", "Q1=A; Q2=B; Q3=C; Q4=D"])
def test_one_corrected_key_entry_keeps_the_other_entries(client, create_assessment, first_key):
    path = create_assessment(LETTERS_CSV, None)
    client.patch(f"/api{path}/responses", json={"key": first_key})
    client.post(f"{path}/responses", data={"key": "2=C", "questions": ITEMS})
    assert get_key(client, path) == "Q1=A; Q2=C; Q3=C; Q4=D"
    students = client.get(f"/api{path}/responses").json()["first_students"]
    assert [student["scores"] for student in students] == [[1, 0, 1, 1], [1, 1, 1, 0], [0, 0, 0, 1]]

    client.patch(f"/api{path}/responses", json={"key": {"Q4": "A", "Q3": ""}})
    assert get_key(client, path) == "Q1=A; Q2=C; Q4=A"
    client.patch(f"/api{path}/responses", json={"key": "BBBB"})
    assert get_key(client, path) == "Q1=B; Q2=B; Q3=B; Q4=B"


def test_a_stale_responses_page_cannot_revert_a_corrected_key(client, create_assessment):
    path = create_assessment(LETTERS_CSV, None)
    client.patch(f"/api{path}/responses", json={"key": "ABCD"})
    action = f"{path}/responses?quiz=1"
    first_form, second_form = (
        read_hidden_fields(client, action, action) | {"questions": ITEMS} for _ in range(2)
    )
    original_key = get_key(client, path)
    assert [client.post(action, data=first_form | {"key": "2=C"}).status_code for _ in range(2)] == [200, 200]

    response = client.post(action, data=second_form | {"key": original_key, "next": ""})
    assert response.status_code == 409 and "Q2=C" in response.text
    assert get_key(client, path) == "Q1=A; Q2=C; Q3=C; Q4=D"


def test_excluded_item_keeps_its_q_entries_through_saves_and_renames(client, create_assessment):
    path = create_assessment()
    client.patch(f"/api{path}/responses", json={"questions": ["Q1", "Q2", "Q3"]})
    rename_skill(client, path, "Sharing", "Dividing")
    draft_without_q4 = get_tagging(client, path)
    assert len(draft_without_q4["rows"]) == 3

    client.patch(f"/api{path}/responses", json={"questions": ITEMS})
    assert client.put(f"/api{path}/skills", json=draft_without_q4).status_code == 409
    assert get_skills_by_item(client, path) == {
        "Q1": ["Adding"],
        "Q2": ["Adding"],
        "Q3": ["Dividing"],
        "Q4": ["Dividing"],
    }


def test_new_quiz_does_not_inherit_q_entries_of_a_deleted_quiz(client, create_assessment, post_files):
    path = create_assessment()
    post_files(f"/api{path}/responses", file=RESPONSES_CSV, q="item,Adding\nQ1,1\nQ2,1\nQ3,1\nQ4,1\n")
    assert get_skills_by_item(client, path)["Q1 (Quiz 2)"] == ["Adding"]
    client.delete(f"/api{path}/responses?quiz=2")
    post_files(f"/api{path}/responses", file=RESPONSES_CSV)
    assert get_skills_by_item(client, path)["Q1 (Quiz 2)"] == []


def test_importing_one_quizs_q_matrix_preserves_all_skills_in_order(
    client, create_assessment, post_files, get_queued_dataset
):
    path = create_assessment()
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["skills"].insert(1, {"name": "Unticked"})
    initial_q_entries = get_skills_by_item(client, path)
    post_files(f"/api{path}/responses", file=RESPONSES_CSV)
    q = "item,New,Sharing\nQ1,1,0\nQ2,1,0\nQ3,0,1\nQ4,0,1\n"
    assert post_files(f"/api{path}/skills/import", {"quiz": 2}, q=q)["state"] == "done"
    assert get_skill_names(client, path) == ["Adding", "Unticked", "Sharing", "New"]
    assert get_skills_by_item(client, path).items() >= (initial_q_entries | {"Q1 (Quiz 2)": ["New"]}).items()
    client.put(f"/api{path}/matches", json={})
    assert len(get_queued_dataset(path).q.items) == 8


def test_copying_skills_without_item_text_copies_q_entries_only_with_by_name(client, create_assessment):
    source_path, path = create_assessment(), create_assessment(q=None)
    source = {"source": source_path.rpartition("/")[2]}
    assert "no wording to compare" in client.post(f"{path}/skills/reuse", data=source).text
    assert get_skill_names(client, path) == ["Adding", "Sharing"]
    assert not any(get_skills_by_item(client, path).values())

    client.post(f"{path}/skills/reuse", data=source | {"by_name": True})
    assert get_skills_by_item(client, path) == get_skills_by_item(client, source_path)
