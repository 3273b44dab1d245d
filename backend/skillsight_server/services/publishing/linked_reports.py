"""Builds the report that a student link shows."""

import numpy as np

from skillsight.teaching.report_types import Report
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import StudentReportLink, TermLink
from skillsight_server.services import link_access, results
from skillsight_server.services.identity.index import load_index
from skillsight_server.services.identity.snapshots import (
    SnapshotResolver,
    build_fit_snapshots,
    get_link_snapshot,
)
from skillsight_server.services.publishing import publications
from skillsight_server.services.results import reports
from skillsight_server.services.results.view import ResultView, get_thresholds

NO_REPORT_MESSAGE = (
    "Your report is not ready yet. Keep this link: it will show here when your teacher shares it."
)


def find_linked_report(db: Session, link: StudentReportLink | TermLink) -> Report | None:
    """Return None if no fit is published, or if no report resolves to the student of `link`."""
    if isinstance(link, StudentReportLink):
        view = ResultView(link.fit, results.get_result_reader(db, link.fit), get_thresholds(link.fit))
        return reports.find_student_report(view, link.student)
    resolver = SnapshotResolver(db, link.assessment)
    if (student := resolver.resolve_student(get_link_snapshot(link))) is None:
        raise NotFound(link_access.INVALID_LINK_MESSAGE)
    if (publication := publications.find_publication(db, link.assessment)) is None:
        return None
    fit = publication.fit
    view = ResultView(fit, results.get_result_reader(db, fit), get_thresholds(fit))
    student_index = load_index(fit)
    (current_snapshot,) = resolver.create_snapshots([student])
    is_candidate = np.isin(student_index.record_ids, current_snapshot.record_ids) | (
        student_index.student_ids == student.student_id
    )
    reports_by_label = {
        label: report
        for label in student_index.labels.take(is_candidate).values
        if (report := reports.find_student_report(view, label))
    }
    snapshots = build_fit_snapshots(
        student_index, {label: report["name"] for label, report in reports_by_label.items()}
    )

    def rank_label(label: str) -> tuple[bool, bool, int]:
        """If two students were paired after the fit, rank the original student of `link` highest."""
        student_id, record_ids, _ = snapshots[label]
        return not set(record_ids).isdisjoint(link.record_ids), student_id == link.student_id, len(record_ids)

    labels = [label for label in snapshots if resolver.resolve_student(snapshots[label]) is student]
    if not labels:
        return None
    report = reports_by_label[max(labels, key=rank_label)]
    report["title"] += f" · as of {publications.describe_publication(db, publication).as_of_text}"
    return report
