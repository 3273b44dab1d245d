"""A factorial simulation study of one Q-matrix: generating item model × fitted item model × sample size."""

from collections.abc import Sequence
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from skillsight.data import QMatrix
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.item_model_types import get_type_title
from skillsight.evaluation.planning.generating_model import (
    build_generating_model,
    describe_assumptions,
    resolve_type_name,
)
from skillsight.evaluation.planning.trial import (
    compute_defined_mean,
    compute_item_recovery,
    get_item_estimates,
    measure_classification,
    merge_trials,
)
from skillsight.evaluation.replications import (
    Condition,
    group_by_condition,
    spawn_generators,
    split_conditions,
    stack_outcomes,
)
from skillsight.evaluation.settings import StudySettings
from skillsight.fitting import check_fit, fit
from skillsight.model import ITEM_MODELS
from skillsight.model.simulate import simulate
from skillsight.options import FitOptions

_BATCH_SIZE = 10


class _ConditionSummary(NamedTuple):
    true_title: str
    fitted_title: str
    student_count: int
    skill_accuracy: float
    profile_accuracy: float
    guess_rmse: float
    slip_rmse: float
    coverage: float

    @property
    def models_label(self) -> str:
        return f"{self.true_title} data, fitted by {self.fitted_title}"

    def format_accuracy(self) -> str:
        return f"{self.skill_accuracy:.0%} ({self.models_label}, {self.student_count:,} students)"


def split_work(q: QMatrix, settings: StudySettings) -> list[JsonObject]:
    # Raises InputError for an invalid pair of item models before any work unit is queued.
    for true_type, fitted_type in product(settings.true_rules, settings.fitted_rules):
        model, point = build_generating_model(q, true_type, settings)
        data = simulate(model, point, 2, np.random.default_rng(0)).to_dataset(model)
        check_fit(data, FitOptions(**_build_fit_options(q, settings, fitted_type)))
    conditions = dict.fromkeys(product(settings.true_rules, settings.fitted_rules, sorted(settings.students)))
    return split_conditions(conditions, settings.replications, _BATCH_SIZE)


def run_work_unit(q: QMatrix, settings: StudySettings, work_unit: JsonObject) -> JsonObject:
    true_type, fitted_type, student_count = work_unit["condition"]
    model, point = build_generating_model(q, true_type, settings)
    trials = []
    # The seeds do not depend on `fitted_type`, so all fitted models are compared on the same datasets.
    for rng in spawn_generators(settings.seed, work_unit, student_count):
        simulation = simulate(model, point, student_count, rng)
        result = fit(simulation.to_dataset(model), **_build_fit_options(q, settings, fitted_type))
        classification = measure_classification(result.diagnosis, model, simulation.profiles)
        trials.append(get_item_estimates(result) | classification)
    return merge_trials(trials) | {"condition": work_unit["condition"]}


def merge_results(q: QMatrix, settings: StudySettings, outcomes: Sequence[JsonObject]) -> AnalysisResult:
    summaries = [
        _summarize_condition(q, settings, condition, condition_outcomes)
        for condition, condition_outcomes in group_by_condition(outcomes).items()
    ]
    worst_summary = min(summaries, key=attrgetter("skill_accuracy"))
    best_summary = max(summaries, key=attrgetter("skill_accuracy"))
    curves: dict[str, dict[int, float]] = {}
    for summary in summaries:
        curves.setdefault(summary.models_label, {})[summary.student_count] = summary.skill_accuracy
    series = [Series(label, list(curve), list(curve.values())) for label, curve in curves.items()]
    headers = (
        "True rule",
        "Fitted rule",
        "Students",
        "Skills right",
        "Profiles right",
        "RMSE of guess",
        "RMSE of slip",
        "Coverage",
    )
    return AnalysisResult(
        f"The share of skills diagnosed rightly runs from {worst_summary.format_accuracy()} to "
        f"{best_summary.format_accuracy()}.",
        figures=[
            Statistic("conditions", "Conditions", len(summaries), "count"),
            Statistic("fits", "Fits", len(summaries) * settings.replications, "count"),
        ],
        tables=[ResultTable.from_rows("conditions", "By condition", headers, summaries)],
        plots=[Plot("lines", "Accuracy by class size", "Students", "Skills right", series)],
        notes=[describe_assumptions(q, settings.true_rules, settings)],
    )


def _summarize_condition(
    q: QMatrix, settings: StudySettings, condition: Condition, outcomes: Sequence[JsonObject]
) -> _ConditionSummary:
    true_type, fitted_type, student_count = condition
    recovery = compute_item_recovery(outcomes, build_generating_model(q, true_type, settings))
    guess_rmse, slip_rmse = recovery.rmse.mean(1)
    return _ConditionSummary(
        true_title=ITEM_MODELS[true_type].title,
        fitted_title=get_type_title(fitted_type, "auto"),
        student_count=student_count,
        skill_accuracy=compute_defined_mean(stack_outcomes(outcomes, "right")),
        profile_accuracy=stack_outcomes(outcomes, "profile").mean(),
        guess_rmse=guess_rmse,
        slip_rmse=slip_rmse,
        coverage=compute_defined_mean(recovery.coverage),
    )


def _build_fit_options(q: QMatrix, settings: StudySettings, type_name: str) -> dict[str, Any]:
    return {
        "model": resolve_type_name(q, type_name),
        "engine": "auto" if type_name == "auto" else "em",
        "hierarchy": settings.hierarchy,
        "threads": 1,
    }
