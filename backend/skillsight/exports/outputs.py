"""Writes a result's tables, calibration, figures and reports to an output directory."""

from pathlib import Path

from skillsight.exports.figure_files import write_figures
from skillsight.exports.spreadsheets import (
    MAX_SHEET_ROWS,
    ExportTable,
    add_convergence_warning,
    to_csv,
    to_xlsx,
)
from skillsight.plots.catalogue import list_result_plots
from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Thresholds
from skillsight.results.scoring_result import ScoringResult
from skillsight.serialization.jsonable import records_to_columns
from skillsight.teaching import report_content
from skillsight.teaching.dashboard import build_teaching_tables, needs_common_items
from skillsight.teaching.report_types import ReportContext

MAX_REPORTS = 5_000


def build_result_tables(
    result: ScoringResult, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> dict[str, ExportTable]:
    summary, skills = result.calibration.summary, result.data.q.skills
    class_records = [
        {name: record[name] for name in ("class", "share", "size")}
        | {f"{skill} level": level for skill, level in zip(skills, record["profile"], strict=True)}
        for record in summary["indistinguishable"]
    ]
    priors = [prior | {"items": ", ".join(prior["items"] or ["all"])} for prior in summary["priors"]]
    additional_tables = {
        name: records_to_columns(rows)
        for name, rows in (("indistinguishable", class_records), ("priors", priors))
        if rows
    }
    converged = summary["fit"]["converged"]
    return {
        name: add_convergence_warning(table, converged)
        for name, table in (result.tables(thresholds) | additional_tables).items()
    }


def write_outputs(
    result: ScoringResult, output_directory: Path, title: str, progress: ProgressCallback = ignore_progress
) -> list[str]:
    """Writes the tables, calibration.json, reports.pdf and figures/. Returns notices of omissions."""
    from skillsight.exports import student_reports

    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / "calibration.json").write_text(result.calibration.to_json(), encoding="utf-8")
    write_figures(
        {name: build_figure() for name, build_figure in list_result_plots(result).items()}, output_directory
    )
    converged = result.calibration.summary["fit"]["converged"]
    tables = build_result_tables(result) | {
        name: add_convergence_warning(table, converged)
        for name, table in build_teaching_tables(result).items()
    }
    notices = []
    for table_index, (name, table) in enumerate(tables.items()):
        progress("Writing tables", table_index / len(tables))
        (output_directory / f"{name}.csv").write_bytes(to_csv(table))
    if len(result.data) > MAX_SHEET_ROWS:
        del tables["students"], tables["small_groups"]
        notices.append("The students are more than a workbook holds, so they are in the CSV files alone.")
    (output_directory / "tables.xlsx").write_bytes(to_xlsx(tables))
    if len(set(result.data.students)) > MAX_REPORTS:
        return [
            *notices,
            f"Reports are written for at most {MAX_REPORTS:,} students. For a class's reports, run "
            "`skillsight score` on calibration.json and that class's responses.",
        ]
    context = ReportContext(title, converged=converged, is_linked=not needs_common_items(result))
    current_mastery = None if result.current is None else result.current.mastery
    reports = report_content.build_reports(result.data, result.diagnosis, context, current_mastery)
    (output_directory / "reports.pdf").write_bytes(student_reports.render_combined_pdf(reports, progress))
    return notices
