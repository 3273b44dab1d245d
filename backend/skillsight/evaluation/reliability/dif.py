"""Differential item functioning by Wald tests (Hou, de la Torre and Nandakumar).

The model is fitted to each group separately. The attributes have the same meaning in each fit, so no anchor
items are needed, and a difference in the groups' mastery proportions does not appear as DIF.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from skillsight import inference
from skillsight.data import MISSING
from skillsight.errors import InputError, format_list
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.expected_counts import compute_latent_group_proportions
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.refit import get_maximum_likelihood_options, refit_from_estimate
from skillsight.evaluation.settings import DifSettings
from skillsight.evaluation.significance import (
    SIGNIFICANCE_LEVEL,
    UNDEFINED_WALD_TEST,
    WaldTest,
    adjust_holm,
    compute_wald_test,
)
from skillsight.results.result import Result

MIN_STUDENTS = 50
MAX_GROUPS = 12
_MIN_RESPONSES = 20


class _Grouping(NamedTuple):
    """A roster column, its values that have at least MIN_STUDENTS rows, and its other values."""

    column: str
    groups: list[str]
    excluded_groups: list[str]


def split_work(result: Result, settings: DifSettings) -> list[JsonObject]:
    build_point_context(result).require_enumerable("The test for item bias")
    return [{"group": name} for name in _select_grouping(result, settings).groups]


def run_work_unit(result: Result, settings: DifSettings, work_unit: JsonObject) -> JsonObject:
    context = build_point_context(result)
    column = _select_grouping(result, settings).column
    encoded = context.encoded.take(np.array(result.data.roster[column]) == work_unit["group"])
    encoded = encoded._replace(
        group=np.zeros_like(encoded.group), weight=encoded.weight / encoded.weight.mean()
    )
    refit = refit_from_estimate(context, get_maximum_likelihood_options(result), ("",), encoded)
    covariance = inference.compute_covariance(refit.model, refit.point, encoded)
    return {
        "coefficients": refit.point.coefficients,
        "covariances": [covariance[terms, terms] for terms in refit.model.coefficient_slices],
        "answers": (encoded.responses != MISSING).sum(0),
    }


def merge_results(result: Result, settings: DifSettings, outcomes: Sequence[JsonObject]) -> AnalysisResult:
    context = build_point_context(result)
    model = context.model
    column, groups, excluded_groups = _select_grouping(result, settings)
    step_names = np.array(context.step_names)
    has_enough_responses = np.array([outcome["answers"] for outcome in outcomes]) >= _MIN_RESPONSES
    tests = [
        _test_item_step(list(compress(outcomes, has_enough_responses[:, step_index])), step_index, terms)
        for step_index, terms in enumerate(model.coefficient_slices)
    ]
    statistics, df, p_values = np.array(tests).T
    if np.isnan(p_values).all():
        raise UndefinedStatisticError(
            f"No item was answered by {_MIN_RESPONSES} students in each of two groups."
        )
    adjusted_p_values = adjust_holm(p_values)
    has_dif = adjusted_p_values < SIGNIFICANCE_LEVEL

    # Each group's success probabilities are standardized to the pooled distribution of latent groups.
    coefficients = np.array([outcome["coefficients"] for outcome in outcomes])
    is_estimated = has_enough_responses.repeat(np.diff(model.latent_group_offsets), axis=1)
    probabilities = np.where(is_estimated, model.compute_success_probabilities(coefficients), np.nan)
    proportions = compute_latent_group_proportions(context)
    offsets = model.latent_group_offsets[:-1]
    success_by_group = dict(
        zip(groups, np.add.reduceat(probabilities * proportions, offsets, axis=1), strict=True)
    )
    ranges = np.fmax.reduce(probabilities) - np.fmin.reduce(probabilities)
    effect_sizes = np.add.reduceat(ranges * proportions, offsets)
    columns = {
        "Item": step_names,
        "Wald": statistics,
        "df": df.astype(int),
        "p": p_values,
        "Adjusted p": adjusted_p_values,
        "Mean gap at equal skills": np.where(np.isnan(p_values), np.nan, effect_sizes),
        **{f"Success of {group}": success for group, success in success_by_group.items()},
    }
    series = [
        Series(group, step_names, success, is_highlighted=has_dif)
        for group, success in success_by_group.items()
    ]
    if has_dif.any():
        summary = (
            f"At equal skills, success differs by {column} on {format_list(step_names[has_dif])}, by up to "
            f"{effect_sizes[has_dif].max():.2f}."
        )
    else:
        summary = f"At equal skills, no item works differently by {column} beyond chance."
    notes = []
    if excluded_groups:
        notes.append(f"Left out, with under {MIN_STUDENTS} students: {format_list(excluded_groups)}.")
    return AnalysisResult(
        summary,
        "caution" if has_dif.any() else "good",
        figures=[
            Statistic("biased", "Items that differ", int(has_dif.sum()), "count"),
            Statistic("groups", "Groups", len(groups), "count"),
        ],
        tables=[ResultTable("items", "Items", columns)],
        plots=[Plot("dots", f"Success at equal skills, by {column}", "Item", "Chance of success", series)],
        notes=notes,
    )


def _test_item_step(outcomes: Sequence[JsonObject], step_index: int, terms: slice) -> WaldTest:
    """Tests that the coefficients in `terms` are equal in all groups of `outcomes`."""
    if len(outcomes) < 2:
        return UNDEFINED_WALD_TEST
    coefficients = np.concatenate([outcome["coefficients"][terms] for outcome in outcomes])
    covariance = block_diag(*(np.array(outcome["covariances"][step_index], float) for outcome in outcomes))
    contrasts = np.kron(np.diff(np.eye(len(outcomes)), axis=0), np.eye(terms.stop - terms.start))
    return compute_wald_test(contrasts @ coefficients, contrasts @ covariance @ contrasts.T)


def _select_grouping(result: Result, settings: DifSettings) -> _Grouping:
    """Uses `settings.group`, else the fit's group column, else the first suitable roster column."""
    roster = result.data.roster
    if settings.group is not None and settings.group not in roster:
        raise InputError(
            f"Setting group: there is no roster column {settings.group!r}. The responses have "
            f"{format_list(roster) or 'none'}."
        )
    requested_column = settings.group or result.options.group
    columns = (
        [requested_column] if requested_column else [name for name in roster if name != result.options.weight]
    )
    for column in columns:
        row_counts = Counter(filter(None, compress(roster[column], result.encoded.weight > 0)))
        groups = sorted(name for name, row_count in row_counts.items() if row_count >= MIN_STUDENTS)
        if 2 <= len(groups) <= MAX_GROUPS:
            return _Grouping(column, groups, sorted(row_counts.keys() - groups))
    cause = (
        f"the column {requested_column!r} does not give that"
        if requested_column
        else "no roster column gives that"
    )
    raise UndefinedStatisticError(
        f"Item bias needs 2 to {MAX_GROUPS} groups of at least {MIN_STUDENTS} students each, and {cause}."
    )
