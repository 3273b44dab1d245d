"""Reads uploaded files: responses for a new assessment or a quiz, a Q-matrix, a key, a roster or skills."""

from typing import Any

from sqlalchemy import update

from skillsight.errors import InputError
from skillsight.reading import File, TableMapping, Upload, normalize_key_option
from skillsight.reading.file_alignment import combine_uploads
from skillsight.reading.limits import LimitError
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Assessment, MappingDraft, Quiz
from skillsight_server.services.assessments import (
    mappings,
    plain_matches,
    quiz_editing,
    quiz_files,
    quizzes,
    saved_mappings,
    skills,
)
from skillsight_server.services.assessments.mapping_drafts import DRAFT_DELETED_MESSAGE, MappingRequest
from skillsight_server.services.assessments.mappings import MappedSource
from skillsight_server.services.assessments.quiz_editing import EntryChanges, get_quiz_by_id
from skillsight_server.services.assessments.quiz_uploads import store_upload
from skillsight_server.services.course import question_bank
from skillsight_worker.execution import JobContext
from skillsight_worker.tasks import course_lists

type Outcome = dict[str, str | int]


def run_read_job(context: JobContext) -> Outcome:
    job = context.job
    arguments = job.arguments
    context.report_progress("Reading", 0)
    if "draft_id" in arguments:
        return _apply_mapping(context, MappingRequest(**arguments["mapping"]))
    files = {key: File(name, job.files[key].content) for key, name in arguments["files"].items()}
    if "roster" in files:
        return course_lists.import_roster_file(context, files["roster"])
    if "skills" in files:
        return course_lists.import_skill_file(context, files["skills"])
    responses = [file for key, file in files.items() if key.startswith("responses")]
    if responses and "quiz_id" in arguments:
        return _change_files(context, responses)
    if responses:
        return _read_responses(context, responses, files.get("q"))

    assert job.assessment_id
    assessment = lock_assessment(context.db, job.assessment_id)
    # A job queued by version 0.1.0 has the quiz's position.
    quiz = (
        get_quiz_by_id(assessment, arguments["quiz_id"])
        if "quiz_id" in arguments
        else assessment.quizzes[arguments["quiz"]]
    )
    if "q" in files:
        skills.import_q_matrix(assessment, quiz, files["q"])
    else:
        quizzes.update_import_options(assessment, quiz, {"key": normalize_key_option(files["key"])})
    return _build_outcome(quiz)


def _load_sources(context: JobContext, responses: list[File], q_file: File | None) -> list[MappedSource]:
    mapping = TableMapping(**context.job.arguments.get("mapping", {}))
    return [mappings.load_source(context.db, context.job.owner, file, q_file, mapping) for file in responses]


def _change_files(context: JobContext, responses: list[File]) -> Outcome:
    """Adds `responses` to a quiz or, with the job argument `replaced_file_id`, replaces files with them."""
    db = context.db
    job = context.job
    uploads = [source.parse() for source in _load_sources(context, responses, None)]
    assert job.assessment_id
    assessment = lock_assessment(db, job.assessment_id)
    quiz = get_quiz_by_id(assessment, job.arguments["quiz_id"])
    if "replaced_file_id" in job.arguments:
        quiz_files.replace_files(db, job.owner, assessment, quiz, uploads, job.arguments["replaced_file_id"])
    else:
        quiz_files.add_files(db, assessment, quiz, uploads)
    step = plain_matches.advance_quiz(db, assessment, quiz)
    return _build_outcome(quiz) | {"step": step}


def _read_responses(context: JobContext, responses: list[File], q_file: File | None) -> Outcome:
    """With the job argument `review`, stores a `MappingDraft` for a single "plain" or unparseable table."""
    db = context.db
    job = context.job
    arguments = job.arguments
    source, *other_sources = _load_sources(context, responses, q_file)
    if other_sources or not arguments.get("review"):
        upload = combine_uploads([file_source.parse() for file_source in (source, *other_sources)])
        return _advance_quiz(context, _add_quiz(context, job.assessment_id, arguments, upload, source))

    draft = MappingDraft(owner_id=job.owner_id, assessment_id=job.assessment_id, arguments=arguments)
    try:
        upload = source.parse()
        tab = mappings.find_readable_tab(upload, source)
    except InputError as error:
        if isinstance(error, LimitError) or all(len(table.columns) < 2 for table in source.tables):
            raise
        draft.description = mappings.describe_source(source, None, str(error))
        mappings.store_tables(draft, source)
        db.add(draft)
        return {"mapping_id": draft.id}
    if all(parsed_file.kind != "plain" for parsed_file in upload.sheets):
        return _advance_quiz(context, _add_quiz(context, job.assessment_id, arguments, upload, source))
    draft.description = mappings.describe_source(source, tab)
    quiz = _add_quiz(context, job.assessment_id, arguments, upload, source)
    draft.assessment_id, draft.quiz_id = quiz.assessment_id, quiz.id
    mappings.store_tables(draft, source)
    db.add(draft)
    return _advance_quiz(context, quiz) | {"mapping_id": draft.id}


def _apply_mapping(context: JobContext, request: MappingRequest) -> Outcome:
    db = context.db
    job = context.job
    if (draft := db.get(MappingDraft, job.arguments["draft_id"])) is None:
        raise InputError(DRAFT_DELETED_MESSAGE)
    source = mappings.load_draft_source(draft, request)
    upload = source.parse()
    tab = mappings.find_readable_tab(upload, source)
    description = mappings.describe_source(source, tab)

    _lock_draft(context, draft)
    if draft.quiz_id:
        quiz = db.get_one(Quiz, draft.quiz_id)
        quiz.choices = mappings.transfer_import_options(quiz.choices, upload, source.tab)
        store_upload(quiz, upload)
        quizzes.rebuild_previews_and_index(assessment := db.get_one(Assessment, quiz.assessment_id))
        question_bank.tag_known_questions(assessment, quiz)
        job.assessment_id = quiz.assessment_id
    else:
        quiz = _add_quiz(context, draft.assessment_id, draft.arguments, upload, source)
        draft.assessment_id, draft.quiz_id = quiz.assessment_id, quiz.id
        mappings.store_tables(draft, source)
    draft.description = description
    if request.remember:
        saved_mappings.save_mapping(db, job.owner, source.get_selected_table(), request)
    else:
        saved_mappings.delete_mapping(db, job.owner, source.get_selected_table())
    return _build_outcome(quiz) | {"mapping_id": draft.id}


def _lock_draft(context: JobContext, draft: MappingDraft) -> None:
    """Locks and reloads `draft`. While it was parsed, it may have been deleted or have become a quiz."""
    db = context.db
    draft_id = draft.id
    if draft.assessment_id:
        lock_assessment(db, draft.assessment_id)
    statement = update(MappingDraft).filter_by(id=draft_id).values(created_at=MappingDraft.created_at)
    if not db.scalar(statement.returning(MappingDraft.id)):
        raise InputError(DRAFT_DELETED_MESSAGE)
    db.refresh(draft)
    if draft.assessment_id:
        lock_assessment(db, draft.assessment_id)


def _add_quiz(
    context: JobContext,
    assessment_id: str | None,
    arguments: dict[str, Any],
    upload: Upload,
    source: MappedSource,
) -> Quiz:
    """Adds `upload` as a quiz. Creates an assessment if `assessment_id` is None."""
    db = context.db
    job = context.job
    if assessment_id:
        assessment = lock_assessment(db, assessment_id)
    else:
        db.add(assessment := Assessment(owner=job.owner, name=arguments["name"]))
    if "first_name" in arguments and assessment.quizzes:
        quiz_editing.update_quiz(
            db, assessment, assessment.quizzes[0], EntryChanges(name=arguments["first_name"])
        )
    import_options = {"tab": source.tab} if source.tab else {}
    if arguments.get("advance"):
        plain_matches.check_not_uploaded(assessment, upload)
        import_options |= plain_matches.inherit_import_options(assessment, upload)
    quiz = quizzes.add_quiz(assessment, upload, arguments.get("quiz_name"), import_options)
    quiz.date = arguments.get("date") or quiz.date
    if source.q_file:
        skills.import_q_matrix(assessment, quiz, source.q_file)
    else:
        quizzes.rebuild_previews_and_index(assessment)
        question_bank.tag_known_questions(assessment, quiz)
    db.flush()
    job.assessment_id = assessment.id
    return quiz


def _advance_quiz(context: JobContext, quiz: Quiz) -> Outcome:
    if not context.job.arguments.get("advance"):
        return _build_outcome(quiz)
    step = plain_matches.advance_quiz(context.db, context.db.get_one(Assessment, quiz.assessment_id), quiz)
    return _build_outcome(quiz) | {"step": step}


def _build_outcome(quiz: Quiz) -> Outcome:
    return {"assessment_id": quiz.assessment_id, "quiz": quiz.position + 1}
