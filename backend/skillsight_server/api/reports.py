"""API routes for student reports and for table and calibration downloads."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel

from skillsight.exports import spreadsheets, student_reports
from skillsight.teaching.report_types import Report
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.errors import NotFound
from skillsight_server.services import download_files, results
from skillsight_server.services.publishing import linked_reports
from skillsight_server.services.results import downloads, reports
from skillsight_server.services.results.view import ResultView
from skillsight_server.services.streaming import open_stream
from skillsight_server.web.access import Db, LinkedStudent, SignedIn
from skillsight_server.web.result_views import (
    ViewedResult,
    build_attachment,
    build_file_name,
    get_student_report,
    record_export,
)

router = APIRouter(tags=["reports and downloads"])

StudentId = Annotated[str, Query(alias="id", description="The student's id in the responses.")]


class ReportFileOutline(BaseModel):
    id: str
    label: str
    format: reports.ReportFormat
    students: int


class TableOutline(BaseModel):
    name: str
    title: str
    description: str


@router.get("/fits/{fit_id}/student")
def read_report(view: ViewedResult, student: StudentId) -> Report:
    """What one student's report says."""
    return get_student_report(view, student)


@router.get("/fits/{fit_id}/student.pdf", response_class=Response)
def download_report(view: ViewedResult, user: SignedIn, student: StudentId) -> Response:
    return record_export(view, user, "one report", _build_pdf_attachment(get_student_report(view, student)))


@router.get("/report/{secret}")
def read_own_report(link: LinkedStudent, db: Db) -> Report:
    """For the holder of a student's link."""
    if report := linked_reports.find_linked_report(db, link):
        return report
    raise NotFound(linked_reports.NO_REPORT_MESSAGE)


@router.get("/report/{secret}/pdf", response_class=Response)
def download_own_report(link: LinkedStudent, db: Db) -> Response:
    return _build_pdf_attachment(read_own_report(link, db))


@router.post("/fits/{fit_id}/reports", status_code=202)
def make_reports(
    view: ViewedResult,
    user: SignedIn,
    db: Db,
    format: Annotated[reports.ReportFormat, Form()] = "pdf",
    class_name: Annotated[str, Form(alias="class")] = "",
    occasion: Annotated[str, Form()] = "",
) -> JobStatus:
    """One PDF for the class, or a zip with one for each student. The job's outcome names the `file`."""
    view = replace(view, class_name=class_name or view.class_name, occasion=occasion or view.occasion)
    return build_job_status(db, reports.enqueue_reports_job(view, user, format))


@router.get("/fits/{fit_id}/reports")
def list_report_files(view: ViewedResult) -> list[ReportFileOutline]:
    return [
        ReportFileOutline.model_validate(file, from_attributes=True)
        for file in reports.list_report_files(view)
    ]


@router.get("/fits/{fit_id}/reports/{file_id}", response_class=Response)
def download_report_file(view: ViewedResult, user: SignedIn, file_id: str) -> Response:
    file = next((file for file in reports.list_report_files(view) if file.id == file_id), None)
    if file is None:
        raise NotFound("These reports are no longer kept. Make them again.")
    name = build_file_name(view, f"reports, {file.label}", file.format)
    content = open_stream(view.reader.db, file)
    return record_export(
        view, user, "class reports", build_attachment(content, name, f"application/{file.format}")
    )


@router.get("/fits/{fit_id}/tables")
def list_tables(view: ViewedResult) -> list[TableOutline]:
    tables = downloads.list_available_tables(view.reader)
    return [
        TableOutline(name=name, title=table.title, description=table.description)
        for name, table in tables.items()
    ]


@router.get("/fits/{fit_id}/tables.xlsx", response_class=Response)
def download_workbook(view: ViewedResult, user: SignedIn) -> Response:
    """Every table, a sheet each."""
    content = download_files.build_workbook(view)
    file = build_attachment(
        content, _build_table_file_name(view, "tables", "xlsx"), spreadsheets.MEDIA_TYPES["xlsx"]
    )
    return record_export(view, user, "all tables", file)


@router.get("/fits/{fit_id}/tables/{table}.{format}", response_class=Response)
def download_table(
    view: ViewedResult, user: SignedIn, table: str, format: Literal["csv", "xlsx"]
) -> Response:
    if table not in downloads.list_available_tables(view.reader):
        raise NotFound("This fit has no such table.")
    content = download_files.build_table_file(view, table, format)
    file = build_attachment(
        content, _build_table_file_name(view, table, format), spreadsheets.MEDIA_TYPES[format]
    )
    return record_export(view, user, f"the table {table}", file)


@router.get("/fits/{fit_id}/calibration.json", response_class=Response)
def download_calibration(view: ViewedResult, user: SignedIn) -> Response:
    """The fit without its students, for scoring new ones."""
    file = build_attachment(
        results.read_calibration_json(view.reader),
        build_file_name(view, "calibration", "json"),
        "application/json",
    )
    return record_export(view, user, "the calibration", file)


def _build_table_file_name(view: ResultView, table: str, suffix: str) -> str:
    is_filtered = view.class_name and table in ("tables", *downloads.CLASS_TABLES)
    return build_file_name(view, f"{table}, {view.class_name}" if is_filtered else table, suffix)


def _build_pdf_attachment(report: Report) -> Response:
    return build_attachment(
        student_reports.render_report(report),
        f"{student_reports.sanitize_file_stem(report['name'])}.pdf",
        "application/pdf",
    )
