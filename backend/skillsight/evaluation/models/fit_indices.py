"""The JSON record of one fit that `rank_models` compares with others."""

import math
from collections.abc import Sequence

import numpy as np

from skillsight.errors import InputError
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.models.nesting import build_model_signature
from skillsight.evaluation.responses import subsample_rows, subsample_students
from skillsight.formatting import format_count
from skillsight.model.structural import TransitionStructure
from skillsight.options import FitOptions
from skillsight.progress import ignore_progress
from skillsight.results.diagnosis import MasteryStatus, Thresholds
from skillsight.results.predictive import compute_predictive_accuracy
from skillsight.results.result import Result

_MAX_STORED_ROWS = 5000
_MAX_SIMULATED_ROWS = 1000
_MIN_SIMULATED_STUDENTS = 50
_STATUS_CODES = {
    MasteryStatus.NOT_YET: b"0",
    MasteryStatus.UNSURE: b"-",
    MasteryStatus.MASTERED: b"1",
    MasteryStatus.NOT_ASSESSED: b"-",
}


def needs_simulated_loo(fit_options: Sequence[FitOptions]) -> bool:
    """Whether to rank these fits by LOO although some have no exact likelihood.

    BIC counts the pooled parameters of partial mastery and of the transition structure as free, and
    therefore ranks those models last even where they predict best. LOO needs draws of every fit.
    """
    return all(options.engine != "em" for options in fit_options) and any(
        options.partial_mastery or options.structure == TransitionStructure.name for options in fit_options
    )


def compute_fit_indices(result: Result, simulates_loo: bool) -> JsonObject:
    """The capitalized keys are also the headers of the ranking's table.

    `simulates_loo` is from `needs_simulated_loo`. With it, LOO sums over a fixed subsample of the students.
    """
    statistics = result.calibration.summary["fit"]
    has_draws = result.estimate.draws is not None
    return {
        "Deviance": statistics["deviance"],
        "Parameters": statistics["parameters"],
        "Identified": statistics["identified_parameters"],
        **_compute_information_criteria(result),
        "DIC": statistics.get("dic"),
        **_compute_loo(result, simulates_loo),
        "deviance_error": statistics.get("deviance_error", 0),
        "students": statistics["students"],
        "converged": statistics["converged"],
        "maximum_likelihood": not (has_draws or result.options.priors or result.options.weight),
        "calls": _encode_classifications(result),
        "shape": build_model_signature(result),
    }


def _encode_classifications(result: Result) -> dict[str, str]:
    """For each skill, one character per row: the code of its mastery status at a threshold of 0.5."""
    rows = subsample_rows(len(result.data), _MAX_STORED_ROWS).rows
    statuses = result.diagnosis.take(rows).classify_mastery(Thresholds(0.5, 0.5))
    codes = np.array([_STATUS_CODES[status] for status in MasteryStatus])[statuses.T]
    return {skill: codes[index].tobytes().decode() for index, skill in enumerate(result.data.q.skills)}


def _compute_information_criteria(result: Result) -> JsonObject:
    """AIC and BIC, or with unequal weights only their design-adjusted forms.

    Weights of mean 1 inflate a difference in deviance by the design effect, so the deviance is divided by
    it (a first-order Rao-Scott correction) and the sample size is the effective one. Kish's design effect
    depends on the weights alone, so every model in a comparison has the same scale.
    """
    statistics = result.calibration.summary["fit"]
    weights = result.encoded.weight
    criteria = dict.fromkeys(["AIC", "BIC", "Adjusted AIC", "Adjusted BIC", "design_effect"])
    if np.ptp(weights) == 0:
        return criteria | {"AIC": statistics["aic"], "BIC": statistics["bic"]}
    design_effect = float(np.mean(weights**2))
    deviance = statistics["deviance"] / design_effect
    parameter_count = statistics["parameters"]
    return criteria | {
        "Adjusted AIC": deviance + 2 * parameter_count,
        "Adjusted BIC": deviance + math.log(statistics["students"] / design_effect) * parameter_count,
        "design_effect": design_effect,
    }


def _compute_loo(result: Result, simulates_loo: bool) -> JsonObject:
    null_values = dict.fromkeys(["LOOIC", "pointwise", "loo_students", "warning"])
    # Monte Carlo error in the pointwise likelihoods biases LOO upwards, most of all in Long-DINA.
    if result.estimate.draws is None or not (simulates_loo or result.model.has_exact_student_likelihood):
        return null_values
    encoded = result.encoded
    if simulates_loo:
        student_count = int(encoded.student.max()) + 1
        max_student_count = _MAX_SIMULATED_ROWS * student_count // len(encoded.student)
        encoded = subsample_students(encoded, max(max_student_count, _MIN_SIMULATED_STUDENTS)).encoded
    try:
        predictive_accuracy = compute_predictive_accuracy(
            result.model, result.estimate.draws.pool_chains(), encoded, result.options, ignore_progress
        )
    except InputError:  # Too few draws.
        return null_values
    statistics = predictive_accuracy.to_dict()
    unreliable_count = statistics["unreliable_students"]
    warning = f"LOO is unreliable for {format_count(unreliable_count, 'student')}."
    rows = subsample_rows(len(predictive_accuracy.elpd_loo), _MAX_STORED_ROWS).rows
    return {
        "LOOIC": statistics["loo"],
        "pointwise": predictive_accuracy.elpd_loo[rows],
        "loo_students": len(predictive_accuracy.elpd_loo),
        "warning": warning if unreliable_count else None,
    }
