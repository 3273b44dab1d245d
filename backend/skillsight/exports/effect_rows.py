"""Covariate effects and groups' mastery rates as rows of text, for the terminal and the technical report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skillsight.formatting import format_number
from skillsight.results.summary_tables import list_group_shares


class TextTable(NamedTuple):
    """The first `label_count` columns are labels, and the others are numbers."""

    headers: list[str]
    rows: list[list[str]]
    label_count: int


def build_effect_tables(summary: Mapping[str, Any]) -> list[TextTable]:
    """The tables that have rows."""
    error_headers = ["SE", "95% interval"]
    tables = [
        TextTable(
            ["Covariate", "Against", "Effect on ability", *error_headers],
            [
                [
                    record["covariate"],
                    record["reference"] or "one unit less",
                    *_format_estimate(record, "estimate"),
                ]
                for record in summary.get("covariates", [])
            ],
            2,
        ),
        TextTable(
            ["Group", "Skill", "Mastered share", *error_headers],
            [
                [record["group"], record["skill"], *_format_estimate(record, "mastered_share")]
                for record in list_group_shares(summary)
            ],
            2,
        ),
        TextTable(
            ["Group", "Minus", "Skill", "Difference", *error_headers],
            [
                [
                    record["group"],
                    record["reference_group"],
                    record["skill"],
                    *_format_estimate(record, "difference"),
                ]
                for record in summary.get("group_differences", [])
            ],
            3,
        ),
    ]
    return [table for table in tables if table.rows]


def _format_estimate(record: Mapping[str, Any], key: str) -> list[str]:
    estimate, se, low, high = (format_number(record[name], 3) for name in (key, "se", "low", "high"))
    return [estimate, se, "none" if record["low"] is None else f"{low} to {high}"]
