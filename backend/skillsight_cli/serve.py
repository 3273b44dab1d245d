"""skillsight serve"""

from typing import Annotated

import typer

from skillsight_cli.installation import DataDir, Port, open_database


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    browser: Annotated[bool, typer.Option(help="Open the sign-in link in a browser.")] = True,
) -> None:
    """Start the web app."""
    from skillsight_cli import web_server

    web_server.run_web_server(open_database(data_dir), host, port, browser)
