"""Builds a single student's report, and enqueues the job that renders a section's."""

from typing import Literal

import numpy as np
from sqlalchemy import select

from skillsight.errors import InputError
from skillsight.exports.outputs import MAX_REPORTS
from skillsight.teaching import report_content
from skillsight.teaching.report_types import Report
from skillsight_server.models import Job, ReportFile, User
from skillsight_server.queue import enqueueing
from skillsight_server.services.results import quantization
from skillsight_server.services.results.view import ResultView, serialize_thresholds

ReportFormat = Literal["pdf", "zip"]
SECONDS_PER_REPORT = {"pdf": 0.008, "zip": 0.016}


def build_student_reports(view: ResultView, student_indices: np.ndarray) -> list[Report]:
    current_mastery = None
    if view.is_cumulative:
        codes = view.reader.read_quantized_probabilities(None)[:, student_indices].T
        current_mastery = quantization.restore_probabilities(codes, np.float64)
    return report_content.build_reports(
        *view.reader.read_rows(student_indices), view.report_context, current_mastery
    )


def find_student_report(view: ResultView, student: str) -> Report | None:
    student_index = view.reader.find_student_index(student)
    return None if student_index is None else build_student_reports(view, np.array([student_index]))[0]


def enqueue_reports_job(view: ResultView, user: User, format: ReportFormat) -> Job:
    """Enqueues the reports of the students of `view`. The job's outcome names the `file`."""
    if (report_count := len(view.student_indices)) > MAX_REPORTS:
        raise InputError(
            f"That is {report_count:,} reports, and one file holds at most {MAX_REPORTS:,}. "
            "Choose one class, or score one class's responses against this fit."
        )
    arguments = {
        "format": format,
        "class": view.class_name,
        "occasion": view.occasion,
        "cuts": serialize_thresholds(view.thresholds),
    }
    return enqueueing.enqueue_job(
        view.reader.db,
        user,
        "reports",
        view.fit,
        arguments,
        seconds=report_count * SECONDS_PER_REPORT[format],
    )


def list_report_files(view: ResultView) -> list[ReportFile]:
    """Newest first."""
    query = select(ReportFile).where(ReportFile.result_id == view.reader.id)
    return list(view.reader.db.scalars(query.order_by(ReportFile.created_at.desc())))
