"""Creates, lists and renames assessments."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from skillsight.errors import InputError
from skillsight.reading import File, limits
from skillsight.reading.file_alignment import MAX_FILES
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Job, User
from skillsight_server.queue import enqueueing
from skillsight_server.services import visibility

MAX_NAME_LENGTH = 200
BYTES_READ_PER_SECOND = 20e6


def list_assessments(db: Session, user: User) -> list[tuple[Assessment, str | None]]:
    """Return the assessments visible to `user`, newest first, each with its latest finished fit's id."""
    finished_fit_ids = select(Job.fit_id).where(
        Job.assessment_id == Assessment.id,
        Job.kind.in_(["fit", "score"]),
        Job.state == "done",
        Job.parent_id.is_(None),
    )
    latest_fit_id = finished_fit_ids.order_by(Job.created_at.desc()).limit(1).scalar_subquery()
    query = (
        visibility.select_visible_assessments(user)
        .add_columns(latest_fit_id)
        .order_by(Assessment.created_at.desc())
    )
    load_options = map(selectinload, (Assessment.owner, Assessment.quizzes, Assessment.roster))
    return [(assessment, fit_id) for assessment, fit_id in db.execute(query.options(*load_options))]


def get_role(db: Session, user: User, assessment: Assessment) -> visibility.Role:
    if assessment.owner_id == user.id:
        return "owner"
    return "editor" if visibility.has_role(db, user, assessment, "editor") else "viewer"


def rename_assessment(assessment: Assessment, name: str) -> None:
    assessment.name = validate_name(name)


def validate_name(name: str) -> str:
    if not 0 < len(name := " ".join(name.replace("\0", "").split())) <= MAX_NAME_LENGTH:
        raise InputError(f"Give a name of 1 to {MAX_NAME_LENGTH} characters.")
    return name


def enqueue_new_assessment(
    db: Session,
    user: User,
    responses: Sequence[File],
    q_file: File | None,
    name: str,
    mapping: Mapping[str, object] | None = None,
) -> Job:
    """Enqueue a job that creates the assessment, so that a rejected file stores nothing."""
    stem = PurePath(responses[0].name).stem.replace("_", " ").strip() or "Quiz"
    name = name.strip() or stem[:1].upper() + stem[1:MAX_NAME_LENGTH]
    return enqueue_read_job(
        db, user, None, {"name": validate_name(name), **(mapping or {})}, responses, q=q_file
    )


def enqueue_read_job(
    db: Session,
    user: User,
    assessment: Assessment | None,
    arguments: Mapping[str, object],
    responses: Sequence[File] = (),
    **files: File | None,
) -> Job:
    """Parse `responses` and `files` (q or key) in a job, since a corrupt workbook can crash its parser."""
    limits.check_limit("The quiz", len(responses), MAX_FILES, "files", "Export them together.")
    files |= {f"responses{index or ''}": file for index, file in enumerate(responses)}
    uploaded_files = {key: file for key, file in files.items() if file}
    if not uploaded_files:
        raise InputError("Choose a file.")
    # A byte order mark on pasted text bypasses encoding detection.
    contents = {
        key: file.content.encode("utf-8-sig") if isinstance(file.content, str) else file.content
        for key, file in uploaded_files.items()
    }
    for key, content in contents.items():
        limits.check_limit(uploaded_files[key].name, len(content), limits.MAX_BYTES, "bytes")
    job_arguments = {**arguments, "files": {key: file.name for key, file in uploaded_files.items()}}
    seconds = sum(map(len, contents.values())) / BYTES_READ_PER_SECOND
    return enqueueing.enqueue_job(
        db, user, "read", assessment, job_arguments, seconds=seconds, files=contents
    )
