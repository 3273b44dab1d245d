"""The expected classification accuracy of a planned test, and the added item that would raise it most.

Each simulated dataset is fitted, so the accuracy includes estimation error. The fit has automatic options
and, like the generating model, binary attributes.
"""

from collections.abc import Sequence

import numpy as np

from skillsight.data import QMatrix
from skillsight.errors import format_list
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.planning.added_item import compute_accuracy_gains
from skillsight.evaluation.planning.generating_model import (
    TESTLET_SD,
    GeneratingModel,
    build_generating_model,
    describe_assumptions,
)
from skillsight.evaluation.planning.trial import compute_defined_mean, measure_classification, merge_trials
from skillsight.evaluation.qmatrix.changes import format_attributes
from skillsight.evaluation.replications import (
    spawn_generators,
    split_replications,
    stack_outcomes,
)
from skillsight.evaluation.settings import PlanSettings
from skillsight.fitting import fit
from skillsight.model.simulate import simulate
from skillsight.results.diagnosis import Thresholds

# Above this count, estimation error has a negligible effect on the accuracy.
_MAX_STUDENTS = 2000
_MAX_TABULATED_ITEMS = 15
_TARGET_ACCURACY = 0.85
_BATCH_SIZE = 2


def split_work(q: QMatrix, settings: PlanSettings) -> list[JsonObject]:
    build_generating_model(q, settings.rule, settings)  # Raises InputError before any work unit is queued.
    return split_replications(settings.replications, _BATCH_SIZE)


def run_work_unit(q: QMatrix, settings: PlanSettings, work_unit: JsonObject) -> JsonObject:
    model, point = build_generating_model(q, settings.rule, settings)
    thresholds = Thresholds(settings.not_yet, settings.mastered)
    trials = []
    for rng in spawn_generators(settings.seed, work_unit):
        simulation = simulate(model, point, min(settings.students, _MAX_STUDENTS), rng)
        result = fit(
            simulation.to_dataset(model), hierarchy=settings.hierarchy, partial_mastery=False, threads=1
        )
        trials.append(measure_classification(result.diagnosis, model, simulation.profiles, thresholds))
    return merge_trials(trials)


def merge_results(q: QMatrix, settings: PlanSettings, outcomes: Sequence[JsonObject]) -> AnalysisResult:
    skills = np.array(q.skills)
    correct_proportions = stack_outcomes(outcomes, "right")
    classified_proportions = stack_outcomes(outcomes, "decided")
    accuracy = correct_proportions.mean(0)
    columns = {
        "Skill": skills,
        "Questions": (q.required_levels > 0).sum(0),
        "Accuracy at 0.5": accuracy,
        "Students with a call": classified_proportions.mean(0),
        "Accuracy of the calls": stack_outcomes(outcomes, "decided_right").sum(0)
        / classified_proportions.sum(0),
    }
    added_items = _build_added_item_table(build_generating_model(q, settings.rule, settings), settings)
    best_item = added_items.columns["A question on"][0]
    min_index = int(np.nanargmin(accuracy))
    mean_accuracy = compute_defined_mean(accuracy)
    profile_accuracy = stack_outcomes(outcomes, "profile").mean()
    margin = 1.96 * correct_proportions.std(0, ddof=1) / np.sqrt(len(correct_proportions))
    series = Series(
        "Accuracy",
        skills,
        accuracy,
        lower=accuracy - margin,
        upper=(accuracy + margin).clip(max=1),
        is_highlighted=accuracy < _TARGET_ACCURACY,
    )
    plot = Plot("bars", "Expected accuracy of each skill", "Skill", "Share right", [series], _TARGET_ACCURACY)
    return AnalysisResult(
        f"With {settings.students:,} students, about {mean_accuracy:.0%} of skills will be diagnosed "
        f"rightly, and {skills[min_index]} least well ({accuracy[min_index]:.0%}); one more question on "
        f"{best_item} would help most.",
        "good" if accuracy.min() >= _TARGET_ACCURACY else "caution",
        figures=[
            Statistic("skill_accuracy", "Skills right", mean_accuracy, "share"),
            Statistic("profile_accuracy", "Students with every skill right", profile_accuracy, "share"),
            Statistic("best_question", "The best question to add", best_item, "text"),
        ],
        tables=[ResultTable("skills", "By skill", columns), added_items],
        plots=[plot],
        notes=_list_notes(q, settings, untested_skills=skills[np.isnan(accuracy)].tolist()),
    )


def _build_added_item_table(generating_model: GeneratingModel, settings: PlanSettings) -> ResultTable:
    model = generating_model.model
    ranked_gains = sorted(
        compute_accuracy_gains(generating_model, settings).items(), key=lambda entry: -entry[1].mean()
    )
    rows = [
        (
            format_attributes(model, attributes),
            gains.mean(),
            model.attributes.names[gains.argmax()],
            gains.max(),
        )
        for attributes, gains in ranked_gains[:_MAX_TABULATED_ITEMS]
    ]
    headers = ("A question on", "Gain in mean accuracy", "Helps most", "Gain there")
    return ResultTable.from_rows("added", "One more question", headers, rows)


def _list_notes(q: QMatrix, settings: PlanSettings, untested_skills: list[str]) -> list[str]:
    notes = []
    if untested_skills:
        notes.append(
            f"No question needs {format_list(untested_skills)}, so add one for each before any other."
        )
    notes += [
        describe_assumptions(q, [settings.rule], settings),
        f"They average {settings.replications:,} simulated classes, with the calls “not yet” up to "
        f"{settings.not_yet * 100:g}% and “mastered” from {settings.mastered * 100:g}%.",
    ]
    if q.testlets:
        notes.append(f"Testlet effects have a standard deviation of {TESTLET_SD}.")
    if settings.students > _MAX_STUDENTS:
        notes.append(f"Classes of {_MAX_STUDENTS:,} were simulated; more students change little.")
    return notes
