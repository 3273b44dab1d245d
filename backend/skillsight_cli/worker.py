"""skillsight worker"""

from typing import Annotated

import typer

from skillsight.errors import InputError
from skillsight_cli.installation import DataDir, open_database


def worker(
    data_dir: DataDir = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only tell whether this machine's is alive.")
    ] = False,
) -> None:
    """Run queued jobs for a server."""
    if check:
        import socket

        from skillsight_server.services.operations import list_live_workers

        with open_database(data_dir).open_session() as db:
            if not any(live_worker.host == socket.gethostname() for live_worker in list_live_workers(db)):
                raise InputError("No worker of this machine has reported lately.")
    else:
        from skillsight_worker import pool

        pool.run_worker_pool(open_database(data_dir))
