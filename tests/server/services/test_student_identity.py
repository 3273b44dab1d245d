"""A student's internal id is stable, and deletion matches every current and previous label."""

import csv
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xlsxwriter
from sqlalchemy import delete, select

from skillsight.reading.column import Column
from skillsight_server import schema
from skillsight_server.models import Assessment, AssessmentStudentIndex, Fit, FitStudentIndex
from skillsight_server.services import results
from skillsight_server.services.identity.index import build_index, load_index, store_index
from tests import fixtures
from tests.fixtures import RELEASE_IDS
from tests.server.test_release_data import create_client
from tests.support.deployment import get_job_status, start_fit
from tests.support.forms import read_hidden_fields
from tests.support.stored_bytes import find_tables_containing

Q_MATRIX = "item,adding\nQ1,1\nQ2,1\nQ3,1"
CLASS_CSV = """id,name,email,Q1,Q2,Q3
1,Ana Alder,ana@example.edu,1,1,0
2,Bo Birch,bo@example.edu,0,1,1
3,Cyrus Quill,cyrus@example.edu,0,0,1
4,Di Damson,di@example.edu,1,0,0
"""
TARGET_ALIASES = ("Cyrus", "Quill")


class Course:
    """A JSON API client for one assessment."""

    def __init__(self, client, run_jobs, content, file_name="responses.csv"):
        self.client, self.run_jobs = client, run_jobs
        self.id = self.upload_file("/api/assessments", content, file_name)["assessment_id"]
        self.path = f"/api/assessments/{self.id}"

    def upload_file(self, path, content, file_name="responses.csv"):
        files = {"file": (file_name, content), "q": ("q.csv", Q_MATRIX)}
        return self.finish_job(self.client.post(path, files=files).raise_for_status().json())

    def finish_job(self, job):
        self.run_jobs()
        job = get_job_status(self.client, job)
        assert job["state"] == "done", job["error"]
        return job

    def add_quiz(self, content, pairs=None):
        self.upload_file(f"{self.path}/responses", content)
        if pairs is not None:
            self.client.put(f"{self.path}/matches", json={"students": pairs}).raise_for_status()

    def set_read_options(self, **read_options):
        self.client.patch(f"{self.path}/responses", json=read_options).raise_for_status()

    def run_fit(self):
        options = {"engine": "em"}
        if len(self.client.get(self.path).json()["quizzes"]) > 1:
            options = {"chains": 2, "iterations": 40}
        return self.finish_job(start_fit(self.client, self.id, model="dina", **options))["fit_id"]

    def create_link(self, fit_id, label):
        return (
            self.client.post(f"/api/fits/{fit_id}/links", json={"student": label})
            .raise_for_status()
            .json()["url"]
        )

    def delete_student(self, alias):
        return self.client.post(f"{self.path}/delete-student", json={"student": alias})


@pytest.fixture
def create_course(client, run_jobs):
    return lambda *arguments: Course(client, run_jobs, *arguments)


@pytest.fixture(params=["recorded", "backfilled"])
def prepare_indexes(request, database):
    """A function that, with "backfilled", rebuilds the indexes as an upgrade from version 0.1.0 does."""

    def prepare_indexes():
        if request.param == "backfilled":
            with database.engine.begin() as connection:
                connection.execute(delete(FitStudentIndex))
                connection.execute(delete(AssessmentStudentIndex))
            schema.migrate_database(database)

    return prepare_indexes


def get_fit_labels(db, fit_id):
    db.expire_all()
    return results.load_dataset(results.get_result_reader(db, db.get_one(Fit, fit_id))).students


def build_google_form(has_email):
    """An export in which Cyrus Quill submitted twice, on lines 3 and 5."""
    questions = [f"Sum {number}{part}" for number in (1, 2, 3) for part in ("", " [Score]", " [Feedback]")]
    rows = [["Timestamp", "Username", "Total score", "Name", "Name [Score]", "Name [Feedback]", *questions]]
    for minute, name in enumerate(["Ana Alder", "Cyrus Quill", "Bo Birch", "Cyrus Quill", "Di Damson"]):
        points = [(minute + 1) >> bit & 1 for bit in range(3)]
        answers = [cell for point in points for cell in ("x", f"{point}.00 / 1", "")]
        email = f"{name.split()[0].lower()}@example.edu"
        rows.append(
            [
                f"2026/03/02 9:0{minute}:00 AM GMT",
                email,
                f"{sum(points)}.00 / 3",
                name,
                "-- / 0",
                "",
                *answers,
            ]
        )
    csv.writer(output := io.StringIO()).writerows(row if has_email else row[:1] + row[2:] for row in rows)
    return output.getvalue()


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("has_email", "repeats", "linked_label", "alias"),
    [
        (True, ("all", "last"), "cyrus@example.edu (row 5)", "cyrus@example.edu"),
        (True, ("first", "all"), "cyrus@example.edu", "cyrus@example.edu (row 5)"),
        (False, ("all", "first"), "Cyrus Quill (row 5)", "Cyrus Quill"),
    ],
)
def test_deletion_succeeds_after_the_repeats_option_changes(
    create_course, prepare_indexes, anonymous_client, db, has_email, repeats, linked_label, alias
):
    course = create_course(build_google_form(has_email))
    course.set_read_options(repeats=repeats[0])
    first_fit_id = course.run_fit()
    url = course.create_link(first_fit_id, linked_label)
    course.set_read_options(repeats=repeats[1])
    second_fit_id = course.run_fit()
    prepare_indexes()

    course.delete_student(alias).raise_for_status()

    assert find_tables_containing(db, *TARGET_ALIASES) == set()
    assert anonymous_client.get(url).status_code == 404
    assert [len(get_fit_labels(db, fit_id)) for fit_id in (first_fit_id, second_fit_id)] == [3, 3]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("alias", ["Cyrus Quill", "Row 4"])
def test_deletion_succeeds_after_an_id_column_replaces_generated_ids(
    create_course, prepare_indexes, anonymous_client, db, alias
):
    course = create_course(
        "Q1,Q2,Q3,who\n1,1,0,Ana Alder\n0,1,1,Bo Birch\n0,0,1,Cyrus Quill\n1,0,0,Di Damson"
    )
    fit_id = course.run_fit()
    urls = [course.create_link(fit_id, label) for label in ("Row 4", "Row 5")]
    course.set_read_options(student_column="who")
    prepare_indexes()

    course.delete_student(alias).raise_for_status()

    assert find_tables_containing(db, *TARGET_ALIASES) == set()
    assert get_fit_labels(db, fit_id) == ["Row 2", "Row 3", "Row 5"]
    assert [anonymous_client.get(url).status_code for url in urls] == [404, 200]


@pytest.mark.sqlite_only
def test_a_label_of_an_earlier_fit_deletes_that_fits_student(create_course, prepare_indexes, client, db):
    rows = ["1,3,Ana Alder,1,1,0", "2,1,Bo Birch,0,1,1", "3,2,Cyrus Quill,0,0,1"]
    course = create_course("\n".join(["id,student number,name,Q1,Q2,Q3", *rows]))
    fit_id = course.run_fit()
    course.set_read_options(student_column="student number")
    prepare_indexes()
    action = f"/assessments/{course.id}/fits/{fit_id}/delete-student"
    fields = read_hidden_fields(client, f"/fits/{fit_id}/student?id=3", action)

    for response in [client.post(action, data=fields) for _ in range(2)]:
        assert response.url.path == f"/fits/{fit_id}/students"
        assert "is deleted" in response.text

    assert find_tables_containing(db, *TARGET_ALIASES) == set()
    assert get_fit_labels(db, fit_id) == ["1", "2"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("alias", ["3", "30", "quill, cyrus", "CYRUS@example.edu"])
def test_deletion_applies_to_an_unconfirmed_quiz(create_course, client, db, alias):
    course = create_course(CLASS_CSV)
    course.add_quiz("id,name,Q1,Q2,Q3\n2,Bo Birch,1,0,1\n30,Cyrus Quill,1,1,0\n50,Ed Elm,0,0,1")

    course.delete_student(alias).raise_for_status()

    assert find_tables_containing(db, *TARGET_ALIASES) == set()
    assert [client.get(f"{course.path}/responses?quiz={quiz}").json()["students"] for quiz in (1, 2)] == [
        3,
        2,
    ]


@pytest.mark.sqlite_only
def test_deletion_distinguishes_students_with_the_same_name(create_course, client, db):
    course = create_course(CLASS_CSV + "5,Cyrus Quill,other@example.edu,1,1,1")
    response = course.delete_student("Cyrus Quill")
    assert response.status_code == 422
    assert "3 (Cyrus Quill) and 5 (Cyrus Quill)" in response.json()["detail"]

    course.add_quiz("id,name,Q1,Q2,Q3\n2,Bo Birch,1,0,1\n30,Cyrus Quill,1,1,0")
    assert "Confirm its students first" in course.delete_student("3").json()["detail"]

    client.put(f"{course.path}/matches", json={"students": {"30": "5"}}).raise_for_status()
    course.delete_student("3").raise_for_status()
    assert find_tables_containing(db, "cyrus@example.edu") == set()
    assert [client.get(f"{course.path}/responses?quiz={quiz}").json()["students"] for quiz in (1, 2)] == [
        4,
        2,
    ]


@pytest.mark.sqlite_only
def test_deletion_applies_to_the_fit_of_a_replaced_quiz(create_course, prepare_indexes, client, db):
    later_csv = "id,name,Q1,Q2,Q3\n2,Bo Birch,1,0,1\n9,Zed Zelkova,1,1,0\n30,Cyrus Quill,0,1,0"
    course = create_course(CLASS_CSV)
    course.add_quiz(later_csv, {"30": "3"})
    fit_id = course.run_fit()
    client.delete(f"{course.path}/responses?quiz=2").raise_for_status()
    course.add_quiz(later_csv, {"30": "3"})
    prepare_indexes()

    for alias in ("9", "Cyrus Quill"):
        course.delete_student(alias).raise_for_status()

    assert find_tables_containing(db, "Zelkova", *TARGET_ALIASES) == set()
    assert get_fit_labels(db, fit_id) == ["1", "2", "4", "2"]


@pytest.mark.sqlite_only
def test_deletion_applies_to_other_worksheets_but_not_another_student_with_the_same_id(create_course, db):
    other_class = "id,name,Q1,Q2,Q3\n3,Zed Zelkova,1,1,0\n4,Ed Elm,0,1,0"
    with xlsxwriter.Workbook(output := io.BytesIO()) as workbook:
        for worksheet_name, content in {
            "Before": CLASS_CSV,
            "After": CLASS_CSV,
            "Other class": other_class,
        }.items():
            worksheet = workbook.add_worksheet(worksheet_name)
            for row_index, row in enumerate(csv.reader(content.splitlines())):
                worksheet.write_row(row_index, 0, row)

    create_course(output.getvalue(), "responses.xlsx").delete_student("3").raise_for_status()

    assert find_tables_containing(db, *TARGET_ALIASES) == set()
    assert find_tables_containing(db, "Zelkova")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "content",
    [
        CLASS_CSV + "\nCyrus was unwell and left early",
        CLASS_CSV + "Note: Cyrus Quill had extra time",
        "Marked again after a request by Cyrus Quill of class 7\n\n" + CLASS_CSV,
    ],
    ids=["below", "summary row", "above"],
)
def test_deletion_redacts_notes(create_course, db, content):
    course = create_course(content)
    course.run_fit()
    assert "results" in find_tables_containing(db, "Cyrus")

    course.delete_student("3").raise_for_status()

    assert find_tables_containing(db, *TARGET_ALIASES) == set()


@pytest.mark.sqlite_only
def test_deletion_applies_to_scored_students_and_refits(create_course, client, db):
    source_fit_id = create_course(CLASS_CSV.replace("Cyrus Quill", "Ed Elm").replace("cyrus", "ed")).run_fit()
    course = create_course(CLASS_CSV)
    scoring_job = course.finish_job(client.post(f"{course.path}/score", data={"fit": source_fit_id}).json())
    refit = client.post(f"/api/fits/{course.run_fit()}/refit", json={"model": "dino"}).json()
    course.finish_job(refit["job"])
    course.set_read_options(student_column="email")

    course.delete_student("cyrus@example.edu").raise_for_status()

    assert find_tables_containing(db, *TARGET_ALIASES) == set()
    assert get_fit_labels(db, scoring_job["fit_id"]) == get_fit_labels(db, refit["id"]) == ["1", "2", "4"]
    assert get_fit_labels(db, source_fit_id) == ["1", "2", "3", "4"]


@pytest.mark.sqlite_only
def test_an_index_that_lacks_a_fits_labels_is_rebuilt(create_course, db):
    course = create_course(CLASS_CSV)
    fit = db.get_one(Fit, course.run_fit())
    course.set_read_options(student_column="email")
    store_index(fit, load_index(fit).remove_labels({"3"}))
    db.commit()

    course.delete_student("cyrus@example.edu").raise_for_status()

    assert get_fit_labels(db, fit.id) == ["1", "2", "4"]


def test_a_concurrent_fit_request_retains_no_deleted_student(create_course, sign_in, run_jobs, db):
    students = [f"pupil-{number}-x" for number in range(8)]
    rows = [
        f"{student},{number & 1},{number >> 1 & 1},{number >> 2}" for number, student in enumerate(students)
    ]
    course = create_course("\n".join(["student,Q1,Q2,Q3", *rows]))
    second_client, barrier = sign_in("ada"), threading.Barrier(2)

    def request_fit():
        barrier.wait()
        start_fit(second_client, course.id, model="dina", engine="em")

    for student in students[:4]:
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(request_fit)
            barrier.wait()
            course.delete_student(student).raise_for_status()
            future.result()
        run_jobs()
        assert find_tables_containing(db, student) == set()


def test_student_id_is_stable_across_read_options_quizzes_fits_and_deletions(create_course, client, db):
    def get_student_id(table, row_id, label):
        db.expire_all()
        return load_index(db.get_one(table, row_id)).get_student_id(label)

    course = create_course(CLASS_CSV)
    student_id = get_student_id(Assessment, course.id, "3")
    fit_id = course.run_fit()
    course.set_read_options(student_column="email")
    course.delete_student("Ana Alder").raise_for_status()
    course.add_quiz("id,name,Q1,Q2,Q3\n30,Cyrus Quill,1,1,0\n50,Ed Elm,0,0,1", {"30": "cyrus@example.edu"})

    assert (
        get_student_id(Fit, fit_id, "3")
        == get_student_id(Assessment, course.id, "cyrus@example.edu")
        == student_id
    )
    student_ids = load_index(db.get_one(Assessment, course.id)).student_ids
    assert (student_ids == student_id).tolist() == [False, True, False, True, False]
    assert len(set(student_ids)) == 4


def test_regrouping_gives_each_student_a_distinct_and_repeatable_id():
    rng = np.random.default_rng(1)
    index = load_index(Assessment())
    for _ in range(300):
        record_ids = np.flatnonzero(rng.random(12) < 0.7)
        labels = Column.from_cells(map(str, rng.integers(6, size=len(record_ids))))
        index = build_index(index, record_ids, labels)
        pairs = set(zip(labels.to_list(), index.student_ids.tolist(), strict=True))
        assert len(pairs) == len(labels.values) == len(set(index.student_ids))
        assert (build_index(index, record_ids, labels).student_ids == index.student_ids).all()


@pytest.mark.parametrize(
    ("dialect", "load_data"),
    [("sqlite", fixtures.upgrade_release_database), ("postgres", fixtures.restore_release_backup)],
)
def test_a_student_is_deleted_from_the_data_of_the_release(dialect, load_data, create_database):
    load_data(database := create_database(dialect))
    owner = create_client(database, "owner")
    with database.open_session() as db:
        assert db.scalars(select(Fit).where(~Fit.student_index.has())).all() == []
        assert {"quizzes", "result_parts", "student_links"} <= find_tables_containing(db, "id-001")
        labels_before = {fit_id: get_fit_labels(db, fit_id) for fit_id in RELEASE_IDS["fits"].values()}

        for name, assessment_id in RELEASE_IDS["assessments"].items():
            response = owner.post(
                f"/api/assessments/{assessment_id}/delete-student", json={"student": "id-001"}
            )
            has_student = name in ("class", "two_quizzes", "unconfirmed", "levels")
            assert response.status_code == (204 if has_student else 404), response.text

        assert find_tables_containing(db, "id-001", "Pupil N\\u00ba001") == set()
        for fit_id, labels in labels_before.items():
            assert get_fit_labels(db, fit_id) == [label for label in labels if label != "id-001"]
