"""The population's probabilities of gaining and losing each skill between consecutive occasions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skillsight import inference
from skillsight.model.attributes import STRATEGY
from skillsight.model.structural.saturated_transition import find_latest_rows
from skillsight.results.fitted_model import FittedModel
from skillsight.results.group_rates import list_group_pairs
from skillsight.results.item_parameters import summarize_posterior
from skillsight.serialization.jsonable import columns_to_records, to_jsonable

TRANSITION_LABELS = ("skill", "from_occasion", "to_occasion")
DIFFERENCE_LABELS = (*TRANSITION_LABELS, "group", "reference_group")
TRANSITION_ESTIMATES = ("gain_probability", "loss_probability", "from_share", "to_share")
ESTIMATE_SUFFIXES = ("", "_se", "_low", "_high")

# Each of TRANSITION_ESTIMATES is a ratio of two sums over the cells (0, 0), (0, 1), (1, 0) and (1, 1).
_NUMERATOR_CELLS = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1], [0, 1, 0, 1]], float).T
_DENOMINATOR_CELLS = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]], float).T
_MIN_DRAWS = 200
_MAX_DRAWS = 2_000
# Between _MIN_DRAWS and _MAX_DRAWS, the draws are thinned to about this many tables.
_TARGET_TABLE_COUNT = 100_000
_DRAWS_PER_BATCH = 50
_NORMAL_QUANTILE = 1.959964
_DIFFERENCE_STEP = 1e-7

Records = list[dict[str, Any]]
# Maps the cells [..., group, step, attribute, cell] to an array with the same leading axes.
Statistic = Callable[[np.ndarray], np.ndarray]


class TransitionRecords(NamedTuple):
    """`overall` pools the groups by their sizes. `by_group` is empty if the fit has no occasions."""

    overall: Records
    by_group: list[Records]
    gain_differences: Records


def summarize_transitions(fit: FittedModel) -> TransitionRecords:
    model = fit.model
    if len(model.structure.occasions) < 2:
        return TransitionRecords([], [], [])
    latest_rows = find_latest_rows(fit.encoded)
    weight = fit.encoded.weight[latest_rows]
    group_sizes = np.bincount(fit.encoded.group[latest_rows], weight / weight.mean(), len(model.groups))
    # [1 + group, group] maps the groups' proportions to expected counts: of all students, then by group.
    count_weights = np.vstack([group_sizes, np.diag(group_sizes)])
    group_pairs = list_group_pairs(len(model.groups))
    reference_groups, target_groups = np.array(group_pairs, int).reshape(-1, 2).T

    def count_students(cells: np.ndarray) -> np.ndarray:
        return np.einsum("pg,...gsac->...psac", count_weights, cells)

    def compute_probabilities(cells: np.ndarray) -> np.ndarray:
        return _compute_ratios(count_students(cells))

    def compute_differences(cells: np.ndarray) -> np.ndarray:
        gains = _compute_ratios(cells)[..., :1]
        return gains[..., target_groups, :, :, :] - gains[..., reference_groups, :, :, :]

    with np.errstate(invalid="ignore", divide="ignore"):
        if fit.estimate.draws is None:
            cells = _flatten_tables(model.structure.compute_transition_tables(fit.estimate.point))
            deviations = _factor_covariance(fit).reshape(-1, *cells.shape)
            probabilities = _compute_wilson_interval(
                *_apply_delta_method(compute_probabilities, cells, deviations),
                count_students(cells) @ _DENOMINATOR_CELLS,
            )
            differences = _compute_wald_interval(*_apply_delta_method(compute_differences, cells, deviations))
        else:
            cells = _compute_cell_draws(fit)
            probabilities = np.stack(summarize_posterior(compute_probabilities(cells)))
            differences = np.stack(summarize_posterior(compute_differences(cells)))

    overall_records, *group_records = (
        _build_records(fit, TRANSITION_ESTIMATES, summary) for summary in probabilities.swapaxes(0, 1)
    )
    difference_records = [
        {"group": model.groups[target_index], "reference_group": model.groups[reference_index]} | record
        for (reference_index, target_index), summary in zip(
            group_pairs, differences.swapaxes(0, 1), strict=True
        )
        for record in _build_records(fit, ("gain_difference",), summary)
    ]
    return TransitionRecords(overall_records, group_records, difference_records)


def _flatten_tables(tables: np.ndarray) -> np.ndarray:
    return tables.reshape(*tables.shape[:-2], 4)


def _compute_ratios(cells: np.ndarray) -> np.ndarray:
    """[..., estimate] in the order of TRANSITION_ESTIMATES."""
    return (cells @ _NUMERATOR_CELLS / (cells @ _DENOMINATOR_CELLS)).clip(0, 1)


def _compute_cell_draws(fit: FittedModel) -> np.ndarray:
    """[draw, group, step, attribute, cell]"""
    assert fit.estimate.draws is not None
    structure = fit.model.structure
    table_count = len(structure.groups) * (len(structure.occasions) - 1) * len(fit.model.attributes)
    draw_count = min(max(_TARGET_TABLE_COUNT // table_count, _MIN_DRAWS), _MAX_DRAWS)
    draws = fit.estimate.draws.pool_chains().thin(draw_count)
    batches = [
        structure.compute_transition_tables(draws.select(slice(start_index, start_index + _DRAWS_PER_BATCH)))
        for start_index in range(0, len(draws.coefficients), _DRAWS_PER_BATCH)
    ]
    return _flatten_tables(np.concatenate(batches))


def _factor_covariance(fit: FittedModel) -> np.ndarray:
    """D [component, table cell], where DᵀD is the sampling covariance of EM's transition tables."""
    jacobian = inference.compute_transition_jacobian(fit.model, fit.estimate.point, fit.encoded)
    covariance = fit.information.compute_covariance(jacobian)
    variances, eigenvectors = np.linalg.eigh(covariance)
    return (eigenvectors * np.sqrt(variances.clip(min=0))).T


def _apply_delta_method(
    statistic: Statistic, cells: np.ndarray, deviations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate of `statistic` and its standard error, by forward differences along `deviations`."""
    estimate = statistic(cells)
    derivatives = (statistic(cells + _DIFFERENCE_STEP * deviations) - estimate) / _DIFFERENCE_STEP
    return estimate, np.linalg.norm(derivatives, axis=0)


def _compute_wilson_interval(
    estimate: np.ndarray, standard_error: np.ndarray, max_count: np.ndarray
) -> np.ndarray:
    """[suffix, ...] at the binomial sample size that `standard_error` implies, which is at most `max_count`.

    Unlike a Wald interval, it has a positive width where `estimate` is 0 or 1.
    """
    variance_factor = estimate * (1 - estimate)
    shrinkage = _NORMAL_QUANTILE**2 / np.fmin(variance_factor / standard_error**2, max_count).clip(min=1e-12)
    center = (estimate + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(variance_factor * shrinkage + shrinkage**2 / 4) / (1 + shrinkage)
    return np.stack(
        [
            estimate,
            standard_error,
            (center - half_width).clip(0, estimate),
            (center + half_width).clip(estimate, 1),
        ]
    )


def _compute_wald_interval(estimate: np.ndarray, standard_error: np.ndarray) -> np.ndarray:
    """[suffix, ...] for a difference of two probabilities."""
    half_width = _NORMAL_QUANTILE * standard_error
    return np.stack(
        [estimate, standard_error, (estimate - half_width).clip(min=-1), (estimate + half_width).clip(max=1)]
    )


def _build_records(fit: FittedModel, estimate_names: tuple[str, ...], summary: np.ndarray) -> Records:
    """From `summary` [suffix, step, attribute, name], by skill and then step. Undefined steps are omitted."""
    attributes = fit.model.attributes
    occasions = np.array(fit.model.structure.occasions, object)
    is_reported = ~np.isnan(summary[0]).all(-1) & (attributes.skill != STRATEGY)
    attribute_indices, step_indices = np.nonzero(is_reported.T)
    labels = (
        np.array(attributes.names, object)[attribute_indices],
        occasions[step_indices],
        occasions[step_indices + 1],
    )
    columns = dict(zip(TRANSITION_LABELS, labels, strict=True)) | {
        name + suffix: summary[suffix_index, step_indices, attribute_indices, name_index]
        for name_index, name in enumerate(estimate_names)
        for suffix_index, suffix in enumerate(ESTIMATE_SUFFIXES)
    }
    return columns_to_records(to_jsonable(columns))
