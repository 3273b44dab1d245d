"""skillsight plan"""

from pathlib import Path
from typing import Annotated

import typer

from skillsight.errors import InputError
from skillsight_cli.analysis_common import TableDirectory, emit_analysis_results, parse_analysis_option
from skillsight_cli.flags import AsJson


def plan(
    q: Annotated[
        Path | None, typer.Argument(metavar="[Q]", help="The Q-matrix; strategies needs none.")
    ] = None,
    analysis: Annotated[
        str,
        typer.Option(
            metavar="NAME[;SETTING=VALUE...]", help='plan, study or strategies: "plan;students=25".'
        ),
    ] = "plan",
    as_json: AsJson = False,
    out: TableDirectory = None,
) -> None:
    """Simulate a test before anyone sits it, or run a simulation study."""
    from skillsight.evaluation import get_analysis
    from skillsight.reading import read_q_matrix
    from skillsight_cli.output import create_output_directory, show_progress_bar

    name, settings = parse_analysis_option(analysis)
    if get_analysis(name).input_kind == "result":
        raise InputError(f"The analysis {name} needs a fit. Run it by `skillsight evaluate`.")
    if get_analysis(name).input_kind == "q" and q is None:
        raise InputError(f"The analysis {name} needs a Q-matrix. Give its file.")
    create_output_directory(out)
    with show_progress_bar() as progress:
        analysis_result = get_analysis(name).run(q and read_q_matrix(q)[0], progress, **settings).to_dict()
    emit_analysis_results(analysis_result, {name: analysis_result}, as_json, out)
