"""Prints results and analyses as terminal tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from skillsight.exports import transition_rows
from skillsight.exports.effect_rows import build_effect_tables
from skillsight.exports.labels import format_p_value
from skillsight.formatting import format_count
from skillsight.results.diagnosis import MasteryStatus
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult

_MAX_ROWS = 60
_STATUS_SYMBOLS = {
    MasteryStatus.MASTERED: "+",
    MasteryStatus.UNSURE: "?",
    MasteryStatus.NOT_YET: "-",
    MasteryStatus.NOT_ASSESSED: ".",
}
_STATISTIC_FORMATS = {
    "deviance": "deviance {:.2f}",
    "parameters": "{:,} parameters",
    "aic": "AIC {:.2f}",
    "bic": "BIC {:.2f}",
    "dic": "DIC {:.1f}",
    "ppp": "PPP {}",
    "max_rhat": "largest R-hat {:.3f}",
    "min_ess": "smallest ESS {:,.0f}",
    "min_tail_ess": "smallest tail ESS {:,.0f}",
}


def print_result(result: ScoringResult) -> None:
    console = _create_console()
    summary = result.summary()
    data = result.data
    is_fitted = isinstance(result, Result)
    counts = {"student": len(set(data.students)), "item": len(data.q.items), "skill": len(data.q.skills)}
    console.print(", ".join(format_count(count, noun) for noun, count in counts.items()), style="bold")
    console.print(f"Model {summary['model']}, structure {summary['structure']}, engine {summary['engine']}")
    if is_fitted:
        _print_fit_statistics(console, summary)
    statuses = (result.current or result.diagnosis).compute_status_masks().to_statuses()
    _print_skills(console, summary["skills"], statuses)
    if is_fitted:
        _print_items(console, summary["items"])
        for name, columns in (("testlet", ["variance"]), ("occasion", ["mean", "variance"])):
            rows = [
                [record[name], *(_format_value(record[column], ".3f") for column in columns)]
                for record in summary[f"{name}s"]
                if "variance" in record
            ]
            _print_table(console, [name, *columns], rows)
        _print_transitions(console, summary)
        for headers, rows, _ in build_effect_tables(summary):
            _print_table(
                console,
                [header if header.isupper() else header.lower() for header in headers],
                rows[:_MAX_ROWS],
            )
            _print_omitted_count(console, len(rows))
    if len(data) <= _MAX_ROWS:
        _print_students(console, result)
    else:
        console.print("\nFor each student's result, add --out DIR or --json.")
    for index, notice in enumerate(summary["notices"]):
        console.print("\n" * (index == 0) + f"Note: {notice}", soft_wrap=True)


def print_analysis_results(analysis_results: dict[str, Any]) -> None:
    """Tables are printed only when there is a single analysis."""
    from skillsight.evaluation import ANALYSES
    from skillsight.exports.analysis_tables import format_rows, format_statistic

    console = _create_console()
    for name, analysis_result in analysis_results.items():
        console.print(ANALYSES[name].title, style="bold")
        statistics = "; ".join(
            f"{statistic['label']}: {format_statistic(statistic)}" for statistic in analysis_result["figures"]
        )
        for line in filter(None, [analysis_result["sentence"], statistics, *analysis_result["notes"]]):
            console.print(line, soft_wrap=True)
        for table in analysis_result["tables"] if len(analysis_results) == 1 else []:
            rows = list(zip(*table["columns"].values(), strict=True))
            truncation_note = f" (the first {_MAX_ROWS} of {len(rows):,})" * (len(rows) > _MAX_ROWS)
            console.print(f"\n{table['title']}{truncation_note}")
            _print_table(console, list(table["columns"]), format_rows(table, _MAX_ROWS))
        console.print()


def _create_console() -> Console:
    # Markup is disabled because names are user input. A pipe gets a fixed `width`.
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    return console


def _print_fit_statistics(console: Console, summary: dict[str, Any]) -> None:
    fit = summary["fit"]
    if fit.get("ppp") is not None:
        fit = fit | {"ppp": format_p_value(fit["ppp"], 2)}
    if summary["reason"]:
        console.print(summary["reason"], soft_wrap=True)
    statistics = [
        format_spec.format(fit[name])
        for name, format_spec in _STATISTIC_FORMATS.items()
        if fit.get(name) is not None
    ]
    convergence_label = "Converged" if fit["converged"] else "NOT CONVERGED"
    console.print(
        f"{convergence_label} in {fit['seconds']:.2f} s: {', '.join(statistics)}",
        style="" if fit["converged"] else "red",
    )


def _print_skills(console: Console, skills: list[dict[str, Any]], statuses: np.ndarray) -> None:
    rows = [
        [
            skill["skill"],
            _format_value(skill["mastered_share"], ".0%"),
            _format_value(skill["accuracy"], ".0%"),
        ]
        + [f"{np.count_nonzero(skill_statuses == status):,}" for status in _STATUS_SYMBOLS]
        for skill, skill_statuses in zip(skills, statuses.T, strict=True)
    ]
    _print_table(console, ["skill", "share", "accuracy", *(status.label for status in _STATUS_SYMBOLS)], rows)


def _print_items(console: Console, items: list[dict[str, Any]]) -> None:
    rows = [
        [item["item"] + (f" step {item['step']}" if item.get("step") else "")]
        + [_format_value(item[name], ".3f") for name in ("guess", "guess_se", "slip", "slip_se")]
        for item in items[:_MAX_ROWS]
    ]
    _print_table(console, ["item", "guess", "SE", "slip", "SE"], rows)
    _print_omitted_count(console, len(items))


def _print_transitions(console: Console, summary: dict[str, Any]) -> None:
    for name, headers, format_row in [
        ("transitions", transition_rows.TRANSITION_HEADERS, transition_rows.format_transition_row),
        ("gain_differences", transition_rows.DIFFERENCE_HEADERS, transition_rows.format_difference_row),
    ]:
        records = summary[name]
        _print_table(console, list(map(str.lower, headers)), list(map(format_row, records[:_MAX_ROWS])))
        _print_omitted_count(console, len(records))


def _print_omitted_count(console: Console, row_count: int) -> None:
    if row_count > _MAX_ROWS:
        console.print(f"and {row_count - _MAX_ROWS:,} more, which --out and --json give.")


def _print_students(console: Console, result: ScoringResult) -> None:
    data = result.data
    diagnosis = result.diagnosis
    names = data.names or data.students
    if data.occasion is not None:
        names = [
            f"{name}, {data.occasions[occasion]}" for name, occasion in zip(names, data.occasion, strict=True)
        ]

    def format_cell(probability: float, status: int) -> str:
        return ("" if status == MasteryStatus.NOT_ASSESSED else f"{probability:.2f} ") + _STATUS_SYMBOLS[
            MasteryStatus(status)
        ]

    rows = zip(names, diagnosis.mastery.tolist(), diagnosis.classify_mastery().tolist(), strict=True)
    _print_table(
        console,
        ["student", *data.q.skills],
        [[name, *map(format_cell, mastery, statuses, strict=True)] for name, mastery, statuses in rows],
    )
    console.print(
        "The chance of each skill: "
        + ", ".join(f"{symbol} {status.label}" for status, symbol in _STATUS_SYMBOLS.items())
    )


def _format_value(value: float | None, format_spec: str) -> str:
    return "" if value is None else format(value, format_spec)


def _print_table(console: Console, headers: Sequence[str], rows: Sequence[Iterable[str]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(headers[0], no_wrap=True, max_width=console.width // 3)
    for header in headers[1:]:
        table.add_column(header, justify="right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print()
    console.print(table)
