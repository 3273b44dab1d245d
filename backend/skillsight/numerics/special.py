"""Special functions for compiled code. A kernel that calls SciPy's cannot be cached."""

import math

from skillsight.numerics.jit import jit_no_alloc

_SERIES_TOLERANCE = 1e-12
# Above this, log(1 + eˣ) rounds to x.
_SOFTPLUS_LINEAR_THRESHOLD = 35


@jit_no_alloc
def log_beta(a: float, b: float) -> float:
    """log B(a, b)"""
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@jit_no_alloc
def log_beta_cdf(x: float, a: float, b: float) -> float:
    """log P(X < x) for X ~ Beta(a, b), by the hypergeometric series of DLMF 8.17.8."""
    if a == 1:
        return math.log(x if b == 1 else -math.expm1(b * math.log1p(-x)))
    # The terms decrease monotonically below this point. Above it, I(x; a, b) = 1 − I(1 − x; b, a).
    is_reflected = x > (a + 1) / (a + b + 2)
    if is_reflected:
        x = 1 - x
        a, b = b, a
    term = 1.0
    series = 1.0
    term_index = 0
    while term > _SERIES_TOLERANCE * series:
        term *= x * (a + b + term_index) / (a + 1 + term_index)
        series += term
        term_index += 1
    log_tail = a * math.log(x) + b * math.log1p(-x) - log_beta(a, b) + math.log(series / a)
    return math.log1p(-math.exp(log_tail)) if is_reflected else log_tail


@jit_no_alloc
def softplus(x: float) -> float:
    """log(1 + eˣ)"""
    return x if x > _SOFTPLUS_LINEAR_THRESHOLD else math.log(1 + math.exp(x))
