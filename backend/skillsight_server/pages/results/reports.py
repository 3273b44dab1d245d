"""Pages that show student reports."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from skillsight_server.pages.results.layout import render_fit
from skillsight_server.services.publishing import linked_reports
from skillsight_server.services.results import reports
from skillsight_server.web.access import Db, LinkedStudent
from skillsight_server.web.rendering import render_page
from skillsight_server.web.result_views import ViewedResult, get_student_report

router = APIRouter()


@router.get("/fits/{fit_id}/student")
def show_student_report(
    request: Request, view: ViewedResult, student: Annotated[str, Query(alias="id")]
) -> Response:
    return render_fit(request, view, "results/student.html", report=get_student_report(view, student))


@router.get("/fits/{fit_id}/reports")
def show_class_reports(request: Request, view: ViewedResult, ready: str = "") -> Response:
    (first_report,) = reports.build_student_reports(view, view.student_indices[:1])
    return render_fit(
        request,
        view,
        "results/reports.html",
        report=first_report,
        files=reports.list_report_files(view),
        ready_file_id=ready,
    )


@router.get("/report/{secret}")
def show_linked_report(request: Request, link: LinkedStudent, db: Db) -> Response:
    return render_page(
        request,
        "results/linked_report.html",
        report=linked_reports.find_linked_report(db, link),
        assessment_name=link.assessment.name,
        no_report_message=linked_reports.NO_REPORT_MESSAGE,
    )
