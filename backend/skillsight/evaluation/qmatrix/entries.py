"""Tests each entry of the Q-matrix by the change in BIC. Items may have several strategies.

Only the changed item is refitted, so the gain in likelihood is a lower bound on that of a full refit.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from skillsight import inference
from skillsight.data import QRow
from skillsight.errors import InputError
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    QMatrixChange,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.point_estimate import build_point_context
from skillsight.evaluation.qmatrix.changes import require_multiple_attributes, summarize_changes
from skillsight.evaluation.qmatrix.leave_item_out import LeaveItemOutPosterior
from skillsight.evaluation.settings import AnalysisSettings
from skillsight.model import ItemModel, Model
from skillsight.model.attributes import STRATEGY
from skillsight.model.measurement import build_item_model
from skillsight.results.result import Result

# The BIC difference that is "very strong" evidence (Kass and Raftery).
MIN_BIC_DECREASE = 10
_MAX_ATTRIBUTES = 9
_MAX_LATENT_GROUPS = 64
_MAX_TABULATED_TESTS = 60


class _Neighbor(NamedTuple):
    """The `item_model` that results from setting the entry (`row`, `skill`) to `level`."""

    row: QRow
    skill: int
    level: int
    item_model: ItemModel


class _EntryTest(NamedTuple):
    step_index: int
    neighbor: _Neighbor
    deviance_decrease: float
    bic_decrease: float


def run_analysis(result: Result, settings: AnalysisSettings) -> AnalysisResult:
    context = build_point_context(result)
    model = context.model
    require_multiple_attributes(model)
    posterior = LeaveItemOutPosterior(context)
    tests: list[_EntryTest] = []
    for step_index, item_model in enumerate(model.item_models):
        if _is_testable(item_model):
            tests += _test_entries(posterior, step_index, result.options.strategies)
    if not tests:
        raise UndefinedStatisticError("No single entry can be changed and leave an item that can be tested.")
    tests.sort(key=lambda test: -test.bic_decrease)

    best_tests = {test.step_index: test for test in reversed(tests)}
    bic_decreases = np.full(len(model.item_models), np.nan)
    changes = []
    for step_index, test in sorted(best_tests.items()):
        bic_decreases[step_index] = test.bic_decrease
        if test.bic_decrease > MIN_BIC_DECREASE:
            row, skill, level, _ = test.neighbor
            reason = f"This change alone lowers BIC by {test.bic_decrease:.1f}."
            changes.append(
                QMatrixChange(row.item, model.q.skills[skill], level, reason, row.strategy, row.step)
            )
    series = Series(
        "Best change", context.step_names, bic_decreases, is_highlighted=bic_decreases > MIN_BIC_DECREASE
    )
    plot_title = "The best single change to each item"
    return AnalysisResult(
        *summarize_changes("The likelihood suggests", changes, context.row_count),
        figures=[
            Statistic("changes", "Suggested changes", len(changes), "count"),
            Statistic("tested", "Changes tested", len(tests), "count"),
        ],
        tables=[_build_table(model, tests[:_MAX_TABULATED_TESTS])],
        plots=[Plot("bars", plot_title, "Item", "Fall in BIC", [series], MIN_BIC_DECREASE)],
        notes=[
            *posterior.notes,
            "Only the best change to an item is suggested. Refit and test again to find more.",
        ],
        suggestions=changes,
    )


def _build_table(model: Model, tests: Sequence[_EntryTest]) -> ResultTable:
    neighbors = [test.neighbor for test in tests]
    columns: dict[str, Any] = {"Item": [neighbor.item_model.step.name for neighbor in neighbors]}
    if model.q.strategies:
        columns["Strategy"] = [neighbor.row.strategy for neighbor in neighbors]
    columns |= {
        "Skill": [model.q.skills[neighbor.skill] for neighbor in neighbors],
        "From": [neighbor.row.required_levels[neighbor.skill] for neighbor in neighbors],
        "To": [neighbor.level for neighbor in neighbors],
        "Fall in deviance": [test.deviance_decrease for test in tests],
        "Fall in BIC": [test.bic_decrease for test in tests],
    }
    return ResultTable("entries", "The most promising changes", columns)


def _test_entries(
    posterior: LeaveItemOutPosterior, step_index: int, strategy_mode: str
) -> Iterator[_EntryTest]:
    model = posterior.context.model
    item_model = model.item_models[step_index]
    fit_regression = posterior.create_regression(step_index)
    current_fit = fit_regression(item_model.attributes, item_model.design.latent_group_by_pattern)
    current_log_likelihood = current_fit.log_likelihood
    penalty_per_parameter = np.log(max(current_fit.expected_counts.sum(), 1))
    for neighbor in _iterate_neighbors(model, item_model, strategy_mode):
        candidate = neighbor.item_model
        regression = fit_regression(candidate.attributes, candidate.design.latent_group_by_pattern)
        deviance_decrease = 2 * (regression.log_likelihood - current_log_likelihood)
        added_count = len(regression.probabilities) - len(current_fit.probabilities)
        penalty = added_count * penalty_per_parameter
        if added_count < 0 and not _is_reduction_supported(current_fit, -deviance_decrease, -added_count):
            penalty = 0
        yield _EntryTest(step_index, neighbor, deviance_decrease, deviance_decrease - penalty)


def _is_reduction_supported(current_fit: inference.LatentRegressionFit, statistic: float, df: int) -> bool:
    """Whether the standard errors are small and a likelihood ratio test retains the reduced model."""
    standard_errors = np.sqrt(np.linalg.inv(current_fit.information).diagonal())
    return bool(np.median(standard_errors) < 0.1 and chdtrc(df, max(statistic, 0)) > 0.01)


def _is_testable(item_model: ItemModel) -> bool:
    return (
        len(item_model.attributes) <= _MAX_ATTRIBUTES and len(item_model.design.matrix) <= _MAX_LATENT_GROUPS
    )


def _iterate_neighbors(model: Model, item_model: ItemModel, strategy_mode: str) -> Iterator[_Neighbor]:
    """Yields every valid, testable item model whose Q rows differ from those of `item_model` in one entry."""
    rows = item_model.step.rows
    for row_index, row in enumerate(rows):
        levels = row.required_levels
        entries = [
            (skill, level)
            for skill, level in model.attributes.index
            if skill != STRATEGY and levels[skill] != level
        ]
        entries += [(skill, 0) for skill, level in enumerate(levels) if level]
        for skill, level in entries:
            changed_row = row._replace(required_levels=(*levels[:skill], level, *levels[skill + 1 :]))
            step = item_model.step._replace(rows=(*rows[:row_index], changed_row, *rows[row_index + 1 :]))
            try:
                candidate = build_item_model(
                    step, item_model.type_name, model.q, model.attributes, strategy_mode
                )
            except InputError:
                continue
            if _is_testable(candidate):
                yield _Neighbor(row, skill, level, candidate)
