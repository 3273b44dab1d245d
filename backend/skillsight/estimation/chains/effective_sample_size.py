"""R-hat and the effective sample size of a batch of quantities, as in Vehtari et al. (2021).

The results equal those of arviz-stats, whose import takes longer than fitting a small data set.
"""

import numpy as np


def split_chains(series: np.ndarray) -> np.ndarray:
    """[quantity, 2 · chain, draw // 2]: both halves of each chain of `series` [quantity, chain, draw]."""
    half_length = series.shape[2] // 2
    return np.concatenate([series[:, :, :half_length], series[:, :, -half_length:]], axis=1)


def compute_rhat(series: np.ndarray) -> np.ndarray:
    """[quantity] the potential scale reduction factor of `series` [quantity, chain, draw]."""
    within_variance, total_variance = _estimate_variances(series)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(total_variance / within_variance)


def compute_ess(series: np.ndarray) -> np.ndarray:
    """[quantity] the ESS of `series` [quantity, chain, draw], by Geyer's initial monotone sequence.

    A constant quantity has an ESS equal to its total number of draws.
    """
    quantity_count, chain_count, draw_count = series.shape
    total_draw_count = chain_count * draw_count
    within_variance, total_variance = _estimate_variances(series)
    is_constant = total_variance == 0
    variogram = within_variance[:, None] - _compute_mean_autocovariance(series)
    autocorrelation = 1 - variogram / np.where(is_constant, 1, total_variance)[:, None]
    autocorrelation[:, 0] = 1

    pair_count = (draw_count - 1) // 2
    pair_sums = autocorrelation[:, : 2 * pair_count].reshape(quantity_count, pair_count, 2).sum(axis=2)
    is_included = np.logical_and.accumulate(pair_sums[:, :-1] > 0, axis=1)
    monotone_sums = np.minimum.accumulate(pair_sums[:, :-1], axis=1)
    # The even lag of the first excluded pair reduces the estimator's variance for antithetic chains.
    quantity_indices = np.arange(quantity_count)
    stop_index = is_included.sum(axis=1)
    last_term = autocorrelation[quantity_indices, 2 * stop_index]
    last_term = np.where(pair_sums[quantity_indices, stop_index] >= 0, last_term, np.maximum(last_term, 0))

    autocorrelation_time = 2 * monotone_sums.sum(axis=1, where=is_included) + last_term - 1
    autocorrelation_time = np.maximum(autocorrelation_time, 1 / np.log10(total_draw_count))
    return total_draw_count / np.where(is_constant, 1, autocorrelation_time)


def _estimate_variances(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The within-chain variance W, and the total variance W · (n − 1) / n + var(chain means)."""
    draw_count = series.shape[2]
    within_variance = series.var(axis=2, ddof=1).mean(axis=1)
    between_variance = series.mean(axis=2).var(axis=1, ddof=1)
    return within_variance, within_variance * (draw_count - 1) / draw_count + between_variance


def _compute_mean_autocovariance(series: np.ndarray) -> np.ndarray:
    """[quantity, lag] the biased autocovariance, averaged over chains."""
    draw_count = series.shape[2]
    padded_length = 1 << (2 * draw_count - 1).bit_length()
    spectrum = np.fft.rfft(series - series.mean(axis=2, keepdims=True), padded_length)
    mean_power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    return np.fft.irfft(mean_power, padded_length)[:, :draw_count] / draw_count
