"""One chain over Q-matrices with a fixed number of skills."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.q_matrix.item_update import (
    ADDITIVE,
    MAX_SATURATED_SKILLS,
    SATURATED,
    ItemWorkspace,
)
from skillsight.estimation.q_matrix.sweep import ChainState, EntryPrior, run_sweeps
from skillsight.inference.kernels.e_step import accumulate_posteriors
from skillsight.inference.kernels.pattern_likelihoods import allocate_workspace, compute_pattern_likelihoods
from skillsight.inference.kernels.response_trie import build_trie_from_arrays

# The deviance and the item models are recorded at this interval, in sweeps.
RECORDING_INTERVAL = 5


class Trace(NamedTuple):
    """
    masks            [sweep, item]
    models           [record, item]
    deviance         the mean over the records
    parameter_count  the mean over the records
    bic              deviance + parameter_count · (log rows − 1), because the posterior mean of the deviance
                     exceeds its minimum by the number of parameters
    """

    masks: np.ndarray
    models: np.ndarray
    deviance: float
    parameter_count: float
    bic: float


def unpack_masks(masks: np.ndarray, skill_count: int) -> np.ndarray:
    """bool [..., skill]"""
    return (masks[..., None] >> np.arange(skill_count) & 1).astype(bool)


class Sampler:
    """The responses and buffers that the chains of one thread share."""

    def __init__(self, rng: np.random.Generator, responses: np.ndarray, prior: EntryPrior) -> None:
        """`responses` is int8 [row, item]."""
        self.rng = rng
        self.prior = prior
        self.row_count, item_count = responses.shape
        self.skill_count = prior.log_odds.shape[1]
        class_count = 1 << self.skill_count
        self.profiles = unpack_masks(np.arange(class_count), self.skill_count)
        self._trie = build_trie_from_arrays(
            responses,
            weight=np.ones(self.row_count),
            group=np.zeros(self.row_count, np.int64),
            group_count=1,
            latent_group_index=np.arange(item_count * class_count).reshape(item_count, class_count),
            testlet_index=np.full(item_count, -1),
            quadrature_weights=np.ones(1),
        )
        self._workspace = allocate_workspace(self._trie)
        self._item_workspace = ItemWorkspace(
            counts=np.empty((class_count, 2)),
            rates=np.empty(class_count),
            scratch=np.empty((self.skill_count + 3, self.skill_count + 3)),
            log_factorials=np.log(np.arange(self.row_count + 2).clip(1)).cumsum(),
        )

    def create_state(self, entries: np.ndarray, models: np.ndarray) -> ChainState:
        """An initial state at `entries` bool [item, skill], with guess = slip = 0.2. Rows must be nonzero."""
        required_counts = entries.sum(1)
        models = np.where((models == SATURATED) & (required_counts > MAX_SATURATED_SKILLS), ADDITIVE, models)
        mastered_fractions = entries.astype(float) @ self.profiles.T / required_counts[:, None]
        # The ideal responses of ITEM_MODEL_NAMES, in order.
        ideal_responses = [mastered_fractions == 1, mastered_fractions > 0, *[mastered_fractions] * 2]
        return ChainState(
            masks=entries @ (1 << np.arange(self.skill_count)),
            models=models,
            probabilities=0.2 + 0.6 * np.choose(models[:, None], ideal_responses).reshape(1, -1),
            class_proportions=np.full((1, len(self.profiles)), 1 / len(self.profiles)),
        )

    def advance(self, state: ChainState, sweep_count: int) -> np.ndarray:
        """Updates `state` in place, and returns the masks [sweep, item]."""
        masks = np.empty((sweep_count, len(state.masks)), np.int64)
        run_sweeps(self.rng, self._trie, self._workspace, self._item_workspace, self.prior, state, masks)
        return masks

    def record(self, state: ChainState, sweep_count: int) -> Trace:
        """Runs and traces `sweep_count` sweeps, rounded up to a multiple of RECORDING_INTERVAL."""
        masks = []
        models = []
        deviances = []
        for _ in range(math.ceil(sweep_count / RECORDING_INTERVAL)):
            masks.append(self.advance(state, RECORDING_INTERVAL))
            models.append(state.models.copy())
            compute_pattern_likelihoods(
                self._trie, self._workspace, state.probabilities, state.class_proportions
            )
            deviances.append(-2 * accumulate_posteriors(self._trie, self._workspace))
        deviance = float(np.mean(deviances))
        parameter_count = self._count_parameters(np.array(masks)[:, -1], np.array(models))
        bic = deviance + parameter_count * (math.log(self.row_count) - 1)
        return Trace(np.concatenate(masks), np.array(models), deviance, parameter_count, bic)

    def _count_parameters(self, masks: np.ndarray, models: np.ndarray) -> float:
        """The mean over the records of `masks` and `models`, each [record, item]."""
        required_counts = np.bitwise_count(masks).astype(int)
        item_parameter_counts = np.choose(models, [2, 2, 1 + required_counts, 2**required_counts])
        return float(item_parameter_counts.sum(1).mean()) + math.comb(self.skill_count + 1, 2)
