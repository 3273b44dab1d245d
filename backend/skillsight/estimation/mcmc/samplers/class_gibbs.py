"""The Gibbs sampler over latent classes: it samples every student's class, and updates on the counts."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.mcmc.samplers.draw_buffers import DrawBuffers, allocate_draws, copy_draw
from skillsight.estimation.mcmc.updates.hyperpriors import sample_hyperparameters
from skillsight.estimation.mcmc.updates.item_state import (
    HyperpriorWorkspace,
    ItemLayout,
    ItemState,
    allocate_hyperprior_workspace,
    build_item_layout,
    initialize_item_state,
    label_hyperparameter_draws,
)
from skillsight.estimation.mcmc.updates.items import fill_success_probabilities, sample_items
from skillsight.estimation.mcmc.updates.structural import (
    StructuralLayout,
    StructuralState,
    build_structural_layout,
    get_structural_parameters,
    initialize_structural_state,
    sample_structure,
)
from skillsight.inference.kernels.class_sampling import sample_classes
from skillsight.inference.kernels.e_step import accumulate_posteriors
from skillsight.inference.kernels.pattern_likelihoods import (
    LikelihoodWorkspace,
    accumulate_counts,
    allocate_workspace,
    compute_pattern_likelihoods,
)
from skillsight.inference.kernels.response_trie import ResponseTrie, build_response_trie, merge_equal_rows
from skillsight.model import Model, Parameters
from skillsight.numerics.jit import jit_entry


class _ClassGibbsData(NamedTuple):
    """The constants that all chains read."""

    trie: ResponseTrie
    items: ItemLayout
    structure: StructuralLayout


class _ClassGibbsState(NamedTuple):
    """`probabilities` [1, latent_group] is that of a correct response."""

    items: ItemState
    structure: StructuralState
    probabilities: np.ndarray
    likelihood_workspace: LikelihoodWorkspace
    hyperprior_workspace: HyperpriorWorkspace


class ClassGibbsChain:
    def __init__(self, model: Model, data: _ClassGibbsData, rng: np.random.Generator) -> None:
        self._model = model
        self._data = data
        self.rng = rng
        items = initialize_item_state(rng, model, data.items)
        self._state = _ClassGibbsState(
            items=items,
            structure=initialize_structural_state(rng, model, data.structure),
            probabilities=model.compute_success_probabilities(items.coefficients)[None],
            likelihood_workspace=allocate_workspace(data.trie),
            hyperprior_workspace=allocate_hyperprior_workspace(data.items),
        )

    def start_from(self, point: Parameters) -> None:
        """The next iteration samples the students' classes at `point`, and then the parameters."""
        self._state.probabilities[:] = self._model.compute_node_probabilities(point)
        self._state.structure.class_proportions[:] = self._model.structure.compute_class_proportions(point)

    def set_parameters(self, point: Parameters) -> None:
        """Unlike `start_from`, it replaces the coefficients, so `point` must satisfy the constraints."""
        self.start_from(point)
        self._state.items.coefficients[:] = point.coefficients

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        recorded_state = {
            "coefficients": self._state.items.coefficients,
            "hyperparameters": self._state.items.hyperparameters,
            **get_structural_parameters(self._data.structure, self._state.structure),
        }
        draws, buffers = allocate_draws(recorded_state, draw_count)
        _run_iterations(self.rng, self._data, self._state, buffers, draw_count, thin)
        hyperparameters = draws.pop("hyperparameters")
        has_hyperpriors = self._data.items.priors["hyperprior"].any()
        traces = label_hyperparameter_draws(self._model, hyperparameters) if has_hyperpriors else {}
        return ChainDraws(Parameters(**draws), traces)

    def compute_log_likelihood(self) -> float:
        state = self._state
        compute_pattern_likelihoods(
            self._data.trie,
            state.likelihood_workspace,
            state.probabilities,
            state.structure.class_proportions,
        )
        return accumulate_posteriors(self._data.trie, state.likelihood_workspace)

    def end_warmup(self) -> None:
        """This sampler has no adaptation."""


def create_class_chain_factory(
    model: Model, encoded: EncodedResponses
) -> Callable[[np.random.Generator], ClassGibbsChain]:
    unique_responses, _ = merge_equal_rows(encoded)
    data = _ClassGibbsData(
        trie=build_response_trie(model, unique_responses),
        items=build_item_layout(model),
        structure=build_structural_layout(model),
    )
    return partial(ClassGibbsChain, model, data)


@jit_entry
def _run_iterations(
    rng: np.random.Generator,
    data: _ClassGibbsData,
    state: _ClassGibbsState,
    buffers: DrawBuffers,
    draw_count: int,
    thin: int,
) -> None:
    workspace = state.likelihood_workspace
    class_proportions = state.structure.class_proportions
    class_index = np.empty(len(data.trie.leaves), np.int64)
    class_counts = np.empty(class_proportions.shape)
    counts = np.empty((1, state.probabilities.shape[1], 2))
    shifts = np.zeros((1, len(data.items.steps)))
    for draw in range(draw_count):
        for _ in range(thin):
            compute_pattern_likelihoods(data.trie, workspace, state.probabilities, class_proportions)
            sample_classes(rng, data.trie, workspace, class_index)
            accumulate_counts(data.trie, workspace, state.probabilities, counts, class_counts)
            sample_items(rng, data.items, state.items, counts, shifts)
            sample_hyperparameters(rng, data.items, state.items, state.hyperprior_workspace, counts[0])
            sample_structure(rng, data.structure, state.structure, class_counts)
            fill_success_probabilities(data.items, state.items, shifts, state.probabilities)
        copy_draw(buffers, draw)
