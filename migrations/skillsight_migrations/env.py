"""Alembic's entry point, for `skillsight migrate` and for `alembic revision --autogenerate`."""

from alembic import context

from skillsight_server.database import Database
from skillsight_server.models import Base
from skillsight_server.settings import Settings

database = context.config.attributes.get("database") or Database(Settings.from_environment())

with database.engine.connect() as connection:
    if connection.dialect.name == "sqlite":
        # SQLite alters a table by copying and dropping it, which would cascade to the rows that refer to it.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        # Servers that start together migrate one after another.
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('skillsight migrations'))")
    context.configure(connection, target_metadata=Base.metadata, render_as_batch=True, transactional_ddl=True)
    context.run_migrations()
    connection.commit()
    connection.invalidate()
