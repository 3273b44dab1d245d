"""Each student's marginal log-likelihood under partial mastery, by annealed importance sampling."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from skillsight.data.encoding import EncodedResponses
from skillsight.inference.partial_mastery.conditional_sampler import (
    ChunkSamples,
    ConditionalSampler,
    find_distinct_rows,
    generate_independent_keys,
)
from skillsight.inference.partial_mastery.records import SweepSchedule
from skillsight.model import Model, Parameters
from skillsight.progress import ProgressCallback, ignore_progress

# The sweeps of one annealing run, summed over the rows, and their limits for each row.
_ANNEALING_BUDGET = 60_000
_ANNEALING_RANGE = (50, 400)


def _count_annealing_sweeps(row_count: int) -> int:
    return int(np.clip(_ANNEALING_BUDGET // row_count, *_ANNEALING_RANGE))


def estimate_marginal_log_likelihood(
    model: Model,
    point: Parameters,
    encoded: EncodedResponses,
    seed: int,
    progress: ProgressCallback = ignore_progress,
    threads: int | None = None,
    replicate_count: int = 8,
) -> tuple[np.ndarray, np.ndarray]:
    """The estimate [row] at `point`, and its Monte Carlo standard error [row]."""
    row_count = len(encoded.responses)

    def summarize_replicates(rows: slice, samples: ChunkSamples) -> np.ndarray:
        log_mean = logsumexp(samples.log_weights, axis=1) - np.log(replicate_count)
        variance = np.exp(samples.log_weights - log_mean[:, None]).var(1, ddof=1) / replicate_count
        # The log of an unbiased estimate is too low by half of its relative variance.
        return np.column_stack([log_mean + variance / 2, np.sqrt(variance)])

    sampler = ConditionalSampler(model, point.map(lambda array: array[None]), threads)
    schedule = SweepSchedule(np.zeros(replicate_count, np.int64), _count_annealing_sweeps(row_count), 0, 0)
    keys = generate_independent_keys(row_count, seed)
    chunks = sampler.map_chunks(summarize_replicates, encoded, keys, schedule, ["log_weights"])
    log_likelihoods, errors = np.concatenate(list(_report_progress(chunks, row_count, progress))).T
    return log_likelihoods, errors


def estimate_pointwise_log_likelihoods(
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    seed: int,
    progress: ProgressCallback,
    threads: int | None,
) -> tuple[Iterator[np.ndarray], np.ndarray]:
    """Blocks [distinct row, draw], and each row's index among the distinct rows."""
    distinct_rows = find_distinct_rows(encoded, seed)
    draw_indices = np.arange(len(draws.coefficients)).repeat(2)
    schedule = SweepSchedule(draw_indices, _count_annealing_sweeps(len(distinct_rows.keys)), 0, 0)
    blocks = ConditionalSampler(model, draws, threads).map_chunks(
        _remove_monte_carlo_noise, distinct_rows.encoded, distinct_rows.keys, schedule, ["log_weights"]
    )
    return _report_progress(blocks, len(distinct_rows.keys), progress), distinct_rows.inverse


def _report_progress(
    chunks: Iterator[np.ndarray], row_count: int, progress: ProgressCallback
) -> Iterator[np.ndarray]:
    """Yields each of `chunks` [row, ...] after calling `progress`."""
    completed_count = 0
    for chunk in chunks:
        completed_count += len(chunk)
        progress("Computing each student's likelihood", completed_count / row_count)
        yield chunk


def _remove_monte_carlo_noise(rows: slice, samples: ChunkSamples) -> np.ndarray:
    """[row, draw] from two log weights for each draw, which are close to N(log-likelihood − σ²/2, σ²).

    WAIC and LOO would count σ² as posterior variance, so each row is shrunk to its noise-free variance.
    """
    first_log_weights, second_log_weights = samples.log_weights[:, ::2], samples.log_weights[:, 1::2]
    noise_variance = np.mean((first_log_weights - second_log_weights) ** 2, axis=1, keepdims=True) / 2
    estimates = (first_log_weights + second_log_weights + noise_variance) / 2
    mean = estimates.mean(1, keepdims=True)
    total_variance = estimates.var(1, keepdims=True).clip(min=1e-12)
    return mean + (estimates - mean) * np.sqrt((1 - noise_variance / 2 / total_variance).clip(min=0))
