"""Cross-validation over responses: whether the skills predict held-out responses better than one ability."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from skillsight.data import MISSING, Dataset
from skillsight.data.dataset import factorize_labels
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
    Verdict,
)
from skillsight.evaluation.models.single_ability import predict_from_single_ability
from skillsight.evaluation.refit import get_refit_options
from skillsight.evaluation.settings import HoldoutSettings
from skillsight.fitting import fit
from skillsight.results.result import Result

_MIN_STUDENTS = 5
_MAX_STUDENTS = 2_000
# A prediction averages over the draws, for which a short chain is sufficient.
_SAMPLER_OPTIONS = {"chains": 1, "iterations": 700, "warmup": 200}
# Maximum likelihood can predict 0 or 1, whose log loss is unbounded.
_MIN_PROBABILITY = 1e-3
_PREDICTOR_LABELS = ("The skills", "One ability (2PL)", "Each question's average")


def split_work(result: Result, settings: HoldoutSettings) -> list[JsonObject]:
    data = _select_students(result.data, settings.seed)
    is_answered = data.scores != MISSING
    if len(np.unique(data.student_index[is_answered.any(1)])) < _MIN_STUDENTS or len(data.q.items) < 2:
        raise UndefinedStatisticError(
            f"Predicting hidden answers needs at least {_MIN_STUDENTS} students and 2 questions."
        )
    return [{"fold": fold_index} for fold_index in range(settings.folds)]


def run_work_unit(result: Result, settings: HoldoutSettings, work_unit: JsonObject) -> JsonObject:
    """The log losses of one fold, summed as [predictor, student] and [predictor, item]."""
    data = _select_students(result.data, settings.seed)
    is_held_out = (_assign_folds(data.scores, settings) == work_unit["fold"]) & (data.scores != MISSING)
    training_data = replace(data, scores=np.where(is_held_out, np.int8(MISSING), data.scores))
    options: dict[str, Any] = get_refit_options(result) | (_SAMPLER_OPTIONS if result.estimate.draws else {})
    step_counts = np.diff(data.q.first_step_indices, append=len(data.q.item_steps))
    correct_counts = (training_data.scores == step_counts).sum(0)
    item_means = (correct_counts + 1) / ((training_data.scores != MISSING).sum(0) + 2)
    predictions = np.stack(
        np.broadcast_arrays(
            fit(training_data, **options).predict(),
            _predict_baseline(training_data, result.options.group),
            item_means,
        )
    ).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    losses = -np.log(np.where(data.scores == step_counts, predictions, 1 - predictions)) * is_held_out
    return {
        "by_student": [np.bincount(data.student_index, row_losses) for row_losses in losses.sum(2)],
        "by_item": losses.sum(1),
    }


def merge_results(
    result: Result, settings: HoldoutSettings, outcomes: Sequence[JsonObject]
) -> AnalysisResult:
    data = _select_students(result.data, settings.seed)
    is_answered = data.scores != MISSING
    response_counts = np.bincount(data.student_index, is_answered.sum(1))
    student_losses = np.sum([outcome["by_student"] for outcome in outcomes], axis=0)
    item_losses = np.sum([outcome["by_item"] for outcome in outcomes], axis=0) / is_answered.sum(0)
    mean_losses = student_losses.sum(1) / response_counts.sum()
    loss_reduction, standard_error, margin = _estimate_mean(
        student_losses[1] - student_losses[0], response_counts
    )
    verdict, sentence = _interpret_gain(loss_reduction, margin)
    item_loss_reductions = item_losses[1] - item_losses[0]
    return AnalysisResult(
        sentence,
        verdict,
        figures=[
            Statistic("gain", "Gain of the skills over one ability", loss_reduction),
            Statistic("gain_low", "95% interval, from", loss_reduction - margin),
            Statistic("gain_high", "95% interval, to", loss_reduction + margin),
            Statistic("gain_se", "Standard error of the gain", standard_error),
            Statistic("answers", "Answers predicted", int(response_counts.sum()), "count"),
        ],
        tables=[
            ResultTable(
                "predictors",
                "Mean log loss on hidden answers (lower is better)",
                {"Predicted from": _PREDICTOR_LABELS, "Log loss": mean_losses},
            ),
            ResultTable(
                "items",
                "Log loss by item",
                {"Item": data.q.items, "Skills": item_losses[0], "One ability": item_losses[1]}
                | {"Gain": item_loss_reductions},
            ),
        ],
        plots=[
            Plot(
                "bars",
                "Where the skills predict better (above 0)",
                "Item",
                "Gain in log loss",
                [Series("Gain", data.q.items, item_loss_reductions)],
                reference_line=0,
            )
        ],
        notes=_list_notes(result, data, settings),
    )


def _select_students(data: Dataset, seed: int) -> Dataset:
    student_count = len(data.latest_rows)
    if student_count <= _MAX_STUDENTS:
        return data
    is_selected = np.random.default_rng(seed).permutation(student_count) < _MAX_STUDENTS
    return data.take(np.flatnonzero(is_selected[data.student_index]))


def _assign_folds(scores: np.ndarray, settings: HoldoutSettings) -> np.ndarray:
    """[row, item]. Each item's responses are divided evenly among the folds."""
    rng = np.random.default_rng(settings.seed)
    ranks = (rng.random(scores.shape) + (scores == MISSING)).argsort(0).argsort(0)
    return (ranks + rng.integers(settings.folds, size=scores.shape[1])) % settings.folds


def _predict_baseline(data: Dataset, group_column: str | None) -> np.ndarray:
    """P(full credit) [row, item]. A student has one ability, and an item has parameters for each occasion."""
    student_count = len(data.latest_rows)
    responses = np.full((student_count, len(data.occasions) or 1, len(data.q.item_steps)), MISSING, np.int8)
    responses[data.student_index, data.occasion_index] = data.responses
    is_administered = (responses != MISSING).any(0)
    group = np.zeros(student_count, int)
    if group_column:
        group = factorize_labels(data.roster[group_column])[1][data.latest_rows]
    administered_responses = responses[:, is_administered]
    probabilities = np.full(responses.shape, 0.5)
    probabilities[:, is_administered] = predict_from_single_ability(
        administered_responses == 1, administered_responses == 0, group
    )
    row_probabilities = probabilities[data.student_index, data.occasion_index]
    return np.multiply.reduceat(row_probabilities, data.q.first_step_indices, axis=1)


def _estimate_mean(loss_differences: np.ndarray, response_counts: np.ndarray) -> tuple[float, float, float]:
    """The mean loss difference per response, its standard error and 95% margin. Inputs are [student]."""
    student_count = np.count_nonzero(response_counts)
    mean = loss_differences.sum() / response_counts.sum()
    residuals = loss_differences - mean * response_counts
    standard_error = (
        np.sqrt(residuals @ residuals * student_count / (student_count - 1)) / response_counts.sum()
    )
    return mean, standard_error, stdtrit(student_count - 1, 0.975) * standard_error


def _interpret_gain(gain: float, margin: float) -> tuple[Verdict, str]:
    if gain > margin:
        return "good", (
            "The skills predict hidden answers better than a single ability does, "
            "so a student's profile says more than their total score."
        )
    if gain < -margin:
        return "caution", (
            "A single ability predicts hidden answers better than this fit does, "
            "so read the differences between a student's skills with care."
        )
    return "neutral", (
        "The skills and a single ability predict hidden answers about equally well, "
        "so these answers do not show that a profile says more than the total score."
    )


def _list_notes(result: Result, data: Dataset, settings: HoldoutSettings) -> list[str]:
    notes = [
        f"The answers were split into {settings.folds} parts, and each part was predicted from a refit to "
        "the others. The interval is for other students on these same questions."
    ]
    if len(data) < len(result.data):
        notes.append(f"A random {_MAX_STUDENTS:,} students were used.")
    if len(data.q.item_steps) > len(data.q.items):
        notes.append("A question with steps counts as right at full credit.")
    if data.occasions:
        notes.append("The single ability is one for each student over all the occasions.")
    if result.options.weight:
        notes.append("The log loss and the single ability count students equally, without the weights.")
    return notes
