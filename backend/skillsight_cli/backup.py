"""skillsight backup"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from skillsight.errors import InputError
from skillsight_cli.installation import DataDir, open_database


def backup(
    file: Annotated[
        Path, typer.Argument(help="The file to write, or - for standard output.", dir_okay=False)
    ],
    data_dir: DataDir = None,
) -> None:
    """Write all data to one file, while the server runs."""
    from skillsight_server.backup import write_backup

    database = open_database(data_dir)
    if file == Path("-"):
        return print_row_counts("Backed up", write_backup(database, sys.stdout.buffer))
    # The atomic rename keeps an existing backup until the new one is complete.
    try:
        with tempfile.TemporaryDirectory(dir=file.parent) as temporary_directory:
            temporary_file = Path(temporary_directory, file.name)
            temporary_file.touch(mode=0o600)
            with temporary_file.open("wb") as stream:
                row_counts = write_backup(database, stream)
                stream.flush()
                os.fsync(stream.fileno())
            temporary_file.replace(file)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
    return print_row_counts("Backed up", row_counts)


def print_row_counts(action: str, row_counts: Counter[str]) -> None:
    typer.echo(
        f"{action}. Assessments: {row_counts['assessments']:,}, fits: {row_counts['fits']:,}.", err=True
    )
