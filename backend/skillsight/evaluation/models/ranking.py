"""Ranks models by an information criterion. A record is `compute_fit_indices` plus `label` and `refit`."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
from scipy.special import chdtrc

from skillsight.evaluation.analysis import JsonObject
from skillsight.evaluation.analysis_result import (
    AnalysisResult,
    HeatMap,
    Plot,
    ResultTable,
    Series,
    Statistic,
    UndefinedStatisticError,
)
from skillsight.evaluation.models.nesting import is_nested

# In order of preference. The ranking uses the first that every model has.
_RANKING_CRITERIA = ("LOOIC", "Adjusted BIC", "BIC", "DIC")
_TABULATED_INDICES = (
    "Deviance",
    "Parameters",
    "Identified",
    "AIC",
    "BIC",
    "Adjusted AIC",
    "Adjusted BIC",
    "DIC",
    "LOOIC",
)
# The BIC difference that is "strong" evidence (Kass and Raftery).
_STRONG_DIFFERENCE = 6


def rank_models(records: Sequence[JsonObject], notes: list[str]) -> AnalysisResult:
    criterion = _select_criterion(records)
    records = sorted(records, key=lambda record: record[criterion])
    labels = [record["label"] for record in records]
    differences = np.array([record[criterion] - records[0][criterion] for record in records])
    agreement = _compute_agreement(records)

    columns: dict[str, Any] = {"Model": labels}
    for name in _TABULATED_INDICES:
        if any(record[name] is not None for record in records):
            columns[name] = [record[name] for record in records]
    columns["Behind the best"] = differences
    if criterion == "LOOIC":
        columns["Its standard error"] = _compute_loo_difference_errors(records)
    columns["Calls that agree with the best"] = agreement[0]
    columns["Converged"] = [record["converged"] for record in records]
    tables = [ResultTable("models", "Models, best first", columns)]
    if tests := _list_likelihood_ratio_tests(records):
        headers = ("Model", "Within", "Likelihood ratio", "df", "p")
        tables.append(ResultTable.from_rows("likelihood_ratios", "Tests of nested models", headers, tests))

    difference_title = f"How far each model is behind the best, by {criterion}"
    agreement_title = "Agreement of the skill-by-skill calls at 0.5"
    return AnalysisResult(
        _summarize_ranking(records, criterion, agreement),
        "neutral" if all(columns["Converged"]) else "caution",
        figures=[
            Statistic("best", "Best model", labels[0], "text"),
            Statistic("criterion", "Ranked by", criterion, "text"),
        ],
        tables=tables,
        plots=[
            Plot("bars", difference_title, "Model", criterion, [Series(criterion, labels, differences)]),
            HeatMap(agreement_title, "Share", labels, agreement.round(3), 0.5, 1),
        ],
        notes=notes + _list_notes(records),
        refit=records[0]["refit"],
    )


def _select_criterion(records: Sequence[JsonObject]) -> str:
    for criterion in _RANKING_CRITERIA:
        if all(record[criterion] is not None for record in records):
            return criterion
    raise UndefinedStatisticError(
        "These fits have no criterion in common. Compare their predictions of hidden answers instead."
    )


def _compute_loo_difference_errors(records: Sequence[JsonObject]) -> np.ndarray:
    """[model] the standard error of its LOOIC minus that of the first model."""
    pointwise_elpd = np.array([record["pointwise"] for record in records], float)
    return 2 * np.sqrt(records[0]["loo_students"]) * (pointwise_elpd - pointwise_elpd[0]).std(1)


def _summarize_ranking(records: Sequence[JsonObject], criterion: str, agreement: np.ndarray) -> str:
    if len(records) == 1:
        return "No other model can be fitted to this test, so there is nothing to rank."
    best_record, second_record = records[:2]
    difference = second_record[criterion] - best_record[criterion]
    if criterion == "LOOIC":
        margin = 2 * _compute_loo_difference_errors(records)[1]
    else:
        margin = _STRONG_DIFFERENCE + 2 * np.hypot(
            best_record["deviance_error"], second_record["deviance_error"]
        )
    strength = "clearly" if difference > margin else "narrowly"
    if not (best_record["converged"] and second_record["converged"]):
        strength = "provisionally"
    summary = f"{best_record['label']} is best by {criterion}, {strength} ahead of {second_record['label']}"
    summary += f" (by {difference:,.1f})"
    if np.isfinite(agreement[0, 1]):
        summary += f"; the two agree on {agreement[0, 1]:.0%} of the calls"
    return f"{summary}."


def _list_notes(records: Sequence[JsonObject]) -> list[str]:
    notes = [f"{record['label']}: {record['warning']}" for record in records if record["warning"]]
    loo_student_count = records[0]["loo_students"]
    if loo_student_count and loo_student_count < records[0]["students"]:
        notes.append(f"LOO is summed over a random {loo_student_count:,} of the students.")
    if design_effect := records[0]["design_effect"]:
        effective_count = records[0]["students"] / design_effect
        notes.append(
            "The criteria are adjusted for the weights: the deviance is divided by their design effect of "
            f"{design_effect:.2f}, and the effective sample size is {effective_count:,.0f}."
        )
    return notes + [
        f"{record['label']} has not converged, so its rank may change and it is in no test."
        for record in records
        if not record["converged"]
    ]


def _compute_agreement(records: Sequence[JsonObject]) -> np.ndarray:
    """[model, model] the proportion of equal classifications, over the skills that both assess."""
    row_counts = {skill: len(codes) for record in records for skill, codes in record["calls"].items()}
    code_strings = [
        "".join(record["calls"].get(skill, "-" * row_count) for skill, row_count in row_counts.items())
        for record in records
    ]
    codes = np.array([np.frombuffer(text.encode(), np.uint8) for text in code_strings])
    mastered_mask = (codes == ord("1")).astype(float)
    not_mastered_mask = (codes == ord("0")).astype(float)
    classified_mask = mastered_mask + not_mastered_mask
    return (mastered_mask @ mastered_mask.T + not_mastered_mask @ not_mastered_mask.T) / (
        classified_mask @ classified_mask.T
    )


def _list_likelihood_ratio_tests(records: Sequence[JsonObject]) -> list[tuple[str, str, float, int, float]]:
    """(restricted label, general label, statistic, df, p-value) for the nested maximum likelihood fits."""
    eligible_records = [record for record in records if record["maximum_likelihood"] and record["converged"]]
    tests = []
    for restricted, general in permutations(eligible_records, 2):
        df = general["Identified"] - restricted["Identified"]
        if df > 0 and is_nested(restricted["shape"], general["shape"]):
            statistic = max(restricted["Deviance"] - general["Deviance"], 0)
            tests.append((restricted["label"], general["label"], statistic, df, chdtrc(df, statistic)))
    return tests
