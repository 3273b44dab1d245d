"""Selects dispersed initial states that avoid minor modes of the posterior.

Models other than DINA are multimodal, and a chain can stay in a minor mode for thousands of iterations.
So extra chains are run briefly, and those with a much lower log-likelihood than the best are discarded.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from skillsight.estimation.chains.chain_group import Chain
from skillsight.estimation.chains.runner import (
    DEFAULT_CHAIN_COUNT,
    RunSchedule,
    get_run_lengths,
    spawn_generators,
)
from skillsight.numerics.parallel import map_in_threads
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

# With more profiles, evaluating the likelihood costs more than the iterations between evaluations.
MAX_PILOT_PROFILES = 2**11
_MAX_PILOT_ITERATIONS = 200
# A pilot run is divided into segments, and the log-likelihood is evaluated after each of the second half.
_EVALUATION_COUNT = 10
_SEGMENT_COUNT = 2 * _EVALUATION_COUNT
_MIN_PILOT_COUNT = 8
_MAX_PILOTS_PER_CHAIN = 8
# In posterior standard deviations of the log-likelihood. A closer mode is retained, for R-hat to detect.
_MAX_LOG_LIKELIHOOD_GAP = 2.5


class PilotChain(Chain, Protocol):
    def compute_log_likelihood(self) -> float:
        """The marginal log-likelihood at the chain's current parameters."""


def select_initial_chains[ChainType: PilotChain](
    create_chain: Callable[[np.random.Generator], ChainType],
    options: FitOptions,
    progress: ProgressCallback,
    schedule: RunSchedule,
) -> list[ChainType]:
    """The first pilot chains whose mean log-likelihood is within the tolerance of the maximum."""
    warmup, _ = get_run_lengths(options, schedule)
    segment_length = min(warmup, _MAX_PILOT_ITERATIONS) // _SEGMENT_COUNT
    if not segment_length:
        return [create_chain(chain_rng) for chain_rng in spawn_generators(options)]

    def run_segment(segment: int, chain: ChainType) -> float:
        chain.advance(1, segment_length)
        return chain.compute_log_likelihood() if segment >= _SEGMENT_COUNT - _EVALUATION_COUNT else np.nan

    chain_count = options.chains or DEFAULT_CHAIN_COUNT
    max_pilot_count = max(_MIN_PILOT_COUNT, _MAX_PILOTS_PER_CHAIN * chain_count)
    rng = np.random.default_rng(options.seed)
    pilots: list[ChainType] = []
    # [pilot, evaluation]
    log_likelihoods = np.empty((0, _EVALUATION_COUNT))
    while True:
        batch_size = chain_count if pilots else max(chain_count, _MIN_PILOT_COUNT)
        batch = [create_chain(chain_rng) for chain_rng in rng.spawn(batch_size)]
        segment_log_likelihoods = []
        for segment in range(_SEGMENT_COUNT):
            completed_count = len(pilots) + batch_size * segment / _SEGMENT_COUNT
            progress("Finding where to start", completed_count / max_pilot_count)
            segment_log_likelihoods.append(
                list(map_in_threads(partial(run_segment, segment), batch, options.threads))
            )
        pilots += batch
        log_likelihoods = np.vstack(
            [log_likelihoods, np.transpose(segment_log_likelihoods[-_EVALUATION_COUNT:])]
        )

        means = log_likelihoods.mean(1)
        gaps = means.max() - means
        tolerance = _MAX_LOG_LIKELIHOOD_GAP * np.median(log_likelihoods.std(1, ddof=1))
        if (gaps <= tolerance).sum() >= chain_count or len(pilots) >= max_pilot_count:
            # Pilots within the tolerance tie, so that the selection preserves their dispersion.
            ranking = np.argsort(gaps.clip(min=tolerance), kind="stable")
            return [pilots[index] for index in ranking[:chain_count]]
