"""Huo and de la Torre's parameter recovery check: refits datasets that are simulated from the fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.planning.generating_model import GeneratingModel
from skillsight.evaluation.planning.trial import (
    compute_defined_mean,
    compute_item_recovery,
    get_item_estimates,
    measure_classification,
    merge_trials,
)
from skillsight.evaluation.point_estimate import list_step_names
from skillsight.evaluation.refit import get_refit_options
from skillsight.evaluation.replications import (
    spawn_generators,
    split_replications,
    stack_outcomes,
)
from skillsight.evaluation.responses import (
    subsample_students,
)
from skillsight.evaluation.settings import RecoverySettings
from skillsight.fitting import fit
from skillsight.model.simulate import compute_scores, simulate
from skillsight.results.result import Result

_MAX_STUDENTS = 5000
_MAX_ACCEPTABLE_BIAS = 0.05
_EM_BATCH_SIZE = 5
_MCMC_BATCH_SIZE = 2


def split_work(result: Result, settings: RecoverySettings) -> list[JsonObject]:
    batch_size = _EM_BATCH_SIZE if result.estimate.draws is None else _MCMC_BATCH_SIZE
    return split_replications(settings.replications, batch_size)


def run_work_unit(result: Result, settings: RecoverySettings, work_unit: JsonObject) -> JsonObject:
    rows, design, _ = subsample_students(result.encoded, _MAX_STUDENTS)
    data = result.data.take(rows)
    options = get_refit_options(result)
    trials = []
    for rng in spawn_generators(settings.seed, work_unit):
        simulation = simulate(result.model, result.estimate.point, design, rng)
        refit = fit(replace(data, scores=compute_scores(data.q, simulation.responses)), **options)
        classification = measure_classification(refit.diagnosis, result.model, simulation.profiles)
        trials.append(get_item_estimates(refit) | classification)
    return merge_trials(trials)


def merge_results(
    result: Result, settings: RecoverySettings, outcomes: Sequence[JsonObject]
) -> AnalysisResult:
    recovery = compute_item_recovery(outcomes, GeneratingModel(result.model, result.estimate.point))
    correct_proportions = stack_outcomes(outcomes, "right")
    step_names = list_step_names(result.model)
    parameter_names = ("Guess", "Slip")
    item_columns = {
        "Item": step_names * len(parameter_names),
        "Parameter": np.repeat(parameter_names, len(step_names)),
        "Fitted": recovery.true_values.ravel(),
        "Bias": recovery.bias.ravel(),
        "RMSE": recovery.rmse.ravel(),
        "Coverage": recovery.coverage.ravel(),
    }
    skill_columns = {
        "Skill": result.data.q.skills,
        "Claimed": result.diagnosis.accuracy(),
        "Found": compute_defined_mean(correct_proportions, axis=0),
    }
    bias = np.abs(recovery.bias).mean()
    rmse = recovery.rmse.mean()
    accuracy = compute_defined_mean(correct_proportions)
    coverage = compute_defined_mean(recovery.coverage)
    coverage_reason = None if np.isfinite(coverage) else "The refits have no intervals."
    series = list(map(Series, parameter_names, recovery.true_values, recovery.bias, strict=True))
    plot = Plot(
        "dots", "Bias of the refits", "Fitted value", "Mean refit minus fitted", series, reference_line=0
    )
    return AnalysisResult(
        f"Refits to simulated classes miss guess and slip by {rmse:.3f} on average, of which "
        f"{bias:.3f} is bias, and get {accuracy:.0%} of the students' skills right.",
        "caution" if bias > _MAX_ACCEPTABLE_BIAS else "good",
        figures=[
            Statistic("mad", "Mean absolute bias", bias),
            Statistic("rmse", "Mean RMSE", rmse),
            Statistic("coverage", "Coverage of the 95% intervals", coverage, "share", coverage_reason),
            Statistic("skill_accuracy", "Skills right", accuracy, "share"),
        ],
        tables=[
            ResultTable("items", "Guess and slip", item_columns),
            ResultTable("skills", "Accuracy at 0.5", skill_columns),
        ],
        plots=[plot],
        notes=subsample_students(result.encoded, _MAX_STUDENTS).notes,
    )
