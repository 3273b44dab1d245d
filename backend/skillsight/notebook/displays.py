"""Builds the `Display` of datasets, results and analysis results."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from skillsight.data import MISSING, Dataset, QMatrix
from skillsight.display import Display
from skillsight.evaluation import AnalysisResult
from skillsight.exports.analysis_tables import format_rows, format_statistic, list_undefined_reasons
from skillsight.formatting import format_count, format_percent
from skillsight.model import ITEM_MODELS
from skillsight.notebook.frames import build_q_frame
from skillsight.results.calibrated_model import CalibratedModel
from skillsight.results.current import CurrentMastery
from skillsight.results.summary_tables import list_group_shares
from skillsight.serialization.jsonable import ColumnTable

_MAX_ANALYSIS_ROWS = 8
_MAX_ANALYSIS_TABLES = 3
_MAX_SENTENCE_LENGTH = 200
_FIT_COLUMNS = ("deviance", "parameters", "aic", "bic", "dic", "ppp", "max_rhat", "min_ess")
# The caption and the columns of each list of records in a summary.
_SUMMARY_TABLES = {
    "skills": ("Skills", ("skill", "mastered_share", "accuracy", "decided_share")),
    "items": ("Items", ("item", "step", "guess", "guess_se", "slip", "slip_se")),
    "covariates": ("Covariates", ("covariate", "estimate", "se", "low", "high")),
    "group_shares": ("Groups", ("group", "skill", "mastered_share", "low", "high")),
    "group_differences": (
        "Differences between groups",
        ("group", "reference_group", "occasion", "skill", "difference", "low", "high"),
    ),
    "transitions": (
        "Transitions",
        ("skill", "from_occasion", "to_occasion", "gain_probability", "loss_probability"),
    ),
}


def describe_dataset(data: Dataset, kind: str = "Dataset") -> Display:
    q = data.q
    count_labels = [format_count(len(data.latest_rows), "student"), *_format_q_dimensions(q)]
    if data.occasions:
        count_labels.append(
            f"{format_count(len(data.occasions), 'occasion')} in {format_count(len(data), 'row')}"
        )
    response_counts = np.count_nonzero(data.scores != MISSING, axis=0)
    with np.errstate(invalid="ignore"):
        mean_scores = data.scores.sum(0, where=data.scores != MISSING) / response_counts
        missing_proportion = 1 - response_counts.sum() / np.float64(data.scores.size)
    paragraphs = [f"{format_percent(missing_proportion, 1)} of the responses are missing."] * bool(
        missing_proportion > 0
    )
    if data.roster:
        paragraphs.append(f"Roster columns: {', '.join(data.roster)}.")
    is_required = np.logical_or.reduceat(q.required_levels > 0, q.first_step_indices)
    item_columns = {
        "item": q.items,
        "skills": [", ".join(np.array(q.skills, object)[row]) for row in is_required],
        "answered": response_counts,
        "mean score": mean_scores,
    }
    hint = 'to_frame("responses") and to_frame("q") give the tables.'
    return Display(
        f"{kind}: {', '.join(count_labels)}", [*paragraphs, *data.notices], {"Items": item_columns}, hint
    )


def describe_q_matrix(q: QMatrix) -> Display:
    title = f"Q-matrix: {', '.join(_format_q_dimensions(q))}"
    return Display(title, tables={"Entries": build_q_frame(q)}, hint="to_frame() gives every row.")


def describe_summary(summary: Mapping[str, Any], type_label: str, hint: str) -> Display:
    fit = summary["fit"]
    model = summary["model"]
    model_names = Counter(model.values()) if isinstance(model, dict) else [model]
    title_parts = [
        " and ".join(ITEM_MODELS[name].title for name in model_names)
        + " with partial mastery" * bool(summary.get("partial_mastery")),
        f"{summary['structure']} structure",
        f"fitted by {summary['engine'].upper()} to {format_count(fit['students'], 'student')}",
    ]
    paragraphs = [] if fit["converged"] else ["The fit has not converged, so these values are provisional."]
    summary = {**summary, "group_shares": list_group_shares(summary)}
    tables = {"Fit": _select_columns([fit], _FIT_COLUMNS)} | {
        caption: _select_columns(summary.get(key) or [], headers)
        for key, (caption, headers) in _SUMMARY_TABLES.items()
    }
    return Display(
        f"{type_label}: {', '.join(title_parts)}", [*paragraphs, *summary["notices"]], tables, hint
    )


def describe_calibration(calibration: CalibratedModel) -> Display:
    hint = "score(responses) diagnoses new students, and to_json() gives the file."
    return describe_summary(calibration.summary, "Calibration", hint)


def describe_current(current_mastery: CurrentMastery, data: Dataset) -> Display:
    status_masks = current_mastery.compute_status_masks()
    skill_columns = {
        "skill": data.q.skills,
        "mastered_share": current_mastery.compute_mastery_rates(),
        "mastered": status_masks.is_mastered.sum(0),
        "unsure": status_masks.is_unsure.sum(0),
        "not yet": status_masks.is_not_yet.sum(0),
        "not assessed": (~status_masks.is_assessed).sum(0),
    }
    title = (
        f"Mastery of {format_count(len(current_mastery.mastery), 'student')} "
        f"as of occasion {data.occasions[-1]}"
    )
    return Display(
        title, tables={"Skills": skill_columns}, hint="to_frame() gives a row for each student and skill."
    )


def describe_analysis(analysis_result: AnalysisResult) -> Display:
    record = analysis_result.to_dict()
    tables = {
        "Statistics": {
            "name": [statistic["name"] for statistic in record["figures"]],
            "statistic": [statistic["label"] for statistic in record["figures"]],
            "value": [format_statistic(statistic) for statistic in record["figures"]],
        }
    }
    for table in record["tables"][:_MAX_ANALYSIS_TABLES]:
        rows = format_rows(table, _MAX_ANALYSIS_ROWS)
        row_count = max(map(len, table["columns"].values()), default=0)
        caption = table["title"] + f" (the first {len(rows)} of {row_count:,} rows)" * (len(rows) < row_count)
        tables[caption] = {
            header: [row[index] for row in rows] for index, header in enumerate(table["columns"])
        }
    method_calls = [f'to_frame("{table.name}")' for table in analysis_result.tables]
    method_calls += [f"plot({index})" for index in range(len(analysis_result.plots))]
    paragraphs = [analysis_result.sentence, *list_undefined_reasons(record), *analysis_result.notes]
    return Display(
        f"Finding: {analysis_result.verdict}",
        paragraphs,
        tables,
        f"More: {', '.join(method_calls)}." * bool(method_calls),
    )


def describe_evaluation(evaluation: Mapping[str, AnalysisResult]) -> Display:
    statistics = {
        statistic.label: [format_statistic(statistic.to_dict())]
        for statistic in (evaluation["m2"].figures if "m2" in evaluation else ())
        if statistic.value is not None
    }
    result_columns = {
        "analysis": list(evaluation),
        "verdict": [analysis_result.verdict for analysis_result in evaluation.values()],
        "finding": [
            _truncate_to_sentence(analysis_result.sentence) for analysis_result in evaluation.values()
        ],
    }
    return Display(
        f"Evaluation: {format_count(len(evaluation), 'analysis', 'analyses')}",
        tables={"Overall fit": statistics, "Findings": result_columns},
        hint="Index it by an analysis for that finding's tables and plots.",
        max_row_count=len(evaluation) + 1,
    )


def _format_q_dimensions(q: QMatrix) -> list[str]:
    return [format_count(len(q.items), "item"), format_count(len(q.skills), "skill")]


def _select_columns(records: list[dict[str, Any]], headers: tuple[str, ...]) -> ColumnTable:
    return {header: [record.get(header) for record in records] for header in headers}


def _truncate_to_sentence(text: str) -> str:
    """The first sentence of `text`, within _MAX_SENTENCE_LENGTH characters."""
    sentence, separator, _ = text.partition(". ")
    sentence += separator.strip()
    return sentence if len(sentence) <= _MAX_SENTENCE_LENGTH else f"{sentence[: _MAX_SENTENCE_LENGTH - 1]}…"
