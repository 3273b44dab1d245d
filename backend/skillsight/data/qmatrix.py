"""The Q-matrix: the skills that each item requires."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skillsight import notebook
from skillsight.display import Display, Displayable


class QRow(NamedTuple):
    """One row of a Q-matrix file. `required_levels` is [skill], with 0 for a skill that is not required."""

    item: str
    required_levels: tuple[int, ...]
    strategy: str | None = None
    step: int | None = None
    testlet: str | None = None


class ItemStep(NamedTuple):
    """A binary scored unit: an item, or one step of a partial-credit item. It has a row for each strategy."""

    item: str
    step: int | None
    rows: tuple[QRow, ...]

    @property
    def name(self) -> str:
        return self.item if self.step is None else f"{self.item} step {self.step}"


@dataclass(frozen=True, repr=False)
class QMatrix(Displayable):
    """The skills that each item requires.

    An item with partial credit has rows for the steps 1 to m; `step` is None on every other item.
    """

    skills: tuple[str, ...]
    rows: tuple[QRow, ...]

    @classmethod
    def from_array(cls, required_levels: np.ndarray, items: Sequence[str], skills: Sequence[str]) -> Self:
        """`required_levels` is [item, skill]."""
        rows = zip(items, required_levels.astype(int).tolist(), strict=True)
        return cls(tuple(skills), tuple(QRow(item, tuple(levels)) for item, levels in rows))

    def to_frame(self) -> notebook.DataFrame:
        """A pandas data frame that `load` and `simulate` read."""
        return notebook.build_q_frame(self)

    def _build_display(self) -> Display:
        return notebook.describe_q_matrix(self)

    @cached_property
    def items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.item for row in self.rows))

    @cached_property
    def item_steps(self) -> tuple[ItemStep, ...]:
        """In the order of `items`, with each item's steps consecutive and ascending."""
        rows_by_item: dict[str, dict[int | None, list[QRow]]] = {}
        for row in self.rows:
            rows_by_item.setdefault(row.item, {}).setdefault(row.step, []).append(row)
        return tuple(
            ItemStep(item, step, tuple(rows_by_step[step]))
            for item, rows_by_step in rows_by_item.items()
            for step in sorted(rows_by_step, key=lambda step: step or 0)
        )

    @cached_property
    def first_step_indices(self) -> np.ndarray:
        """[item] index into `item_steps`."""
        return np.flatnonzero([(item_step.step or 1) == 1 for item_step in self.item_steps])

    @cached_property
    def required_levels(self) -> np.ndarray:
        """[item_step, skill]: the highest level that any strategy requires."""
        max_levels = [
            [max(levels) for levels in zip(*(row.required_levels for row in item_step.rows), strict=True)]
            for item_step in self.item_steps
        ]
        return np.array(max_levels, int).reshape(len(self.item_steps), len(self.skills))

    @cached_property
    def levels(self) -> tuple[tuple[int, ...], ...]:
        """Each skill's levels in ascending order: 0, and the values in its column."""
        columns = zip(*(row.required_levels for row in self.rows), strict=True)
        return tuple(tuple(sorted({0, *column})) for column in columns)

    @cached_property
    def strategies(self) -> tuple[str, ...]:
        """The strategies' names; empty unless an item step has several."""
        rows = (row for item_step in self.item_steps if len(item_step.rows) > 1 for row in item_step.rows)
        return tuple(dict.fromkeys(row.strategy for row in rows if row.strategy is not None))

    @cached_property
    def testlets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.testlet for row in self.rows if row.testlet is not None))
