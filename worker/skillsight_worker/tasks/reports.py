"""Renders the student reports of a class."""

from skillsight.exports import student_reports
from skillsight.results.diagnosis import Thresholds
from skillsight_server.models import Fit, ReportFile
from skillsight_server.services import results
from skillsight_server.services.results import reports
from skillsight_server.services.results.view import ResultView
from skillsight_worker.execution import JobContext

MAX_REPORT_FILES = 12


def run_reports_job(context: JobContext) -> dict[str, str]:
    db = context.db
    arguments = context.job.arguments
    fit = db.get_one(Fit, context.job.fit_id)
    view = ResultView(
        fit,
        results.get_result_reader(db, fit),
        Thresholds(**arguments["cuts"]),
        arguments["class"],
        arguments["occasion"],
    )
    render_reports = (
        student_reports.render_combined_pdf
        if arguments["format"] == "pdf"
        else student_reports.render_report_archive
    )
    file = ReportFile(
        result_id=view.reader.id,
        label=", ".join(filter(None, [view.class_name or "All students", view.occasion])),
        format=arguments["format"],
        students=len(view.student_indices),
        content=render_reports(
            reports.build_student_reports(view, view.student_indices), context.report_progress
        ),
    )
    for rank, earlier_file in enumerate(reports.list_report_files(view), 1):
        if rank >= MAX_REPORT_FILES or (earlier_file.label, earlier_file.format) == (file.label, file.format):
            db.delete(earlier_file)
    db.add(file)
    return {"file": file.id}
