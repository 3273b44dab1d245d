"""Fits candidate models to a result's responses and ranks them, or ranks finished results."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from skillsight.errors import InputError
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import AnalysisResult, UndefinedStatisticError
from skillsight.evaluation.item_model_types import get_type_title, list_applicable_types
from skillsight.evaluation.models.fit_indices import compute_fit_indices, needs_simulated_loo
from skillsight.evaluation.models.ranking import rank_models
from skillsight.evaluation.refit import get_compatible_overrides, get_refit_options
from skillsight.evaluation.responses import (
    subsample_students,
)
from skillsight.evaluation.settings import ComparisonSettings
from skillsight.fitting import check_fit, fit
from skillsight.fitting.labels import describe_item_models, format_option
from skillsight.model.structural.registry import STRUCTURES
from skillsight.options import FitOptions
from skillsight.results.result import Result
from skillsight.serialization.jsonable import to_jsonable

_MAX_STUDENTS = 20_000
_DIFFERENT_WEIGHTS_MESSAGE = "Fits with different sampling weights have likelihoods that cannot be compared."


def split_work(result: Result, settings: ComparisonSettings) -> list[JsonObject]:
    """One work unit for the fit itself, and one for each candidate."""
    engine_override = {} if settings.engine == "same" else {"engine": settings.engine}
    candidates = _list_default_candidates(result) if settings.candidates is None else settings.candidates
    work_units: dict[str, JsonObject] = {}
    candidate_options = []
    for overrides in [{}, *candidates]:
        try:
            options = _validate_candidate(result, engine_override | overrides)
        except InputError:
            # An invalid default candidate is skipped, but one that the user specified is an error.
            if settings.candidates is not None or not overrides:
                raise
            continue
        freed = {"fixed": None} if result.options.fixed and not options.fixed else {}
        candidate_options.append(options)
        label = _format_label(options, overrides | freed, result.data.q.items)
        if label in work_units:
            label += f" ({len(work_units)})"
        work_units[label] = {
            "label": label,
            "changes": get_compatible_overrides(result, **engine_override | overrides),
            # The engine override applies to the ranking only, and not to the recommended refit.
            "refit": get_compatible_overrides(result, **overrides),
        }
    simulates_loo = needs_simulated_loo(candidate_options)
    return [work_unit | {"simulates_loo": simulates_loo} for work_unit in work_units.values()]


def run_work_unit(result: Result, settings: ComparisonSettings, work_unit: JsonObject) -> JsonObject:
    subsample = subsample_students(result.encoded, _MAX_STUDENTS)
    # The stored deviance still includes the contribution of a deleted student.
    has_deleted_students = _get_fitted_student_count(result) != len(np.unique(result.encoded.student))
    if subsample.notes or work_unit["changes"] or has_deleted_students:
        data = result.data.take(subsample.rows) if subsample.notes else result.data
        result = fit(data, **get_refit_options(result, **work_unit["changes"]))
    return work_unit | compute_fit_indices(result, work_unit["simulates_loo"])


def merge_results(
    result: Result, settings: ComparisonSettings, outcomes: Sequence[JsonObject]
) -> AnalysisResult:
    return rank_models(outcomes, subsample_students(result.encoded, _MAX_STUDENTS).notes)


def compare(results: Mapping[str, Result]) -> AnalysisResult:
    """Ranks finished fits of the same responses, such as before and after a change to the Q-matrix.

    `results` has each fit under its label: {"DINA": first, "G-DINA": second}.
    """
    fits = list(results.values()) if isinstance(results, Mapping) else []
    if not fits or not all(isinstance(result, Result) for result in fits):
        raise InputError('compare takes fits by their labels, such as {"DINA": first, "G-DINA": second}.')
    first_result, *other_results = fits
    if not all(has_same_responses(first_result, other_result) for other_result in other_results):
        reason = "These fits are of different answers, so their likelihoods cannot be compared."
        return AnalysisResult(reason, "undefined")
    if not all(has_same_weights(first_result, other_result) for other_result in other_results):
        return AnalysisResult(_DIFFERENT_WEIGHTS_MESSAGE, "undefined")
    simulates_loo = needs_simulated_loo([result.options for result in fits])
    records = [
        {"label": label, "refit": {}, **compute_fit_indices(result, simulates_loo)}
        for label, result in results.items()
    ]
    try:
        return rank_models(to_jsonable(records), [])
    except UndefinedStatisticError as error:
        return AnalysisResult(str(error), "undefined")


def has_same_responses(first_result: Result, second_result: Result) -> bool:
    return (
        _get_fitted_student_count(first_result) == _get_fitted_student_count(second_result)
        and set(first_result.data.q.items) == set(second_result.data.q.items)
        and np.array_equal(
            first_result.data.scores, second_result.data.align_to_q(first_result.data.q).scores
        )
    )


def has_same_weights(first_result: Result, second_result: Result) -> bool:
    """For two fits of the same responses. An unweighted fit has weights of 1."""
    return np.allclose(first_result.encoded.weight, second_result.encoded.weight)


def _get_fitted_student_count(result: Result) -> int:
    """Includes the students who were deleted after the fit."""
    return result.calibration.summary["fit"]["students"]


def _validate_candidate(result: Result, overrides: Mapping[str, Any]) -> FitOptions:
    options = FitOptions.from_values(**get_refit_options(result, **overrides))
    if options.weight != result.options.weight:
        raise InputError(f"A candidate may not change the option weight. {_DIFFERENT_WEIGHTS_MESSAGE}")
    check_fit(result.data, options)
    return options


def _list_default_candidates(result: Result) -> list[dict[str, Any]]:
    """Overrides that each change one of the item model, structure, strategy mode and hierarchy."""
    model = result.model
    candidates: list[dict[str, Any]] = []
    # All item models are equivalent for items with a single attribute.
    if any(len(item_model.attributes) > 1 for item_model in model.item_models):
        candidates += [
            {"model": name} for name in list_applicable_types(model) if name != model.item_model_name
        ]
    # The alternatives to the transition structure are too slow to try by default.
    if model.structure.name in STRUCTURES:
        candidates += [{"structure": name} for name in reversed(STRUCTURES) if name != model.structure.name]
    strategy_modes = get_args(FitOptions.model_fields["strategies"].annotation)
    candidates += [{"strategies": mode} for mode in strategy_modes if mode != result.options.strategies]
    if result.options.partial_mastery:
        candidates.append({"partial_mastery": False})
    candidates += [{name: None} for name in ("fixed", "covariates") if getattr(result.options, name)]
    if result.options.hierarchy:
        candidates.append({"hierarchy": None})
    return candidates


def _format_label(options: FitOptions, overrides: Mapping[str, Any], items: Sequence[str]) -> str:
    model = dict(zip(items, options.model, strict=True)) if isinstance(options.model, list) else options.model
    title = (
        describe_item_models(model) if isinstance(model, dict) else get_type_title(model, "Automatic rule")
    )
    other_options = [
        format_option(name, value) for name, value in overrides.items() if name not in ("model", "structure")
    ]
    return ", ".join([title, options.structure, *other_options]) + ("" if overrides else " (this fit)")
