"""Flattens a result's summary into tables."""

from collections.abc import Mapping
from typing import Any

from skillsight.serialization.jsonable import ColumnTable, records_to_columns


def build_summary_tables(summary: dict[str, Any]) -> dict[str, ColumnTable]:
    """The tables by name. A table with no rows is omitted."""
    records_by_table = {
        "skills": summary["skills"],
        "items": summary["items"],
        "testlets": summary["testlets"],
        "anchors": summary["anchors"],
        "item_parameters": [record for item in summary["items"] for record in _list_parameter_records(item)],
        "structure": summary["structure_parameters"],
        "covariates": summary.get("covariates"),
        "group_shares": list_group_shares(summary),
        "group_differences": summary.get("group_differences"),
        "groups": [_flatten_mastery_rates(record) for record in summary["groups"]],
        "occasions": [_flatten_mastery_rates(record) for record in summary["occasions"]],
        "transitions": summary.get("transitions"),
        "group_transitions": list_group_transitions(summary),
        "gain_differences": summary.get("gain_differences"),
        "fit": [summary | summary["fit"]],
        "notices": [{"notice": text} for text in summary["notices"]],
    }
    return {name: records_to_columns(records) for name, records in records_by_table.items() if records}


def list_group_shares(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A record for each group and skill. A summary of version 0.1.0 has no intervals, and gives none."""
    return [
        {"group": group["group"], "skill": skill, "mastered_share": rate}
        | {name: group[f"mastered_share_{name}"][skill] for name in ("se", "low", "high")}
        for group in summary["groups"]
        if "mastered_share_se" in group
        for skill, rate in group["mastered_share"].items()
    ]


def list_group_transitions(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """Every group's transitions, each with the key "group". A summary of version 0.1.0 has none."""
    return [
        {"group": group["group"]} | record
        for group in summary["groups"]
        for record in group.get("transitions", [])
    ]


def _list_parameter_records(item: dict[str, Any]) -> list[dict[str, Any]]:
    identifiers = {key: item[key] for key in ("item", "step") if key in item}
    records = []
    for name, estimate in item["parameters"].items():
        low, high = item["parameter_intervals"][name]
        se = item["parameter_se"][name]
        records.append(
            identifiers | {"parameter": name, "estimate": estimate, "se": se, "low": low, "high": high}
        )
    return records


def _flatten_mastery_rates(record: dict[str, Any]) -> dict[str, Any]:
    return record | {f"share with {skill}": rate for skill, rate in record["mastered_share"].items()}
