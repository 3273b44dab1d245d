"""The `skillsight` command. Each command has a module, and defers slow imports to keep start-up fast."""

import sys
from io import TextIOWrapper
from typing import Annotated, cast

import typer

import skillsight
from skillsight.errors import InputError
from skillsight_cli.analyses import analyses
from skillsight_cli.backup import backup
from skillsight_cli.estimate_q import estimate_q
from skillsight_cli.evaluate import evaluate
from skillsight_cli.fit import fit
from skillsight_cli.jags import jags
from skillsight_cli.link import link
from skillsight_cli.migrate import migrate
from skillsight_cli.move import move
from skillsight_cli.plan import plan
from skillsight_cli.read import read
from skillsight_cli.restore import restore
from skillsight_cli.score import score
from skillsight_cli.serve import serve
from skillsight_cli.worker import worker

app = typer.Typer(
    help="Cognitive diagnosis: which skills each student has mastered.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        typer.echo(f"skillsight {skillsight.__version__}")
        raise typer.Exit


@app.callback()
def accept_global_flags(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Declares the flags that precede a command. Each flag is handled by its callback."""


app.command()(read)
app.command()(fit)
app.command()(score)
app.command()(jags)
app.command()(serve)
for analysis in (evaluate, estimate_q, plan, analyses):
    app.command(rich_help_panel="Analysing")(analysis)
for command in (worker, migrate, link, backup, restore, move):
    app.command(rich_help_panel="Running a server")(command)


def main() -> None:
    # Redirected output otherwise has the locale's encoding, which cannot represent every student's name.
    for stream in (sys.stdout, sys.stderr):
        cast(TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except InputError as error:
        typer.echo(error, err=True)
        sys.exit(2)
