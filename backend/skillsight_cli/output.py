"""The output of the fitting and scoring commands: the progress bar, JSON and the --out directory."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from skillsight.errors import InputError
from skillsight.fitting.compilation_progress import CompilationCounts, count_compilations
from skillsight.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from skillsight.results.scoring_result import ScoringResult


class _StageColumn(bars.ProgressColumn):
    """The task's stage, or the progress of the compilation that it waits for."""

    def __init__(self, counts: CompilationCounts) -> None:
        super().__init__()
        self._counts = counts

    def render(self, task: bars.Task) -> Text:
        return Text(self._counts.get_stage() or task.description)


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback]:
    """A transient progress bar on stderr, shown only in a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield ignore_progress
        return
    counts = CompilationCounts()
    columns = (
        bars.SpinnerColumn(),
        _StageColumn(counts),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    bar = bars.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with bar, count_compilations(counts):
        # `total` exceeds 1, because TimeElapsedColumn stops once `completed` reaches `total`.
        task = bar.add_task("", total=1.001)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=min(fraction, 1))


def create_output_directory(output_directory: Path | None) -> None:
    """Called before fitting, so that an unwritable path fails early."""
    if output_directory is not None:
        with translate_write_errors(output_directory):
            output_directory.mkdir(parents=True, exist_ok=True)


def emit_result(result: ScoringResult, title: str, as_json: bool, output_directory: Path | None) -> None:
    if as_json:
        sys.stdout.write(json.dumps(result.to_dict(), allow_nan=False) + "\n")
    else:
        from skillsight_cli.terminal import print_result

        print_result(result)
    if output_directory is not None:
        from skillsight.exports.mcmc_outputs import write_mcmc_outputs
        from skillsight.exports.outputs import write_outputs
        from skillsight.results.result import Result

        with show_progress_bar() as progress, translate_write_errors(output_directory):
            omission_notices = write_outputs(result, output_directory, title, progress)
            if isinstance(result, Result) and result.estimate.draws is not None:
                omission_notices += write_mcmc_outputs(result, output_directory, progress)
        print(f"Wrote the results to {output_directory}", *omission_notices, sep="\n", file=sys.stderr)


@contextmanager
def translate_write_errors(output_directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {output_directory}: {error.strerror}. Give --out another folder."
        ) from None
