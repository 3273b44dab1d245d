"""The sampled posterior of each row's attributes, from given draws of the parameters."""

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.person_posterior import PersonPosterior
from skillsight.inference.sampled.accumulator import create_accumulator
from skillsight.inference.sampled.conditional_sampler import ConditionalSampler, split_students
from skillsight.inference.sampled.summary import (
    find_representative_rows,
    gather_posterior_rows,
    summarize_accumulators,
)
from skillsight.model import Model, Parameters
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback, ignore_progress

_INITIAL_BURN_IN_COUNT = 40
_RESERVOIR_SIZE = 500
_MIN_PARAMETER_DRAWS = 100
_MAX_PARAMETER_DRAWS = 500
# The target for the number of parameter draws times the number of unique rows.
_ROW_DRAW_BUDGET = 1e6


def sample_person_posterior(
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    seed: int,
    progress: ProgressCallback = ignore_progress,
    threads: int | None = None,
) -> PersonPosterior:
    """Averages over `draws` [draw], which `encoded` does not update."""
    unique_rows, unique_index = np.unique(find_representative_rows(encoded), return_inverse=True)
    chunks = list(split_students(encoded.take(unique_rows)))
    # Occasions, testlets and prerequisites correlate a student's latent variables, which slows the mixing.
    is_correlated = (
        model.structure.is_longitudinal or model.q.testlets or model.attributes.prerequisites.any()
    )
    burn_in_count = 10 if is_correlated else 3
    latent_draw_count = 20 if is_correlated else 7
    draw_count = int(np.clip(_ROW_DRAW_BUDGET / len(unique_rows), _MIN_PARAMETER_DRAWS, _MAX_PARAMETER_DRAWS))
    draws = draws.select(np.linspace(0, len(draws.coefficients) - 1, draw_count).round().astype(int))
    probabilities = model.compute_node_probabilities(draws)

    def sample_chunk(chunk_index: int) -> PersonPosterior:
        chunk = chunks[chunk_index].encoded
        sampler = ConditionalSampler(model, chunk, np.random.default_rng([seed, chunk_index]))
        accumulator = create_accumulator(model, chunk, _RESERVOIR_SIZE)
        for draw in range(draw_count):
            sampler.set_parameters(draws.select(draw), probabilities[draw])
            sampler.advance(accumulator, burn_in_count if draw else _INITIAL_BURN_IN_COUNT, latent_draw_count)
        # The reservoirs of different chunks hold different parameter draws, so they are not joint.
        return summarize_accumulators(model, chunk, [accumulator])._replace(joint_draws=None)

    posteriors = []
    for posterior in map_in_threads(sample_chunk, range(len(chunks)), threads):
        posteriors.append(posterior)
        progress("Diagnosing the students", len(posteriors) / len(chunks))
    source_rows = np.concatenate([chunk.source_rows for chunk in chunks])
    return gather_posterior_rows(posteriors, np.argsort(source_rows)[unique_index])
