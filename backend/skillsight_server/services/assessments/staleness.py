"""Detects results whose inputs have changed since the fit was requested.

`Fit.input_comparison` holds the digests of the inputs at that time (`baseline`), and caches the last
outcome (`changed_inputs`) with the digests for which it is valid (`compared`). Where the digests differ, or
the fit was stored by version 0.1.0 and has none, the fit's dataset is compared with the current one, so
a no-op edit is not reported. Scored results and data above MAX_INLINE_SIZE are compared by digest only.

A scored result also depends on its source fit, which the arguments of its job identify.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from skillsight.data import Dataset, QMatrix
from skillsight.errors import InputError
from skillsight.teaching.sections import find_section_header
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, Quiz
from skillsight_server.services import results
from skillsight_server.services.assessments import quizzes
from skillsight_server.services.assessments.quiz_uploads import get_files
from skillsight_server.services.delegation import sizes
from skillsight_server.services.identity.resolution import TEACHER_HEADER

ChangedInput = Literal["quizzes", "responses", "skills", "roster", "source_fit"]


def record_input_digests(fit: Fit, assessment: Assessment) -> None:
    """Record that `fit` is being made from the current inputs of `assessment`."""
    digests = _compute_input_digests(assessment)
    fit.input_comparison = {"baseline": digests, "compared": digests, "changed_inputs": []}


def get_changed_inputs(db: Session, fit: Fit) -> list[ChangedInput]:
    return list_changed_inputs(db, fit.assessment, [fit])[fit.id]


def list_changed_inputs(
    db: Session, assessment: Assessment, fits: Sequence[Fit]
) -> dict[str, list[ChangedInput]]:
    """The changed inputs of each of the assessment's `fits`, by fit id. Empty for an unfinished fit."""
    digests = _compute_input_digests(assessment)
    load_current_dataset = cache(partial(_load_current_dataset, assessment))

    def compare_inputs(fit: Fit, reader: results.StoredResultReader) -> list[ChangedInput]:
        baseline_digests = (fit.input_comparison or {}).get("baseline")
        data_sizes = (sizes.estimate_data_size(db, subject) for subject in (assessment, reader))
        changed_inputs: list[ChangedInput]
        if (
            baseline_digests == digests
            or reader.metadata["scored"]
            or max(data_sizes) > sizes.MAX_INLINE_SIZE
        ):
            baseline_digests = baseline_digests or digests
            changed_inputs = [name for name in digests if baseline_digests.get(name) != digests[name]]
            if reader.metadata["scored"]:  # Its Q-matrix comes from the calibration.
                changed_inputs = [name for name in changed_inputs if name != "skills"]
        elif isinstance(current_dataset := load_current_dataset(), Dataset):
            question_names = {question.item for question in quizzes.list_questions(assessment)}
            fitted_dataset = results.load_dataset(reader)
            has_roster_edits = (baseline_digests or {}).get("roster") != digests.get("roster")
            is_roster_changed = has_roster_edits and _describe_students(fitted_dataset) != _describe_students(
                current_dataset
            )
            if is_roster_changed and len(fitted_dataset) == len(current_dataset):
                # The roster determines the labels.
                fitted_dataset = replace(fitted_dataset, students=current_dataset.students)
            changed_inputs = _compare_datasets(fitted_dataset, current_dataset, question_names)
            if is_roster_changed:
                changed_inputs.append("roster")
            if "skills" not in changed_inputs and _have_prerequisites_changed(fit):
                changed_inputs.append("skills")
        else:
            changed_inputs = [current_dataset]
        if "quizzes" in changed_inputs:  # The other inputs then differ as a consequence.
            changed_inputs = ["quizzes"]
        fit.input_comparison = {
            "baseline": baseline_digests,
            "compared": digests,
            "changed_inputs": changed_inputs,
        }
        return changed_inputs

    def get_fit_changes(fit: Fit) -> list[ChangedInput]:
        if not assessment.quizzes or (fit.job and fit.job.state != "done"):
            return []
        if fit.input_comparison and fit.input_comparison["compared"] == digests:
            return fit.input_comparison["changed_inputs"]
        reader = results.find_result_reader(db, fit)
        return compare_inputs(fit, reader) if reader else []

    changes_by_fit = {fit.id: list(get_fit_changes(fit)) for fit in fits}
    for fit in fits:
        if _has_source_changed(db, fit):
            changes_by_fit[fit.id].append("source_fit")
    return changes_by_fit


def build_source_snapshot(db: Session, source_fit: Fit) -> dict[str, Any]:
    """Record a digest of the key, import options and tags of `source_fit`, or None if that fit is stale."""
    assessment = source_fit.assessment
    quiz_count = len(assessment.quizzes)
    is_current = get_changed_inputs(db, source_fit) in ([], ["quizzes"])
    return {
        "assessment_id": assessment.id,
        "quiz_count": quiz_count,
        "digest": _compute_source_digest(assessment, quiz_count) if is_current else None,
    }


def _has_source_changed(db: Session, fit: Fit) -> bool:
    """Return whether `fit` was scored against a fit whose key, import options or tags have changed."""
    arguments = fit.job.arguments if fit.job else {}
    source_fit_id = arguments.get("source_fit_id")
    if source_fit_id and (source_fit := db.get(Fit, source_fit_id)):
        changed_inputs = get_changed_inputs(db, source_fit)
        if changed_inputs != ["quizzes"]:
            return bool(changed_inputs)
    # The source fit is deleted, or an added quiz masks its other changes.
    snapshot = arguments.get("source_snapshot")
    if snapshot and (assessment := db.get(Assessment, snapshot["assessment_id"])):
        return snapshot["digest"] != _compute_source_digest(assessment, snapshot["quiz_count"])
    return False


def _compute_source_digest(assessment: Assessment, quiz_count: int) -> str:
    """Hash the import options and tags of the first `quiz_count` quizzes."""
    item_maps = quizzes.map_item_names(assessment)[:quiz_count]
    items = {item for item_map in item_maps for item in item_map.values()}
    tagging = quizzes.get_tagging(assessment)
    rows = [row.model_dump() for row in tagging.rows if row.item in items]
    response_inputs = [_describe_responses(quiz) for quiz in assessment.quizzes[:quiz_count]]
    return compute_json_digest([response_inputs, rows, sorted(tagging.prerequisites)])


def _compute_input_digests(assessment: Assessment) -> dict[ChangedInput, str]:
    tagging = quizzes.get_tagging(assessment)
    # The name and the date of a single quiz change no result.
    schedule = [(quiz.name, quiz.date) for quiz in assessment.quizzes] if assessment.quizzes[1:] else []
    inputs: dict[ChangedInput, object] = {
        "quizzes": [*((quiz.id, quiz.matches) for quiz in assessment.quizzes), *schedule],
        "responses": [_describe_responses(quiz) for quiz in assessment.quizzes],
        "skills": [[row.model_dump() for row in tagging.rows], sorted(tagging.prerequisites)],
    }
    if assessment.roster and assessment.roster.revision:
        inputs["roster"] = assessment.roster.revision
    return {name: compute_json_digest(value) for name, value in inputs.items()}


def _describe_students(data: Dataset) -> list[object]:
    """The fields of `data` that the roster determines."""
    classes = data.roster.get(find_section_header(data) or "")
    return [data.students, data.names or data.students, classes, data.roster.get(TEACHER_HEADER)]


def _describe_responses(quiz: Quiz) -> list[object]:
    """A replaced file has a new id, and the order of the files selects the attempts."""
    return [quiz.choices, [file.id for file in get_files(quiz)]]


def compute_json_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _load_current_dataset(assessment: Assessment) -> Dataset | ChangedInput:
    """Return the current dataset of `assessment`, or the name of the input that is invalid."""
    try:
        return quizzes.build_dataset(assessment)
    except InputError:
        if quizzes.find_unconfirmed_quiz(assessment):
            return "quizzes"
        return (
            "responses"
            if any(quizzes.get_preview(quiz).problems for quiz in assessment.quizzes)
            else "skills"
        )


def _compare_datasets(
    fitted_dataset: Dataset, current_dataset: Dataset, question_names: set[str]
) -> list[ChangedInput]:
    """`question_names` names every current question; `current_dataset` has only the tagged ones."""
    if fitted_dataset.occasions != current_dataset.occasions or (
        current_dataset.occasions and fitted_dataset.occasion_dates != current_dataset.occasion_dates
    ):
        return ["quizzes"]
    changed_inputs: list[ChangedInput] = []
    current_columns = {item: index for index, item in enumerate(current_dataset.q.items)}
    has_same_responses = (
        question_names.issuperset(fitted_dataset.q.items)
        and fitted_dataset.students == current_dataset.students
        and bool(np.all(fitted_dataset.occasion == current_dataset.occasion))
        and all(
            np.array_equal(fitted_dataset.scores[:, index], current_dataset.scores[:, current_columns[item]])
            for index, item in enumerate(fitted_dataset.q.items)
            if item in current_columns
        )
    )
    if not has_same_responses:
        changed_inputs.append("responses")
    if _normalize_q_matrix(fitted_dataset.q, question_names) != _normalize_q_matrix(
        current_dataset.q, question_names
    ):
        changed_inputs.append("skills")
    return changed_inputs


def _normalize_q_matrix(q: QMatrix, items: set[str]) -> set[tuple[object, ...]]:
    """The rows of `items`, independent of their order, of the order of the skills and of unused skills."""
    return {
        (row.item, row.step, row.strategy, row.testlet, skill, level)
        for row in q.rows
        for skill, level in zip(q.skills, row.required_levels, strict=True)
        if level and row.item in items
    }


def _have_prerequisites_changed(fit: Fit) -> bool:
    """False for a fit stored by version 0.1.0, which has no prerequisites in `skill_notes`."""
    if any("after" not in notes for notes in fit.skill_notes.values()):
        return False
    fitted_pairs = {(name, skill) for skill, notes in fit.skill_notes.items() for name in notes["after"]}
    return fitted_pairs != set(quizzes.get_tagging(fit.assessment).prerequisites)
