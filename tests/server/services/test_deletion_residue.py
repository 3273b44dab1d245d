"""Student deletion leaves no data under an unaccented name or in the unused space of a SQLite file."""

from pathlib import Path

import pytest
from sqlalchemy import event

from skillsight_server import schema
from tests import fixtures
from tests.server.services.test_student_identity import Course
from tests.server.test_release_data import create_client
from tests.support.stored_bytes import find_tables_containing

pytestmark = pytest.mark.sqlite_only

RESPONSES_TEMPLATE = "name,Q1,Q2,Q3\nAna Alder,1,1,0\nBo Birch,0,1,1\n{},0,0,1\nDi Damson,1,0,0\n"


@pytest.mark.parametrize("alias", ["José Quill", "Jose Quill"])
def test_deletion_ignores_accents_in_unconfirmed_quiz(client, run_jobs, db, alias):
    course = Course(client, run_jobs, RESPONSES_TEMPLATE.format("José Quill"))
    course.run_fit()
    course.add_quiz(RESPONSES_TEMPLATE.format("Jose Quill"))

    assert course.delete_student(alias).status_code == 204

    assert find_tables_containing(db, "Quill") == set()
    assert {"quizzes", "result_parts"} <= find_tables_containing(db, "Damson")


def test_deletion_keeps_classmate_whose_name_differs_by_accent(client, run_jobs):
    course = Course(client, run_jobs, RESPONSES_TEMPLATE.format("José Quill") + "Jose Quill,1,1,1\n")

    assert course.delete_student("José Quill").status_code == 204

    students = client.get(f"{course.path}/responses").json()["first_students"]
    assert [row["student"] for row in students] == ["Ana Alder", "Bo Birch", "Di Damson", "Jose Quill"]


def test_upgraded_sqlite_file_keeps_no_bytes_of_deleted_student(create_database):
    database = create_database("sqlite")
    fixtures.upgrade_release_database(database)
    owner = create_client(database, "owner")
    sqlite_path = Path(database.engine.url.database)
    assert b"id-001" in sqlite_path.read_bytes()

    for assessment_id in fixtures.RELEASE_IDS["assessments"].values():
        owner.post(f"/api/assessments/{assessment_id}/delete-student", json={"student": "Pupil Nº001"})

    assert sqlite_path.read_bytes().count(b"id-001") == 0


def test_sqlite_file_is_vacuumed_once(create_database):
    database = create_database("sqlite")
    statements = []

    @event.listens_for(database.engine, "before_cursor_execute", named=True)
    def record_statement(statement, **arguments):
        statements.append(statement)

    schema.migrate_database(database)
    schema.migrate_database(database)
    assert statements.count("VACUUM") == 1
