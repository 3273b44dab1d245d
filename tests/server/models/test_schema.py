import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from skillsight import InputError
from skillsight_server import schema
from skillsight_server.models import Base


def test_migrated_schema_matches_model_metadata(create_database, backend):
    database = create_database(backend)
    schema.migrate_database(database)
    schema.migrate_database(database)
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_sqlite_foreign_keys_are_enabled_after_migration(create_database):
    schema.migrate_database(database := create_database("sqlite"))
    with database.engine.connect() as connection:
        assert connection.scalar(text("PRAGMA foreign_keys")) == 1


def test_migrate_database_raises_when_schema_revision_is_newer(create_database):
    schema.migrate_database(database := create_database("sqlite"))
    with database.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Skillsight"):
        schema.migrate_database(database)


def test_user_deletion_cascades_to_all_owned_tables():
    def has_cascade_from_users(table):
        parent_tables = {key.column.table for key in table.foreign_keys if key.ondelete == "CASCADE"} - {
            table
        }
        return table.name == "users" or any(map(has_cascade_from_users, parent_tables))

    non_cascading_tables = {
        table.name for table in Base.metadata.sorted_tables if not has_cascade_from_users(table)
    }
    assert non_cascading_tables == {"attempts", "audit", "submissions", "workers"}
