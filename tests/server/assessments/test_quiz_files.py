"""A quiz in several files."""

import pytest

from tests.support.quiz_api import build_form_export
from tests.support.stored_bytes import find_tables_containing

FIRST_SECTION_CSV = "id,name,Q1,Q2,Q3\n1,Ana Ash,1,0,1\n2,Bo Birch,0,1,1\n3,Cyrus Quill,,,\n"
SECOND_SECTION_CSV = "id,name,Q3,Q1,Q2\n4,Di Dogwood,0,1,1\n5,Ed Elm,1,0,0\n"
MAKE_UP_CSV = "id,name,Q1,Q2,Q3\n3,Cyrus Quill,1,1,0\n"
QUESTIONS = ["Add 1 and 2", "Halve the number 8", "Double the number 3"]


@pytest.fixture
def quiz_client(create_quizzes):
    quiz_client = create_quizzes({"a.csv": FIRST_SECTION_CSV, "b.csv": SECOND_SECTION_CSV})
    quiz_client.assign_missing_skills("A", "B", "B")
    return quiz_client


def get_scores(quiz_client):
    data = quiz_client.build_dataset()
    return dict(zip(data.students, data.scores.tolist(), strict=True))


def test_editor_can_add_a_file_and_viewer_cannot(quiz_client, sign_in):
    editor, viewer = sign_in("editor"), sign_in("viewer")
    for user_client, role in ((editor, "editor"), (viewer, "viewer")):
        quiz_client.client.post(
            f"{quiz_client.path}/shares", json={"email": user_client.user.email, "role": role}
        )
    route, student_ids = f"{quiz_client.get_route(1)}/files", quiz_client.get_student_ids()
    assert viewer.post(quiz_client.path + route, files={"file": ("c.csv", MAKE_UP_CSV)}).status_code == 403
    assert quiz_client.upload(route, {"c.csv": MAKE_UP_CSV}, editor)["outcome"]["step"] == "skills"
    assert get_scores(quiz_client) == {
        "1": [1, 0, 1],
        "2": [0, 1, 1],
        "4": [1, 1, 0],
        "5": [0, 0, 1],
        "3": [1, 1, 0],
    }
    assert quiz_client.get_student_ids() == student_ids
    assert "same responses as c.csv" in quiz_client.upload(route, {"again.csv": MAKE_UP_CSV})["error"]
    assert [file["name"] for file in quiz_client.list_quizzes()[0]["files"]] == ["a.csv", "b.csv", "c.csv"]
    quiz_client.add_quiz("id,name,Q1,Q2\n1,Ana Ash,1,0\n4,Di Dogwood,1,1\n")
    assert quiz_client.send("PATCH", 2, number=1).json()[1]["name"] == "Quiz 1"
    assert quiz_client.send("DELETE", 1).status_code == 204


@pytest.mark.sqlite_only
def test_replacing_or_removing_a_file_preserves_q_entries_and_ids_and_outdates_results(quiz_client):
    quiz_client.fit()
    student_ids = quiz_client.get_student_ids()
    quiz_client.send("PATCH", 1, "/files/2", name="Period 2").raise_for_status()
    quiz_client.send("PATCH", 1, name="Week 1", date="2026-09-14").raise_for_status()
    assert not quiz_client.is_out_of_date()
    corrected_csv = FIRST_SECTION_CSV.replace("Ana Ash,1,0,1", "Ana Ash,1,1,1")
    quiz_client.upload(f"{quiz_client.get_route(1)}/files/1/replace", {"new.csv": corrected_csv})
    assert [(file["id"], file["name"]) for file in quiz_client.list_quizzes()[0]["files"]] == [
        (3, "new.csv"),
        (2, "Period 2"),
    ]
    assert get_scores(quiz_client)["1"] == [1, 1, 1] and quiz_client.get_student_ids() == student_ids
    assert quiz_client.is_out_of_date()
    assert quiz_client.send("DELETE", 1, "/files/1").status_code == 404
    assert quiz_client.send("DELETE", 1, "/files/3").status_code == 204
    assert quiz_client.get_skills_by_item() == {"Q1": "A", "Q2": "B", "Q3": "B"}
    assert quiz_client.get_student_ids() == {label: student_ids[label] for label in "45"}
    assert "only file" in quiz_client.send("DELETE", 1, "/files/2").json()["detail"]


@pytest.mark.sqlite_only
def test_replacement_with_renumbered_items_matches_q_entries_by_text(create_quizzes):
    quiz_client = create_quizzes({"a.csv": build_form_export(QUESTIONS, {"ana": [1, 0, 0], "bo": [0, 1, 1]})})
    quiz_client.assign_missing_skills("A", "B", "C")
    route = f"{quiz_client.get_route(1)}/replace"
    other_quiz = build_form_export(["One", "Two", "Three"], {"ana": [1, 0, 0]})
    assert "none of the 3 ticked questions" in quiz_client.upload(route, {"b.csv": other_quiz})["error"]
    quiz_client.upload(
        route,
        {"b.csv": build_form_export(["A new one", *QUESTIONS[:0:-1]], {"ana": [1, 0, 0]}, "2026/09/16")},
    )
    assert quiz_client.get_skills_by_item() == {"Q1": "", "Q2": "C", "Q3": "B"}
    assert quiz_client.list_quizzes()[0]["date"] == "2026-09-16"


@pytest.mark.sqlite_only
def test_positional_key_is_preserved_when_the_first_file_is_removed(create_quizzes):
    files = {"a.csv": "id,Q1,Q2,Q3\na,A,B,C\nb,C,B,A\n", "b.csv": "id,Q3,Q2,Q1\nc,C,A,A\nd,B,B,B\n"}
    quiz_client = create_quizzes(files)
    quiz_client.client.patch(f"{quiz_client.path}/responses", json={"key": "ABC"}).raise_for_status()
    quiz_client.assign_missing_skills("A", "B", "C")
    quiz_client.send("DELETE", 1, "/files/1").raise_for_status()
    data = quiz_client.build_dataset()
    assert dict(zip(data.q.items, data.scores[0].tolist(), strict=True)) == {"Q1": 1, "Q2": 0, "Q3": 1}


@pytest.mark.sqlite_only
def test_order_of_the_files_selects_the_first_attempt(quiz_client):
    retake_csv = "id,name,Q1,Q2,Q3\n2,Bo Birch,1,1,1\n"
    assert (
        quiz_client.upload(f"{quiz_client.get_route(1)}/files", {"c.csv": retake_csv})["outcome"]["step"]
        == "responses"
    )
    assert get_scores(quiz_client)["2"] == [0, 1, 1]
    quiz_client.send("PATCH", 1, "/files/3", number=1).raise_for_status()
    assert get_scores(quiz_client)["2"] == [1, 1, 1]


@pytest.mark.sqlite_only
def test_student_is_deleted_from_all_files_and_from_the_fit_of_a_replaced_file(quiz_client, db):
    quiz_client.upload(f"{quiz_client.get_route(1)}/files", {"Cyrus_make-up.csv": MAKE_UP_CSV})
    quiz_client.fit()
    quiz_client.upload(
        f"{quiz_client.get_route(1)}/files/2/replace", {"b.csv": SECOND_SECTION_CSV.replace("0,1,1", "1,1,1")}
    )
    for name in ("Cyrus Quill", "Di Dogwood"):
        quiz_client.client.post(
            f"{quiz_client.path}/delete-student", json={"student": name}
        ).raise_for_status()
    assert find_tables_containing(db, "Dogwood") == set()
    assert find_tables_containing(db, "Cyrus") == set()
    assert list(get_scores(quiz_client)) == ["1", "2", "5"]
