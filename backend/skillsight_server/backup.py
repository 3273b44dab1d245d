"""Backup, restore, and the import of a standalone SQLite database into a server.

A backup is gzipped JSON lines: a header, one [table, row] per line in foreign key order, then null.
The format is the same for SQLite and Postgres, so either restores into the other.
"""

import base64
import gzip
import json
import math
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Connection, DateTime, Label, LargeBinary, MetaData, Table, func, inspect, select
from sqlalchemy.exc import DatabaseError, IntegrityError

from skillsight.errors import InputError
from skillsight.serialization.versions import check_format_version
from skillsight_server import schema
from skillsight_server.database import SQLITE_FILE_NAME, Database
from skillsight_server.models import Assessment, Base, User, chunks
from skillsight_server.services import accounts

FORMAT = "skillsight backup"
VERSION = 1
TRANSIENT_TABLES = {
    "alembic_version",
    "attempts",
    "mapping_drafts",
    "mapping_draft_chunks",
    "submissions",
    "workers",
}
# Accounts and access grants belong to one installation, so an import omits them.
INSTALLATION_TABLES = TRANSIENT_TABLES | {
    "users",
    "credentials",
    "teams",
    "members",
    "shares",
    "student_links",
    "term_links",
    "saved_mappings",
}


def write_backup(database: Database, file: IO[bytes]) -> Counter[str]:
    """Write a consistent snapshot of `database`, which may be in use. Return the row count of each table."""
    if not (revision := schema.get_current_revision(database)):
        raise InputError("There is no Skillsight data here. Check --data-dir or SKILLSIGHT_DATABASE_URL.")
    row_counts: Counter[str] = Counter()
    with database.engine.connect() as connection, gzip.open(file, "wt", compresslevel=1) as lines:
        is_postgres = connection.dialect.name == "postgresql"
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if is_postgres else "BEGIN"
        )
        print(json.dumps({"format": FORMAT, "version": VERSION, "revision": revision}), file=lines)
        for table, row in _read_rows(connection, _reflect_tables(connection), TRANSIENT_TABLES):
            print(json.dumps([table.name, row], default=_serialize_value), file=lines)
            row_counts[table.name] += 1
        print(json.dumps(None), file=lines)
    return row_counts


def restore_backup(database: Database, file: IO[bytes]) -> Counter[str]:
    """Restore a backup into the unused `database` atomically. Return the row count of each table."""
    try:
        with gzip.open(file, "rt") as lines:
            header = json.loads(next(lines))
            if header["format"] != FORMAT:
                raise ValueError(header["format"])
            check_format_version("backup", header["version"], VERSION)
            _drop_unused_tables(database)
            try:
                schema.migrate_database(database, header["revision"])
                return _insert_rows(database, lines)
            finally:
                schema.migrate_database(database)
    except InputError:
        raise
    except gzip.BadGzipFile, zlib.error, EOFError, StopIteration, ValueError, KeyError, TypeError:
        raise InputError("This is not a whole Skillsight backup, so nothing was restored.") from None


def import_sqlite_assessments(database: Database, sqlite_file: IO[bytes], email: str) -> Counter[str]:
    """Copy the assessments in `sqlite_file` to the user with `email`. Return the row count of each table."""
    with database.open_session() as db:
        owner = accounts.get_user_by_email(db, email)
    row_counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary_directory:
        # Migrate a copy, so that `sqlite_file` stays unchanged.
        with Path(temporary_directory, SQLITE_FILE_NAME).open("wb") as copied_file:
            shutil.copyfileobj(sqlite_file, copied_file)
        source_database = Database(
            database.settings.model_copy(update={"data_dir": Path(temporary_directory), "database_url": None})
        )
        try:
            _prepare_source_database(source_database)
            with (
                source_database.engine.connect() as source_connection,
                database.engine.begin() as target_connection,
            ):
                for table, row in _read_rows(source_connection, Base.metadata, INSTALLATION_TABLES):
                    user_columns = {
                        key.parent.name for key in table.foreign_keys if key.column.table.name == "users"
                    }
                    target_connection.execute(
                        table.insert(), row | dict.fromkeys(user_columns & row.keys(), owner.id)
                    )
                    row_counts[table.name] += 1
        except IntegrityError:
            raise InputError("Some of these assessments are here already, so nothing was copied.") from None
        finally:
            source_database.engine.dispose()
    return row_counts


def _prepare_source_database(source_database: Database) -> None:
    """Migrate `source_database`. Raises InputError unless it has Skillsight data of at most one owner."""
    try:
        revision = schema.get_current_revision(source_database)
    except DatabaseError:
        revision = None
    if not revision:
        raise InputError(
            f"This is not Skillsight's data. Give the {SQLITE_FILE_NAME} in the laptop's data folder."
        )
    schema.migrate_database(source_database)
    with source_database.open_session() as db:
        if db.scalars(select(func.count(Assessment.owner_id.distinct()))).one() > 1:
            raise InputError(
                "This data has several owners. Use `skillsight backup` and `restore`, which keep them."
            )


def _reflect_tables(connection: Connection) -> MetaData:
    """Reflect the existing tables, which may belong to an older revision."""
    tables = MetaData()
    tables.reflect(connection)
    return tables


def _read_rows(
    connection: Connection, tables: MetaData, excluded_tables: set[str]
) -> Iterator[tuple[Table, dict[str, Any]]]:
    for table in tables.sorted_tables:
        if table.name not in excluded_tables:
            for row in _read_table(connection, table):
                yield table, {name: value for name, value in row.items() if value is not None}


def _read_table(connection: Connection, table: Table) -> Iterator[dict[str, Any]]:
    """Read binary values in slices, since those of version 0.1.0 can exceed Postgres's result limit."""
    binary_names = [column.name for column in table.c if isinstance(column.type, LargeBinary)]

    def select_slice(name: str, index: int) -> Label[bytes]:
        start = index * chunks.CHUNK_SIZE + 1
        return func.substr(table.c[name], start, chunks.CHUNK_SIZE, type_=LargeBinary).label(name)

    columns = [select_slice(column.name, 0) if column.name in binary_names else column for column in table.c]
    size_columns = [func.length(table.c[name]).label(f"{name} size") for name in binary_names]
    # Creation order satisfies self-referential foreign keys.
    query = select(*columns, *size_columns).order_by(table.c.get("created_at"))
    for mapping in connection.execute(
        query.execution_options(yield_per=1 if size_columns else 1000)
    ).mappings():
        row = dict(mapping)
        for name in binary_names:
            if (byte_count := row.pop(f"{name} size")) is None:
                continue
            row_conditions = [column == row[column.name] for column in table.primary_key]
            remaining_slices = [
                connection.scalars(select(select_slice(name, index)).where(*row_conditions)).one()
                for index in range(1, math.ceil(byte_count / chunks.CHUNK_SIZE))
            ]
            # SQLite's substr of an empty value is NULL.
            row[name] = b"".join([row[name] or b"", *remaining_slices])
        yield row


def _drop_unused_tables(database: Database) -> None:
    """Drop all tables. Raises InputError if `database` is in use or belongs to another program."""
    with database.engine.begin() as connection:
        if inspect(connection).has_table("users") and (
            connection.scalar(select(func.count(Assessment.id)))
            or connection.scalar(select(func.count(User.email)))
        ):
            raise InputError("This database is in use. Restore into a new database, or a new --data-dir.")
        tables = _reflect_tables(connection)
        if tables.tables and "audit" not in tables.tables:
            raise InputError("This database holds another program's tables. Restore into a new database.")
        tables.drop_all(connection)


def _insert_rows(database: Database, lines: Iterator[str]) -> Counter[str]:
    row_counts: Counter[str] = Counter()
    with database.engine.begin() as connection:
        tables = _reflect_tables(connection).tables
        while entry := json.loads(next(lines)):
            table_name, row = entry
            table = tables[table_name]
            connection.execute(
                table.insert(), {name: _deserialize_value(table, name, row[name]) for name in row}
            )
            row_counts[table.name] += 1
        next(lines, None)  # gzip verifies the checksum at the end of the file.
    return row_counts


def _serialize_value(value: bytes | datetime) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _deserialize_value(table: Table, name: str, value: Any) -> Any:
    if isinstance(table.c[name].type, LargeBinary):
        return base64.b64decode(value)
    return datetime.fromisoformat(value) if isinstance(table.c[name].type, DateTime) else value
