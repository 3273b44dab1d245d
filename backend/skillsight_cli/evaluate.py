"""skillsight evaluate"""

from pathlib import Path
from typing import Annotated, Any

import typer

import skillsight
from skillsight_cli.analysis_common import TableDirectory, emit_analysis_results, parse_analysis_option
from skillsight_cli.fit import add_fit_flags
from skillsight_cli.flags import AddedFiles, AsJson, QFile, ResponsesFile, list_response_files
from skillsight_cli.read import add_reading_flags

AnalysisOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--analysis",
        metavar="NAME[;SETTING=VALUE...]",
        help='Repeat it for several, such as --analysis m2 --analysis "bootstrap;replications=500". '
        "Left out, all the quick ones. `skillsight analyses` lists them.",
    ),
]


@add_reading_flags
@add_fit_flags
def evaluate(
    responses: ResponsesFile,
    q: QFile,
    analyses: AnalysisOptions = None,
    as_json: AsJson = False,
    out: TableDirectory = None,
    report: Annotated[Path | None, typer.Option(metavar="PDF", help="Write the technical report.")] = None,
    added_files: AddedFiles = None,
    *,
    options: dict[str, Any],
    choices: dict[str, Any],
) -> None:
    """Fit a model and analyse it: its fit, its items, its Q-matrix, and how far to trust it."""
    from skillsight_cli.output import create_output_directory, show_progress_bar, translate_write_errors

    requested_analyses = dict(map(parse_analysis_option, analyses)) if analyses else None
    create_output_directory(out)
    with show_progress_bar() as progress:
        result = skillsight.fit(
            skillsight.load(list_response_files(responses, added_files), q, **choices),
            progress=progress,
            **options,
        )
        evaluation = skillsight.evaluate(result, requested_analyses, progress).to_dict()
    emit_analysis_results(evaluation, evaluation["findings"], as_json, out, result.estimate.converged)
    if report:
        from skillsight.exports import technical_report
        from skillsight.exports.fit_command import format_flags

        reading_flags = format_flags(choices)
        reading_flags += [f"--add-file={path.name}" for path in added_files or ()]
        content = technical_report.render_pdf(
            result, responses.stem, evaluation["findings"], arguments=[responses.name, q.name, *reading_flags]
        )
        with translate_write_errors(report):
            report.write_bytes(content)
