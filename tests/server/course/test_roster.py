"""Importing and correcting a roster, and the effects on datasets, notices and stored data."""

import io

import pytest
from sqlalchemy import event

from skillsight_server import backup
from skillsight_server.services.delegation import sizes
from skillsight_server.services.identity import directory
from tests import fixtures
from tests.server.course.conftest import format_quiz
from tests.server.test_release_data import create_client
from tests.support.stored_bytes import find_tables_containing

ROSTER_CSV = """ID,Name,Email,Class,Teacher
1001,Ana Alder,ana@example.edu,7A,Ms Kim
1002,Bo Birch,bo@example.edu,7A,Ms Kim
1003,Cy Cedar,cy@example.edu,7B,Mr Roy
1004,Di Damson,di@example.edu,7B,Mr Roy
"""
QUIZ_CSV = format_quiz("Ana Alder", "Bo Birch", "Cy Cedar")


def test_a_roster_joins_names_ids_and_emails_and_keeps_student_ids(create_course):
    course = create_course(QUIZ_CSV)
    previous_ids = course.get_values("student_id")

    assert course.import_roster(ROSTER_CSV)["added"] == 4
    ids = course.get_values("student_id")
    course.add_quiz(format_quiz("1004", "1002", "1001", header="ID"))
    course.add_quiz(format_quiz("ANA@example.edu", "di@example.edu", "new@example.edu", header="Email"))

    assert list(ids.values())[:3] == list(previous_ids.values())
    assert ids.items() <= course.get_values("student_id").items()
    data = course.build_dataset()
    assert data.students == [
        "1001",
        "1002",
        "1003",
        "1004",
        "1002",
        "1001",
        "1001",
        "1004",
        "new@example.edu",
    ]
    assert data.names[3:] == [
        "Di Damson",
        "Bo Birch",
        "Ana Alder",
        "Ana Alder",
        "Di Damson",
        "new@example.edu",
    ]
    assert data.roster == {
        "Class": ["7A", "7A", "7B", "7B", "7A", "7A", "7A", "7B", ""],
        "Teacher": ["Ms Kim", "Ms Kim", "Mr Roy", "Mr Roy", "Ms Kim", "Ms Kim", "Ms Kim", "Mr Roy", ""],
    }
    assert list(course.list_students(is_imported=False)) == ["new@example.edu"]


@pytest.mark.sqlite_only
def test_a_second_import_corrects_students_and_a_repeated_one_changes_nothing(create_course):
    course = create_course(QUIZ_CSV)
    course.import_roster(ROSTER_CSV)
    ids = course.get_values("student_id")
    correction = "ID,Name,Email,Class\n1001,Anna Alder,,7B\n1009,Bo Birch,bo@example.edu,\n1005,Ed Elm,,7A\n"

    outcomes = [course.import_roster(correction) for _ in range(2)]

    assert [(outcome["added"], outcome["changed"]) for outcome in outcomes] == [(1, 2), (0, 0)]
    students = course.list_students()
    assert [students["1001"][key] for key in ("name", "email", "teacher", "quiz_count")] == [
        "Anna Alder",
        "ana@example.edu",
        "Mr Roy",
        1,
    ]
    assert (students["1009"]["student_id"], students["1009"]["class_name"]) == (ids["1002"], "7A")

    assert course.import_roster("ID,Name\n1001,Anna Alder\n", is_complete="true")["removed"] == 4
    assert course.get_values("is_imported") == {"1001": True, "1009": False, "1003": False}
    assert course.get_values("student_id")["1003"] == ids["1003"]


@pytest.mark.sqlite_only
def test_two_teachers_files_with_equal_ids_names_and_classes_stay_distinct(create_course):
    course = create_course(QUIZ_CSV)
    course.import_roster("ID,Name,Period,Teacher\n1,Ana Alder,1,Kim\n2,Bo Birch,1,Kim\n")
    second_file = "ID,Name,Period,Teacher\n1,Cy Cedar,1,Roy\n7,Bo Birch,1,Roy\n"

    assert [course.import_roster(second_file)["added"] for _ in range(2)] == [2, 0]

    assert course.request("GET", "/roster")["classes"] == [
        {"name": "1", "teacher": "Kim", "student_count": 2},
        {"name": "1 (Roy)", "teacher": "Roy", "student_count": 2},
    ]
    assert course.get_values("quiz_count") == {"1": 1, "2": 0, "7": 0, "1 (2)": 1, "Bo Birch": 1}
    assert course.list_proposals() >= {("2", "Bo Birch", "same name"), ("7", "Bo Birch", "same name")}


@pytest.mark.sqlite_only
def test_an_import_joins_a_class_whose_teacher_was_typed_or_is_abbreviated(create_course):
    course = create_course(format_quiz("S1,A", "S2,A", header="student,section"))
    course.request("PATCH", "/roster/teachers", json={"A": "Mr Roy"})

    course.import_roster("student,section,teacher\nS1,A,Kim\n")
    course.import_roster("student,section,teacher\nS3,A,Ms Kim\n")

    assert course.request("GET", "/roster")["classes"] == [
        {"name": "A", "teacher": "Ms Kim", "student_count": 3}
    ]


@pytest.mark.sqlite_only
def test_a_class_change_and_a_teacher_outdate_the_results(create_course, client):
    course = create_course(format_quiz("S1,A", "S2,A", "S3,B", "S4,B", header="student,section"))
    course.assign_skills("Adding")
    fit_id = course.run_fit()

    def get_changed_inputs():
        return client.get(f"/api/fits/{fit_id}/progress").json()["changed_inputs"]

    course.update_student("S1", email="s1@example.edu")
    assert get_changed_inputs() == []
    course.update_student("S1", class_name="b")
    assert get_changed_inputs() == ["roster"]
    assert "a change to the roster" in " ".join(client.get(f"/fits/{fit_id}").text.split())

    fit_id = course.run_fit()
    assert get_changed_inputs() == []
    assert len(client.get(f"/api/fits/{fit_id}/students?class=B").json()["students"]) == 3
    course.request("PATCH", "/roster/teachers", json={"B": "Mr Roy"})
    assert get_changed_inputs() == ["roster"]
    assert course.build_dataset().roster["Teacher"] == ["Mr Roy", "", "Mr Roy", "Mr Roy"]
    course.request("PATCH", "/roster/teachers", json={"A": "Ms Kim"})
    assert "Mr Roy" in client.get(f"/fits/{course.run_fit()}/classes?by=teacher").text
    assert (
        course.request("PATCH", "/roster/teachers", 422, json={"C": "Ms Kim"})["detail"]
        == "There is no class C."
    )
    entries = [entry["what"] for entry in course.request("GET", "/audit") if entry["action"] == "changed"]
    assert entries == ["the teachers of classes"] * 2 + ["a student on the roster"] * 2


@pytest.mark.sqlite_only
def test_empty_section_cell_is_filled_from_another_quiz(create_course):
    header = "student,section"
    course = create_course(
        format_quiz("S1,A", "S2,B", header=header), format_quiz("S1,", "S2,C", header=header)
    )
    assert course.build_dataset().roster == {"section": ["A", "B", "A", "C"]}


@pytest.mark.parametrize("alias", ["Bo Birch", "Bob Birch", "bo@example.edu", "1002"])
def test_deletion_erases_the_roster_entry_and_its_pairings(create_course, db, alias):
    course = create_course(QUIZ_CSV, format_quiz("Ana Alder", "Bob Birch"))
    course.import_roster(ROSTER_CSV)
    course.pair_students("1002", "Bob Birch")
    assert {"rosters", "course_students"} <= find_tables_containing(db, "Birch")
    db.rollback()

    course.request("POST", "/delete-student", 204, json={"student": alias})
    course.request("POST", "/delete-student", 204, json={"student": "Di Damson"})

    assert find_tables_containing(db, "Birch", "bo@example", "Damson", "di@example") == set()
    assert course.get_values("quiz_count") == {"1001": 2, "1003": 1}


@pytest.mark.sqlite_only
def test_roster_student_deletion_cascades_to_a_fit_of_a_removed_quiz(create_course, db):
    course = create_course(QUIZ_CSV, format_quiz("Ana Alder", "Di Damson"))
    course.assign_skills("Adding")
    course.run_fit(structure="saturated")
    course.request("DELETE", "/responses?quiz=2", 204)
    course.import_roster(ROSTER_CSV)

    course.request("POST", "/delete-student", 204, json={"student": "1004"})

    assert find_tables_containing(db, "Damson") == set()


def test_search_ignores_accents_and_a_page_loads_a_bounded_number_of_rows(create_course, database):
    course = create_course(QUIZ_CSV)
    course.import_roster(
        "ID,Name,Class\n7,Łukasz Møller,B\n" + "".join(f"S{index},Pupil {index},A\n" for index in range(100))
    )
    loaded_students = []

    def record_load(student, context):
        loaded_students.append(student.label)

    event.listen(directory.CourseStudent, "load", record_load)
    page = course.request("GET", "/roster", params={"class_name": "A", "page": 2})
    event.remove(directory.CourseStudent, "load", record_load)

    assert (page["total"], page["page_count"]) == (100, 4)
    assert (
        loaded_students
        == [student["label"] for student in page["students"]]
        == [f"S{index}" for index in range(30, 60)]
    )
    assert list(course.list_students(search="moller, LUK%")) == ["7"]


@pytest.mark.sqlite_only
def test_an_import_above_the_limit_stores_nothing(create_course, monkeypatch):
    monkeypatch.setattr(directory, "MAX_ROSTER_SIZE", 3)
    course = create_course(QUIZ_CSV)
    assert "A roster holds up to" in course.import_roster(ROSTER_CSV, expected_state="failed")
    assert list(course.list_students()) == ["Ana Alder", "Bo Birch", "Cy Cedar"]


@pytest.mark.sqlite_only
def test_edits_of_a_large_course_run_in_a_job(create_course, live_server_url, monkeypatch):
    course = create_course(QUIZ_CSV, format_quiz("Anna Alder", "Bo Birch"))
    monkeypatch.setattr(sizes, "MAX_INLINE_SIZE", 0)

    course.pair_students("Ana Alder", "Anna Alder")
    course.update_student("Ana Alder", class_name="7C")

    student = course.list_students()["Ana Alder"]
    assert (student["quiz_count"], student["class_name"], student["name"]) == (2, "7C", "Ana Alder")


def test_backup_restores_the_roster_and_the_copied_q_entries(create_course, database, create_database):
    course = create_course(QUIZ_CSV)
    course.assign_skills("Adding")
    course = course.copy_course()
    course.import_roster(ROSTER_CSV)
    content = io.BytesIO()
    backup.write_backup(database, content)

    restored_database = create_database("sqlite")
    row_counts = backup.restore_backup(restored_database, io.BytesIO(content.getvalue()))

    assert row_counts["question_banks"] == 1
    restored_roster = create_client(restored_database, "ada").get(f"/api{course.path}/roster").json()
    assert restored_roster == course.request("GET", "/roster")


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_a_release_assessment_lists_its_students(dialect, create_database):
    database = create_database(dialect)
    fixtures.restore_release_backup(database)
    owner = create_client(database, "owner")

    for assessment in owner.get("/api/assessments").json():
        roster = owner.get(f"/api/assessments/{assessment['id']}/roster").json()
        assert roster["total"] >= assessment["quizzes"][0]["students"] > 0


@pytest.mark.sqlite_only
@pytest.mark.parametrize("is_reimported", [False, True])
def test_a_renamed_student_keeps_the_rows_that_have_their_email_and_former_name(create_course, is_reimported):
    students = ["ana@x.org,Ana Lee", "bo@x.org,Bo Fox"]
    course = create_course(format_quiz(*students, header="Email,Name"))
    roster = "ID,Name,Email\n1001,Ana Lee,ana@x.org\n1002,Bo Fox,bo@x.org\n"
    course.import_roster(roster)
    if is_reimported:
        course.import_roster(roster.replace("Lee", "Whitlock"))
    else:
        course.update_student("1001", name="Ana Whitlock")
    course.add_quiz(format_quiz(*students, header="Email,Name"))
    assert course.get_values("name") == {"1001": "Ana Whitlock", "1002": "Bo Fox"}
    assert course.get_values("quiz_count") == {"1001": 2, "1002": 2}


@pytest.mark.sqlite_only
def test_the_home_page_counts_the_students_of_all_quizzes(create_course):
    course = create_course(format_quiz("Ana Lee", "Bo Fox"), format_quiz("Bo Fox", "Cy Elm"))
    assert "3 students" in course.client.get("/").text
