"""skillsight jags"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import skillsight
from skillsight.options import FitOptions
from skillsight_cli.fit import add_fit_flags
from skillsight_cli.flags import AddedFiles, QFile, ResponsesFile, list_response_files
from skillsight_cli.read import add_reading_flags


@add_reading_flags
@add_fit_flags
def jags(
    responses: ResponsesFile,
    q: QFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the code, data, starts and script here.")
    ] = None,
    added_files: AddedFiles = None,
    *,
    options: dict[str, Any],
    choices: dict[str, Any],
) -> None:
    """Print a model's JAGS code, without fitting it."""
    from skillsight.estimation.jags.files import generate_files, generate_model_code
    from skillsight.estimation.plan import plan_fit
    from skillsight.exports.mcmc_outputs import write_jags_files
    from skillsight_cli.output import translate_write_errors

    # The engines "mcmc" and "jags" use the same model, and "mcmc" does not require pyjags.
    plan = plan_fit(
        skillsight.load(list_response_files(responses, added_files), q, **choices),
        FitOptions.from_values(**options | {"engine": "mcmc"}),
    )
    sys.stdout.write(generate_model_code(plan.model, plan.encoded, plan.options))
    if out is not None:
        with translate_write_errors(out):
            write_jags_files(out, plan.model, generate_files(plan.model, plan.encoded, plan.options, None))
        print(f"Wrote the files to {out}. In that folder, run: jags run.cmd", file=sys.stderr)
