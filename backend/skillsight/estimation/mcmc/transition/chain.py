"""One chain of the transition structure's sampler."""

import copy
from typing import Self

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.mcmc.transition import hmc
from skillsight.estimation.mcmc.transition.hmc import HMCState, Recorder
from skillsight.estimation.mcmc.transition.log_density import Target
from skillsight.estimation.mcmc.transition.target import build_prior, sample_initial_coordinates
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
from skillsight.inference.transition.kernel import allocate_table
from skillsight.inference.transition.layout import allocate_chain_state, build_chain_layout
from skillsight.inference.transition.table import TableIndex
from skillsight.model import Model
from skillsight.numerics.jit import jit_entry
from skillsight.numerics.simd_float32 import LANE_COUNT, allocate_aligned, copy_aligned

_NO_COUNTS = np.empty((0, 2))


class ChainData:
    """The constants that all chains read."""

    def __init__(self, model: Model, encoded: EncodedResponses) -> None:
        self.model = model
        self.encoded = encoded
        self.layout, _ = build_chain_layout(model, encoded)
        self.index = TableIndex(model)
        self.prior, self.hyperparameter_coordinates = build_prior(model, self.index)


class TransitionChain:
    """Updates every parameter by HMC, which requires the items and priors of a model with degrees."""

    def __init__(self, data: ChainData, rng: np.random.Generator) -> None:
        self._data = data
        self._rng = rng
        layout = data.layout
        prior = data.prior._replace(predictor_offsets=copy_aligned(data.prior.predictor_offsets))
        predictors, exponentials, gradient = allocate_aligned(3, len(prior.predictor_offsets))
        table = allocate_table(data.index.offsets, predictors)
        self.target = Target(layout, allocate_chain_state(layout), prior, table, exponentials, gradient)
        coordinate_count = prior.size + len(layout.block_group) * layout.effect_count * LANE_COUNT
        self.hmc = HMCState._make([*allocate_aligned(6, coordinate_count), np.zeros(hmc.TUNING_SIZE)])
        self.hmc.position[: prior.size] = sample_initial_coordinates(prior, rng)

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        recorder = self._allocate_recorder(draw_count)
        hmc.run_iterations(self._rng, self.target, self.hmc, recorder, thin)
        return ChainDraws(self._data.index.to_parameters(recorder.tables), self._label_traces(recorder))

    def end_warmup(self) -> None:
        self.hmc.tuning[hmc.ADAPTATION_COUNT] = 0

    def copy_state(self, source_chain: Self) -> None:
        self.hmc.position[:] = source_chain.hmc.position
        self.target.state.values[:] = source_chain.target.state.values

    def _allocate_recorder(self, draw_count: int) -> Recorder:
        return Recorder(
            tables=allocate_aligned(draw_count, self._data.index.offsets.size),
            coordinates=allocate_aligned(draw_count, self._data.prior.size),
            statistics=np.empty((draw_count, 2)),
            counts=_NO_COUNTS,
        )

    def _label_traces(self, recorder: Recorder) -> dict[str, np.ndarray]:
        coordinates = self._data.hyperparameter_coordinates
        traces = {name: recorder.coordinates[:, index].astype(float) for name, index in coordinates.items()}
        deviance, residual_excess = recorder.statistics.T
        return traces | {"deviance": deviance, "replicate_worse": (residual_excess >= 0).astype(float)}


class GibbsItemChain(TransitionChain):
    """For any item model and priors. Each iteration ends by sampling the items given their counts."""

    def __init__(self, data: ChainData, rng: np.random.Generator) -> None:
        super().__init__(data, rng)
        model = data.model
        self._item_layout = build_item_layout(model)
        self._items = initialize_item_state(rng, model, self._item_layout)
        self._workspace = allocate_hyperprior_workspace(self._item_layout)
        self._shifts = np.zeros((1, len(model.item_models)))
        self._probabilities = model.compute_success_probabilities(self._items.coefficients)[None]

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        recorder = self._allocate_recorder(draw_count)
        coefficients = np.empty((draw_count, *self._items.coefficients.shape))
        hyperparameters = np.empty((draw_count, *self._items.hyperparameters.shape))
        for draw_index in range(draw_count):
            tables, coordinates, statistics = (array[draw_index : draw_index + 1] for array in recorder[:3])
            for _ in range(thin):
                self._run_iteration(Recorder(tables, coordinates, statistics, _NO_COUNTS))
            coefficients[draw_index] = self._items.coefficients
            hyperparameters[draw_index] = self._items.hyperparameters
        traces = label_hyperparameter_draws(self._data.model, hyperparameters) | self._label_traces(recorder)
        return ChainDraws(self._data.index.to_parameters(recorder.tables, coefficients), traces)

    def copy_state(self, source_chain: Self) -> None:
        super().copy_state(source_chain)
        self._items = copy.deepcopy(source_chain._items)
        self._probabilities = source_chain._probabilities.copy()

    def _run_iteration(self, recorder: Recorder) -> None:
        offsets = self._data.index.offsets
        probabilities = self._probabilities
        logits = np.log(probabilities[0] / (1 - probabilities[0]))
        self.target.prior.predictor_offsets[offsets.success : offsets.slope] = logits
        counts = np.zeros((*probabilities.shape, 2))
        hmc.run_iterations(self._rng, self.target, self.hmc, recorder._replace(counts=counts[0]), 1)
        _sample_items(
            self._rng, self._item_layout, self._items, self._workspace, counts, self._shifts, probabilities
        )


@jit_entry
def _sample_items(
    rng: np.random.Generator,
    layout: ItemLayout,
    items: ItemState,
    workspace: HyperpriorWorkspace,
    counts: np.ndarray,
    shifts: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    sample_items(rng, layout, items, counts, shifts)
    sample_hyperparameters(rng, layout, items, workspace, counts[0])
    fill_success_probabilities(layout, items, shifts, probabilities)
