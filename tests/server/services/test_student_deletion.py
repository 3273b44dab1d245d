from pathlib import Path

import pytest
from sqlalchemy import func, select, update

from skillsight.progress import ignore_progress
from skillsight_server.models import Base, Job, ReportFile, StudentReportLink, get_utc_now
from skillsight_server.queue import claims
from skillsight_worker import execution
from tests.support.deployment import get_job_status, load_stored_result, start_fit
from tests.support.stored_bytes import find_tables_containing

STUDENT_ID, OTHER_STUDENT_ID = "pupil-000003-x", "pupil-000004-x"


@pytest.fixture
def assessment_url(finished_fit_job):
    return f"/assessments/{finished_fit_job['assessment_id']}"


@pytest.fixture
def create_link(client, finished_fit_job):
    return lambda student: client.post(
        f"/api/fits/{finished_fit_job['fit_id']}/links", json={"student": student}
    ).json()


def test_student_link_returns_404_after_revocation_or_expiry(
    client, anonymous_client, assessment_url, create_link, db
):
    revoked_link, expiring_link = create_link(STUDENT_ID), create_link(STUDENT_ID)
    assert anonymous_client.get(revoked_link["url"]).status_code == 200
    client.post(f"{assessment_url}/links/{revoked_link['id']}/withdraw")
    assert [
        anonymous_client.get(report_link["url"]).status_code for report_link in (revoked_link, expiring_link)
    ] == [404, 200]
    db.execute(update(StudentReportLink).values(expires_at=get_utc_now()))
    db.commit()
    assert anonymous_client.get(expiring_link["url"]).status_code == 404
    assert "no student with that id" in create_link("nobody")["detail"]


def test_revoking_link_through_another_assessment_returns_404(client, assessment, create_link):
    assert (
        client.delete(f"/api/assessments/{assessment.id}/links/{create_link(STUDENT_ID)['id']}").status_code
        == 404
    )


def test_delete_student_purges_all_tables_and_preserves_other_students(
    client, anonymous_client, finished_fit_job, assessment_url, create_link, database, db, run_jobs
):
    result_before, deleted_student_link, other_student_link = (
        load_stored_result(database, finished_fit_job),
        create_link(STUDENT_ID),
        create_link(OTHER_STUDENT_ID),
    )
    client.post(f"/api/fits/{finished_fit_job['fit_id']}/reports", json={}).raise_for_status()
    run_jobs()
    assert client.get(f"/api/fits/{finished_fit_job['fit_id']}/reports").json()
    start_fit(client, finished_fit_job["assessment_id"], model="dina", engine="em")
    assert {"quizzes", "result_parts", "job_files", "student_links"} <= find_tables_containing(db, STUDENT_ID)

    assert "is deleted" in client.post(f"{assessment_url}/delete-student", data={"student": STUDENT_ID}).text

    assert find_tables_containing(db, STUDENT_ID) == set()
    if database_path := database.engine.dialect.name == "sqlite" and database.engine.url.database:
        assert STUDENT_ID.encode() not in Path(database_path).read_bytes()
    assert db.scalars(select(ReportFile)).all() == []
    result_after = load_stored_result(database, finished_fit_job)
    assert result_after["items"] == result_before["items"]
    assert result_after["students"] == [
        record for record in result_before["students"] if record["student"] != STUDENT_ID
    ]
    assert [
        anonymous_client.get(report_link["url"]).status_code
        for report_link in (deleted_student_link, other_student_link)
    ] == [404, 200]
    assert "a student" in [record["what"] for record in client.get(f"/api{assessment_url}/audit").json()]


def test_running_fit_stores_no_data_for_concurrently_deleted_student(
    client, finished_fit_job, assessment_url, database, db
):
    job = start_fit(client, finished_fit_job["assessment_id"], model="dina", engine="em")
    deletion_status_codes = []

    def delete_student_on_progress(stage, progress_fraction):
        if not deletion_status_codes:
            deletion_status_codes.append(
                client.post(f"/api{assessment_url}/delete-student", json={"student": STUDENT_ID}).status_code
            )

    execution.execute_job(database, claims.claim_next_job(db, "quick"), delete_student_on_progress)
    assert deletion_status_codes == [204]
    assert "a student was deleted" in get_job_status(client, job)["error"]
    assert find_tables_containing(db, STUDENT_ID) == set()


@pytest.mark.parametrize(
    "job_values",
    [
        {"kind": "analysis share", "outcome": {"calls": {STUDENT_ID: 1}}},
        {"state": "failed", "error": f"{STUDENT_ID} has a score of 7."},
    ],
    ids=["a cancelled comparison", "an error message"],
)
def test_delete_student_purges_outcomes_and_errors_of_finished_jobs(
    client, finished_fit_job, assessment_url, db, job_values
):
    db.execute(update(Job).where(Job.kind == "read").values(job_values))
    db.commit()
    client.post(f"/api{assessment_url}/delete-student", json={"student": STUDENT_ID})
    assert find_tables_containing(db, STUDENT_ID) == set()


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("column", "submitted_identifier"),
    [("email", "cy@example.edu"), ("email", "id-cy"), ("name", "Cy Quill")],
)
def test_delete_student_purges_current_and_previous_identifiers(
    client, db, run_jobs, column, submitted_identifier
):
    rows = {"ana": "1,1,0", "bo": "0,1,1", "cy": "0,0,1", "di": "1,0,0"}
    lines = [
        f"id-{identifier},{identifier.title()} Quill,{identifier}@example.edu,{scores}"
        for identifier, scores in rows.items()
    ]
    files = {
        "file": ("r.csv", "\n".join(["id,name,email,Q1,Q2,Q3", *lines])),
        "q": ("q.csv", "item,adding\nQ1,1\nQ2,1\nQ3,1"),
    }
    import_job = client.post("/api/assessments", files=files).json()
    run_jobs()
    assessment_id = get_job_status(client, import_job)["assessment_id"]
    start_fit(client, assessment_id, model="dina", engine="em")
    run_jobs()
    assessment_path = f"/api/assessments/{assessment_id}"
    client.patch(f"{assessment_path}/responses", json={"student_column": column}).raise_for_status()

    client.post(
        f"{assessment_path}/delete-student", json={"student": submitted_identifier}
    ).raise_for_status()

    assert [
        find_tables_containing(db, identifier) for identifier in ("id-cy", "Cy Quill", "cy@example.edu")
    ] == [set()] * 3
    assert {"quizzes", "result_parts"} <= find_tables_containing(db, "id-bo")


def test_delete_unknown_student_returns_404_and_cancels_no_job(client, finished_fit_job, assessment_url):
    job = start_fit(client, finished_fit_job["assessment_id"], model="dina", engine="em")
    assert client.post(f"{assessment_url}/delete-student", data={"student": "nobody"}).status_code == 404
    assert get_job_status(client, job)["state"] == "queued"


def test_delete_assessment_leaves_only_users_credentials_and_audit_rows(
    client, admin, finished_fit_job, assessment_url, create_link, database, db
):
    create_link(STUDENT_ID)
    client.post(f"/api{assessment_url}/shares", json={"email": admin.user.email})
    start_fit(client, finished_fit_job["assessment_id"], model="dina", engine="em")
    claim = claims.claim_next_job(db, "quick")
    assert client.delete(f"/api{assessment_url}").status_code == 204
    execution.execute_job(database, claim, ignore_progress)
    nonempty_tables = {
        table.name
        for table in Base.metadata.sorted_tables
        if db.scalar(select(func.count()).select_from(table))
    }
    assert nonempty_tables == {"users", "credentials", "audit"}
    latest_audit_entry = admin.get("/api/admin/audit").json()[0]
    assert (latest_audit_entry["who"], latest_audit_entry["action"]) == (client.user.email, "deleted")
