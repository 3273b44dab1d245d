"""Transition records as rows of text, for the terminal and the technical report."""

from collections.abc import Mapping
from typing import Any

TRANSITION_HEADERS = ("Skill", "From", "To", "Gain", "95% interval", "Loss", "95% interval")
DIFFERENCE_HEADERS = ("Skill", "From", "To", "Groups", "Difference in gain", "95% interval")


def format_transition_row(record: Mapping[str, Any]) -> list[str]:
    return [
        *_list_labels(record),
        *_format_estimate(record, "gain_probability"),
        *_format_estimate(record, "loss_probability"),
    ]


def format_difference_row(record: Mapping[str, Any]) -> list[str]:
    group_label = f"{record['group']} minus {record['reference_group']}"
    return [*_list_labels(record), group_label, *_format_estimate(record, "gain_difference")]


def _list_labels(record: Mapping[str, Any]) -> list[str]:
    return [record["skill"], record["from_occasion"], record["to_occasion"]]


def _format_estimate(record: Mapping[str, Any], name: str) -> list[str]:
    """The estimate and its interval; empty strings where they are undefined."""
    estimate, low, high = (record[name + suffix] for suffix in ("", "_low", "_high"))
    return ["", ""] if None in (estimate, low, high) else [f"{estimate:.3f}", f"{low:.3f} to {high:.3f}"]
