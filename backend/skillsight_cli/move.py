"""skillsight move"""

from typing import Annotated

import typer

from skillsight_cli.backup import print_row_counts
from skillsight_cli.installation import DataDir, open_database


def move(
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(help="A skillsight.sqlite, or - for standard input.")
    ],
    owner: Annotated[str, typer.Option(help="The email address of the account that gets the data.")],
    data_dir: DataDir = None,
) -> None:
    """Copy a laptop's assessments to an account on this server."""
    from skillsight_server import schema
    from skillsight_server.backup import import_sqlite_assessments

    database = open_database(data_dir)
    schema.migrate_database(database)
    print_row_counts("Copied", import_sqlite_assessments(database, file, owner))
