"""Options and helpers of the commands that use an installation's database."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from skillsight_server.database import Database

DataDir = Annotated[Path | None, typer.Option(help="Where data is kept when there is no Postgres.")]


Port = Annotated[int, typer.Option(help="The web app's port.", min=0, max=65535)]


def open_database(data_dir: Path | None) -> Database:
    from skillsight_server.database import Database
    from skillsight_server.settings import Settings

    return Database(Settings.from_environment(data_dir=data_dir)).verify_connection()
