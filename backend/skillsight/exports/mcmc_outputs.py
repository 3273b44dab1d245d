"""Writes MCMC draws, diagnostics and the JAGS model as files."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from skillsight.errors import InputError
from skillsight.estimation.jags.files import build_index_table
from skillsight.exports.spreadsheets import add_convergence_warning, to_csv
from skillsight.model import Model
from skillsight.progress import ProgressCallback
from skillsight.serialization.jsonable import records_to_columns

if TYPE_CHECKING:
    from skillsight.results.result import Result


def build_jags_files(model: Model, file_contents: Mapping[str, str]) -> dict[str, bytes]:
    """The files for standalone JAGS, and key.csv, which maps their indices to names."""
    return {name: text.encode() for name, text in file_contents.items()} | {
        "key.csv": to_csv(build_index_table(model))
    }


def write_jags_files(output_directory: Path, model: Model, file_contents: Mapping[str, str]) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, content in build_jags_files(model, file_contents).items():
        (output_directory / name).write_bytes(content)


def write_mcmc_outputs(result: Result, output_directory: Path, progress: ProgressCallback) -> list[str]:
    """Writes draws.csv, convergence.csv, predictive.csv and jags/. Returns a notice per omitted file."""
    tables = {"draws": result.draws.table(), "convergence": result.draws.summary}
    omission_notices = []
    try:
        if result.model.has_exact_student_likelihood:
            tables["predictive"] = records_to_columns([result.predictive(progress).to_dict()])
        else:
            omission_notices.append(
                "WAIC and LOO are slow for this model. In Python, result.predictive() gives them."
            )
    except InputError as error:
        omission_notices.append(str(error))
    for name, table in tables.items():
        (output_directory / f"{name}.csv").write_bytes(
            to_csv(add_convergence_warning(table, result.estimate.converged))
        )
    try:
        write_jags_files(output_directory / "jags", result.model, result.jags_files())
    except InputError as error:
        omission_notices.append(str(error))
    return omission_notices
