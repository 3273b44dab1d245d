"""The files that are built from a whole result. Those of a large result are built by a job and streamed."""

import io
import zipfile
from typing import Any, Literal

from pydantic_core import to_json

from skillsight.exports import spreadsheets, technical_report
from skillsight.exports.spreadsheets import add_convergence_warning
from skillsight_server.errors import NotFound
from skillsight_server.services import results, sampling
from skillsight_server.services.delegation import delegate_read
from skillsight_server.services.results import StoredResultReader, downloads
from skillsight_server.services.results.view import ResultView
from skillsight_server.services.streaming import Content

TableFormat = Literal["csv", "xlsx"]


@delegate_read
def build_workbook(view: ResultView) -> Content:
    return spreadsheets.to_xlsx(
        downloads.build_tables(view, list(downloads.list_available_tables(view.reader)))
    )


@delegate_read
def build_table_file(view: ResultView, table_name: str, file_format: TableFormat) -> Content:
    return _encode_table(table_name, downloads.build_tables(view, [table_name])[table_name], file_format)


@delegate_read
def build_result_json(view: ResultView) -> Content:
    return to_json(downloads.load_viewed_result(view).to_dict(view.thresholds))


@delegate_read
def build_technical_report(view: ResultView, title: str, findings: dict[str, Any]) -> Content:
    return technical_report.render_pdf(results.load_result(view.reader), title, findings, view.thresholds)


@delegate_read
def build_inputs_zip(reader: StoredResultReader) -> Content:
    scoring_result = results.load_scoring_result(reader)
    return technical_report.build_input_archive(
        scoring_result.data, None if reader.metadata["scored"] else scoring_result.options
    )


@delegate_read
def build_draws_file(
    view: ResultView, table_name: Literal["draws", "convergence"], file_format: TableFormat
) -> Content:
    draws = sampling.load_draws(view.reader)
    table = add_convergence_warning(
        draws.table() if table_name == "draws" else draws.summary, view.has_converged
    )
    return _encode_table(table_name, table, file_format)


@delegate_read
def build_jags_zip(reader: StoredResultReader) -> Content:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip_file:
        for name, content in sampling.generate_jags_files(reader).items():
            zip_file.writestr(name, content)
    return buffer.getvalue()


@delegate_read
def build_jags_file(reader: StoredResultReader, name: str) -> Content:
    if (content := sampling.generate_jags_files(reader).get(name)) is None:
        raise NotFound("The JAGS model has no such file.")
    return content


def _encode_table(name: str, table: spreadsheets.ExportTable, file_format: TableFormat) -> bytes:
    return spreadsheets.to_csv(table) if file_format == "csv" else spreadsheets.to_xlsx({name: table})
