"""A chain that alternates blocks of HMC iterations with one iteration of the class Gibbs sampler.

Given sampled classes, the coefficients and the proportions of similar classes are nearly fixed, so Gibbs
sampling moves them by a slow random walk. HMC moves them jointly, and Gibbs sampling refreshes the tails.
"""

import math

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import ChainDraws
from skillsight.estimation.mcmc.marginal_hmc.kernel import TrajectorySettings, run_trajectories
from skillsight.estimation.mcmc.marginal_hmc.mass_matrix import MassMatrixBuilder
from skillsight.estimation.mcmc.marginal_hmc.target import (
    MarginalTarget,
    allocate_target_workspace,
    build_marginal_target,
    compute_root_intensities,
    convert_to_coordinates,
    list_quadratic_priors,
)
from skillsight.estimation.mcmc.samplers.class_gibbs import ClassGibbsChain
from skillsight.inference.kernels.response_trie import merge_equal_rows
from skillsight.model import Model, Parameters

# With fewer students the prior dominates, and Gibbs sampling mixes as fast.
_MIN_STUDENT_COUNT = 100
# A leapfrog step is quadratic in the dimension, and the mass matrix needs [row, coordinate] scores.
_MAX_DIMENSION = 400
_MAX_CONSTRAINT_COUNT = 1_000
_MAX_SCORE_COUNT = 4_000_000

_BLOCK_LENGTH = 64
_WARMUP_BLOCK_LENGTH = 8
# The mass matrix is rebuilt at the mean of the warm-up after these numbers of blocks.
_MASS_MATRIX_BLOCKS = (4, 16)
_INITIAL_STEP_SIZE = 0.2
_INTEGRATION_TIME = 2.5
_TARGET_ACCEPTANCE = 0.7


def supports_marginal_hmc(model: Model, encoded: EncodedResponses) -> bool:
    """For a model that the class Gibbs sampler fits."""
    if not model.structure.is_saturated or model.is_fixed.any() or None in list_quadratic_priors(model):
        return False
    row_count = len(encoded.responses)
    dimension = len(model.terms) + len(model.groups) * model.classes.class_count
    return (
        row_count >= _MIN_STUDENT_COUNT
        and dimension <= min(_MAX_DIMENSION, _MAX_SCORE_COUNT / row_count)
        and sum(len(item.design.monotonicity_constraints) for item in model.item_models)
        <= _MAX_CONSTRAINT_COUNT
    )


def create_marginal_chains(
    model: Model, encoded: EncodedResponses, gibbs_chains: list[ClassGibbsChain]
) -> list[MarginalHMCChain]:
    """Each continues one of `gibbs_chains`, with its random stream."""
    distinct_rows, _ = merge_equal_rows(encoded)
    target = build_marginal_target(model, distinct_rows)
    builder = MassMatrixBuilder(model, distinct_rows, target)
    return [MarginalHMCChain(target, builder, gibbs_chain) for gibbs_chain in gibbs_chains]


class MarginalHMCChain:
    def __init__(
        self, target: MarginalTarget, builder: MassMatrixBuilder, gibbs_chain: ClassGibbsChain
    ) -> None:
        self._target = target
        self._builder = builder
        self._gibbs = gibbs_chain
        self._workspace = allocate_target_workspace(target)
        self._position = self._sample_gibbs_position()
        self._mass_matrix = builder.build_at(self._position, self._workspace.likelihoods)
        self._step_size = _INITIAL_STEP_SIZE
        self._is_adapting = True
        self._warmup_means: list[np.ndarray] = []
        # [iteration, coordinate]. Buffered by block, so the chain is independent of `draw_count`.
        self._pending_positions = np.empty((0, len(self._position)))

    def advance(self, draw_count: int, thin: int) -> ChainDraws:
        selected_positions = []
        offset = thin - 1
        while draw_count:
            if not len(self._pending_positions):
                self._pending_positions = self._run_block()
            positions = self._pending_positions[offset::thin][:draw_count]
            selected_positions.append(positions.copy())
            draw_count -= len(positions)
            offset += thin * len(positions)
            consumed_count = len(self._pending_positions) if draw_count else offset - thin + 1
            self._pending_positions = self._pending_positions[consumed_count:]
            offset -= consumed_count
        return ChainDraws(self._convert_to_parameters(np.concatenate(selected_positions)), {})

    def end_warmup(self) -> None:
        self._is_adapting = False

    def _run_block(self) -> np.ndarray:
        """[iteration, coordinate]"""
        block_length = _WARMUP_BLOCK_LENGTH if self._is_adapting else _BLOCK_LENGTH
        positions = np.empty((block_length, len(self._position)))
        acceptance_probabilities = np.empty(block_length)
        run_trajectories(
            self._gibbs.rng,
            self._target,
            self._workspace,
            self._mass_matrix,
            TrajectorySettings(self._step_size, _INTEGRATION_TIME),
            self._position,
            positions,
            acceptance_probabilities,
        )
        if self._is_adapting:
            self._adapt(positions.mean(0), acceptance_probabilities.mean())
        self._gibbs.set_parameters(self._convert_to_parameters(positions[-1]))
        self._position = self._sample_gibbs_position()
        return positions

    def _adapt(self, mean_position: np.ndarray, mean_acceptance: float) -> None:
        """A Robbins–Monro update of the step size."""
        self._warmup_means.append(mean_position)
        block_count = len(self._warmup_means)
        self._step_size *= math.exp(1.5 * (mean_acceptance - _TARGET_ACCEPTANCE) / math.sqrt(block_count))
        if block_count in _MASS_MATRIX_BLOCKS:
            center = np.mean(self._warmup_means, axis=0)
            self._mass_matrix = self._builder.build_at(center, self._workspace.likelihoods)

    def _sample_gibbs_position(self) -> np.ndarray:
        draw = self._gibbs.advance(1, 1).parameters
        total_intensities = self._gibbs.rng.standard_gamma(self._target.total_shapes)
        class_coordinates = convert_to_coordinates(total_intensities[:, None] * draw.class_proportions[0])
        return np.concatenate([draw.coefficients[0], class_coordinates.ravel()])

    def _convert_to_parameters(self, positions: np.ndarray) -> Parameters:
        """From `positions` [..., coordinate]."""
        coefficients, class_coordinates = np.split(positions, [len(self._target.prior_slope)], axis=-1)
        shape = (*positions.shape[:-1], *self._workspace.class_weights.shape)
        intensities = compute_root_intensities(class_coordinates).reshape(shape) ** 2
        return Parameters(coefficients, class_proportions=intensities / intensities.sum(-1, keepdims=True))
