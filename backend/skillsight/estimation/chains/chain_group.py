"""The interface of a Markov chain, and a group of chains that advance together on threads."""

import time
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from skillsight.estimation.chains.draws import ChainDraws, combine_draws
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback

# Progress is reported after each chunk of iterations, whose length adapts to take about this long.
_TARGET_CHUNK_SECONDS = 0.25
_INITIAL_CHUNK_LENGTH = 4
_MAX_CHUNK_GROWTH = 16


class Chain(Protocol):
    def advance(self, draw_count: int, thin: int, /) -> ChainDraws:
        """Runs `draw_count`·`thin` iterations, and returns every `thin`-th.

        The sequence of states must not depend on how a run is divided into calls.
        """

    def end_warmup(self) -> None:
        """Signals that all iterations so far are discarded. It is called again if the warm-up is extended."""


class ChainGroup:
    """All chains have run `iteration_count` iterations between calls."""

    def __init__(self, chains: Sequence[Chain], threads: int | None, progress: ProgressCallback) -> None:
        self.iteration_count = 0
        self._chains = chains
        self._threads = threads
        self._progress = progress
        self._chunk_length = _INITIAL_CHUNK_LENGTH

    def start_stage(self, name: str, length: int) -> None:
        """Reports the progress of the next `length` iterations under `name`."""
        self._stage_name = name
        self._stage_start = self.iteration_count
        self._stage_length = max(length, 1)

    def end_warmup(self) -> None:
        for chain in self._chains:
            chain.end_warmup()

    def discard_iterations(self, iteration_count: int) -> None:
        """Advances each chain without storing draws."""
        while iteration_count:
            chunk_length = min(iteration_count, self._chunk_length)
            self._run_chunk(1, chunk_length)
            iteration_count -= chunk_length

    def sample_draws(self, draw_count: int, thin: int = 1) -> list[ChainDraws]:
        """The next draws of each chain; an empty list if `draw_count` is 0."""
        chunks = []
        while draw_count:
            chunk_draw_count = min(draw_count, max(self._chunk_length // thin, 1))
            chunks.append(self._run_chunk(chunk_draw_count, thin))
            draw_count -= chunk_draw_count
        return concatenate_by_chain(chunks)

    def _run_chunk(self, draw_count: int, thin: int) -> list[ChainDraws]:
        start_time = time.perf_counter()
        draws = list(
            map_in_threads(lambda chain: chain.advance(draw_count, thin), self._chains, self._threads)
        )
        iteration_seconds = (time.perf_counter() - start_time) / (draw_count * thin)
        target_length = _TARGET_CHUNK_SECONDS / max(iteration_seconds, 1e-9)
        self._chunk_length = int(np.clip(target_length, 1, _MAX_CHUNK_GROWTH * self._chunk_length))
        self.iteration_count += draw_count * thin
        stage_fraction = (self.iteration_count - self._stage_start) / self._stage_length
        self._progress(self._stage_name, min(stage_fraction, 1))
        return draws


def concatenate_by_chain(chunks: Sequence[list[ChainDraws]]) -> list[ChainDraws]:
    """Joins consecutive `chunks`, each with the draws of every chain, along the axis [draw]."""
    return [combine_draws(chain_chunks, np.concatenate) for chain_chunks in zip(*chunks, strict=True)]
