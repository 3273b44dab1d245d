"""Formats model titles and p-values."""

from typing import Any

from skillsight.errors import format_list
from skillsight.formatting import MISSING_TEXT
from skillsight.model import ITEM_MODELS


def format_item_model_title(type_name: str) -> str:
    return ITEM_MODELS[type_name].title


def format_p_value(p_value: float | None, digits: int = 3) -> str:
    # Deferred: the module imports SciPy, which `skillsight read` does not need.
    from skillsight.evaluation import significance

    return MISSING_TEXT if p_value is None else significance.format_p_value(p_value, digits)


def format_model_title(summary: dict[str, Any]) -> str:
    """For example, "DINA model, saturated structure, by EM"."""
    type_names = [summary["model"]] if isinstance(summary["model"], str) else summary["model"].values()
    titles = format_list(map(format_item_model_title, dict.fromkeys(type_names)))
    return f"{titles} model, {summary['structure']} structure, by {summary['engine'].upper()}"
