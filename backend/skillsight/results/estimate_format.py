"""The stored keys of an estimate. Its `posterior` is not stored, since the diagnosis is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skillsight.estimation.estimate import Estimate
from skillsight.serialization.archive import select_arrays_by_prefix
from skillsight.serialization.parameters import deserialize_parameters, serialize_parameters


def serialize_estimate(estimate: Estimate) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A JSON record, and the arrays by their names in the archive."""
    record = {
        "deviance": estimate.deviance,
        "converged": estimate.converged,
        "statistics": dict(estimate.statistics),
        "notices": estimate.notices,
    }
    arrays_by_prefix = {
        "point": serialize_parameters(estimate.point),
        "draws": serialize_parameters(estimate.draws) if estimate.draws else {},
        "traces": estimate.traces,
    }
    return record, {
        f"{prefix}/{key}": array
        for prefix, arrays in arrays_by_prefix.items()
        for key, array in arrays.items()
        if array.size
    }


def deserialize_estimate(record: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Estimate:
    draws = select_arrays_by_prefix(arrays, "draws")
    return Estimate(
        point=deserialize_parameters(select_arrays_by_prefix(arrays, "point")),
        deviance=record["deviance"],
        converged=record["converged"],
        draws=deserialize_parameters(draws) if draws else None,
        traces=select_arrays_by_prefix(arrays, "traces"),
        statistics=record["statistics"],
        notices=tuple(record["notices"]),
    )
