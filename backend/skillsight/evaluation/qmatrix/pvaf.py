"""Validation by the proportion of variance accounted for (de la Torre and Chiu), with the mesa plot.

The PVAF of a set of attributes is the variance of an item's success probability between the patterns of
those attributes, divided by its variance between all profiles.
"""

import math
from itertools import product

import numpy as np
from scipy.special import chdtrc

from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.expected_counts import compute_expected_counts, compute_within_class_proportions
from skillsight.evaluation.point_estimate import PointEstimateContext, build_point_context
from skillsight.evaluation.qmatrix.changes import (
    AttributeSet,
    add_attribute,
    format_attributes,
    list_changes,
    require_multiple_attributes,
    require_single_strategy,
    summarize_changes,
)
from skillsight.evaluation.refit import refit_saturated
from skillsight.evaluation.settings import PvafSettings
from skillsight.results.result import Result

MIN_STUDENTS = 100
_MAX_EXHAUSTIVE_CANDIDATES = 1024
_MAX_TABULATED_CANDIDATES = 32
_MAX_GREEDY_ATTRIBUTES = 8
_GREEDY_TARGET_PVAF = 0.99

_PvafBySet = dict[AttributeSet, float]


class _VarianceDecomposition:
    """
    response_counts   [item_step]
    mean_success      [item_step]
    profile_variance  [item_step] the variance of success between all profiles; NaN where it is 0
    """

    def __init__(self, context: PointEstimateContext) -> None:
        (incorrect_counts, correct_counts), class_counts = compute_expected_counts(context)
        counts = incorrect_counts + correct_counts
        self.response_counts = counts.sum(1)
        self.mean_success = correct_counts.sum(1) / self.response_counts
        class_index = context.model.classes.class_index
        self._profiles = context.model.classes.profiles
        class_proportions = class_counts / class_counts.sum()
        self._proportions = class_proportions[class_index] * compute_within_class_proportions(context)
        success_probabilities = np.where(counts > 1e-12, correct_counts / counts, self.mean_success[:, None])[
            :, class_index
        ]
        deviations = success_probabilities - (success_probabilities @ self._proportions)[:, None]
        self._weighted_deviations = deviations * self._proportions
        variance = (self._weighted_deviations * deviations).sum(1)
        self.profile_variance = np.where(variance > 1e-10, variance, np.nan)

    def compute_pvaf(self, attributes: AttributeSet, steps: slice = slice(None)) -> np.ndarray:
        """[item_step in `steps`]"""
        patterns = self._profiles[:, attributes] @ (1 << np.arange(len(attributes)))
        order = np.argsort(patterns, kind="stable")
        offsets = np.searchsorted(patterns[order], np.flatnonzero(np.bincount(patterns)))
        deviation_sums = np.add.reduceat(self._weighted_deviations[steps, order], offsets, axis=1)
        pattern_proportions = np.add.reduceat(self._proportions[order] + 1e-300, offsets)
        return deviation_sums**2 @ (1 / pattern_proportions) / self.profile_variance[steps]

    def is_sampling_noise(self, step_index: int, pvaf_gain: float, df: int) -> bool:
        """Whether a chi-square test at the 1% level attributes `pvaf_gain` to `df` additional patterns."""
        between_variance = self.profile_variance[step_index]
        mean = self.mean_success[step_index]
        within_variance = mean * (1 - mean) - between_variance
        sum_of_squares = pvaf_gain * between_variance * self.response_counts[step_index]
        return bool(chdtrc(df, max(sum_of_squares, 0) / max(within_variance, 1e-6)) > 0.01)


def run_analysis(result: Result, settings: PvafSettings) -> AnalysisResult:
    context = build_point_context(result)
    model = context.model
    step_names = context.step_names
    decomposition, notes = _decompose_variance(result, context)
    attributes_by_skill = [
        np.flatnonzero(model.attributes.skill == skill).tolist()
        for skill in np.unique(model.attributes.skill)
    ]
    detail_tables = []
    if math.prod(len(attributes) + 1 for attributes in attributes_by_skill) <= _MAX_EXHAUSTIVE_CANDIDATES:
        candidates = _enumerate_candidates(attributes_by_skill)
        matrix = np.stack([decomposition.compute_pvaf(candidate) for candidate in candidates], axis=1)
        pvaf_by_step = [dict(zip(candidates, row, strict=True)) for row in matrix.tolist()]
        if len(candidates) <= _MAX_TABULATED_CANDIDATES:
            columns = {
                format_attributes(model, candidate): column
                for candidate, column in zip(candidates, matrix.T, strict=True)
            }
            detail_tables.append(
                ResultTable("pvaf", "PVAF of every set of skills", {"Item": step_names, **columns})
            )
    else:
        pvaf_by_step = [
            _search_greedily(decomposition, attributes_by_skill, step_index, item_model.attributes)
            for step_index, item_model in enumerate(model.item_models)
        ]
        notes.append(
            "The sets of skills are too many to try, so skills were added one at a time, best first."
        )

    rows = []
    series = []
    changes = []
    insignificant_count = 0
    for step_index, (item_model, pvaf) in enumerate(zip(model.item_models, pvaf_by_step, strict=True)):
        current_set = item_model.attributes
        mesa_points = _select_mesa_points(pvaf, current_set)
        sufficient_candidates = [candidate for candidate in mesa_points if pvaf[candidate] > settings.cutoff]
        selected_set = min(
            sufficient_candidates,
            key=lambda candidate: (len(candidate), -pvaf[candidate]),
            default=current_set,
        )
        labels = {candidate: format_attributes(model, candidate) for candidate in mesa_points}
        rows.append(
            (
                step_names[step_index],
                labels[current_set],
                pvaf[current_set],
                labels[selected_set],
                pvaf[selected_set],
            )
        )
        values = [pvaf[candidate] for candidate in mesa_points]
        is_current = [candidate == current_set for candidate in mesa_points]
        series.append(
            Series(step_names[step_index], list(labels.values()), values, is_highlighted=is_current)
        )
        # Additional patterns always explain some variance, which with many profiles can exceed the cutoff.
        df = 2 ** len(selected_set) - 2 ** len(current_set)
        if df > 0 and decomposition.is_sampling_noise(step_index, pvaf[selected_set] - pvaf[current_set], df):
            insignificant_count += 1
        elif selected_set != current_set:
            reason = (
                f"{labels[selected_set]} explains {pvaf[selected_set]:.0%} of this item's variance, and "
                f"{labels[current_set]} {pvaf[current_set]:.0%}."
            )
            changes += list_changes(model, item_model.step.rows[0], selected_set, reason)
    if insignificant_count:
        notes.append(
            f"The cutoff would add skills to {insignificant_count} more of the items, by no more than "
            "chance does."
        )
    headers = ("Item", "Present skills", "Present PVAF", "Suggested skills", "Suggested PVAF")
    table = ResultTable.from_rows("items", "Items", headers, rows)
    mean_pvaf = np.nanmean(table.columns["Present PVAF"])
    plot_title = "Mesa plot, with the present skills marked"
    return AnalysisResult(
        *summarize_changes("PVAF suggests", changes, context.row_count),
        figures=[
            Statistic("changes", "Suggested changes", len(changes), "count"),
            Statistic("mean_pvaf", "Mean PVAF of the present skills", mean_pvaf),
        ],
        tables=[table, *detail_tables],
        plots=[Plot("lines", plot_title, "Skills", "PVAF", series, settings.cutoff, selector_label="Item")],
        notes=notes,
        suggestions=changes,
    )


def _decompose_variance(
    result: Result, context: PointEstimateContext
) -> tuple[_VarianceDecomposition, list[str]]:
    """Also returns notes for the reader. Raises UndefinedStatisticError where PVAF does not apply."""
    require_single_strategy(context.model)
    require_multiple_attributes(context.model)
    context.require_enumerable("PVAF")
    if context.row_count < MIN_STUDENTS:
        raise UndefinedStatisticError(
            f"PVAF needs at least {MIN_STUDENTS} students: with fewer, it mostly measures chance."
        )
    notes: list[str] = []
    # A two-group model with a misspecified Q row biases the posterior enough to conceal most errors.
    designs = [item_model.design for item_model in context.model.item_models]
    if any(len(design.matrix) == 2 < len(design.latent_group_by_pattern) for design in designs):
        context, notes = refit_saturated(result, context)
        notes.append(
            "The model was refitted with a chance for every set of an item's skills, as PVAF presumes."
        )
    decomposition = _VarianceDecomposition(context)
    if np.isnan(decomposition.profile_variance).all():
        raise UndefinedStatisticError("No item's success varies between the profiles.")
    return decomposition, notes


def _enumerate_candidates(attributes_by_skill: list[list[int]]) -> list[AttributeSet]:
    """Every nonempty set with at most one attribute of each skill, in order of size."""
    attribute_combinations = product(*([None, *attributes] for attributes in attributes_by_skill))
    candidates = (
        tuple(attribute for attribute in combination if attribute is not None)
        for combination in attribute_combinations
    )
    return sorted(filter(None, candidates), key=lambda candidate: (len(candidate), candidate))


def _search_greedily(
    decomposition: _VarianceDecomposition,
    attributes_by_skill: list[list[int]],
    step_index: int,
    current_set: AttributeSet,
) -> _PvafBySet:
    """The PVAF of `current_set`, and of each set on the path of a forward selection."""

    def compute_pvaf(attributes: AttributeSet) -> float:
        return float(decomposition.compute_pvaf(attributes, slice(step_index, step_index + 1))[0])

    pvaf = {current_set: compute_pvaf(current_set)}
    selected_set: AttributeSet = ()
    while len(selected_set) < min(_MAX_GREEDY_ATTRIBUTES, len(attributes_by_skill)):
        candidates = [
            add_attribute(selected_set, attribute)
            for attributes in attributes_by_skill
            if set(attributes).isdisjoint(selected_set)
            for attribute in attributes
        ]
        value, selected_set = max((compute_pvaf(candidate), candidate) for candidate in candidates)
        pvaf[selected_set] = value
        if math.isnan(value) or value >= _GREEDY_TARGET_PVAF:
            break
    return pvaf


def _select_mesa_points(pvaf: _PvafBySet, current_set: AttributeSet) -> list[AttributeSet]:
    """`current_set` and the best set of each size, in ascending order of PVAF."""
    best_set_by_size = {len(candidate): candidate for candidate in sorted(pvaf, key=pvaf.__getitem__)}
    points = {current_set, *best_set_by_size.values()}
    return sorted(points, key=lambda candidate: (round(pvaf[candidate], 9), len(candidate)))
