"""Labels that distinguish the fits in a list by the options in which they differ."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from skillsight.errors import format_list
from skillsight.model import ITEM_MODELS

# Options for which None selects a default and does not turn a feature off.
_DEFAULTED_OPTIONS = {"starts", "chains", "iterations", "warmup", "priors"}
_MAX_LISTED_VALUES = 3


def describe_item_models(model_by_item: Mapping[str, str]) -> str:
    """For example, "LLM for Q1 and Q2, DINA for the rest"."""
    items_by_title = defaultdict(list)
    for item, model in model_by_item.items():
        items_by_title[ITEM_MODELS[model].title].append(item)
    *other_titles, modal_title = sorted(items_by_title, key=lambda title: len(items_by_title[title]))
    exception_labels = [f"{title} for {format_list(items_by_title[title])}" for title in other_titles]
    return ", ".join([*exception_labels, f"{modal_title} for the rest"]) if exception_labels else modal_title


def format_option(name: str, value: Any) -> str:
    """For example, "hierarchy: add>multiply"."""
    if isinstance(value, bool):
        text = "yes" if value else "no"
    elif (
        isinstance(value, Mapping) and len(value) > _MAX_LISTED_VALUES and name in ("fixed", "initial_values")
    ):
        text = f"{len(value):,} values"
    elif isinstance(value, Mapping):
        text = "; ".join(str(entry) if key == "preset" else f"{key}={entry}" for key, entry in value.items())
    elif isinstance(value, list):
        text = ", ".join(entry if isinstance(entry, str) else ">".join(entry) for entry in value)
    else:
        text = "" if value is None else str(value)
    return f"{name}: {text or ('default' if name in _DEFAULTED_OPTIONS else 'none')}"


def describe_differences(attributes_by_fit: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """For each fit, its value of every attribute that is not the same in all the fits."""
    names = dict.fromkeys(name for attributes in attributes_by_fit for name in attributes)
    labels_by_attribute = [
        [format_option(name, attributes.get(name)) for attributes in attributes_by_fit] for name in names
    ]
    varying_labels = [labels for labels in labels_by_attribute if len(set(labels)) > 1]
    return [[labels[index] for labels in varying_labels] for index in range(len(attributes_by_fit))]
