"""Standard errors by the nonparametric bootstrap, stratified by group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.point_estimate import list_step_names
from skillsight.evaluation.refit import run_em
from skillsight.evaluation.replications import spawn_generators, split_replications, stack_outcomes
from skillsight.evaluation.settings import ReplicationSettings
from skillsight.model import Parameters
from skillsight.model.attributes import STRATEGY
from skillsight.model.stacking import stack_occasions
from skillsight.results.result import Result

# Above this count, the m-out-of-n bootstrap is used and its deviations are scaled by sqrt(m / n).
_MAX_RESAMPLED_STUDENTS = 10_000
_BATCH_SIZE = 25
_GUESS_AND_SLIP = ("guess", "slip")


class _ParameterLabel(NamedTuple):
    """`owner` is an item step, a testlet or a skill. `analytic_se` is from the information matrix."""

    owner: str
    name: str
    analytic_se: float | None


def split_work(result: Result, settings: ReplicationSettings) -> list[JsonObject]:
    if result.estimate.draws is not None:
        raise UndefinedStatisticError(
            "A sampled fit needs no bootstrap: its standard errors come from the posterior's draws."
        )
    if len(result.data.latest_rows) < 2:
        raise UndefinedStatisticError("A bootstrap needs more than one student.")
    return split_replications(settings.replications, _BATCH_SIZE)


def run_work_unit(result: Result, settings: ReplicationSettings, work_unit: JsonObject) -> JsonObject:
    model, encoded = stack_occasions(result.model, result.encoded)
    options = result.options.replace(threads=1)
    fraction = _compute_sampling_fraction(result)
    strata = [np.flatnonzero(encoded.group == group) for group in np.unique(encoded.group)]
    estimates = []
    for rng in spawn_generators(settings.seed, work_unit):
        rows = np.concatenate(
            [rng.choice(stratum, int(np.ceil(len(stratum) * fraction))) for stratum in strata]
        )
        estimates.append(run_em(model, result.estimate.point, encoded.take(rows), options))
    return {
        "values": [_flatten_parameters(result, estimate.point) for estimate in estimates],
        "converged": [estimate.converged for estimate in estimates],
    }


def merge_results(
    result: Result, settings: ReplicationSettings, outcomes: Sequence[JsonObject]
) -> AnalysisResult:
    fraction = _compute_sampling_fraction(result)
    estimate = _flatten_parameters(result, result.estimate.point)
    replicates = estimate + (stack_outcomes(outcomes, "values") - estimate) * np.sqrt(fraction)
    bootstrap_se = replicates.std(0, ddof=1)
    lower, upper = np.quantile(replicates, [0.025, 0.975], axis=0)
    labels = _list_parameter_labels(result)
    names = np.array([label.name for label in labels])
    analytic_se = np.array([label.analytic_se for label in labels], float)
    columns = {
        "Of": np.array([label.owner for label in labels]),
        "Parameter": names,
        "Estimate": estimate,
        "Bootstrap SE": bootstrap_se,
        "Usual SE": analytic_se,
        "Low": lower,
        "High": upper,
    }
    # Guess and slip come first. Some item models repeat them among their native parameters.
    is_guess_or_slip = np.arange(len(labels)) < 2 * len(result.model.item_models)
    is_tabulated = is_guess_or_slip | ~np.isin(names, _GUESS_AND_SLIP)
    columns = {header: column[is_tabulated] for header, column in columns.items()}
    series = []
    for name in _GUESS_AND_SLIP:
        mask = is_guess_or_slip & (names == name)
        series.append(Series(name.title(), analytic_se[mask], bootstrap_se[mask]))

    is_comparable = is_guess_or_slip & (analytic_se > 0) & (bootstrap_se > 1e-4)
    ratio = np.median((bootstrap_se / analytic_se)[is_comparable]) if is_comparable.any() else np.nan
    is_consistent = 0.8 < ratio < 1.25
    reason = None
    if is_comparable.any():
        summary = f"The bootstrap's errors of guess and slip are typically {ratio:.2f} times the usual ones, "
        summary += "so those can be trusted." if is_consistent else "so prefer the bootstrap's."
    else:
        summary = "The usual standard errors do not exist for this fit, so only the bootstrap's are given."
        reason = "There are no usual errors."
    notes = []
    if fraction < 1:
        notes.append(
            f"Each replicate drew {_MAX_RESAMPLED_STUDENTS:,} students, and the spread is scaled to all."
        )
    if unconverged_count := int((stack_outcomes(outcomes, "converged") == 0).sum()):
        notes.append(f"{unconverged_count} of the {len(replicates)} refits did not converge.")
    return AnalysisResult(
        summary,
        "good" if is_consistent else "caution",
        figures=[
            Statistic("ratio", "Bootstrap over usual error, median", ratio, reason=reason),
            Statistic("replications", "Replications", len(replicates), "count"),
        ],
        tables=[ResultTable("parameters", "Standard errors and 95% intervals", columns)],
        plots=[Plot("dots", "Standard errors of guess and slip", "Usual", "Bootstrap", series)],
        notes=notes,
    )


def _compute_sampling_fraction(result: Result) -> float:
    return min(1.0, _MAX_RESAMPLED_STUDENTS / len(result.data.latest_rows))


def _flatten_parameters(result: Result, point: Parameters) -> np.ndarray:
    """Guesses, slips, native item parameters, testlet variances, mastery rates and covariate effects."""
    model, encoded = stack_occasions(result.model, result.encoded)
    attributes = result.model.attributes
    group_proportions = np.bincount(encoded.group, encoded.weight, len(model.groups)) / encoded.weight.sum()
    last_profiles = model.classes.profiles[:, -len(attributes) :]
    proportions = model.structure.compute_sample_proportions(point.map(lambda array: array[None]), encoded)
    mastery = group_proportions @ proportions @ last_profiles
    scales = [covariate.scale for covariate in model.covariates for _ in covariate.means]
    return np.concatenate(
        [
            *model.compute_guess_and_slip(point.coefficients),
            model.to_native_parameters(point.coefficients),
            point.testlet_sd**2,
            mastery[attributes.skill != STRATEGY],
            point.covariate_effect / scales,
        ]
    )


def _list_parameter_labels(result: Result) -> list[_ParameterLabel]:
    """In the order of `_flatten_parameters`."""
    summary = result.calibration.summary
    attributes = result.model.attributes
    steps = list(zip(list_step_names(result.model), summary["items"], strict=True))
    labels = [
        _ParameterLabel(step, name, record[f"{name}_se"])
        for name in _GUESS_AND_SLIP
        for step, record in steps
    ]
    for step, record in steps:
        labels += [_ParameterLabel(step, name, error) for name, error in record["parameter_se"].items()]
    for record in summary["testlets"]:
        labels.append(_ParameterLabel(record["testlet"], "variance", record["variance_se"]))
    proportion_name = "share mastered on the last occasion" if result.data.occasions else "share mastered"
    for skill in np.compress(attributes.skill != STRATEGY, attributes.names):
        labels.append(_ParameterLabel(skill, proportion_name, None))
    for record in summary.get("covariates", []):
        labels.append(_ParameterLabel(record["covariate"], "effect on general ability", record["se"]))
    return labels
