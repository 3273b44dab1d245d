"""Builds labels for the options and inputs that differ between the fits of an assessment."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import select

from skillsight.fitting.labels import describe_differences, describe_item_models
from skillsight.options import FitOptions
from skillsight_server.database import Session
from skillsight_server.models import Fit, StoredResult

METHOD_OPTIONS = ("model", "structure", "engine")
_DEFAULT_OPTIONS = FitOptions().model_dump(exclude={"threads"})  # The thread count changes no result.


def label_differences(
    db: Session, fits: Sequence[Fit], exclude: Collection[str] = ()
) -> dict[str, list[str]]:
    """Return labels such as "weight: w" and "skills: version 2", by fit id.

    The options in `exclude` get no label, except for a per-item `model`.
    """
    query = select(StoredResult.fit_id, StoredResult.header["q"])
    q_by_fit = dict(db.execute(query.where(StoredResult.fit_id.in_([fit.id for fit in fits]))).all())
    fits_by_assessment = defaultdict(list)
    for fit in sorted(fits, key=lambda fit: fit.created_at):
        fits_by_assessment[fit.assessment_id].append(fit)
    labels = {}
    for assessment_fits in fits_by_assessment.values():
        skill_versions = _label_versions("skills", [q_by_fit.get(fit.id) for fit in assessment_fits])
        response_versions = _label_versions(
            "responses", [_get_scores_checksum(fit) for fit in assessment_fits]
        )
        differences = describe_differences([_get_options(fit, exclude) for fit in assessment_fits])
        for fit, options, *versions in zip(
            assessment_fits, differences, skill_versions, response_versions, strict=True
        ):
            labels[fit.id] = [label for label in (*versions, _label_item_models(fit), *options) if label]
    return labels


def _get_options(fit: Fit, exclude: Collection[str]) -> dict[str, Any]:
    options = {name: fit.options.get(name, default) for name, default in _DEFAULT_OPTIONS.items()}
    if not isinstance(options["model"], str):
        options["model"] = "by item"
    return {name: value for name, value in options.items() if name not in exclude}


def _label_item_models(fit: Fit) -> str:
    models = fit.options.get("model", "auto")
    if isinstance(models, list):
        models = {f"item {position}": model for position, model in enumerate(models, 1)}
    return describe_item_models(models) if isinstance(models, dict) else ""


def _get_scores_checksum(fit: Fit) -> int | None:
    return (fit.job.outcome or {}).get("scores_checksum") if fit.job else None


def _label_versions(name: str, values: Sequence[Any]) -> list[str]:
    """Number the distinct `values` by first occurrence, if there are several. None gets an empty label."""
    versions: list[Any] = []
    for value in values:
        if value is not None and value not in versions:
            versions.append(value)
    return [
        f"{name}: version {versions.index(value) + 1}" if value is not None and len(versions) > 1 else ""
        for value in values
    ]
