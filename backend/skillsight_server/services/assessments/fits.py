"""Enqueues, lists and deletes fits. A fit job has a copy of the dataset, so later edits do not affect it."""

from dataclasses import replace
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from skillsight.data import Dataset, QMatrix
from skillsight.errors import InputError
from skillsight.fitting import check_fit
from skillsight.options import FitOptions
from skillsight.serialization.dataset import serialize_dataset
from skillsight_server.database import Session
from skillsight_server.models import Assessment, Fit, Job, User
from skillsight_server.queue import enqueueing
from skillsight_server.services import audit, results
from skillsight_server.services.assessments import mapping_drafts, quizzes, staleness
from skillsight_server.services.delegation import delegate_write
from skillsight_server.services.identity.index import copy_index


@delegate_write()
def enqueue_fit(db: Session, user: User, assessment: Assessment, options: FitOptions) -> Fit:
    """Fit the current data. The tagging's prerequisites are the default for `options.hierarchy`."""
    mapping_drafts.delete_assessment_drafts(db, assessment)
    tagging = quizzes.get_tagging(assessment)
    if not options.hierarchy and tagging.prerequisites:
        options = options.replace(hierarchy=tagging.prerequisites)
    skill_notes = {
        skill.name: skill.model_dump(include={"description", "next_step", "id", "after"})
        for skill in tagging.skills
    }
    spec = build_fit_job_spec(db, assessment, quizzes.build_dataset(assessment), options, skill_notes)
    return _enqueue_fit_job(db, user, spec)


@delegate_write()
def enqueue_refit(db: Session, user: User, fit: Fit, q: QMatrix | None = None, **changes: Any) -> Fit:
    """Refit the dataset of `fit`, with the option `changes` or another Q-matrix `q` of the same items."""
    data = results.load_dataset(results.get_result_reader(db, fit))
    if q and q.items != data.q.items:
        raise InputError("The new Q-matrix must have the fit's own items, in the same order.")
    options = FitOptions.from_values(**fit.options | changes)
    spec = build_fit_job_spec(db, fit, replace(data, q=q or data.q), options, fit.skill_notes)
    return _enqueue_fit_job(db, user, spec)


def build_fit_job_spec(
    db: Session, source: Assessment | Fit, data: Dataset, options: FitOptions, skill_notes: dict[str, Any]
) -> enqueueing.JobSpec:
    """Add a new fit to `db`, and return a JobSpec with it as `subject`. Raises InputError if infeasible.

    `source` is the assessment or the earlier fit that `data` comes from.
    """
    assessment = source.assessment if isinstance(source, Fit) else source
    cost = check_fit(data, options, memory_limit=db.settings.job_memory_mb << 20)
    fit = Fit(assessment_id=assessment.id, options=options.model_dump(exclude_defaults=True))
    latest_fit = find_latest_fit(db, assessment)
    fit.skill_notes = skill_notes
    fit.thresholds = latest_fit.thresholds if latest_fit else {}
    copy_index(source, fit)
    if isinstance(source, Fit):
        fit.input_comparison = (
            source.input_comparison if data.q == results.get_result_reader(db, source).q else None
        )
    else:
        staleness.record_input_digests(fit, assessment)
    db.add(fit)
    return enqueueing.JobSpec(
        "fit", {}, cost.seconds, cost.bytes, subject=fit, files={"dataset": serialize_dataset(data)}
    )


def _enqueue_fit_job(db: Session, user: User, spec: enqueueing.JobSpec) -> Fit:
    assert spec.subject
    db.flush()
    enqueueing.enqueue_job(
        db,
        user,
        spec.kind,
        spec.subject,
        seconds=spec.estimated_seconds,
        memory_bytes=spec.estimated_bytes,
        files=spec.files,
    )
    return spec.subject


def list_fits(db: Session, assessment: Assessment) -> list[Fit]:
    """Return the fits of `assessment`, newest first."""
    query = select(Fit).where(Fit.assessment_id == assessment.id).order_by(Fit.created_at.desc())
    return list(db.scalars(query.options(selectinload(Fit.job))))


def find_latest_fit(db: Session, assessment: Assessment) -> Fit | None:
    """Return the newest finished fit. A new fit inherits its thresholds."""
    query = select(Fit).join(Fit.job).where(Fit.assessment_id == assessment.id, Job.state == "done")
    return db.scalar(query.where(Job.parent_id.is_(None)).order_by(Fit.created_at.desc()).limit(1))


def delete_fit(db: Session, user: User, fit: Fit) -> None:
    audit.record_action(db, user, "deleted", fit.assessment, "a fit")
    db.delete(fit)
