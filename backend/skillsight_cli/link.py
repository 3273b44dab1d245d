"""skillsight link"""

from typing import Annotated

import typer

from skillsight_cli.installation import DataDir, Port, open_database


def link(
    email: Annotated[
        str | None, typer.Argument(help="Whose password to reset; left out, the local user.")
    ] = None,
    port: Port = 8000,
    data_dir: DataDir = None,
) -> None:
    """Print a one-time link that signs the local user in, or resets a password."""
    from skillsight_server import schema
    from skillsight_server.services import bootstrap

    database = open_database(data_dir)
    schema.migrate_database(database)
    with database.open_session() as db:
        path = bootstrap.create_recovery_link(db, email)
        db.commit()
    typer.echo((database.settings.public_url or f"http://127.0.0.1:{port}") + path)
