import csv

import numpy as np
import pytest
from sqlalchemy import func, select

from skillsight_server.models import Assessment, JobFile, Quiz
from tests.server.assessments.conftest import RESPONSES_CSV
from tests.support import shared_data


def count_rows(db, table):
    return db.scalar(select(func.count()).select_from(table))


def test_upload_creates_named_assessment_and_deletes_raw_file(client, create_assessment, db):
    assessment_path = create_assessment(name=" Unit  3 ")
    [assessment_summary] = client.get("/api/assessments").json()
    assert (assessment_summary["name"], assessment_summary["quizzes"]) == (
        "Unit 3",
        [{"name": "Quiz 1", "students": 5, "questions": 4}],
    )
    preview = client.get(f"/api{assessment_path}/responses").json()
    assert [question["right"] for question in preview["questions"]] == [0.6, 0.4, 0.6, 0.6]
    assert count_rows(db, JobFile) == 0


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"file": "name,total\nana,7\nbo,12\n"}, "no questions"),
        ({"file": RESPONSES_CSV, "q": "item,A\nZ9,1\n"}, "Z9"),
    ],
)
def test_invalid_upload_reports_cause_and_stores_no_rows(post_files, db, files, expected_message):
    job = post_files("/api/assessments", **files)
    assert job["state"] == "failed" and expected_message in job["error"]
    assert count_rows(db, JobFile) == count_rows(db, Assessment) == count_rows(db, Quiz) == 0


def test_cancelling_upload_job_deletes_its_file(client, db):
    job = client.post("/api/assessments", data={"pasted": RESPONSES_CSV}).json()
    assert count_rows(db, JobFile) == 1
    client.post(f"/api/jobs/{job['id']}/cancel")
    assert count_rows(db, JobFile) == 0


@pytest.mark.sqlite_only
def test_pasted_upload_preserves_non_ascii_names(client, create_assessment):
    assessment_path = create_assessment(file=None, q=None, pasted="Name\tQ1\tQ2\nZoë\t1\t0\n李\t0\t1\n")
    students = client.get(f"/api{assessment_path}/responses").json()["first_students"]
    assert [(entry["student"], entry["scores"]) for entry in students] == [("Zoë", [1, 0]), ("李", [0, 1])]


@pytest.mark.sqlite_only
def test_blank_upload_returns_422(client):
    response = client.post("/api/assessments", data={"pasted": " "})
    assert response.status_code == 422 and "Choose a file" in response.text


@pytest.mark.sqlite_only
def test_each_export_format_queues_expected_dataset(
    client, create_assessment, post_files, get_queued_dataset
):
    exports_directory = shared_data.get_path("exports")
    for expected_path in exports_directory.glob("*.expected.csv"):
        name = expected_path.name.split(".")[0]
        [file] = (path for path in exports_directory.glob(f"{name}.*") if len(path.suffixes) == 1)
        assessment_path = create_assessment(file, exports_directory / "q.csv")
        if (key_path := exports_directory / f"{name}.key.csv").exists():
            assert client.post(f"/api{assessment_path}/fits").status_code == 422
            post_files(f"/api{assessment_path}/key", key=key_path)
        client.patch(f"/api{assessment_path}/responses", json={"versions": "same"})
        assert client.get(f"{assessment_path}/responses").status_code == 200
        dataset = get_queued_dataset(assessment_path)
        rows = list(csv.reader(expected_path.read_text("utf-8").splitlines()))[1:]
        assert (dataset.names or dataset.students) == [row[0] for row in rows], name
        assert dataset.scores.tolist() == [[int(cell or -1) for cell in row[1:]] for row in rows], name


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("name", "q"),
    [
        ("fraction15", "q_strategies.csv"),
        ("pisa00", "q_testlets.csv"),
        ("steps", "q.csv"),
        ("levels", "q.csv"),
        ("rotation", "q.csv"),
    ],
)
def test_queued_dataset_equals_dataset_loaded_by_library(
    client, create_assessment, get_queued_dataset, name, q
):
    assessment_path = create_assessment(
        shared_data.get_path("data", name, "responses.csv"), shared_data.get_path("data", name, q)
    )
    assert not any(
        entry["problem"] for entry in client.get(f"/api{assessment_path}/responses").json()["decisions"]
    )
    actual_dataset, expected_dataset = get_queued_dataset(assessment_path), shared_data.load_dataset(name, q)
    item_indices = [actual_dataset.q.items.index(item) for item in expected_dataset.q.items]
    assert np.array_equal(actual_dataset.scores[:, item_indices], expected_dataset.scores)
    assert (set(actual_dataset.q.rows), actual_dataset.q.skills) == (
        set(expected_dataset.q.rows),
        expected_dataset.q.skills,
    )
    assert (actual_dataset.students, actual_dataset.roster, actual_dataset.occasions) == (
        expected_dataset.students,
        expected_dataset.roster,
        expected_dataset.occasions,
    )


@pytest.mark.sqlite_only
def test_unknown_score_code_blocks_fit_until_declared_missing(client, create_assessment, get_queued_dataset):
    assessment_path = create_assessment(RESPONSES_CSV.replace("di,0,", "di,9,"))
    assert "row 5, column Q1" in client.post(f"/api{assessment_path}/fits").json()["detail"]
    blocked_response = client.post(
        f"{assessment_path}/responses", data={"next": "", "questions": ["Q1", "Q2", "Q3", "Q4"]}
    )
    assert blocked_response.url.path.endswith("/responses") and "row 5, column Q1" in blocked_response.text
    assert client.post(f"{assessment_path}/responses", data={"next": "", "missing": "9"}).url.path.endswith(
        "/skills"
    )
    assert get_queued_dataset(assessment_path).scores[3, 0] == -1


@pytest.mark.sqlite_only
def test_invalid_key_returns_422_with_submitted_value_and_changes_nothing(client, create_assessment):
    assessment_path = create_assessment("student,Q1,Q2\nana,A,B\nbo,B,B\n", None)
    initial_preview = client.get(f"/api{assessment_path}/responses").json()
    response = client.post(f"{assessment_path}/responses", data={"key": "ABCD"})
    assert response.status_code == 422 and "4 answers" in response.text and 'value="ABCD"' in response.text
    assert client.get(f"/api{assessment_path}/responses").json() == initial_preview


@pytest.mark.sqlite_only
def test_rename_escapes_html_and_rejects_blank_name(client, create_assessment):
    assessment_path = create_assessment()
    assert "&lt;b&gt;7A" in client.post(f"{assessment_path}/rename", data={"name": "<b>7A"}).text
    assert client.patch(f"/api{assessment_path}", json={"name": " "}).status_code == 422
    assert client.get(f"/api{assessment_path}").json()["name"] == "<b>7A"
