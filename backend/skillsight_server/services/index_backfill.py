"""Builds the student indexes of assessments and fits that were stored without them.

Version 0.1.0 recorded only a fit's labels, so their records are inferred from the uploads.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sqlalchemy import or_, select

from skillsight.data import Dataset
from skillsight.errors import InputError
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES
from skillsight.reading.parsed_responses import ParsedResponses
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.database import Database, Session
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment, Fit, Quiz, StoredResult, StudentReportLink
from skillsight_server.services import results
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.identity.aliases import get_names
from skillsight_server.services.identity.index import StudentIndex, build_index, load_index, store_index
from skillsight_server.services.results.search import hash_student_id

log = logging.getLogger(__name__)

_GENERATED_LABEL = re.compile(r"Row (\d+)|.* \(row (\d+)\)", re.DOTALL)


def backfill_database(database: Database) -> None:
    """Index every assessment, in one transaction each, so an interrupted upgrade resumes."""
    is_pending = or_(
        Assessment.quizzes.any() & (~Assessment.student_index.has() | ~Assessment.roster.has()),
        Assessment.id.in_(select(Fit.assessment_id).join(StoredResult).where(~Fit.student_index.has())),
    )
    with database.open_session() as db:
        assessment_ids = db.scalars(select(Assessment.id).where(is_pending)).all()
    for assessment_id in assessment_ids:
        with database.open_session() as db:
            try:
                backfill_assessment(db, lock_assessment(db, assessment_id))
                db.commit()
            except InputError:
                log.warning("assessment %s is unreadable and has no student index", assessment_id)


def backfill_assessment(db: Session, assessment: Assessment) -> None:
    """Build the missing indexes of the locked `assessment` and of its finished fits.

    A fit's index is also rebuilt if it lacks a label. Scoring under another Q-matrix can cause that, by
    reading a different column as the id.
    """
    if assessment.quizzes and (assessment.student_index is None or assessment.roster is None):
        quizzes.rebuild_previews_and_index(assessment)
        for quiz in assessment.quizzes:
            db.expire(quiz)  # The previews and matches stay unchanged.
    for fit in db.scalars(select(Fit).join(StoredResult).where(Fit.assessment_id == assessment.id)).all():
        reader = results.get_result_reader(db, fit)
        if np.isin(
            reader.read_array("ids"), [hash_student_id(label) for label in load_index(fit).labels.values]
        ).all():
            continue
        index, data = load_index(assessment), results.load_dataset(reader)
        fit_index = _infer_fit_index(assessment, index, fit, data)
        store_index(fit, fit_index)
        store_index(assessment, index)  # Its `sources` may have grown.
        names = dict(zip(data.students, data.names or data.students, strict=True))
        for link in db.scalars(select(StudentReportLink).filter_by(fit_id=fit.id)):
            if link.student in names:
                link.student_id = fit_index.get_student_id(link.student)
                link.student_name = names[link.student] or link.student
    db.flush()


def _infer_fit_index(assessment: Assessment, index: StudentIndex, fit: Fit, data: Dataset) -> StudentIndex:
    labels_by_record: dict[int, str] = {}
    for quiz, row_indices in _group_rows_by_quiz(assessment, fit, data):
        earlier_labels = set(data.students[: row_indices[0]]) if quiz.position else set()
        later_by_earlier_label = {
            earlier_label: later_label
            for later_label, earlier_label in quizzes.get_matches(quiz).students.items()
        }
        file_labels = [
            later_by_earlier_label.get(label, label)
            if label in earlier_labels
            else label.removesuffix(f" ({quiz.name})")
            for label in (data.students[row_index] for row_index in row_indices)
        ]
        names = [data.names[row_index] for row_index in row_indices] if data.names else []
        parsed_file = _select_parsed_file(quiz, index, {*file_labels, *names})
        lines_by_label = _map_labels_to_lines(parsed_file, set(file_labels), data)
        first_record_id = int(index.allocate_record_ids(quiz.id, parsed_file.tab, np.zeros(1))[0])
        for row_index, file_label in zip(row_indices, file_labels, strict=True):
            if label_match := _GENERATED_LABEL.fullmatch(file_label):
                line_numbers = [int(label_match[1] or label_match[2])]
            else:
                line_numbers = lines_by_label.get(file_label, [])
            for line_number in line_numbers:
                labels_by_record.setdefault(first_record_id + line_number, data.students[row_index])
    # The remaining students are in no upload, so the fit itself is the source of their records.
    if orphan_labels := sorted(set(data.students) - set(labels_by_record.values())):
        orphan_ids = index.allocate_record_ids(fit.id, None, np.arange(len(orphan_labels)))
        labels_by_record |= zip(orphan_ids.tolist(), orphan_labels, strict=True)
    return build_index(
        index, np.fromiter(labels_by_record, np.int64), Column.from_cells(labels_by_record.values())
    )


def _group_rows_by_quiz(assessment: Assessment, fit: Fit, data: Dataset) -> Iterator[tuple[Quiz, list[int]]]:
    """Yield each quiz that `fit` was made from, with the indices of its rows in `data`."""
    for quiz in assessment.quizzes:
        if data.occasion is None:
            row_indices = np.arange(0 if quiz.position else len(data))
        else:
            if quiz.position:
                names = [quiz.name] if quiz.created_at <= fit.created_at else []
            else:
                names = quiz.preview["occasions"] or list(data.occasions[:1])
            occasion_indices = [number for number, name in enumerate(data.occasions) if name in names]
            row_indices = np.flatnonzero(np.isin(data.occasion, occasion_indices))
        if len(row_indices):
            yield quiz, row_indices.tolist()


def _select_parsed_file(quiz: Quiz, index: StudentIndex, aliases: set[str]) -> ParsedResponses:
    """Return the parsed file that contains the most of `aliases`. Ties resolve to the file in `index`."""

    def rank_sheet(parsed_file: ParsedResponses) -> tuple[int, bool]:
        matched_aliases = {
            value for _, column in _get_id_columns(parsed_file) for value in column.values
        } & aliases
        record_ids = index.allocate_record_ids(quiz.id, parsed_file.tab, parsed_file.line_numbers[:1])
        return len(matched_aliases), bool(np.isin(record_ids, index.record_ids).any())

    return max(deserialize_upload(quiz.upload).sheets, key=rank_sheet)


def _get_id_columns(parsed_file: ParsedResponses) -> list[tuple[str, Column]]:
    """Return the header and cells of each column that could have supplied labels, the full names last."""
    source_columns = [
        source_column for source_column in parsed_file.fields if source_column.role not in IDENTITY_ROLES
    ]
    source_columns = [
        source_column
        for source_column in source_columns
        if source_column.role != "question" or 2 * len(source_column.cells.values) > len(source_column.cells)
    ]
    return [
        *(
            (
                source_column.name,
                source_column.cells.map(str.lower) if source_column.role == "email" else source_column.cells,
            )
            for source_column in parsed_file.find_source_columns("id")
            + parsed_file.find_source_columns("email")
            + source_columns
        ),
        ("", get_names(parsed_file)),
    ]


def _map_labels_to_lines(
    parsed_file: ParsedResponses, labels: set[str], data: Dataset
) -> dict[str, list[int]]:
    # The column that supplied the labels is not in the roster. A row where it is empty uses another alias.
    columns = sorted(
        _get_id_columns(parsed_file),
        key=lambda named_column: (
            len(labels.intersection(named_column[1].values)),
            named_column[0] not in data.roster,
        ),
        reverse=True,
    )
    line_numbers = defaultdict(list)
    for line_number, *cells in zip(
        parsed_file.line_numbers.tolist(), *(column.to_list() for _, column in columns), strict=True
    ):
        line_numbers[cells[0] or next(filter(labels.__contains__, cells), "")].append(line_number)
    return line_numbers
