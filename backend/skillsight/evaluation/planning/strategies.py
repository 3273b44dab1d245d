"""Huo and de la Torre's simulation study of DINA with one and with two strategies, and their Tables 1 to 3.

The paper does not print its Q-matrix. This one follows its description: strategy A uses skills 1 to 5 and
B skills 3 to 7, each with every pair and triple of its skills, and the short test is half of the long one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations, product
from typing import Any

import numpy as np

from skillsight import inference
from skillsight.data import QMatrix, QRow
from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import AnalysisResult, Plot, ResultTable, Series, Statistic
from skillsight.evaluation.planning.generating_model import (
    PROBIT_SCALE,
    GeneratingModel,
    build_higher_order_model,
)
from skillsight.evaluation.planning.trial import measure_classification, merge_trials
from skillsight.evaluation.replications import (
    Condition,
    group_by_condition,
    spawn_generators,
    split_conditions,
    stack_outcomes,
)
from skillsight.evaluation.settings import PopulationSettings, StrategyStudySettings
from skillsight.fitting import fit
from skillsight.model.simulate import simulate

STRATEGY_COUNTS = {"Single": 1, "Multiple": 2}
STUDENT_COUNTS = (500, 1000, 2000)
ITEM_COUNTS = (10, 20)

_SIZES = list(product(STUDENT_COUNTS, ITEM_COUNTS))
_MODEL_PAIRS = list(product(STRATEGY_COUNTS, STRATEGY_COUNTS))
_BATCH_SIZE = 50
_GUESS_AND_SLIP = 0.2
_SKILLS_PER_STRATEGY = 5
_SKILL_OFFSETS = {"A": 0, "B": 2}
# Each cyclic shift of each of these sets, over the skills of a strategy, is one item.
_BASE_SKILL_SETS = ((0, 1), (0, 1, 3), (0, 2), (0, 1, 2))


@cache
def build_study_model(model_name: str, item_count: int) -> GeneratingModel:
    """`model_name` is a key of STRATEGY_COUNTS."""
    strategies = list(_SKILL_OFFSETS)[: STRATEGY_COUNTS[model_name]]
    skills = range(_SKILLS_PER_STRATEGY + _SKILL_OFFSETS[strategies[-1]])
    items = list(product(_BASE_SKILL_SETS, range(_SKILLS_PER_STRATEGY)))[:item_count]
    rows = []
    for item_number, (base_set, shift) in enumerate(items, start=1):
        for strategy in strategies:
            required_skills = [
                _SKILL_OFFSETS[strategy] + (skill + shift) % _SKILLS_PER_STRATEGY for skill in base_set
            ]
            rows.append(
                QRow(f"I{item_number:02}", tuple(int(skill in required_skills) for skill in skills), strategy)
            )
    q = QMatrix(tuple(f"A{skill + 1}" for skill in skills), tuple(rows))
    population = PopulationSettings(guess=_GUESS_AND_SLIP, slip=_GUESS_AND_SLIP)
    return build_higher_order_model(q, "dina", population, slope=PROBIT_SCALE, difficulty=-PROBIT_SCALE)


def split_work(subject: None, settings: StrategyStudySettings) -> list[JsonObject]:
    conditions = [(*model_pair, *size) for model_pair in _MODEL_PAIRS for size in _SIZES]
    return split_conditions(conditions, settings.replications, _BATCH_SIZE)


def run_work_unit(subject: None, settings: StrategyStudySettings, work_unit: JsonObject) -> JsonObject:
    true_name, fitted_name, student_count, item_count = work_unit["condition"]
    model, point = build_study_model(true_name, item_count)
    fitted_q = build_study_model(fitted_name, item_count).model.q
    trials = []
    for rng in spawn_generators(
        settings.seed, work_unit, STRATEGY_COUNTS[true_name], student_count, item_count
    ):
        simulation = simulate(model, point, student_count, rng)
        data = replace(simulation.to_dataset(model), q=fitted_q)
        result = fit(data, model="dina", engine="em", starts=1, threads=1)
        estimate = result.estimate.point
        # The paper's standard errors use the information of the item parameters only.
        covariance = inference.compute_covariance(result.model, estimate, result.encoded, items_only=True)
        trial = measure_classification(
            result.diagnosis, model, simulation.profiles, skill_count=_SKILLS_PER_STRATEGY
        )
        trial["estimate"] = result.model.compute_guess_and_slip(estimate.coefficients)
        trial["se"] = np.sqrt(covariance.diagonal()).reshape(item_count, 2).T
        trials.append(trial)
    return merge_trials(trials) | {"condition": work_unit["condition"]}


def merge_results(
    subject: None, settings: StrategyStudySettings, outcomes: Sequence[JsonObject]
) -> AnalysisResult:
    outcomes_by_condition = group_by_condition(outcomes)
    percent_correct = {
        model_pair: [
            100 * values.mean() for values in _stack_by_size(outcomes_by_condition, model_pair, "profile")
        ]
        for model_pair in _MODEL_PAIRS
    }
    losses = {
        true_name: np.mean(percent_correct[true_name, true_name])
        - np.mean(percent_correct[true_name, fitted_name])
        for true_name, fitted_name in permutations(STRATEGY_COUNTS)
    }
    size_labels = [f"N = {student_count:,}, J = {item_count}" for student_count, item_count in _SIZES]
    classification = ResultTable.from_rows(
        "classification",
        "Table 3. Percent with skills 1 to 5 all right",
        ["True model", "Fitted model", *size_labels],
        [(*model_pair, *values) for model_pair, values in percent_correct.items()],
    )
    series = [
        Series(" fitted by ".join(model_pair), size_labels, values)
        for model_pair, values in percent_correct.items()
    ]
    return AnalysisResult(
        f"Fitting one strategy where there are two costs {losses['Multiple']:.1f} points of correct "
        f"profiles, and fitting two where there is one costs {losses['Single']:.1f}.",
        figures=[Statistic("fits", "Fits", len(outcomes_by_condition) * settings.replications, "count")],
        tables=[*_build_parameter_tables(outcomes_by_condition), classification, _build_q_table()],
        plots=[Plot("bars", "Students with skills 1 to 5 all right", "Condition", "Percent", series)],
    )


def _stack_by_size(
    outcomes_by_condition: Mapping[Condition, list[JsonObject]], model_pair: tuple[str, str], key: str
) -> list[np.ndarray]:
    """For each of _SIZES, the values [replication, ...] under `key` of the (true, fitted) `model_pair`."""
    return [stack_outcomes(outcomes_by_condition[*model_pair, *size], key) for size in _SIZES]


def _build_parameter_tables(outcomes_by_condition: Mapping[Condition, list[JsonObject]]) -> list[ResultTable]:
    size_columns = dict(zip(("N", "J"), zip(*_SIZES, strict=True), strict=True))
    deviations: dict[str, Any] = dict(size_columns)
    errors: dict[str, Any] = dict(size_columns)
    for model_pair in _MODEL_PAIRS:
        true_name, fitted_name = model_pair
        for index, parameter in enumerate(("g", "1 − s")):
            estimates = [
                values[:, index] for values in _stack_by_size(outcomes_by_condition, model_pair, "estimate")
            ]
            deviations[f"{true_name} fitted by {fitted_name}: {parameter}"] = [
                np.abs(values.mean(0) - _GUESS_AND_SLIP).mean() for values in estimates
            ]
            if true_name == fitted_name:
                standard_errors = _stack_by_size(outcomes_by_condition, model_pair, "se")
                prefix = f"{true_name}: {parameter}"
                errors[f"{prefix}, computed"] = [
                    np.median(values[:, index], 0).mean() for values in standard_errors
                ]
                errors[f"{prefix}, empirical"] = [values.std(0, ddof=1).mean() for values in estimates]
    return [
        ResultTable("deviations", "Table 1. Mean absolute deviation of the mean estimates", deviations),
        ResultTable("errors", "Table 2. Computed and empirical standard errors under the true model", errors),
    ]


def _build_q_table() -> ResultTable:
    q = build_study_model("Multiple", max(ITEM_COUNTS)).model.q
    short_test = q.items[: min(ITEM_COUNTS)]
    rows = [(row.item, row.strategy, row.item in short_test, *row.required_levels) for row in q.rows]
    headers = ["Item", "Strategy", "In the short test", *q.skills]
    return ResultTable.from_rows("q", "The Q-matrix", headers, rows)
