"""No stored value is larger than a chunk, and the release's larger values stay readable."""

import gzip
import io
import random

import pytest
from sqlalchemy import LargeBinary, func, select, update

from skillsight_server import backup, schema
from skillsight_server.models import Base, Quiz, ReportFile, chunks
from tests import fixtures
from tests.support.deployment import load_stored_result

CHUNK_SIZE = 500


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_SIZE", CHUNK_SIZE)


def list_value_sizes(database):
    with database.engine.connect() as connection:
        return {
            table.name: connection.scalars(select(func.length(column))).all()
            for table in Base.metadata.sorted_tables
            for column in table.c
            if isinstance(column.type, LargeBinary)
        }


def test_the_admin_page_counts_every_stored_byte(admin, client, finished_fit_job, run_jobs, database):
    client.post(f"/api/fits/{finished_fit_job['fit_id']}/reports")
    run_jobs()
    sizes = list_value_sizes(database)
    assert all(
        sizes[name] for name in ("quizzes", "result_parts", "result_part_chunks", "report_file_chunks")
    )
    (usage,) = admin.get("/api/admin/status").json()["storage"]
    assert usage["size"] == sum(map(sum, sizes.values()))


def test_values_are_split_at_chunk_size_and_round_trip(
    client, finished_fit_job, run_jobs, database, db, create_database
):
    fit_path = f"/api/fits/{finished_fit_job['fit_id']}"
    client.post(f"{fit_path}/reports")
    client.post(f"{fit_path}/refit", json={})
    queued_sizes = list_value_sizes(database)
    assert queued_sizes["job_file_chunks"] and queued_sizes["quiz_chunks"]
    assert max(size for sizes in queued_sizes.values() for size in sizes) == CHUNK_SIZE
    run_jobs()
    assert not list_value_sizes(database)["job_file_chunks"]
    report = db.scalars(select(ReportFile)).one()
    content = client.get(f"{fit_path}/reports/{report.id}").content
    assert content == report.content and content.rstrip().endswith(b"%%EOF") and len(content) > CHUNK_SIZE

    backup.write_backup(database, file := io.BytesIO())
    backup.restore_backup(target_database := create_database("sqlite"), io.BytesIO(file.getvalue()))
    assert load_stored_result(target_database, finished_fit_job) == load_stored_result(
        database, finished_fit_job
    )


def test_a_replaced_value_leaves_no_old_chunk(finished_fit_job, db):
    quiz = db.scalars(select(Quiz)).one()
    for content in (bytes(range(256)) * 30, b"x" * (CHUNK_SIZE + 1), b""):
        quiz.upload = content
        db.commit()
        db.expire_all()
        assert quiz.upload == content


def test_a_value_of_the_release_above_the_chunk_size_is_backed_up_and_split(create_database, backend):
    content = random.Random(1).randbytes(2**24 + 5000)  # The migration's chunks have 2**24 bytes.
    source_database = create_database(backend)
    schema.migrate_database(source_database, "0001")
    with gzip.open(fixtures.RELEASE_DIRECTORY / "backup.gz", "rt") as lines:
        next(lines)
        backup._insert_rows(source_database, lines)
    with source_database.engine.begin() as connection:
        report_id = connection.scalar(select(ReportFile.id))
        connection.execute(update(ReportFile).filter_by(id=report_id).values(first_chunk=content))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_SIZE", 5_000_000)
        backup.write_backup(source_database, file := io.BytesIO())
    backup.restore_backup(target_database := create_database(backend), io.BytesIO(file.getvalue()))
    with target_database.open_session() as db:
        report = db.get_one(ReportFile, report_id)
        assert (len(report.first_chunk), report.content) == (2**24, content)
