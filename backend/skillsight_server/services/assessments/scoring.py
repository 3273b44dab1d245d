"""Scores the students of an assessment against an earlier fit, without refitting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from skillsight.errors import InputError
from skillsight.reading import Choices, File, read_retest
from skillsight.serialization.upload import deserialize_upload
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment, Fit, Job, StoredResult, User
from skillsight_server.queue import enqueueing
from skillsight_server.services import results, visibility
from skillsight_server.services.assessments import quizzes, skills, staleness
from skillsight_server.services.assessments.marking_recovery import recover_markings
from skillsight_server.services.assessments.tagging import Tagging
from skillsight_server.services.identity.index import StudentIndex, build_index, load_index
from skillsight_server.services.identity.resolution import StudentResolver

if TYPE_CHECKING:
    from skillsight.results.calibration import Calibration
    from skillsight.results.scoring_result import ScoringResult

STUDENTS_PER_SECOND = 20_000
MAX_LISTED_FITS = 200


def list_finished_fits(db: Session, user: User) -> list[Fit]:
    """Return the newest finished fits that are visible to `user`."""
    query = visibility.select_visible_fits(user).where(Fit.id.in_(select(StoredResult.fit_id)))
    query = query.order_by(Fit.created_at.desc()).limit(MAX_LISTED_FITS)
    return list(db.scalars(query.options(selectinload(Fit.assessment))))


def enqueue_score_job(
    db: Session,
    user: User,
    assessment: Assessment,
    fit_id: str,
    calibration: File | None,
    by_name: bool,
    partial: bool | None = None,
) -> Job:
    """Enqueue scoring against `calibration` or, if it is None, against the fit `fit_id`.

    The job creates the new fit, so a rejected request stores nothing.
    """
    if len(assessment.quizzes) > 1:
        raise InputError("This assessment has several quizzes. Upload the one to score as a new assessment.")
    arguments: dict[str, Any] = {"by_name": by_name, "partial": partial, "skill_notes": {}, "cuts": {}}
    if calibration:
        content = calibration.content
    elif not fit_id:
        raise InputError("Choose an earlier fit, or a calibration file.")
    elif source_fit := db.scalar(visibility.select_visible_fits(user).where(Fit.id == fit_id)):
        content = results.read_calibration_json(results.get_result_reader(db, source_fit))
        arguments |= {
            "source_fit_id": source_fit.id,
            "skill_notes": source_fit.skill_notes,
            "cuts": source_fit.thresholds,
        }
        arguments["source_snapshot"] = staleness.build_source_snapshot(db, source_fit)
    else:
        raise NotFound
    assert isinstance(content, bytes)
    seconds = 1 + assessment.quizzes[0].students / STUDENTS_PER_SECOND
    return enqueueing.enqueue_job(
        db, user, "score", assessment, arguments, seconds=seconds, files={"calibration": content}
    )


def score_assessment(
    db: Session, assessment: Assessment, calibration: Calibration, arguments: Mapping[str, Any]
) -> tuple[ScoringResult, StudentIndex]:
    """Score with the `arguments` of `enqueue_score_job`. An untagged assessment gets the fit's tags."""
    source_fit_id = arguments.get("source_fit_id")
    if calibration.markings is None and source_fit_id and (source_fit := db.get(Fit, source_fit_id)):
        calibration = replace(calibration, markings=recover_markings(db, source_fit))
    quiz = assessment.quizzes[0]
    q = calibration.q
    labels = {} if arguments["by_name"] else calibration.labels
    upload = deserialize_upload(quiz.upload)
    import_options = Choices(**quiz.choices)
    responses = read_retest(upload, import_options, q, labels, calibration.markings, arguments.get("partial"))
    resolver = StudentResolver(assessment)
    responses = resolver.relabel_students(quiz, responses)
    data = resolver.complete_classes(responses.dataset())
    # Inherited options such as `repeats` can label the students differently from the assessment's index.
    index = load_index(assessment)
    rows = responses.source_rows
    record_ids = index.allocate_record_ids(quiz.id, rows.tab, rows.line_numbers)
    scoring_result = calibration.score_dataset(data, responses.single_occasion_name)
    student_index = build_index(index, record_ids, rows.labels)
    # Checked again under the lock, since a user may have saved tags while this job ran.
    if not assessment.tagging and not lock_assessment(db, assessment.id).tagging:
        source_items = {name: item for item, name in responses.headings.items()}
        items = (question.item for question in quizzes.list_questions(assessment))
        tagging = Tagging.from_q_matrix(q).select_items({name: source_items.get(name, "") for name in items})
        skills.save_tagging(assessment, tagging)
    return scoring_result, student_index
