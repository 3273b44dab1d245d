"""Buffers into which a compiled kernel copies a chain's state at each draw."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skillsight.numerics.jit import jit_no_alloc


class DrawBuffers(NamedTuple):
    """Flat views, so that the tuples are homogeneous and compiled code can index them.

    sources       each [value], a part of the chain's state
    destinations  each [draw, value]
    """

    sources: tuple[np.ndarray, ...]
    destinations: tuple[np.ndarray, ...]


def allocate_draws(
    state: Mapping[str, np.ndarray], draw_count: int
) -> tuple[dict[str, np.ndarray], DrawBuffers]:
    """An array [draw, ...] for each C-contiguous array of `state`, and the buffers that fill them."""
    draws = {name: np.empty((draw_count, *array.shape)) for name, array in state.items()}
    buffers = DrawBuffers(
        sources=tuple(array.reshape(array.size, copy=False) for array in state.values()),
        destinations=tuple(draws[name].reshape(draw_count, array.size) for name, array in state.items()),
    )
    return draws, buffers


@jit_no_alloc
def copy_draw(buffers: DrawBuffers, draw: int) -> None:
    for buffer_index in range(len(buffers.sources)):
        for index, value in enumerate(buffers.sources[buffer_index]):
            buffers.destinations[buffer_index][draw, index] = value
