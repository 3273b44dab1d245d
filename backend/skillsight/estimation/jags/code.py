"""A builder of JAGS code, and of the data and monitors that the code refers to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike


class CodeBuilder:
    """Only fixed text and numbers are written. Items, skills and students appear by index, never by name."""

    def __init__(self) -> None:
        self.data: dict[str, np.ndarray] = {}
        self.monitors: list[str] = []
        self._lines: list[str] = []
        self._depth = 0

    def write_lines(self, *lines: str) -> None:
        self._lines += ["  " * self._depth + line if line else "" for line in lines]

    def start_section(self, comment: str) -> None:
        self.write_lines("", *(f"# {line}" for line in comment.splitlines()))

    @contextmanager
    def open_block(self, header: str) -> Iterator[None]:
        self.write_lines(f"{header} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.write_lines("}")

    def add_data(self, **data: ArrayLike) -> None:
        self.data |= {name: np.asarray(values, float) for name, values in data.items()}

    def add_monitors(self, *nodes: str) -> None:
        self.monitors += [node for node in nodes if node not in self.monitors]

    def to_text(self) -> str:
        """A section at the start of a block has no blank line before it."""
        return "\n".join(self._lines).replace("{\n\n", "{\n") + "\n"


def format_indices(indices: Sequence[int] | np.ndarray) -> str:
    """Ascending 0-based `indices` as a 1-based JAGS vector, such as "1:4" or "c(1:4, 7)"."""
    ranges = np.split(np.add(indices, 1), np.flatnonzero(np.diff(indices) > 1) + 1)
    if len(ranges) == 1:
        return f"{ranges[0][0]}:{ranges[0][-1]}"
    elements = [f"{numbers[0]}:{numbers[-1]}" if len(numbers) > 1 else str(numbers[0]) for numbers in ranges]
    return f"c({', '.join(elements)})"


def stack_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stacks `arrays` of unequal shapes with zero padding, because JAGS has no ragged arrays."""
    stacked_array = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)))
    for target, array in zip(stacked_array, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return stacked_array
