"""Out-of-sample predictive accuracy by student: WAIC and PSIS-LOO (Vehtari, Gelman and Gabry, 2017)."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from skillsight import inference
from skillsight.data.encoding import EncodedResponses
from skillsight.errors import InputError
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

MIN_DRAWS = 100
_MAX_DRAWS = 4_000
_LARGE_FIT_DRAWS = 1_000
_SIMULATED_LIKELIHOOD_DRAWS = 200
# The limit on draws × rows × profiles, where each draw also has a fixed cost of _OVERHEAD_ROWS.
_MAX_EVALUATIONS = 2 * 10**8
_OVERHEAD_ROWS = 1_000
# A log-likelihood with a smaller range over the draws has no tail to smooth.
_MIN_LOG_LIKELIHOOD_RANGE = 1e-9
# Replaces an infinite Pareto k, which JSON cannot represent.
_INFINITE_PARETO_K = 99


class PredictiveAccuracy(NamedTuple):
    """Each array is [student]. A criterion is −2 times the summed expected log predictive density.

    lppd      the in-sample log pointwise predictive density
    pareto_k  above `max_pareto_k`, the student's `elpd_loo` is unreliable
    draws     the number of draws used
    """

    elpd_loo: np.ndarray
    elpd_waic: np.ndarray
    lppd: np.ndarray
    pareto_k: np.ndarray
    draws: int

    @property
    def max_pareto_k(self) -> float:
        return min(1 - 1 / float(np.log10(self.draws)), 0.7)

    def to_dict(self) -> dict[str, Any]:
        """Aggregates only, with no value for an individual student."""
        criteria: dict[str, Any] = {}
        for name, elpd in [("loo", self.elpd_loo), ("waic", self.elpd_waic)]:
            criteria |= {
                name: -2 * float(elpd.sum()),
                f"{name}_se": 2 * float(np.sqrt(len(elpd) * elpd.var(ddof=1))) if len(elpd) > 1 else None,
                f"{name}_parameters": float((self.lppd - elpd).sum()),
                f"elpd_{name}": float(elpd.sum()),
            }
        return criteria | {
            "max_pareto_k": float(self.pareto_k.max()),
            "pareto_k_limit": self.max_pareto_k,
            "unreliable_students": int((self.pareto_k > self.max_pareto_k).sum()),
            "draws": self.draws,
        }


def compute_predictive_accuracy(
    model: Model,
    draws: Parameters,
    encoded: EncodedResponses,
    options: FitOptions,
    progress: ProgressCallback,
) -> PredictiveAccuracy:
    """`draws` is [draw]. Response patterns are processed in blocks, which bounds the memory."""
    if (draw_count := len(draws.coefficients)) < MIN_DRAWS:
        raise InputError(
            f"WAIC and LOO need {MIN_DRAWS} draws, and this fit has {draw_count}. Run it for longer."
        )
    model, encoded = stack_occasions(model, encoded)
    draws = draws.thin(_select_draw_count(model, len(encoded.responses)))
    blocks, pattern_index = inference.compute_pointwise_log_likelihoods(
        model, draws, encoded, options, progress
    )
    pattern_statistics = np.concatenate([_compute_pointwise_statistics(block) for block in blocks], axis=1)
    elpd_loo, elpd_waic, lppd, pareto_k = pattern_statistics[:, pattern_index]
    return PredictiveAccuracy(elpd_loo, elpd_waic, lppd, pareto_k, len(draws.coefficients))


def _select_draw_count(model: Model, row_count: int) -> int:
    if model.covariates:
        return _LARGE_FIT_DRAWS
    if not model.has_exact_likelihood:
        return _SIMULATED_LIKELIHOOD_DRAWS
    evaluations_per_draw = (row_count + _OVERHEAD_ROWS) * len(model.classes.profiles)
    return min(_MAX_DRAWS, max(_LARGE_FIT_DRAWS, _MAX_EVALUATIONS // evaluations_per_draw))


def _compute_pointwise_statistics(log_likelihood: np.ndarray) -> np.ndarray:
    """[4, pattern] of elpd_loo, elpd_waic, lppd and pareto_k, from `log_likelihood` [pattern, draw]."""
    from arviz_stats.base import array_stats  # Slow to import.

    lppd = scipy.special.logsumexp(log_likelihood, axis=1) - np.log(log_likelihood.shape[1])
    elpd_loo = lppd.copy()
    pareto_k = np.zeros(len(lppd))
    if (is_varying := np.ptp(log_likelihood, axis=1) > _MIN_LOG_LIKELIHOOD_RANGE).any():
        # psislw takes the log-likelihood itself, not the log importance ratios.
        log_weights, tail_shapes = array_stats.psislw(log_likelihood[is_varying])
        elpd_loo[is_varying] = scipy.special.logsumexp(log_weights + log_likelihood[is_varying], axis=1)
        pareto_k[is_varying] = np.nan_to_num(tail_shapes, posinf=_INFINITE_PARETO_K)
    return np.array([elpd_loo, lppd - log_likelihood.var(1, ddof=1), lppd, pareto_k])
