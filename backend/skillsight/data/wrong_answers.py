"""The incorrect options that students selected, as a sparse boolean matrix [row, option]."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self

import numpy as np


class Option(NamedTuple):
    item: str
    text: str


@dataclass(frozen=True, eq=False)
class WrongAnswers:
    """`rows` and `option_indices` are int32 [entry]. `options` are distinct, and each has an entry."""

    options: Sequence[Option] = ()
    rows: np.ndarray = field(default_factory=partial(np.empty, 0, np.int32))
    option_indices: np.ndarray = field(default_factory=partial(np.empty, 0, np.int32))

    def take(self, rows: np.ndarray) -> Self:
        """The subset at the indices `rows`, which may repeat. Options with no entry left are dropped."""
        if not self.options:
            return self
        sort_order = self.rows.argsort(kind="stable")
        start_offsets, end_offsets = (
            self.rows[sort_order].searchsorted(rows, side) for side in ("left", "right")
        )
        entry_counts = end_offsets - start_offsets
        entry_indices = sort_order[
            np.arange(entry_counts.sum()) + np.repeat(end_offsets - entry_counts.cumsum(), entry_counts)
        ]
        used_indices, option_indices = np.unique(self.option_indices[entry_indices], return_inverse=True)
        return type(self)(
            [self.options[index] for index in used_indices.tolist()],
            np.repeat(np.arange(len(rows), dtype=np.int32), entry_counts),
            option_indices.astype(np.int32),
        )

    def append(self, later: WrongAnswers, row_offset: int, rename_option: Callable[[Option], Option]) -> Self:
        """Appends the entries of `later` at `row_offset`, with each option mapped by `rename_option`."""
        index_by_option = {option: index for index, option in enumerate(self.options)}
        remapped_indices = [
            index_by_option.setdefault(rename_option(option), len(index_by_option))
            for option in later.options
        ]
        return type(self)(
            list(index_by_option),
            np.concatenate([self.rows, later.rows + np.int32(row_offset)]),
            np.concatenate([self.option_indices, np.array(remapped_indices, np.int32)[later.option_indices]]),
        )
