"""The databases raise their real errors here. Only the free space of the file system is simulated."""

import errno
import shutil
import tempfile
from pathlib import Path

import pytest
from sqlalchemy import event, inspect, text

from skillsight_server import disk_space, schema
from skillsight_server.models import Assessment
from skillsight_server.web.access import Db, SignedIn

RAISE_DISK_FULL = "LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'"


@pytest.fixture
def fill_disk(monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=0)
    return lambda: monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)


@pytest.fixture
def full_postgres(database, assessment):
    """Inserts into audit and teams, and the readiness query, fail with Postgres's error for a full disk."""
    with database.engine.begin() as connection:
        connection.execute(text(f"CREATE FUNCTION fail() RETURNS trigger {RAISE_DISK_FULL}"))
        for table in ("audit", "teams"):
            connection.execute(text(f"CREATE TRIGGER fail BEFORE INSERT ON {table} EXECUTE FUNCTION fail()"))

    def fail_temporary_file(connection, cursor, statement, parameters, *arguments):
        return (
            "DO 'BEGIN RAISE disk_full; END'" if "generate_series" in statement else statement
        ), parameters

    event.listen(database.engine, "before_cursor_execute", fail_temporary_file, retval=True)


class TestPostgres:
    @pytest.fixture
    def database(self, create_database):
        schema.migrate_database(database := create_database("postgres"))
        return database

    def test_a_full_disk_is_reported_and_allows_deletion(
        self, client, assessment, enqueue_job, run_jobs, db, full_postgres
    ):
        response = client.post("/api/teams", json={"name": "Maths"})
        assert (response.status_code, response.json()["detail"]) == (507, disk_space.DISK_FULL_MESSAGE)
        response = client.get("/ready")
        assert (response.status_code, response.json()["disk_full"]) == (503, True)
        job = enqueue_job("compute_square", operand=2)
        run_jobs()
        db.refresh(job)
        assert (job.state, job.error) == ("failed", disk_space.DISK_FULL_MESSAGE)
        assert client.get(f"/assessments/{assessment.id}/sharing").status_code == 200
        assert client.delete(f"/api/assessments/{assessment.id}").status_code == 204
        assert client.get("/api/assessments").json() == []


@pytest.mark.sqlite_only
def test_a_full_disk_fails_readiness_rejects_jobs_and_releases_the_reserve(client, db, fill_disk):
    reserve_path = db.settings.data_dir / disk_space.RESERVE_FILE_NAME
    disk_space.create_reserve(db)
    assert client.get("/ready").status_code == 200
    assert reserve_path.stat().st_size == disk_space.RESERVE_BYTES
    fill_disk()
    response = client.get("/ready")
    assert (response.status_code, response.json()["disk_full"], reserve_path.exists()) == (503, True, False)
    response = client.post("/api/assessments", data={"pasted": "id,Q1\na,1"})
    assert (response.status_code, response.json()["detail"]) == (507, disk_space.DISK_FULL_MESSAGE)


@pytest.mark.sqlite_only
def test_the_sqlite_full_error_is_reported_on_a_page(app, client):
    @app.post("/grow")
    def grow_database(user: SignedIn, db: Db):
        connection = db.connection().connection.driver_connection
        connection.execute("PRAGMA max_page_count = 1")
        try:
            db.execute(text("UPDATE users SET name = zeroblob(50000000)"))
        finally:
            connection.execute("PRAGMA max_page_count = 4294967294")

    response = client.post("/grow")
    assert response.status_code == 507 and "disk is full" in response.text


@pytest.mark.sqlite_only
def test_a_full_disk_is_reported_when_an_upload_is_spooled(client, monkeypatch):
    def fail_write(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", fail_write)
    assert client.post("/api/assessments", files={"file": ("r.csv", "id,Q1")}).status_code == 507


@pytest.mark.sqlite_only
def test_deletion_on_a_full_disk_uses_a_small_journal_and_overwrites_the_data(
    client, database, db, fill_disk
):
    path, journal_sizes = Path(database.engine.url.database), []
    db.add(assessment := Assessment(owner_id=client.user.id, name="secret-text " * 1_000_000))
    db.add(Assessment(owner_id=client.user.id, name="Kept"))
    db.commit()

    def record_journal_size(connection):
        journal_sizes.extend(journal.stat().st_size for journal in path.parent.glob("*-journal"))

    fill_disk()
    event.listen(database.engine, "commit", record_journal_size)
    with disk_space.limit_deletion_journal(db):
        db.execute(Assessment.__table__.delete().where(Assessment.id == assessment.id))
    event.remove(database.engine, "commit", record_journal_size)
    assert 0 < max(journal_sizes) < 200_000
    assert b"secret-text" not in path.read_bytes()
    assert "zeroed_pages" not in inspect(database.engine).get_table_names()
    assert db.scalar(text("PRAGMA integrity_check")) == "ok"
    assert db.scalar(text("PRAGMA secure_delete")) == 1
    [remaining_assessment] = client.get("/api/assessments").json()
    assert client.delete(f"/api/assessments/{remaining_assessment['id']}").status_code == 204
    assert client.get("/api/assessments").json() == []
