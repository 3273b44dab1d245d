"""Database migrations."""

import logging

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import OperationalError

from skillsight.errors import InputError
from skillsight_server.database import Database
from skillsight_server.disk_space import is_disk_full_error
from skillsight_server.services.index_backfill import backfill_database

log = logging.getLogger(__name__)

# The value of SQLite's `user_version` in a file that has been vacuumed with secure_delete on.
VACUUMED_USER_VERSION = 1


def get_head_revision() -> str | None:
    return ScriptDirectory.from_config(_create_alembic_config()).get_current_head()


def get_current_revision(database: Database) -> str | None:
    with database.engine.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


def migrate_database(database: Database, target_revision: str = "head") -> None:
    config = _create_alembic_config()
    known_revisions = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if {get_current_revision(database), target_revision} - {None, "head"} - known_revisions:
        raise InputError("This data was stored by a newer Skillsight. Upgrade Skillsight to open it.")
    config.attributes["database"] = database
    command.upgrade(config, target_revision)
    if target_revision == "head":
        # The backfill reads uploads and results through the services, which need the latest tables.
        backfill_database(database)
        if database.engine.dialect.name == "sqlite":
            _vacuum_sqlite_once(database)


def _create_alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "skillsight_migrations:.")
    return config


def _vacuum_sqlite_once(database: Database) -> None:
    """Rebuild the file, whose unused space may hold copies of rows that a later deletion would not zero.

    After an interruption or on a full disk, the next migration retries.
    """
    with database.engine.connect() as connection:
        if connection.exec_driver_sql("PRAGMA user_version").scalar_one() >= VACUUMED_USER_VERSION:
            return
        try:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql(f"PRAGMA user_version = {VACUUMED_USER_VERSION}")
        except OperationalError as error:
            if not is_disk_full_error(error):
                raise
            log.warning("the disk is too full to vacuum the SQLite file; the next start will retry")
