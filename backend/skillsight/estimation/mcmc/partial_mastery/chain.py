"""One chain of the partial-mastery sampler."""

from typing import Self

import numpy as np

from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.mcmc.partial_mastery import hmc
from skillsight.estimation.mcmc.partial_mastery.hmc import GradientRecord, HMCState, MassMatrix
from skillsight.estimation.mcmc.partial_mastery.records import Target
from skillsight.estimation.mcmc.partial_mastery.target import (
    allocate_workspace,
    constrain_draws,
    shift_centering,
)
from skillsight.model import Model, Parameters
from skillsight.numerics.simd_float32 import allocate_aligned, copy_aligned

_INITIAL_STEP_SIZE = 0.1
_MAX_RECORDED_GRADIENTS = 1_000
_RECENT_DRAW_COUNT = 10


class PartialMasteryChain:
    def __init__(
        self, model: Model, target: Target, position: np.ndarray, mass: MassMatrix, rng: np.random.Generator
    ) -> None:
        self.mass = mass
        self._model = model
        self._target = target
        self._rng = rng
        self._workspace = allocate_workspace(model, target)
        self._is_adapting = True
        self._recent_draws = allocate_aligned(0, target.layout.padded_size)
        scratch = allocate_aligned(5, len(position))
        self._state = HMCState._make([position, *scratch, np.zeros(hmc.TUNING_SIZE)])
        self._state.tuning[hmc.STEP_SIZE] = _INITIAL_STEP_SIZE

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        empty_record = GradientRecord(allocate_aligned(0, 0), allocate_aligned(0))
        return constrain_draws(
            self._model, self._target.layout, self._run_hmc(empty_record, draw_count, thin)
        )

    def end_warmup(self) -> None:
        self._is_adapting = False

    @property
    def step_size(self) -> float:
        return float(self._state.tuning[hmc.STEP_SIZE])

    def restart_adaptation(self, step_size: float, trajectory_length: float, adaptation_count: int) -> None:
        """`adaptation_count` initializes the Robbins-Monro counter, which damps step size updates."""
        tuning = self._state.tuning
        tuning[hmc.STEP_SIZE] = step_size
        tuning[hmc.TRAJECTORY_LENGTH] = trajectory_length
        tuning[hmc.ADAPTATION_COUNT] = adaptation_count
        tuning[hmc.GRADIENT_COUNT] = 0
        self._is_adapting = True

    def set_centering(self, centering: np.ndarray) -> None:
        shift_centering(self._target, self._state.position, centering)
        self._target = self._target._replace(centering=copy_aligned(centering))

    def copy_state(self, source_chain: Self) -> None:
        self.mass = source_chain.mass
        self._target = source_chain._target
        self._state.position[:] = source_chain._state.position
        self._state.tuning[:] = source_chain._state.tuning

    def compute_recent_mean(self) -> Parameters:
        """The mean of the last _RECENT_DRAW_COUNT draws, on the unconstrained scale."""
        mean_position = self._recent_draws.mean(0, keepdims=True)
        return constrain_draws(self._model, self._target.layout, mean_position).parameters.select(0)

    def record_gradients(self, iteration_count: int) -> GradientRecord:
        """Runs `iteration_count` iterations. The record's `squares` are means over the iterations."""
        parameters = allocate_aligned(_MAX_RECORDED_GRADIENTS, self._target.layout.padded_size)
        record = GradientRecord(parameters, allocate_aligned(len(self._state.position)))
        self._run_hmc(record, iteration_count, 1)
        return GradientRecord(
            parameters[: int(self._state.tuning[hmc.GRADIENT_COUNT])], record.squares / iteration_count
        )

    def _run_hmc(self, record: GradientRecord, draw_count: int, thin: int) -> np.ndarray:
        draws = allocate_aligned(draw_count, self._target.layout.padded_size)
        hmc.run_hmc(
            self._rng,
            self._target,
            self._workspace,
            self.mass,
            self._state,
            record,
            self._is_adapting,
            thin,
            draws,
        )
        self._recent_draws = np.concatenate([self._recent_draws, draws])[-_RECENT_DRAW_COUNT:]
        return draws
