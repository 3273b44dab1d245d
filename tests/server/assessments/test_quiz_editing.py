"""Renaming, dating, reordering and removing quizzes."""

import datetime
from itertools import permutations

import pytest

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def quiz_client(create_quizzes):
    """Three quizzes with the anchor item Q2, in which Cyrus has three different ids."""
    quiz_client = create_quizzes({"a.csv": "id,name,Q1,Q2\n1,Ana,1,0\n3,Cyrus,0,1\n"})
    quiz_client.assign_missing_skills("A", "R")
    for number, (student, skill) in enumerate([("30", "B"), ("300", "C")], 2):
        quiz_client.add_quiz(f"id,name,Q1,Q2\n1,Ana,0,0\n{student},Cyrus,1,1\n")
        matches = {"anchors": {"Q2": "Q2"}, "students": {student: "3"}}
        quiz_client.client.put(f"{quiz_client.path}/matches?quiz={number}", json=matches).raise_for_status()
        quiz_client.assign_missing_skills(skill)
    return quiz_client


def list_responses(data):
    """Return the responses as (name, quiz, skill, score), independent of quiz order and item names."""
    skills = [data.q.skills[row.required_levels.index(1)] for row in data.q.rows]
    return sorted(
        (data.names[row], data.occasions[data.occasion[row]], skill, score)
        for row in range(len(data))
        for skill, score in zip(skills, data.scores[row].tolist(), strict=True)
        if score >= 0
    )


def test_every_order_preserves_q_entries_anchors_matches_and_student_ids(quiz_client):
    expected, student_ids = (
        list_responses(quiz_client.build_dataset()),
        set(quiz_client.get_student_ids().values()),
    )
    routes = {quiz["name"]: f"{quiz_client.path}/quizzes/{quiz['id']}" for quiz in quiz_client.list_quizzes()}
    for order in list(permutations(routes))[::-1]:
        for number, name in enumerate(order[:2], 1):
            quiz_client.client.patch(routes[name], json={"number": number}).raise_for_status()
        data = quiz_client.build_dataset()
        assert data.occasions == order and list_responses(data) == expected
        assert (len(data.q.items), len(set(data.students))) == (4, 2)
        assert set(quiz_client.get_student_ids().values()) == student_ids


def test_removing_the_first_quiz_keeps_the_links_between_the_others(quiz_client):
    student_ids = quiz_client.get_student_ids()
    assert quiz_client.send("DELETE", 1).status_code == 204
    assert quiz_client.get_skills_by_item() == {"Q1": "B", "Q2": "R", "Q1 (Quiz 3)": "C"}
    assert quiz_client.build_dataset().students == ["1", "30", "1", "30"]
    assert quiz_client.get_student_ids() == {"1": student_ids["1"], "30": student_ids["3"]}
    assert "a quiz" in quiz_client.client.get(f"{quiz_client.path}/audit").text
    quiz_client.add_quiz("id,name,Q1,Q2\n1,Ana,1,1\n30,Cyrus,0,0\n")
    assert quiz_client.list_quizzes()[-1]["name"] == "Quiz 4"


def test_renaming_preserves_q_entries_and_rejects_a_duplicate_name(quiz_client):
    stale_draft = quiz_client.client.get(f"{quiz_client.path}/skills").json()["tagging"]
    quiz_client.send("PATCH", 2, name="Fractions").raise_for_status()
    assert quiz_client.get_skills_by_item() == {
        "Q1": "A",
        "Q2": "R",
        "Q1 (Fractions)": "B",
        "Q1 (Quiz 3)": "C",
    }
    assert quiz_client.client.put(f"{quiz_client.path}/skills", json=stale_draft).status_code == 409
    assert "called Fractions already" in quiz_client.send("PATCH", 3, name="Fractions").json()["detail"]


def test_reordering_preserves_q_entries_of_an_unselected_column(quiz_client):
    quiz_client.client.patch(f"{quiz_client.path}/responses?quiz=2", json={"questions": ["Q2"]})
    quiz_client.send("PATCH", 2, number=1).raise_for_status()
    quiz_client.client.patch(f"{quiz_client.path}/responses?quiz=1", json={"questions": None})
    assert quiz_client.get_skills_by_item() == {"Q1": "B", "Q2": "R", "Q1 (Quiz 1)": "A", "Q1 (Quiz 3)": "C"}


def test_dates_order_the_quizzes_and_are_stored_in_the_dataset(quiz_client):
    quiz_client.send("PATCH", 1, date="2026-09-14")
    quiz_client.send("PATCH", 3, date="2026-09-07")
    data = quiz_client.build_dataset()
    assert data.occasions == ("Quiz 3", "Quiz 1", "Quiz 2")
    assert data.occasion_dates == (datetime.date(2026, 9, 7), datetime.date(2026, 9, 14), None)
    assert "Quiz 1 is dated after Quiz 3" in quiz_client.send("PATCH", 2, number=1).json()["detail"]
    assert quiz_client.send("PATCH", 2, date=None, number=1).json()[0]["name"] == "Quiz 1"


def test_assessment_without_quizzes_keeps_its_skills_and_takes_a_new_quiz(quiz_client):
    for _ in range(3):
        quiz_client.send("DELETE", 1).raise_for_status()
    assert quiz_client.get_student_ids() == {}
    for page in ("", "/responses", "/quizzes", "/skills", "/fit", "/fits", "/later"):
        assert quiz_client.client.get(quiz_client.page_path + page).status_code == 200, page
    assert quiz_client.add_quiz("id,Q1,Q2\n1,1,0\n2,0,1\n")["step"] == "skills"
    assert quiz_client.get_skills_by_item() == {"Q1": "", "Q2": ""}
