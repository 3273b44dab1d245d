"""The base of the chains that keep each student's latent variables in their state.

They have the same measurement update, and differ in how they sample the attributes and the structure.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.mcmc.samplers.draw_buffers import DrawBuffers, allocate_draws, copy_draw
from skillsight.estimation.mcmc.updates.item_state import label_hyperparameter_draws
from skillsight.estimation.mcmc.updates.measurement import (
    MeasurementData,
    MeasurementState,
    build_measurement_data,
    compute_conditional_deviance,
    initialize_measurement_state,
)
from skillsight.inference.kernels.posterior_predictive import is_replicate_worse
from skillsight.inference.likelihood import compute_deviance
from skillsight.inference.sampled.accumulator import PosteriorAccumulator, accumulate_draw, create_accumulator
from skillsight.inference.sampled.latent_state import LatentState, initialize_latent_state
from skillsight.inference.sampled.layout import RowLayout, build_row_layout
from skillsight.model import Model, Parameters
from skillsight.numerics.jit import jit_no_alloc

_RESERVOIR_SIZE = 64


class PersonChainData(NamedTuple):
    """The constants that all chains read. `encoded` is sorted by `sort_by_group`."""

    model: Model
    encoded: EncodedResponses
    rows: RowLayout
    measurement: MeasurementData


class DrawRecorder(NamedTuple):
    """The outputs of one call of a kernel, which records every `thin`-th iteration.

    deviance         [draw] conditional on the attributes and the random effects
    replicate_worse  [draw] the indicator whose mean is the posterior predictive p-value
    """

    thin: int
    buffers: DrawBuffers
    accumulator: PosteriorAccumulator
    deviance: np.ndarray
    replicate_worse: np.ndarray


def build_person_chain_data(model: Model, encoded: EncodedResponses) -> PersonChainData:
    rows = build_row_layout(model, encoded)
    return PersonChainData(model, encoded, rows, build_measurement_data(model, encoded, rows))


class PersonChain(ABC):
    # Whether `accumulator` has the posterior of the attributes.
    samples_attributes: ClassVar[bool] = True

    def __init__(self, data: PersonChainData, rng: np.random.Generator) -> None:
        self._data = data
        self._rng = rng
        self._latent = initialize_latent_state(data.model, data.encoded)
        self._measurement = initialize_measurement_state(rng, data.model, data.measurement)
        self._completed_count = 0
        self._is_warming_up = True
        self._reset_recording()

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        model = self._data.model
        testlet_sd, anchor_sd = np.split(self._measurement.random_effect_sd, [len(model.q.testlets)])
        recorded_state = {
            "coefficients": self._measurement.items.coefficients,
            "hyperparameters": self._measurement.items.hyperparameters,
            "testlet_sd": testlet_sd,
            "anchor_sd": anchor_sd,
            **self._get_structural_state(),
        }
        draws, buffers = allocate_draws(recorded_state, draw_count)
        recorder = DrawRecorder(thin, buffers, self.accumulator, np.empty(draw_count), np.empty(draw_count))
        self._run_kernel(draw_count * thin, recorder)
        self._completed_count += draw_count * thin
        traces = label_hyperparameter_draws(model, draws.pop("hyperparameters"))
        traces |= {"deviance": recorder.deviance, "replicate_worse": recorder.replicate_worse}
        self._latest_draws = self._to_parameters(draws)
        return ChainDraws(self._latest_draws, traces)

    def compute_log_likelihood(self) -> float:
        """Marginal, at the last draw of `advance`."""
        return -compute_deviance(self._data.model, self._latest_draws.select(-1), self._data.encoded) / 2

    def end_warmup(self) -> None:
        self._is_warming_up = False
        self._reset_recording()

    def _reset_recording(self) -> None:
        self.accumulator = create_accumulator(self._data.model, self._data.encoded, _RESERVOIR_SIZE)
        # Recording has a separate random stream, so that thinning does not alter the chain.
        self._recording_rng = self._rng.spawn(1)[0]

    def _to_parameters(self, draws: dict[str, np.ndarray]) -> Parameters:
        return Parameters(**draws)

    @abstractmethod
    def _get_structural_state(self) -> dict[str, np.ndarray]:
        """The structural arrays to record, by the names that `_to_parameters` reads."""

    @abstractmethod
    def _run_kernel(self, iteration_count: int, recorder: DrawRecorder) -> None: ...


@jit_no_alloc
def record_iteration(
    rng: np.random.Generator,
    latent: LatentState,
    measurement: MeasurementState,
    recorder: DrawRecorder,
    iteration: int,
) -> None:
    if (iteration + 1) % recorder.thin:
        return
    draw = iteration // recorder.thin
    recorder.deviance[draw] = compute_conditional_deviance(measurement)
    recorder.replicate_worse[draw] = is_replicate_worse(rng, measurement.probabilities, measurement.counts)
    accumulate_draw(rng, latent, recorder.accumulator)
    copy_draw(recorder.buffers, draw)
