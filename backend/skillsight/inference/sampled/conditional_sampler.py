"""A Markov chain over the students' latent variables, conditional on given parameters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.sampled.abilities import sample_abilities
from skillsight.inference.sampled.accumulator import PosteriorAccumulator, accumulate_draw
from skillsight.inference.sampled.attributes import sample_attributes
from skillsight.inference.sampled.latent_state import LatentState, initialize_latent_state
from skillsight.inference.sampled.layout import (
    RowLayout,
    SparseResponses,
    build_row_layout,
    build_sparse_responses,
    sort_by_group,
)
from skillsight.inference.sampled.logistic_parameters import LogisticParameters, to_logistic_parameters
from skillsight.inference.sampled.profile_limit import has_few_profiles
from skillsight.inference.sampled.profile_tree import (
    ProfileTree,
    build_profile_tree,
    compute_profile_likelihoods,
    sample_profiles,
)
from skillsight.inference.sampled.random_effects import (
    ProbabilityTables,
    RandomEffectLayout,
    allocate_probability_tables,
    build_random_effect_layout,
    fill_probability_tables,
    sample_random_effects,
)
from skillsight.model import Model, Parameters
from skillsight.numerics.jit import jit_entry

_CHUNK_ROW_COUNT = 512


class StudentChunk(NamedTuple):
    """All rows of some students, sorted by group. `source_rows` [row] indexes the complete data."""

    encoded: EncodedResponses
    source_rows: np.ndarray


def split_students(encoded: EncodedResponses) -> Iterator[StudentChunk]:
    """Chunks of about `_CHUNK_ROW_COUNT` rows, in order of the students' indices."""
    order = np.argsort(encoded.student, kind="stable")
    students = encoded.student[order]
    starts = np.unique(np.searchsorted(students, students[::_CHUNK_ROW_COUNT]))
    for rows in np.split(order, starts[1:]):
        sorted_responses, group_order = sort_by_group(encoded.take(rows))
        yield StudentChunk(sorted_responses, rows[group_order])


class ConditionalSampler:
    """`encoded` is sorted by `sort_by_group`. `set_parameters` must precede `advance`."""

    def __init__(self, model: Model, encoded: EncodedResponses, rng: np.random.Generator) -> None:
        self.model = model
        self.encoded = encoded
        self.rng = rng
        self.latent = initialize_latent_state(model, encoded)
        self._rows = build_row_layout(model, encoded)
        self._responses = build_sparse_responses(model, encoded)
        self._effects = build_random_effect_layout(model, self._rows, self._responses)
        self._tables = allocate_probability_tables(self._effects)
        self._tree = build_profile_tree(model, len(encoded.student)) if has_few_profiles(model) else None

    def set_parameters(self, parameters: Parameters, probabilities: np.ndarray) -> None:
        """`probabilities` is `Model.compute_node_probabilities(parameters)`."""
        self.parameters = to_logistic_parameters(self.model, parameters)
        fill_probability_tables(np.array(probabilities, float, order="C"), self._tables)

    def advance(
        self,
        accumulator: PosteriorAccumulator,
        burn_in_count: int,
        draw_count: int,
        target_profiles: np.ndarray | None = None,
    ) -> np.ndarray:
        """Discards `burn_in_count` iterations, and adds the next `draw_count` to `accumulator`.

        With bool `target_profiles` [attribute, row], returns [draw, attribute, row]: the conditional
        probabilities of mastery along a Gibbs sweep from each draw to those profiles.
        """
        # A uniform of 0 forces mastery, and a uniform of 1 forces non-mastery.
        forcing_uniforms = np.empty((0, 0))
        if target_profiles is not None:
            forcing_uniforms = np.ascontiguousarray(~target_profiles, float)
        return _run_iterations(
            self.rng,
            self._rows,
            self._responses,
            self._effects,
            self._tables,
            self.parameters,
            self._tree,
            self.latent,
            accumulator,
            forcing_uniforms,
            burn_in_count,
            draw_count,
        )


@jit_entry
def _run_iterations(
    rng: np.random.Generator,
    rows: RowLayout,
    responses: SparseResponses,
    effects: RandomEffectLayout,
    tables: ProbabilityTables,
    parameters: LogisticParameters,
    tree: ProfileTree | None,
    latent: LatentState,
    accumulator: PosteriorAccumulator,
    forcing_uniforms: np.ndarray,
    burn_in_count: int,
    draw_count: int,
) -> np.ndarray:
    log_probabilities = tables.log_probabilities
    sweep_probabilities = np.empty((draw_count, *forcing_uniforms.shape))
    uniforms = np.empty(latent.mastered.shape)
    for draw in range(-burn_in_count, draw_count):
        sample_random_effects(rng, effects, responses, latent, tables)
        if tree is None:
            sample_abilities(rng, rows, latent, parameters, None)
            for index in range(uniforms.size):
                uniforms.flat[index] = rng.random()
            sample_attributes(rows, responses, latent, parameters, log_probabilities, uniforms)
        else:
            compute_profile_likelihoods(responses, latent, effects, log_probabilities, tree)
            sample_abilities(rng, rows, latent, parameters, tree)
            sample_profiles(rng, rows, responses, parameters, tree, latent)
        if draw >= 0:
            accumulate_draw(rng, latent, accumulator)
            if forcing_uniforms.size:
                forced_state = LatentState(
                    mastered=latent.mastered.copy(),
                    unmet_prerequisite_count=latent.unmet_prerequisite_count.copy(),
                    mastery_probability=sweep_probabilities[draw],
                    pattern=latent.pattern.copy(),
                    table_offset=latent.table_offset,
                    whitened_ability=latent.whitened_ability,
                    ability=latent.ability,
                )
                sample_attributes(
                    rows, responses, forced_state, parameters, log_probabilities, forcing_uniforms
                )
    return sweep_probabilities
