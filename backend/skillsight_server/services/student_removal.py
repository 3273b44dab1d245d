"""Removes one student's records from an assessment's uploads, roster, fits and links, one file at a time."""

from dataclasses import replace

import numpy as np
from sqlalchemy import delete, select

from skillsight.errors import InputError
from skillsight.reading import Choices
from skillsight.reading.source_rows import remove_rows
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, Quiz, StudentReportLink
from skillsight_server.services import link_revocation, results
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.assessments.quiz_uploads import store_upload
from skillsight_server.services.identity.aliases import StudentRecord, load_records, normalize_name
from skillsight_server.services.identity.index import StudentIndex, load_index, store_index
from skillsight_server.services.identity.lookup import find_student
from skillsight_server.services.identity.notes import redact_notices
from skillsight_server.services.identity.resolution import StudentResolver
from skillsight_server.services.identity.roster import remove_entries
from skillsight_server.services.index_backfill import backfill_assessment


def remove_student(db: Session, assessment: Assessment, alias: str, source_fit: Fit | None) -> None:
    """`assessment` must be locked and have no active job. With `source_fit`, `alias` is a label of it."""
    backfill_assessment(db, assessment)
    index = load_index(assessment)
    fits = db.scalars(select(Fit).where(Fit.assessment_id == assessment.id)).all()
    student_records = find_student(
        load_records(db, assessment, index, fits), index, fits, alias.strip(), source_fit
    )
    record_ids = np.array([record.record_id for record in student_records])

    resolver = StudentResolver(assessment)
    for quiz in assessment.quizzes:
        _remove_from_quiz(quiz, resolver, index, student_records, record_ids)
    student_ids = {record.student_id for record in student_records}
    remove_entries(assessment, student_ids)
    link_revocation.erase_links(db, assessment, student_ids, set(record_ids.tolist()))
    quizzes.rebuild_previews_and_index(assessment)
    if assessment.tagging:
        notices = redact_notices(assessment.tagging.get("notices", ()), student_records)
        assessment.tagging = assessment.tagging | {"notices": list(notices)}
    for fit in fits:
        _remove_from_fit(db, fit, student_records, record_ids)


def _remove_from_quiz(
    quiz: Quiz,
    resolver: StudentResolver,
    index: StudentIndex,
    student_records: list[StudentRecord],
    record_ids: np.ndarray,
) -> None:
    upload = deserialize_upload(quiz.upload)
    file_responses = upload.read_responses(Choices(**quiz.choices))
    rows = file_responses.source_rows
    responses = resolver.relabel_students(quiz, file_responses)
    labels = responses.source_rows.labels.take(
        np.isin(index.allocate_record_ids(quiz.id, rows.tab, rows.line_numbers), record_ids)
    )
    if set(responses.students) <= set(labels.values):
        raise InputError(f"This is the only student in {quiz.name}. Remove that, or the assessment.")

    aliases = " ".join(f"{record.name} {record.primary_id.partition('@')[0]}" for record in student_records)
    name_words = {word for word in normalize_name(aliases).split() if len(word) > 2}
    parsed_files = []
    for parsed_file in upload.sheets:
        is_removed = np.isin(
            index.allocate_record_ids(quiz.id, parsed_file.tab, parsed_file.row_keys), record_ids
        )
        retained_data = remove_rows(parsed_file, is_removed, rows) if is_removed.any() else parsed_file
        # A make-up file may be named after its student.
        has_name = name_words & set(normalize_name(parsed_file.source.replace("_", " ")).split())
        source = parsed_file.file_label.capitalize() if has_name else parsed_file.source
        parsed_files.append(
            replace(
                retained_data, source=source, notices=redact_notices(parsed_file.notices, student_records)
            )
        )
    store_upload(quiz, replace(upload, sheets=tuple(parsed_files)))
    if quiz.matches:
        pairs = quizzes.get_matches(quiz).students.items()
        remaining_pairs = {
            later_label: earlier_label
            for later_label, earlier_label in pairs
            if later_label not in labels.values
        }
        quiz.matches = quiz.matches | {"students": remaining_pairs}


def _remove_from_fit(
    db: Session, fit: Fit, student_records: list[StudentRecord], record_ids: np.ndarray
) -> None:
    """Remove every row that maps to any of `record_ids`. Storing the result drops its report files."""
    index = load_index(fit)
    labels = set(index.get_labels(record_ids))
    if labels:
        student_ids = [index.get_student_id(label) for label in labels]
        db.execute(
            delete(StudentReportLink).where(
                StudentReportLink.fit_id == fit.id, StudentReportLink.student_id.in_(student_ids)
            )
        )
        store_index(fit, index.remove_labels(labels))
    if (reader := results.find_result_reader(db, fit)) is None:
        return
    student_count = sum(reader.find_student_index(label) is not None for label in labels)
    notices = tuple(reader.summary["notices"])
    if student_count == reader.student_count:
        db.delete(fit)
    elif student_count or redact_notices(notices, student_records) != notices:
        result = results.load_scoring_result(reader)
        retained_data = result.drop_rows(
            [row for row, label in enumerate(result.data.students) if label in labels]
        )
        retained_data.data = replace(
            retained_data.data, notices=redact_notices(result.data.notices, student_records)
        )
        results.store_result(db, fit, retained_data)
    db.flush()
