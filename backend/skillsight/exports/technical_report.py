"""The technical report: a fit's data, model, diagnostics and estimates, and the command to reproduce it."""

import io
import json
import platform
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import typst

from skillsight.data import MISSING, Dataset
from skillsight.evaluation import ANALYSES
from skillsight.exports.analysis_tables import format_statistic, format_table_cell, list_undefined_reasons
from skillsight.exports.effect_rows import build_effect_tables
from skillsight.exports.fit_command import INPUT_FILES, format_command
from skillsight.exports.labels import format_model_title, format_p_value
from skillsight.exports.spreadsheets import to_csv
from skillsight.exports.student_reports import load_fonts
from skillsight.exports.transition_rows import TRANSITION_HEADERS, format_transition_row
from skillsight.formatting import format_number, format_percent
from skillsight.model.structural import SaturatedStructure, TransitionStructure
from skillsight.options import FitOptions
from skillsight.reading import build_q_table
from skillsight.results.diagnosis import DEFAULT_THRESHOLDS, Thresholds

if TYPE_CHECKING:
    from skillsight.results.result import Result

TEMPLATE = Path(__file__).with_name("technical.typ")
Block = dict[str, Any]

_DELETED_STUDENTS_NOTICE = (
    "Students have been deleted since this fit, so the command now gives slightly different figures."
)
_DEGREES_TEXT = (
    "A student can have a skill to a degree: a higher degree makes a right answer likelier, and “mastered” "
    "means more than halfway. Guess and slip average over those degrees."
)
_TRANSITION_DEGREES_TEXT = (
    "On each occasion a student has mastered a skill or has not. Students also differ in degree, by general "
    "ability and a lasting strength in each skill. Guess and slip are those of an average student."
)
_CONVERGENCE_LABELS = {
    "converged": "Converged",
    "starts": "Starts",
    "passes": "Passes of the best start",
    "chains": "Chains",
    "iterations": "Iterations of each",
    "warmup": "Warm-up",
    "thin": "Thinning",
    "max_rhat": "Largest R-hat",
    "min_ess": "Smallest ESS",
    "min_tail_ess": "Smallest tail ESS",
    "seconds": "Seconds",
}
_FIT_LABELS = {
    "deviance": "Deviance (marginal)",
    "parameters": "Parameters",
    "fixed_parameters": "Fixed parameters, not counted",
    "identified_parameters": "Identified parameters",
    "temperature": "Temperature of the degrees",
    "aic": "AIC",
    "bic": "BIC",
    "mean_deviance": "Mean deviance (conditional)",
    "dic": "DIC",
    "ppp": "Posterior predictive p",
}


def render_pdf(
    result: Result,
    title: str,
    analysis_results: Mapping[str, Mapping[str, Any]],
    thresholds: Thresholds = DEFAULT_THRESHOLDS,
    arguments: Sequence[str] = INPUT_FILES,
) -> bytes:
    """`arguments` are the command's input files and reading flags. The report has no student's name."""
    summary = result.summary(thresholds)
    data = result.data
    version_text = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    is_transition = summary["structure"] == TransitionStructure.name
    degrees_text = _TRANSITION_DEGREES_TEXT if is_transition else _DEGREES_TEXT
    sections = {
        "Data": [
            _build_field_block(_describe_dataset(data)),
            *({"text": notice} for notice in result.calibration.summary["notices"]),
        ],
        "Model": [
            {"text": f"{format_model_title(summary)}. {summary['reason'] or ''}"},
            *[{"text": degrees_text}] * bool(summary.get("partial_mastery")),
            _build_prior_block(summary["priors"]),
        ],
        "Convergence": [_build_statistics_block(_CONVERGENCE_LABELS, summary["fit"])],
        "Fit": [
            _build_statistics_block(_FIT_LABELS, summary["fit"]),
            *_build_analysis_blocks(analysis_results),
        ],
        "Skills": [
            {
                "text": f"Calls are “not yet” up to {thresholds.not_yet:g} "
                f"and “mastered” from {thresholds.mastered:g}."
            },
            _build_skill_block(summary),
            *(_build_table_block(*table) for table in build_effect_tables(summary)),
        ],
        "To reproduce it": [
            {
                "text": f"Skillsight {summary['version']}, seed {summary['seed']}. "
                f"This report was made on Python {platform.python_version()} with {version_text}."
            },
            {"code": format_command(result.options, arguments)},
            *[{"text": _DELETED_STUDENTS_NOTICE}] * (int(data.is_latest.sum()) < summary["fit"]["students"]),
        ],
        "Parameters": [*_build_structural_blocks(summary), _build_item_block(result, summary)],
    }
    content = {"title": title, "converged": summary["fit"]["converged"], "sections": list(sections.items())}
    pdf = typst.compile(TEMPLATE, font_paths=load_fonts(), sys_inputs={"report": json.dumps(content)})
    assert isinstance(pdf, bytes)
    return pdf


def build_input_archive(data: Dataset, options: FitOptions | None = None) -> bytes:
    """A zip of the responses.csv and q.csv that reproduce `data`; with `options`, command.sh too."""
    responses: dict[str, Any] = {"student": data.students}
    if data.occasion is not None:
        responses["occasion"] = np.array(data.occasions)[data.occasion].tolist()
    scores = np.where(data.scores == MISSING, None, data.scores).T.tolist()  # type: ignore[call-overload]
    responses |= data.roster | dict(zip(data.q.items, scores, strict=True))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("responses.csv", to_csv(responses))
        archive.writestr("q.csv", to_csv(build_q_table(data.q.items, {}, data.q)))
        if options is not None:
            archive.writestr("command.sh", format_command(options) + "\n")
    return buffer.getvalue()


def _build_field_block(fields: Mapping[str, Any]) -> Block:
    return {"facts": [(label, format_table_cell(value)) for label, value in fields.items()]}


def _build_table_block(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], text_column_count: int = 1
) -> Block:
    """The first `text_column_count` columns are left-aligned text, and the others are numeric."""
    return {
        "headers": headers,
        "text_column_count": text_column_count,
        "cells": [format_table_cell(value) for row in rows for value in row],
    }


def _describe_dataset(data: Dataset) -> dict[str, Any]:
    q = data.q
    counts = {"Students": int(data.is_latest.sum()), "Items": len(q.items), "Skills": len(q.skills)}
    counts |= {"Occasions": len(data.occasions), "Strategies": len(q.strategies), "Testlets": len(q.testlets)}
    scores = data.scores[data.is_administered[data.occasion_index]] if data.occasions else data.scores
    return {label: count for label, count in counts.items() if count} | {
        "Blank answers": format_percent(np.mean(scores == MISSING), 1)
    }


def _build_statistics_block(labels: Mapping[str, str], fit: Mapping[str, Any]) -> Block:
    fit = {name: value for name, value in fit.items() if value or name != "fixed_parameters"}
    if "ppp" in fit:
        fit = {**fit, "ppp": format_p_value(fit["ppp"])}
    return _build_field_block(
        {label: fit[name] for name, label in labels.items() if fit.get(name) is not None}
    )


def _build_prior_block(priors: list[dict[str, Any]]) -> Block:
    if not priors:
        return {"text": "There are no priors: this is the maximum of the likelihood."}
    rows = [(prior["parameter"], prior["prior"], ", ".join(prior["items"] or ["all"])) for prior in priors]
    return _build_table_block(["Parameter", "Prior", "For"], rows, 3)


def _build_analysis_blocks(analysis_results: Mapping[str, Mapping[str, Any]]) -> Iterable[Block]:
    for name, analysis_result in analysis_results.items():
        if name in ANALYSES and ANALYSES[name].input_kind == "result" and not ANALYSES[name].names_students:
            defined_statistics = (
                statistic for statistic in analysis_result["figures"] if not statistic["reason"]
            )
            statistics = "; ".join(
                f"{statistic['label']}: {format_statistic(statistic)}" for statistic in defined_statistics
            )
            details = ". ".join(filter(None, [statistics, " ".join(list_undefined_reasons(analysis_result))]))
            yield {"lead": ANALYSES[name].title, "text": analysis_result["sentence"], "details": details}


def _build_skill_block(summary: Mapping[str, Any]) -> Block:
    proportion_keys = ("mastered_share", "accuracy", "decided_share", "accuracy_at_cuts")
    rows = [
        (skill["skill"], *(format_percent(skill[name], 1) for name in proportion_keys))
        for skill in summary["skills"]
    ]
    return _build_table_block(
        ["Skill", "Mastered", "Accuracy at 0.5", "Decided at the cuts", "Of those, right"], rows
    )


def _build_structural_blocks(summary: Mapping[str, Any]) -> Iterable[Block]:
    for name, text_column_count in [
        ("structure_parameters", 1 + bool(summary["groups"])),
        ("testlets", 1),
        ("occasions", 1),
        ("anchors", 1),
    ]:
        if records := summary[name]:
            keys = [key for key, value in records[0].items() if not isinstance(value, list | dict)]
            headers = [key.replace("_", " ").capitalize() for key in keys]
            yield _build_table_block(
                headers, ([record[key] for key in keys] for record in records), text_column_count
            )
    if transitions := summary.get("transitions"):
        yield _build_table_block(list(TRANSITION_HEADERS), map(format_transition_row, transitions), 3)
    if summary["structure"] == SaturatedStructure.name and summary["profiles"]:
        profile_rows = [
            (" ".join(map(format_table_cell, record["profile"])), record["share"])
            for record in summary["profiles"][:10]
        ]
        yield _build_table_block(["Commonest profiles", "Share"], profile_rows)


def _build_item_block(result: Result, summary: Mapping[str, Any]) -> Block:
    rows = []
    for step, item in zip(result.data.q.item_steps, summary["items"], strict=True):
        q_row = " or ".join("".join(map(str, row.required_levels)) for row in step.rows)
        for index, (name, estimate) in enumerate(item["parameters"].items()):
            interval = " to ".join(format_number(bound, 3) for bound in item["parameter_intervals"][name])
            rows.append(
                (
                    *(("", "") if index else (step.name, q_row)),
                    name,
                    estimate,
                    item["parameter_se"][name],
                    "fixed" if name in item.get("fixed", ()) else interval,
                )
            )
    error_header = "SE" if summary["engine"] == "em" else "SD"
    return _build_table_block(
        ["Item", "Q row", "Parameter", "Estimate", error_header, "95% interval"], rows, 3
    )
