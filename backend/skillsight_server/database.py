"""Engines and sessions for Postgres, or for the SQLite file in the data directory."""

import sqlite3
from typing import Self

from sqlalchemy import URL, Engine, create_engine, event, inspect, orm
from sqlalchemy.exc import DBAPIError

from skillsight.errors import InputError
from skillsight_server import disk_space
from skillsight_server.settings import Settings

POOL_SIZE = 20
SQLITE_FILE_NAME = "skillsight.sqlite"


class Session(orm.Session):
    """A SQLAlchemy session with a `settings` attribute."""

    def __init__(self, database: Database) -> None:
        # Without autoflush nothing is written before the commit, so a long operation holds no lock.
        super().__init__(database.engine, autoflush=False, expire_on_commit=False)
        self.settings = database.settings


class Database:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        if settings.database_url:
            self.engine = _create_postgres_engine(settings.database_url)
        else:
            self.engine = _create_sqlite_engine(settings)

    def open_session(self) -> Session:
        return Session(self)

    def verify_connection(self) -> Self:
        """Return `self`. Raises InputError if the database cannot be opened."""
        try:
            with self.engine.connect() as connection:
                inspect(connection).get_table_names()
        except DBAPIError as error:
            if self.settings.database_url:
                resolution_hint = "Start Postgres, or correct SKILLSIGHT_DATABASE_URL"
            else:
                resolution_hint = "Restore a backup"
            cause = str(error.orig).splitlines()[0]
            raise InputError(f"Cannot open the database: {cause}. {resolution_hint}.") from None
        return self


def _create_postgres_engine(url: str) -> Engine:
    return create_engine(
        url,
        pool_size=POOL_SIZE,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"connect_timeout": 5},
    )


def _create_sqlite_engine(settings: Settings) -> Engine:
    sqlite_path = settings.create_private_file(SQLITE_FILE_NAME)
    # The driver opens an immediate transaction at the first write, so reads are READ COMMITTED, as in
    # Postgres. The default journal mode is used: WAL has a race condition before SQLite 3.51.3.
    engine = create_engine(
        URL.create("sqlite", database=str(sqlite_path)),
        pool_size=POOL_SIZE,
        hide_parameters=True,
        connect_args={"isolation_level": "IMMEDIATE", "timeout": 60},
    )

    @event.listens_for(engine, "connect")
    def configure_connection(connection: sqlite3.Connection, connection_record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")

    event.listen(engine, "checkout", lambda *arguments: disk_space.release_reserve_if_full(sqlite_path))
    return engine
