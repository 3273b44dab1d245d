import gzip

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from skillsight import InputError
from skillsight_cli import app as command
from skillsight_server import schema
from skillsight_server.models import Assessment, Base, User
from skillsight_server.queue.enqueueing import JobSpec
from skillsight_server.services import bootstrap
from tests.support.deployment import load_stored_result


def run_cli(database, *arguments, stdin=None):
    settings = database.settings
    environment = {
        "SKILLSIGHT_DATABASE_URL": settings.database_url,
        "SKILLSIGHT_DATA_DIR": str(settings.data_dir),
    }
    return CliRunner().invoke(command, list(map(str, arguments)), stdin, environment, catch_exceptions=False)


def dump_tables(database):
    with database.engine.connect() as connection:
        tables = [table for table in Base.metadata.sorted_tables if table.name != "workers"]
        return {
            table.name: sorted(map(repr, map(tuple, connection.execute(select(table))))) for table in tables
        }


@pytest.fixture
def backup_path(database, finished_fit_job, enqueue_job, tmp_path):
    enqueue_job("collect_values", children=[JobSpec("compute_square", {"operand": 2})])
    run_cli(database, "backup", tmp_path / "backup.gz")
    return tmp_path / "backup.gz"


@pytest.mark.parametrize("target_dialect", ["sqlite", "postgres"])
def test_restore_recreates_all_rows_on_sqlite_and_postgres(
    database, backup_path, create_database, target_dialect
):
    target_database = create_database(target_dialect)
    schema.migrate_database(target_database)
    with target_database.open_session() as db:  # Reproduce a new server's state after first startup.
        bootstrap.create_bootstrap_link(db)
        db.commit()
    assert "Assessments: 1, fits: 1" in run_cli(target_database, "restore", backup_path).stderr
    assert dump_tables(target_database) == dump_tables(database)
    assert backup_path.stat().st_mode & 0o077 == 0


@pytest.mark.sqlite_only
def test_backup_round_trips_through_stdout_and_stdin(database, finished_fit_job, create_database):
    run_cli(
        target_database := create_database("sqlite"),
        "restore",
        "-",
        stdin=run_cli(database, "backup", "-").stdout_bytes,
    )
    assert dump_tables(target_database) == dump_tables(database)


def test_restore_raises_when_database_is_not_empty(database, backup_path):
    initial_contents = dump_tables(database)
    with pytest.raises(InputError, match="in use"):
        run_cli(database, "restore", backup_path)
    assert dump_tables(database) == initial_contents


@pytest.mark.sqlite_only
def test_restore_raises_and_stores_no_rows_when_backup_is_corrupt(backup_path, create_database):
    backup_bytes, target_database = backup_path.read_bytes(), create_database("sqlite")
    schema.migrate_database(target_database)
    lines = gzip.decompress(backup_bytes).splitlines(keepends=True)
    for corrupt_bytes in (
        b"",
        b"student,Q1",
        backup_bytes[:-4],
        backup_bytes[: len(backup_bytes) // 2],
        gzip.compress(b"".join(lines[:-1])),
    ):
        with pytest.raises(InputError, match="not a whole Skillsight backup"):
            run_cli(target_database, "restore", "-", stdin=corrupt_bytes)
        assert not any(dump_tables(target_database).values())


@pytest.mark.sqlite_only
def test_failed_backup_preserves_existing_file(backup_path, create_database):
    initial_contents = backup_path.read_bytes()
    with pytest.raises(InputError, match="no Skillsight data"):
        run_cli(create_database("sqlite"), "backup", backup_path)
    assert backup_path.read_bytes() == initial_contents


@pytest.mark.sqlite_only
def test_move_imports_sqlite_data_for_owner_and_rejects_duplicate_import(
    database, finished_fit_job, create_database
):
    server_database, sqlite_path = create_database("postgres"), database.engine.url.database
    schema.migrate_database(server_database)
    with server_database.open_session() as db:
        db.add(owner := User(name="Bo", email="bo@example.edu"))
        db.commit()
        with pytest.raises(InputError, match="not Skillsight's data"):
            run_cli(server_database, "move", "-", "--owner", owner.email, stdin=b"student,Q1" * 100)
        run_cli(server_database, "move", sqlite_path, "--owner", owner.email)
        with pytest.raises(InputError, match="here already"):
            run_cli(server_database, "move", sqlite_path, "--owner", owner.email)
        assert (
            db.scalars(select(Assessment.owner_id)).all() == db.scalars(select(User.id)).all() == [owner.id]
        )
    assert load_stored_result(server_database, finished_fit_job) == load_stored_result(
        database, finished_fit_job
    )


@pytest.mark.sqlite_only
def test_link_command_prints_password_reset_link(database, client, anonymous_client):
    link = run_cli(database, "link", client.user.email).stdout.strip()
    assert client.user.email in anonymous_client.get(link).text
