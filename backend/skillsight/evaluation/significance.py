"""Significance tests and p-values that several analyses use."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

SIGNIFICANCE_LEVEL = 0.05


class WaldTest(NamedTuple):
    statistic: float
    df: int
    p_value: float


UNDEFINED_WALD_TEST = WaldTest(np.nan, 0, np.nan)


def format_p_value(p_value: float, digits: int = 3) -> str:
    """Formats as "0.042" or "<0.001", and never as zero."""
    resolution = 10**-digits
    return f"<{resolution:.{digits}f}" if p_value < resolution else f"{p_value:.{digits}f}"


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for multiple tests. A NaN does not count as a test."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted_p_values = np.full(len(p_values), np.nan)
    adjusted_p_values[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(
        max=1
    )
    return adjusted_p_values


def compute_two_sided_p(z_scores: np.ndarray) -> np.ndarray:
    return 2 * ndtr(-np.abs(z_scores))


def compute_wald_test(difference: np.ndarray, covariance: np.ndarray) -> WaldTest:
    """Tests `difference` = 0 with the pseudoinverse of `covariance`, whose rank is the df."""
    if not len(difference) or not np.isfinite(covariance).all():
        return UNDEFINED_WALD_TEST
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    is_positive = eigenvalues > max(eigenvalues[-1] * 1e-12, 1e-14)
    statistic = float(((difference @ eigenvectors[:, is_positive]) ** 2 / eigenvalues[is_positive]).sum())
    df = int(is_positive.sum())
    return WaldTest(statistic, df, float(chdtrc(df, statistic))) if df else UNDEFINED_WALD_TEST
