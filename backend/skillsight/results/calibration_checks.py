"""Validates a calibration that was read from a file."""

import json
from typing import Any

import numpy as np

from skillsight.errors import InputError
from skillsight.model import Model, Parameters
from skillsight.model.parameters import ABSENT
from skillsight.results.transitions import (
    DIFFERENCE_LABELS,
    ESTIMATE_SUFFIXES,
    TRANSITION_ESTIMATES,
    TRANSITION_LABELS,
)
from skillsight.serialization.parameters import serialize_parameters

_TOLERANCE = 1e-4
# Far above any estimate on a logit scale, and low enough that no product overflows.
_MAX_MAGNITUDE = 1e6
_SUMMARY_LIST_KEYS = (
    "items",
    "profiles",
    "indistinguishable",
    "structure_parameters",
    "priors",
    "groups",
    "testlets",
    "occasions",
    "anchors",
)


def validate_shapes(model: Model, draws: Parameters) -> None:
    """Raises ValueError unless `draws` [draw] is finite and matches `model`. The kernels check no bounds."""
    for name, values in zip(Parameters._fields, draws, strict=True):
        shape = model.parameter_shapes.get(name)
        expected_shape = ABSENT.shape if shape is None else (len(draws.coefficients), *shape)
        if values.shape != expected_shape:
            raise ValueError(f"{name} has the shape {values.shape}, expected {expected_shape}")
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")


def validate_parameters(model: Model, draws: Parameters) -> None:
    """Raises InputError unless every draw is in the parameter space. The shapes must match `model`."""
    _require_valid(len(draws.coefficients) > 0, "there are no draws")
    for name, values in serialize_parameters(draws).items():
        _require_valid((np.abs(values) <= _MAX_MAGNITUDE).all(), f"{name} exceeds {_MAX_MAGNITUDE:g}")
    for item_model, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True):
        design = item_model.design
        with np.errstate(over="ignore"):
            probabilities = design.link.compute_probabilities(
                design.matrix, draws.coefficients[:, coefficient_slice]
            )
        is_valid = ((probabilities >= -_TOLERANCE) & (probabilities <= 1 + _TOLERANCE)).all()
        _require_valid(is_valid, f"item {item_model.step.name} has a probability outside 0 to 1")
    if draws.class_proportions.size:
        _require_valid((draws.class_proportions >= 0).all(), "a share is negative")
        _require_valid(
            np.allclose(draws.class_proportions.sum(-1), 1, atol=_TOLERANCE), "the shares do not sum to 1"
        )
    _require_valid((draws.random_effect_sd >= 0).all(), "a standard deviation is negative")
    _require_valid((draws.temperature >= _TOLERANCE).all(), "the temperature is not positive")
    if (covariance := draws.occasion_covariance).size:
        is_symmetric = np.allclose(covariance, covariance.swapaxes(-1, -2), atol=_TOLERANCE)
        is_positive_definite = (np.linalg.eigvalsh(covariance) > 0).all()
        _require_valid(
            is_symmetric and is_positive_definite, "occasion_covariance is not symmetric positive definite"
        )


def validate_summary(model: Model, summary: dict[str, Any]) -> None:
    """Raises InputError, or the error of a failed lookup, unless `summary` can describe `model`."""
    json.dumps(summary, allow_nan=False)
    for name in _SUMMARY_LIST_KEYS:
        is_valid = isinstance(summary[name], list) and all(isinstance(row, dict) for row in summary[name])
        _require_valid(is_valid, f"summary.{name} is not a list of records")
    # A summary of version 0.1.0 has no transitions.
    _validate_transitions(summary.get("transitions", []), TRANSITION_LABELS, TRANSITION_ESTIMATES)
    _validate_transitions(summary.get("gain_differences", []), DIFFERENCE_LABELS, ("gain_difference",))
    for group in summary["groups"]:
        _validate_transitions(group.get("transitions", []), TRANSITION_LABELS, TRANSITION_ESTIMATES)
    for record in summary.get("covariates", []):
        is_valid = all(
            isinstance(record[key], int | float | None) for key in ("estimate", "se", "low", "high")
        )
        _require_valid(
            is_valid and isinstance(record["covariate"], str), "a covariate's effect is not a number"
        )
    notices = summary["notices"]
    is_valid = isinstance(notices, list) and all(isinstance(notice, str) for notice in notices)
    _require_valid(is_valid, "summary.notices is not a list of strings")
    _require_valid(isinstance(summary["fit"]["converged"], bool), "summary.fit.converged is not a boolean")
    names = [record["item"] for record in summary["items"]]
    _require_valid(
        names == [step.item for step in model.q.item_steps], "summary.items does not match the Q-matrix"
    )
    for record in summary["items"]:
        is_valid = 0 <= record["guess"] <= 1 and 0 <= record["slip"] <= 1
        _require_valid(is_valid, f"item {record['item']} has a guess or slip outside 0 to 1")


def _validate_transitions(records: Any, label_keys: tuple[str, ...], estimate_keys: tuple[str, ...]) -> None:
    numeric_keys = [name + suffix for name in estimate_keys for suffix in ESTIMATE_SUFFIXES]
    is_valid = isinstance(records, list) and all(
        all(isinstance(record[key], str) for key in label_keys)
        and all(isinstance(record[key], int | float | None) for key in numeric_keys)
        for record in records
    )
    _require_valid(is_valid, "a transition has a label that is not text, or an estimate that is not a number")


def _require_valid(condition: bool | np.bool_, cause: str) -> None:
    if not condition:
        raise InputError(
            f"This calibration has an impossible value: {cause}. Use the unchanged calibration.json of a fit."
        )
