"""Rank-normalized split R-hat and effective sample sizes (Vehtari et al., 2021)."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from skillsight.estimation.chains.effective_sample_size import compute_ess, compute_rhat, split_chains

MAX_RHAT = 1.01
MIN_ESS = 400
_MIN_DRAW_COUNT = 8
_QUANTITIES_PER_BATCH = 64
# Replaces the infinite R-hat of chains that are constant at different values.
_RHAT_CEILING = 1e6


class Convergence(NamedTuple):
    """The worst diagnostics over all quantities; None if the draws are too few to compute them."""

    max_rhat: float | None
    min_ess: float | None
    min_tail_ess: float | None

    @property
    def has_converged(self) -> bool:
        return self.required_length_factor < 1

    @property
    def required_length_factor(self) -> float:
        """The factor by which the run must grow to converge, given that R-hat² − 1 ∝ 1 / draw count."""
        if self.max_rhat is None or self.min_ess is None:
            return np.inf
        return max(MIN_ESS / self._limiting_ess, (self.max_rhat**2 - 1) / (MAX_RHAT**2 - 1))

    @property
    def _limiting_ess(self) -> float:
        return min(ess for ess in (self.min_ess, self.min_tail_ess) if ess is not None)

    @property
    def notices(self) -> tuple[str, ...]:
        if self.has_converged:
            return ()
        reason = "there are too few draws to judge them"
        if self.max_rhat is not None:
            reason = (
                f"the largest R-hat is {self.max_rhat:.3f} (it should be under {MAX_RHAT}) and the smallest "
                f"bulk or tail effective sample size is {self._limiting_ess:,.0f} "
                f"(it should be over {MIN_ESS})"
            )
        return (f"The chains have not converged: {reason}. Fit again with more iterations.",)


def assess_convergence(arrays: list[np.ndarray]) -> Convergence:
    """Each of `arrays` is [chain, draw, ...]."""
    rhat_arrays, ess_arrays = zip(*map(compute_rhat_and_ess, arrays), strict=True)
    rhat = np.concatenate(rhat_arrays, axis=None)
    ess = np.concatenate(ess_arrays, axis=None)
    if not np.isfinite(rhat).any():
        return Convergence(None, None, None)
    tail_ess = np.concatenate([compute_tail_ess(array) for array in arrays], axis=None)
    return Convergence(float(np.nanmax(rhat)), float(np.nanmin(ess)), float(np.nanmin(tail_ess)))


def compute_tail_ess(draws: np.ndarray) -> np.ndarray:
    """[...] the smaller ESS of the 5% and 95% quantiles of `draws` [chain, draw, ...]; NaN for a constant."""
    chain_count, draw_count, *shape = draws.shape
    series = draws.reshape(chain_count, draw_count, -1).transpose(2, 0, 1)
    ess = np.full(len(series), np.nan)
    for batch in _split_varying_quantities(series):
        quantiles = np.quantile(series[batch], (0.05, 0.95), axis=(1, 2), keepdims=True)
        half_chains = split_chains(series[batch])
        ess[batch] = np.minimum(*(compute_ess(half_chains <= quantile) for quantile in quantiles))
    return ess.reshape(shape)


def compute_rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R-hat [...] and ESS [...] of `draws` [chain, draw, ...]; NaN for a constant. One chain suffices."""
    chain_count, draw_count, *shape = draws.shape
    series = draws.reshape(chain_count, draw_count, -1).transpose(2, 0, 1)
    rhat, ess = np.full((2, len(series)), np.nan)
    for batch in _split_varying_quantities(series):
        half_chains = split_chains(series[batch])
        bulk_scores = _compute_normal_scores(half_chains)
        tail_scores = _compute_normal_scores(
            abs(half_chains - np.median(half_chains, axis=(1, 2), keepdims=True))
        )
        rhat[batch] = np.fmin(np.fmax(compute_rhat(bulk_scores), compute_rhat(tail_scores)), _RHAT_CEILING)
        ess[batch] = compute_ess(bulk_scores)
    return rhat.reshape(shape), ess.reshape(shape)


def _split_varying_quantities(series: np.ndarray) -> list[np.ndarray]:
    """Batches of the indices at which `series` [quantity, chain, draw] varies; empty for too few draws."""
    if series.shape[2] < _MIN_DRAW_COUNT:
        return []
    indices = np.flatnonzero(np.ptp(series, axis=(1, 2)) > 0)
    batch_offsets = range(0, len(indices), _QUANTITIES_PER_BATCH)
    return [indices[offset : offset + _QUANTITIES_PER_BATCH] for offset in batch_offsets]


def _compute_normal_scores(series: np.ndarray) -> np.ndarray:
    """Blom's normal scores of the average ranks within each quantity of `series` [quantity, chain, draw].

    arviz-stats ranks one quantity at a time, which takes longer than sampling a small data set.
    """
    values = series.reshape(len(series), -1)
    value_count = values.shape[1]
    # Indexed by twice the zero-based rank, since the average rank of ties can be a half-integer.
    score_table = ndtri((np.arange(2 * value_count - 1) / 2 + 5 / 8) / (value_count + 1 / 4))
    scores = np.empty(values.shape)
    for quantity, order in enumerate(values.argsort()):
        sorted_values = values[quantity][order]
        if (sorted_values[1:] == sorted_values[:-1]).any():
            first_rank = sorted_values.searchsorted(sorted_values)
            last_rank = sorted_values.searchsorted(sorted_values, "right") - 1
            scores[quantity][order] = score_table[first_rank + last_rank]
        else:
            scores[quantity][order] = score_table[::2]
    return scores.reshape(series.shape)
