"""Compares the draws of the native samplers with those of JAGS."""

import numpy as np
from arviz_stats.base import array_stats
from scipy.stats import rankdata

import skillsight
from skillsight.data import Dataset
from tests.support.model_cases import ModelCase


def compute_z_scores(native_draws: np.ndarray, jags_draws: np.ndarray) -> np.ndarray:
    """Draws [chain, draw, parameter] give [2, parameter]: the z-scores of location and of scale."""
    ranks = rankdata(
        np.concatenate([native_draws, jags_draws], axis=1).reshape(-1, native_draws.shape[2]), axis=0
    )
    ranks = (ranks / len(ranks) - 0.5).reshape(len(native_draws), -1, native_draws.shape[2])

    def compute_mean_and_error(deviations):
        moments = np.stack([deviations, abs(deviations)]).transpose(0, 3, 1, 2)
        return moments.mean((2, 3)), array_stats.mcse(moments, method="mean")

    (native_mean, native_error), (jags_mean, jags_error) = map(
        compute_mean_and_error, np.split(ranks, [native_draws.shape[1]], axis=1)
    )
    return (native_mean - jags_mean) / np.hypot(native_error, jags_error)


def compare_engines(case: ModelCase, data: Dataset, jags_iteration_count: int, chain_count: int = 2):
    """Return the native result, the JAGS result and the z-scores of their differences."""
    native_result, jags_result = (
        skillsight.fit(
            data,
            engine=engine,
            chains=chain_count,
            iterations=iteration_count,
            warmup=iteration_count // 8,
            **case.options,
        )
        for engine, iteration_count in [("mcmc", 5 * jags_iteration_count), ("jags", jags_iteration_count)]
    )
    assert native_result.draws.names == jags_result.draws.names
    return native_result, jags_result, compute_z_scores(native_result.draws.values, jags_result.draws.values)
