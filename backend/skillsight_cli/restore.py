"""skillsight restore"""

from typing import Annotated

import typer

from skillsight_cli.backup import print_row_counts
from skillsight_cli.installation import DataDir, open_database


def restore(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="A backup, or - for standard input.")],
    data_dir: DataDir = None,
) -> None:
    """Fill a new installation from a backup."""
    from skillsight_server.backup import restore_backup

    print_row_counts("Restored", restore_backup(open_database(data_dir), file))
