"""The parameters of a logistic structure, with the covariance of θ as its Cholesky factor."""

from typing import NamedTuple

import numpy as np

from skillsight.model import Model, Parameters

# Highly correlated occasions can leave the covariance singular after rounding.
_RELATIVE_JITTER = 1e-6


class LogisticParameters(NamedTuple):
    """A student's θ [occasion] is occasion_mean + cholesky_factor·z. The first occasion's is N(0, 1).

    difficulty, slope  [group, attribute] as in `Parameters`
    occasion_mean      [occasion]
    cholesky_factor    [occasion, occasion] Δ, lower triangular
    """

    difficulty: np.ndarray
    slope: np.ndarray
    occasion_mean: np.ndarray
    cholesky_factor: np.ndarray


def to_logistic_parameters(model: Model, parameters: Parameters) -> LogisticParameters:
    """Copies the arrays in C order, so that each kernel compiles for one signature."""
    occasion_mean = np.zeros(1)
    cholesky_factor = np.ones((1, 1))
    if model.structure.is_longitudinal:
        occasion_mean = parameters.occasion_mean
        covariance = parameters.occasion_covariance
        cholesky_factor = np.linalg.cholesky(covariance + np.diag(_RELATIVE_JITTER * covariance.diagonal()))
    arrays = (parameters.difficulty, parameters.slope, occasion_mean, cholesky_factor)
    return LogisticParameters(*(np.array(array, float, order="C") for array in arrays))
