"""Item and testlet parameters, with their standard errors and 95% intervals."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from skillsight.model import Model, Parameters, partial_mastery
from skillsight.serialization.jsonable import to_jsonable

NORMAL_QUANTILE_95 = 1.96
_PROBABILITY_KINDS = ("guess", "slip", "pi_star", "baseline")
_NONNEGATIVE_KINDS = (*_PROBABILITY_KINDS, "r_star")
# A larger standard error only indicates that the parameter is not identified.
_MAX_STANDARD_ERROR = 100.0
_MAX_INTEGRATED_DRAWS = 500


class ParameterSummary(NamedTuple):
    """Arrays of one shape. `low` and `high` bound the 95% interval."""

    estimate: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray


class ItemSummaries(NamedTuple):
    """The axes are [coefficient], [item_step], [item_step] and [testlet]."""

    native_parameters: ParameterSummary
    guess: ParameterSummary
    slip: ParameterSummary
    testlet_variance: ParameterSummary


def summarize_draws(model: Model, draws: Parameters) -> ItemSummaries:
    """Posterior means, standard deviations and equal-tailed intervals of `draws` [draw]."""
    if model.has_partial_mastery:
        guess, slip = partial_mastery.compute_guess_and_slip(model, draws.thin(_MAX_INTEGRATED_DRAWS))
    else:
        guess, slip = model.compute_guess_and_slip(draws.coefficients)
    testlet_variance = (draws.testlet_sd**2).reshape(len(draws.coefficients), len(model.q.testlets))
    return ItemSummaries(
        native_parameters=summarize_posterior(model.to_native_parameters(draws.coefficients)),
        guess=summarize_posterior(guess),
        slip=summarize_posterior(slip),
        testlet_variance=summarize_posterior(testlet_variance),
    )


def summarize_covariance(model: Model, point: Parameters, covariance: np.ndarray) -> ItemSummaries:
    """Wald intervals by the delta method. `covariance` is of the coefficients and then the testlet SDs."""
    coefficient_errors, testlet_errors = np.split(
        np.sqrt(covariance.diagonal().clip(min=0)), [len(model.terms)]
    )
    native_values = model.to_native_parameters(point.coefficients)
    derivatives = [
        term.compute_native_derivative(value) for term, value in zip(model.terms, native_values, strict=True)
    ]
    lower_bounds = np.array([0 if term.kind in _NONNEGATIVE_KINDS else -np.inf for term in model.terms])
    upper_bounds = np.array([1 if term.kind in _PROBABILITY_KINDS else np.inf for term in model.terms])
    native_errors = coefficient_errors * np.abs(derivatives)
    guess, slip = model.compute_guess_and_slip(point.coefficients)
    guess_errors, slip_errors = _compute_guess_and_slip_errors(model, point.coefficients, covariance)
    sd_summary = build_wald_summary(point.testlet_sd, testlet_errors, 0, np.inf)
    return ItemSummaries(
        native_parameters=build_wald_summary(native_values, native_errors, lower_bounds, upper_bounds),
        guess=build_wald_summary(guess, guess_errors, 0, 1),
        slip=build_wald_summary(slip, slip_errors, 0, 1),
        testlet_variance=ParameterSummary(
            sd_summary.estimate**2,
            2 * sd_summary.estimate * sd_summary.se,
            sd_summary.low**2,
            sd_summary.high**2,
        ),
    )


def build_item_records(model: Model, summaries: ItemSummaries) -> list[dict[str, Any]]:
    summaries = _remove_fixed_errors(model, summaries)
    native_summary = summaries.native_parameters
    intervals = np.column_stack([native_summary.low, native_summary.high])
    records = []
    for step_index, item_model in enumerate(model.item_models):
        names = item_model.list_term_names(model.attributes)
        coefficient_slice = model.coefficient_slices[step_index]
        records.append(
            {
                "item": item_model.step.item,
                **({} if item_model.step.step is None else {"step": item_model.step.step}),
                "model": item_model.type_name,
                **_serialize_parameter("guess", summaries.guess, step_index),
                **_serialize_parameter("slip", summaries.slip, step_index),
                "parameters": dict(zip(names, native_summary.estimate[coefficient_slice], strict=True)),
                "parameter_se": dict(zip(names, native_summary.se[coefficient_slice], strict=True)),
                "parameter_intervals": dict(zip(names, intervals[coefficient_slice], strict=True)),
                "fixed": list(compress(names, item_model.is_fixed)),
            }
        )
    return to_jsonable(records)


def build_testlet_records(model: Model, summaries: ItemSummaries) -> list[dict[str, Any]]:
    records = [
        {"testlet": name, **_serialize_parameter("variance", summaries.testlet_variance, testlet)}
        for testlet, name in enumerate(model.q.testlets)
    ]
    return to_jsonable(records)


def summarize_posterior(values: np.ndarray) -> ParameterSummary:
    low, high = np.quantile(values, [0.025, 0.975], axis=0)
    return ParameterSummary(values.mean(0), values.std(0), low, high)


def _remove_fixed_errors(model: Model, summaries: ItemSummaries) -> ItemSummaries:
    """A fixed parameter has no error, nor has a guess or slip that depends only on fixed terms."""

    def mask_errors(summary: ParameterSummary, is_fixed: np.ndarray) -> ParameterSummary:
        return ParameterSummary(
            summary.estimate, *(np.where(is_fixed, np.nan, array) for array in summary[1:])
        )

    is_guess_fixed, is_slip_fixed = np.transpose(
        [
            ~design.matrix[[0, design.full_mastery_group]][:, ~model.is_fixed[terms]].any(1)
            for design, terms in zip(
                (item.design for item in model.item_models), model.coefficient_slices, strict=True
            )
        ]
    )
    return summaries._replace(
        native_parameters=mask_errors(summaries.native_parameters, model.is_fixed),
        guess=mask_errors(summaries.guess, is_guess_fixed),
        slip=mask_errors(summaries.slip, is_slip_fixed),
    )


def _compute_guess_and_slip_errors(
    model: Model, coefficients: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """[2, item_step]"""
    guess, slip = model.compute_guess_and_slip(coefficients)
    errors = np.empty((2, len(guess)))
    for step_index, coefficient_slice in enumerate(model.coefficient_slices):
        design = model.item_models[step_index].design
        probabilities = np.array([guess[step_index], 1 - slip[step_index]])
        predictor_jacobian = design.compute_predictor_jacobian(coefficients[coefficient_slice])
        link_derivative = design.link.compute_inverse_derivative(probabilities)
        jacobian = predictor_jacobian[[0, design.full_mastery_group]] * link_derivative[:, None]
        variances = ((jacobian @ covariance[coefficient_slice, coefficient_slice]) * jacobian).sum(1)
        errors[:, step_index] = np.sqrt(variances.clip(min=0))
    return errors


def build_wald_summary(
    estimate: np.ndarray, se: np.ndarray, lower_bound: np.ndarray | float, upper_bound: np.ndarray | float
) -> ParameterSummary:
    """The interval is clipped to the bounds. An error that exceeds their range becomes NaN."""
    se = np.where(se < np.minimum(_MAX_STANDARD_ERROR, upper_bound - lower_bound), se, np.nan)
    low = np.clip(estimate - NORMAL_QUANTILE_95 * se, lower_bound, upper_bound)
    high = np.clip(estimate + NORMAL_QUANTILE_95 * se, lower_bound, upper_bound)
    return ParameterSummary(estimate, se, low, high)


def _serialize_parameter(name: str, summary: ParameterSummary, index: int) -> dict[str, float]:
    return {
        name: summary.estimate[index],
        f"{name}_se": summary.se[index],
        f"{name}_low": summary.low[index],
        f"{name}_high": summary.high[index],
    }
