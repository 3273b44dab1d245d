"""Proposed, manual and automatic pairs of names."""

import pytest

from tests.server.course.conftest import format_quiz
from tests.support.forms import read_hidden_fields

pytestmark = pytest.mark.sqlite_only

FIRST_QUIZ_CSV = format_quiz("Søren Møller", "Łukasz Nowak", "Ana Lee", "Robert Fox", "Ana Leigh", "Bo Lee")
SECOND_QUIZ_CSV = format_quiz("Soren Moller", "Lukasz Nowak", '"Lee, Ana"', "Bob Fox", "Ana Leigh", "Cy Lee")


def test_similar_names_are_proposed_but_not_merged(create_course):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    assert len(course.list_students()) == 11
    assert course.list_proposals() == {
        ("Soren Moller", "Søren Møller", "accents"),
        ("Lukasz Nowak", "Łukasz Nowak", "accents"),
        ("Ana Lee", "Lee, Ana", "word order"),
        ("Bob Fox", "Robert Fox", "short form"),
    }


def test_pairs_and_rejections_persist_for_later_quizzes(create_course):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    ids = course.get_values("student_id")

    assert len(course.request("POST", "/roster/proposals/accept")) == 3
    course.request(
        "POST", "/roster/proposals/reject", 204, json={"pair": [ids["Bob Fox"], ids["Robert Fox"]]}
    )
    course.add_quiz(SECOND_QUIZ_CSV)

    assert course.list_proposals() == set()
    assert course.get_values("student_id").items() <= ids.items()
    assert course.build_dataset().students[-6:] == [
        "Søren Møller",
        "Łukasz Nowak",
        "Ana Lee",
        "Bob Fox",
        "Ana Leigh",
        "Cy Lee",
    ]


def test_two_rows_of_one_quiz_cannot_be_paired(create_course):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    assert "each have answers in Quiz 1" in course.pair_students("Ana Lee", "Ana Leigh", 422)["detail"]


def test_two_aliases_in_a_later_quiz_stay_two_students(create_course):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    course.pair_students("Robert Fox", "Bob Fox")
    course.add_quiz(format_quiz("Bob Fox", "Robert Fox"))
    assert len(set(course.build_dataset().students[-2:])) == 2


def test_unpairing_undoes_a_pair_and_restores_both_ids(create_course):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    ids = course.get_values("student_id")
    course.pair_students("Bo Lee", "Cy Lee")

    assert course.unpair_rows("Bo Lee", 2)["name"] == "Cy Lee"
    course.add_quiz(format_quiz("Cy Lee", "Ana Lee"))

    assert course.get_values("student_id") == ids
    assert [course.get_values("quiz_count")[label] for label in ("Bo Lee", "Cy Lee")] == [1, 2]


def test_an_imported_student_keeps_their_id_when_their_first_row_is_unpaired(create_course):
    quiz = format_quiz("1001,Ana Lee", "1002,Bo Lee", header="ID,Name")
    course = create_course(quiz)
    course.import_roster("ID,Name\n1001,Ana Lee\n")
    student_id = course.get_values("student_id")["1001"]

    other_student = course.unpair_rows("1001", 1)
    course.add_quiz(quiz)

    assert other_student["student_id"] != student_id
    rows = course.request("GET", f"/roster/students/{student_id}")["rows"]
    assert [row["quiz"] for row in rows] == [2]
    assert course.get_values("student_id")[other_student["label"]] == other_student["student_id"]


def test_confirmed_matches_persist_after_an_import_and_can_be_unpaired(create_course):
    course = create_course(format_quiz("A100,Ana Lee", "A200,Bo Lee", header="ID,Name"))
    course.add_quiz(
        format_quiz("B100,Ana Lee", "B200,Bo Lee", header="ID,Name"), {"B100": "A100", "B200": "A200"}
    )

    course.import_roster("ID,Name\nB100,Ana Lee\n")
    assert course.build_dataset().students == ["B100", "A200", "B100", "A200"]

    course.unpair_rows("A200", 2)
    assert course.build_dataset().students == ["B100", "A200", "B100", "B200"]


def test_duplicate_names_are_matched_only_by_section(create_course):
    course = create_course(format_quiz("Sam Lee,7B", "Sam Lee,7A", "Bo Fox,7A", header="Name,Class"))
    course.import_roster("ID,Name,Class\n1001,Sam Lee,7A\n1002,Sam Lee,7B\n1003,Bo Fox,7A\n")
    course.update_student("1001", class_name="7C")
    course.add_quiz(format_quiz("Sam Lee", "Bo Fox"))

    assert course.build_dataset().students == ["1002", "1001", "1003", "Sam Lee", "1003"]
    assert course.request("GET", "/roster/proposals")["clear_count"] == 0

    course.pair_students("1002", "Sam Lee")
    course.add_quiz(format_quiz("Sam Lee", "Bo Fox"))
    assert course.build_dataset().students[3:] == ["1002", "1003", "Sam Lee", "1003"]


def test_duplicate_names_from_two_imports_are_an_ambiguous_pair(create_course):
    course = create_course(FIRST_QUIZ_CSV)
    course.import_roster("ID,Name\n1001,Sam Roy\n")
    course.import_roster("ID,Name\n2001,Sam Roy\n")
    assert course.request("POST", "/roster/proposals/accept") == []
    assert course.list_proposals() == {("1001", "2001", "same name")}


def test_a_shared_id_or_email_with_another_name_is_only_proposed(create_course):
    course = create_course(format_quiz("1,Cy Fox,", "9,Bo Lee,home@example.edu", header="ID,Name,Email"))
    course.import_roster("ID,Name,Email\n1,Di Elm,\n2,Ana Lee,home@example.edu\n")
    assert course.list_proposals() == {("1", "1 (not paired)", "same id"), ("2", "9", "same id")}


def test_pairs_and_ids_persist_after_reordering_and_replacing_quizzes(create_course):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    course.pair_students("Robert Fox", "Bob Fox")
    students = course.list_students()
    first_quiz_id, second_quiz_id = (quiz["id"] for quiz in course.request("GET", "/quizzes"))

    course.request("PATCH", f"/quizzes/{second_quiz_id}", json={"number": 1})
    header, *rows = FIRST_QUIZ_CSV.splitlines()
    course.upload_file(f"/quizzes/{first_quiz_id}/replace", "\n".join([header, *reversed(rows)]))

    assert course.list_students() == students


def test_pair_form_is_idempotent(create_course, client):
    course = create_course(FIRST_QUIZ_CSV, SECOND_QUIZ_CSV)
    action = f"{course.path}/roster/pairs"
    fields = read_hidden_fields(client, f"{course.path}/roster", action)

    assert [client.post(action, data=fields).status_code for _ in range(2)] == [200, 200]
    assert len(course.list_students()) == 10
