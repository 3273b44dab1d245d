"""The pilot run, which selects a mode and estimates the chains' common mass matrix."""

from collections.abc import Sequence
from functools import partial
from statistics import geometric_mean

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains.draws import combine_draws
from skillsight.estimation.chains.runner import spawn_generators
from skillsight.estimation.mcmc.partial_mastery.chain import PartialMasteryChain
from skillsight.estimation.mcmc.partial_mastery.hmc import GradientRecord
from skillsight.estimation.mcmc.partial_mastery.mass_matrix import (
    build_initial_mass_matrix,
    estimate_centering,
    estimate_mass_matrix,
)
from skillsight.estimation.mcmc.partial_mastery.target import build_target, sample_initial_position
from skillsight.estimation.mcmc.partial_mastery.workload import compute_trajectory_length
from skillsight.inference.partial_mastery.blocks import build_response_blocks
from skillsight.inference.partial_mastery.marginal_likelihood import estimate_marginal_log_likelihood
from skillsight.model import Model, Parameters
from skillsight.numerics.parallel import map_in_threads
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

# The iterations and the trajectory length of each window, after which the mass matrix is estimated again.
_SEARCH_WINDOWS = ((10, 1.5), (15, 3.0), (20, 5.0))
_FINAL_WINDOW = (15, 5.0)
# The iterations that tune only the step size, and the count that damps its updates during the warm-up.
_STEP_SIZE_ITERATIONS = 15
_POOLED_ADAPTATION_COUNT = 80
# The search starts from neutral, conjunctive, additive and disjunctive items.
_SEARCH_WEIGHT_SHIFTS = ((0.0, 0.0), (2.0, -1.0), (-2.0, -1.0), (-1.0, 3.0))
# With fewer students, a chain mixes between modes without a search.
_MIN_SEARCH_ROWS = 100
_PILOT_DRAW_COUNT = 20
# Under a diagonal mass matrix, a hyperparameter moves only as fast as all the items that share it.
_DIAGONAL_TRAJECTORY_LENGTH = 14.0


class ChainTuner:
    """With many students the posterior can have separate modes, such as conjunctive items on easy skills
    and disjunctive items on hard ones. All chains then start from the pilot chain with the highest marginal
    likelihood. The pilot chains do not depend on `options.seed`, so neither does the mode.
    """

    def __init__(self, model: Model, encoded: EncodedResponses, options: FitOptions) -> None:
        self._model = model
        self._encoded = encoded
        self._options = options
        self._blocks = build_response_blocks(encoded.responses, encoded.group)
        self._target = build_target(model, self._blocks)

    def create_chains(self, progress: ProgressCallback) -> list[PartialMasteryChain]:
        """The chains continue adapting their step sizes until `end_warmup`."""
        chains = [self._create_chain(rng, (0, 0)) for rng in spawn_generators(self._options)]
        if len(self._blocks.slot) >= _MIN_SEARCH_ROWS:
            self.restart_from_best(chains, self._run_pilots(_SEARCH_WEIGHT_SHIFTS, progress))
        else:
            self._run_search_windows(chains, progress)
            self._finish_tuning(chains)
        return chains

    def sample_pilot_draws(self, progress: ProgressCallback) -> Parameters:
        """[draw] from the continuation of two pilot chains."""
        pilots = self._run_pilots(_SEARCH_WEIGHT_SHIFTS[:2], progress)
        draws = map_in_threads(
            lambda pilot: pilot.advance(_PILOT_DRAW_COUNT, 1), pilots, self._options.threads
        )
        return combine_draws(list(draws), np.concatenate).parameters

    def restart_from_best(
        self, chains: list[PartialMasteryChain], candidates: list[PartialMasteryChain]
    ) -> None:
        best_chain = max(candidates, key=self._estimate_log_likelihood)
        for chain in chains:
            chain.copy_state(best_chain)
        self._finish_tuning(chains)

    def _create_chain(
        self, rng: np.random.Generator, weight_shifts: tuple[float, float]
    ) -> PartialMasteryChain:
        position = sample_initial_position(self._model, self._target, self._blocks, rng, weight_shifts)
        mass = build_initial_mass_matrix(self._target, self._blocks, len(self._model.attributes))
        return PartialMasteryChain(self._model, self._target, position, mass, rng)

    def _run_pilots(
        self, weight_shifts: Sequence[tuple[float, float]], progress: ProgressCallback
    ) -> list[PartialMasteryChain]:
        generators = np.random.default_rng([0, 1]).spawn(len(weight_shifts))
        pilots = list(map(self._create_chain, generators, weight_shifts, strict=True))
        self._run_search_windows(pilots, progress)
        return pilots

    def _run_search_windows(self, chains: list[PartialMasteryChain], progress: ProgressCallback) -> None:
        """The centering is fixed before the last window, so the final mass matrix matches it."""
        for index, window in enumerate(_SEARCH_WINDOWS):
            progress("Tuning the sampler", index / (len(_SEARCH_WINDOWS) + 1))
            records = self._run_window(chains, *window)
            if index < len(_SEARCH_WINDOWS) - 1:
                centering = estimate_centering(self._target, records)
                for chain in chains:
                    chain.set_centering(centering)

    def _finish_tuning(self, chains: list[PartialMasteryChain]) -> None:
        self._run_window(chains, *_FINAL_WINDOW)
        trajectory_length = compute_trajectory_length(len(self._blocks.slot))
        if not chains[0].mass.dense_inverse.size:
            trajectory_length = _DIAGONAL_TRAJECTORY_LENGTH
        _pool_step_sizes(chains, trajectory_length, _STEP_SIZE_ITERATIONS)
        list(
            map_in_threads(
                lambda chain: chain.advance(1, _STEP_SIZE_ITERATIONS), chains, self._options.threads
            )
        )
        _pool_step_sizes(chains, trajectory_length, _POOLED_ADAPTATION_COUNT)

    def _run_window(
        self, chains: list[PartialMasteryChain], iteration_count: int, trajectory_length: float
    ) -> list[GradientRecord]:
        _pool_step_sizes(chains, trajectory_length, adaptation_count=0)
        record_gradients = partial(PartialMasteryChain.record_gradients, iteration_count=iteration_count)
        records = list(map_in_threads(record_gradients, chains, self._options.threads))
        mass = estimate_mass_matrix(self._target, self._blocks, records)
        for chain in chains:
            chain.mass = mass
        return records

    def _estimate_log_likelihood(self, chain: PartialMasteryChain) -> float:
        log_likelihoods, _ = estimate_marginal_log_likelihood(
            self._model,
            chain.compute_recent_mean(),
            self._encoded,
            seed=0,
            threads=self._options.threads,
            replicate_count=4,
        )
        return float(log_likelihoods.sum())


def _pool_step_sizes(
    chains: list[PartialMasteryChain], trajectory_length: float, adaptation_count: int
) -> None:
    step_size = geometric_mean(chain.step_size for chain in chains)
    for chain in chains:
        chain.restart_adaptation(step_size, trajectory_length, adaptation_count)
