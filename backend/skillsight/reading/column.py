"""A column of text, dictionary-encoded as its distinct values and a code for each row.

A million scores have few distinct values, so a Python function applied once per value is fast.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Column:
    """`values` are distinct, and each is referenced by at least one of `codes`."""

    values: list[str]
    codes: np.ndarray

    @classmethod
    def from_cells(cls, cells: Iterable[str]) -> Self:
        cells = list(cells)
        code_by_value = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
        return cls(
            list(code_by_value),
            np.fromiter(
                map(code_by_value.__getitem__, cells), _select_code_dtype(len(code_by_value)), len(cells)
            ),
        )

    @classmethod
    def from_codes(cls, values: list[str], codes: np.ndarray) -> Self:
        """Build a column from distinct `values`, dropping those that `codes` does not reference."""
        is_used = np.bincount(codes, minlength=len(values)) > 0
        if is_used.all():
            return cls(values, codes.astype(_select_code_dtype(len(values)), copy=False))
        new_codes = (np.cumsum(is_used) - is_used).astype(_select_code_dtype(int(is_used.sum())))
        return cls(list(compress(values, is_used.tolist())), new_codes.take(codes))

    @classmethod
    def combine(cls, function: Callable[..., str], *columns: Column) -> Self:
        """`function` applied to each row's cells."""
        groups, first_rows = group_rows(*columns)
        cells = (np.array(column.values, object)[column.codes[first_rows]] for column in columns)
        merged_column = cls.from_cells(map(function, *cells, strict=True))
        return cls(merged_column.values, merged_column.codes.take(groups))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes[row]]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    @property
    def is_empty(self) -> bool:
        return not any(self.values)

    def to_list(self) -> list[str]:
        return np.array(self.values, object)[self.codes].tolist()

    def take(self, rows: np.ndarray | slice) -> Self:
        return self.from_codes(self.values, self.codes[rows])

    def map(self, function: Callable[[str], str]) -> Self:
        merged_column = self.from_cells(map(function, self.values))
        return type(self)(merged_column.values, merged_column.codes.take(self.codes))

    def unify_spelling(self, normalize: Callable[[str], str]) -> Self:
        """Replaces values that are equal under `normalize` with the first of them."""
        canonical_values = {normalize(value): value for value in reversed(self.values)}
        return self.map(lambda value: canonical_values[normalize(value)])

    def map_to_array(self, function: Callable[[str], Any], dtype: type = bool) -> np.ndarray:
        return np.fromiter(map(function, self.values), dtype, len(self.values)).take(self.codes)

    def compute_proportion(
        self, predicate: Callable[[str], Any], include: Callable[[str], Any] = bool
    ) -> float:
        """The proportion of included cells that satisfy `predicate`, over 200 values; 1 if none."""
        value_counts = zip(self.values[:200], self.counts[:200].tolist(), strict=True)
        cells = [(value, count) for value, count in value_counts if include(value)]
        return (
            sum(count for value, count in cells if predicate(value)) / sum(count for _, count in cells)
            if cells
            else 1.0
        )


def group_rows(*columns: Column) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group index and each group's first row. Groups are numbered by first occurrence."""
    row_count = len(columns[0])
    groups = np.zeros(row_count, np.int64)
    first_rows = np.zeros(1, np.int64)
    for column in columns:
        pair_count = len(first_rows) * len(column.values)
        pairs = groups * len(column.values) + column.codes
        if pair_count > row_count:
            distinct_pairs, pairs = np.unique(pairs, return_inverse=True)
            pair_count = len(distinct_pairs)
        first_row_by_pair = np.full(pair_count, row_count)
        np.minimum.at(first_row_by_pair, pairs, np.arange(row_count))
        first_rows = np.sort(first_row_by_pair[first_row_by_pair < row_count])
        groups = np.searchsorted(first_rows, first_row_by_pair)[pairs]
    return groups, first_rows


def _select_code_dtype(value_count: int) -> np.dtype:
    return np.min_scalar_type(value_count)
