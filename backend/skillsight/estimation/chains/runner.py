"""Runs a sampler's chains for a requested number of iterations, or until they converge."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skillsight.errors import InputError
from skillsight.estimation.chains.chain_group import Chain, ChainGroup, concatenate_by_chain
from skillsight.estimation.chains.convergence import Convergence, assess_convergence
from skillsight.estimation.chains.draws import ChainDraws, combine_draws, compute_posterior_mean
from skillsight.estimation.estimate import Estimate
from skillsight.model import Model
from skillsight.numerics.parallel import map_in_threads
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

DEFAULT_CHAIN_COUNT = 4
# Draws are thinned to fit these limits, which are totals over all chains. The minimum takes precedence.
MAX_STORED_VALUES = 4_000_000
_MIN_DRAW_CAPACITY = 2_000
_FIXED_RUN_DRAW_CAPACITY = 20_000
_ADAPTIVE_RUN_DRAW_CAPACITY = 6_000
# An extension is at most this multiple of the current length.
_MAX_EXTENSION_RATIO = 3
# Above this R-hat, the iterations so far are reclassified as warm-up.
NONSTATIONARY_RHAT = 1.2
_MAX_RESTARTS = 2


class RunSchedule(NamedTuple):
    """Iteration counts per chain, for a run of adaptive length. They never depend on elapsed time.

    extension_margin     an extension aims at this multiple of the estimated required length
    min_extension_ratio  the shortest extension, relative to the current length
    stops_if_nonstationary  a run with R-hat above NONSTATIONARY_RHAT stops, for its caller to restart
    """

    warmup: int = 500
    initial_iterations: int = 1_000
    max_iterations: int = 100_000
    extension_margin: float = 1.25
    min_extension_ratio: float = 0.5
    stops_if_nonstationary: bool = False


class ChainRun[ChainType: Chain](NamedTuple):
    """A finished run. `draws` is [chain, draw], and `iterations` per chain includes the `warmup`."""

    chains: list[ChainType]
    draws: ChainDraws
    convergence: Convergence
    iterations: int
    warmup: int
    thin: int

    def to_estimate(self, model: Model) -> Estimate:
        """The engine must add `deviance`, and `posterior` if it has one."""
        return Estimate(
            point=compute_posterior_mean(model, self.draws.parameters),
            deviance=None,
            converged=self.convergence.has_converged,
            draws=self.draws.parameters,
            traces=self.draws.traces,
            statistics={
                "max_rhat": self.convergence.max_rhat,
                "min_ess": self.convergence.min_ess,
                "min_tail_ess": self.convergence.min_tail_ess,
                "chains": len(self.chains),
                "iterations": self.iterations,
                "warmup": self.warmup,
                "thin": self.thin,
            },
            notices=self.convergence.notices,
        )


def get_run_lengths(options: FitOptions, schedule: RunSchedule) -> tuple[int, int]:
    """The iterations of warm-up, and the iterations from its end to the first convergence check."""
    if options.iterations is None:
        return schedule.warmup if options.warmup is None else options.warmup, schedule.initial_iterations
    warmup = options.iterations // 2 if options.warmup is None else options.warmup
    if warmup >= options.iterations:
        raise InputError(
            f"Option warmup: {warmup:,} would discard all {options.iterations:,} iterations, which include "
            "the warm-up. Ask for more iterations or less warm-up."
        )
    return warmup, options.iterations - warmup


def spawn_generators(options: FitOptions) -> list[np.random.Generator]:
    """An independent random stream for each chain."""
    return np.random.default_rng(options.seed).spawn(options.chains or DEFAULT_CHAIN_COUNT)


def run_chains[ChainType: Chain](
    create_chain: Callable[[np.random.Generator], ChainType],
    options: FitOptions,
    progress: ProgressCallback,
    schedule: RunSchedule,
) -> ChainRun[ChainType]:
    """`create_chain` initializes one chain at dispersed values, with the random stream that it is passed."""
    progress("Starting the chains", 0)
    chains = list(map_in_threads(create_chain, spawn_generators(options), options.threads))
    return run_initialized_chains(chains, options, progress, schedule)


def run_with_restarts[ChainType: Chain](
    chains: list[ChainType],
    options: FitOptions,
    progress: ProgressCallback,
    schedule: RunSchedule,
    restart_chains: Callable[[ChainRun[ChainType]], None],
) -> ChainRun[ChainType]:
    """As `run_initialized_chains`, but a nonstationary adaptive run is repeated after `restart_chains`."""
    for _ in range(_MAX_RESTARTS if options.iterations is None else 0):
        run = run_initialized_chains(
            chains, options, progress, schedule._replace(stops_if_nonstationary=True)
        )
        if (run.convergence.max_rhat or 0) <= NONSTATIONARY_RHAT:
            return run
        restart_chains(run)
    return run_initialized_chains(chains, options, progress, schedule)


def run_initialized_chains[ChainType: Chain](
    chains: list[ChainType], options: FitOptions, progress: ProgressCallback, schedule: RunSchedule
) -> ChainRun[ChainType]:
    """Runs `options.iterations` if it is set. Otherwise extends the run until it converges, or the limit."""
    is_adaptive = options.iterations is None
    warmup, sampling_length = get_run_lengths(options, schedule)
    chain_group = ChainGroup(chains, options.threads, progress)
    chain_group.start_stage("Sampling", warmup + sampling_length)
    chain_group.discard_iterations(warmup)
    chain_group.end_warmup()

    stored_draws = chain_group.sample_draws(1)
    max_stored_draws = _compute_draw_capacity(stored_draws[0], is_adaptive) // len(chains)
    remaining_iterations = sampling_length - 1
    thin = 1
    while True:
        planned_length = chain_group.iteration_count - warmup + remaining_iterations
        thin_multiplier = -(-planned_length // (max_stored_draws * thin))
        thin *= thin_multiplier
        if is_adaptive:
            remaining_iterations += -remaining_iterations % thin
        draw_count, remainder = divmod(remaining_iterations, thin)
        if remainder:
            # The remainder runs first, so that the last iteration of a fixed-length run is stored.
            stored_draws = [draws.thin(thin) for draws in chain_group.sample_draws(remainder)]
        else:
            stored_draws = [draws.thin(thin_multiplier) for draws in stored_draws]
        if draw_count:
            stored_draws = concatenate_by_chain([stored_draws, chain_group.sample_draws(draw_count, thin)])

        stacked_draws = combine_draws(stored_draws, np.stack)
        convergence = assess_convergence(stacked_draws.arrays)
        iterations_to_limit = schedule.max_iterations - chain_group.iteration_count
        is_nonstationary = (convergence.max_rhat or 0) > NONSTATIONARY_RHAT
        must_stop = iterations_to_limit <= 0 or (is_nonstationary and schedule.stops_if_nonstationary)
        if convergence.has_converged or not is_adaptive or must_stop:
            return ChainRun(chains, stacked_draws, convergence, chain_group.iteration_count, warmup, thin)

        sampling_length = chain_group.iteration_count - warmup
        remaining_iterations = min(
            _compute_extension(sampling_length, convergence, schedule), iterations_to_limit
        )
        if options.warmup is None and is_nonstationary and remaining_iterations > sampling_length:
            warmup = chain_group.iteration_count
            chain_group.end_warmup()
            stored_draws = chain_group.sample_draws(1, thin)
        chain_group.start_stage("Sampling until the chains agree", remaining_iterations)


def _compute_draw_capacity(single_draw: ChainDraws, is_adaptive: bool) -> int:
    """The number of draws of the size of `single_draw` that all chains together may store."""
    values_per_draw = sum(array.size for array in single_draw.arrays)
    max_capacity = _ADAPTIVE_RUN_DRAW_CAPACITY if is_adaptive else _FIXED_RUN_DRAW_CAPACITY
    return max(min(max_capacity, MAX_STORED_VALUES // values_per_draw), _MIN_DRAW_CAPACITY)


def _compute_extension(sampling_length: int, convergence: Convergence, schedule: RunSchedule) -> int:
    """The iterations to add to a run that has not converged in `sampling_length` iterations."""
    ratio = schedule.extension_margin * convergence.required_length_factor - 1
    return int(sampling_length * np.clip(ratio, schedule.min_extension_ratio, _MAX_EXTENSION_RATIO))
