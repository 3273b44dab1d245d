"""The preconditions, suggested changes and summaries that the validation methods have in common."""

from collections.abc import Iterable, Sequence

from skillsight.data import QRow
from skillsight.evaluation.analysis_result import QMatrixChange, UndefinedStatisticError, Verdict
from skillsight.formatting import format_count
from skillsight.model import Model

# Attribute indices in ascending order.
AttributeSet = tuple[int, ...]

_MIN_CONCLUSIVE_STUDENTS = 200


def require_multiple_attributes(model: Model) -> None:
    if len(model.attributes) < 2:
        raise UndefinedStatisticError("With one skill there is no other Q-matrix to consider.")


def require_single_strategy(model: Model) -> None:
    if model.q.strategies:
        raise UndefinedStatisticError(
            "This method knows one strategy for an item. For several, test entry by entry."
        )


def add_attribute(attributes: AttributeSet, attribute: int) -> AttributeSet:
    return tuple(sorted((*attributes, attribute)))


def format_attributes(model: Model, attributes: Iterable[int]) -> str:
    return " + ".join(model.attributes.names[attribute] for attribute in attributes)


def list_changes(model: Model, row: QRow, attributes: Iterable[int], reason: str) -> list[QMatrixChange]:
    """The changes after which `row` requires exactly `attributes`."""
    levels = [0] * len(row.required_levels)
    for attribute in attributes:
        levels[model.attributes.skill[attribute]] = int(model.attributes.level[attribute])
    return [
        QMatrixChange(row.item, skill, level, reason, row.strategy, row.step)
        for skill, level, current_level in zip(model.q.skills, levels, row.required_levels, strict=True)
        if level != current_level
    ]


def summarize_changes(prefix: str, changes: Sequence[QMatrixChange], row_count: int) -> tuple[str, Verdict]:
    """`prefix` is the subject and verb of the sentence, such as "PVAF suggests"."""
    if changes:
        items_text = format_count(len({change.item for change in changes}), "item")
        advice = "accept those that the questions themselves bear out, then refit and compare"
        return f"{prefix} {format_count(len(changes), 'change')} to {items_text}; {advice}.", "caution"
    if row_count < _MIN_CONCLUSIVE_STUDENTS:
        students_text = format_count(row_count, "student")
        return f"{prefix} no change, but {students_text} can show only gross errors.", "neutral"
    return f"{prefix} no change to the Q-matrix.", "good"
