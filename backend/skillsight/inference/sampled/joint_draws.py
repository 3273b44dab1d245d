"""Joint draws of all rows' attributes at given draws of the parameters, for binary skills."""

from collections.abc import Callable, Iterator

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.sampled.accumulator import create_accumulator
from skillsight.inference.sampled.conditional_sampler import ConditionalSampler, split_students
from skillsight.model import Model, Parameters
from skillsight.numerics.parallel import map_in_threads

_INITIAL_BURN_IN_COUNT = 40
# Burn-in iterations after each change of the parameter draw.
_BURN_IN_COUNT = 8


def summarize_profile_draws(
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    seed: int,
    threads: int | None,
    summarize: Callable[[EncodedResponses, Iterator[np.ndarray]], np.ndarray],
) -> np.ndarray:
    """[row, ...] from `summarize(chunk, profiles)`, where a chunk has all rows of some students.

    `profiles` yields bool [row, attribute] for each of `draws` [draw].
    """
    chunks = list(split_students(encoded))
    probabilities = model.compute_node_probabilities(draws)

    def iterate_profiles(chunk_index: int) -> Iterator[np.ndarray]:
        chunk = chunks[chunk_index].encoded
        sampler = ConditionalSampler(model, chunk, np.random.default_rng([seed, chunk_index]))
        accumulator = create_accumulator(model, chunk, reservoir_size=1)
        for draw_index, node_probabilities in enumerate(probabilities):
            sampler.set_parameters(draws.select(draw_index), node_probabilities)
            sampler.advance(accumulator, _BURN_IN_COUNT if draw_index else _INITIAL_BURN_IN_COUNT, 1)
            yield sampler.latent.mastered.T == 1

    summaries = map_in_threads(
        lambda index: summarize(chunks[index].encoded, iterate_profiles(index)), range(len(chunks)), threads
    )
    source_rows = np.concatenate([chunk.source_rows for chunk in chunks])
    return np.concatenate(list(summaries))[np.argsort(source_rows)]
