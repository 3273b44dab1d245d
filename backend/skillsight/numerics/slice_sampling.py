"""Univariate slice sampling by shrinkage of a randomly positioned interval (Neal, 2003)."""

from collections.abc import Callable

import numpy as np

from skillsight.numerics.jit import jit_no_alloc

_MAX_SHRINK_STEPS = 100


def build_slice_sampler[Target](
    compute_log_density: Callable[[float, Target], float],
) -> Callable[[np.random.Generator, Target, float, float, float, float], float]:
    """Compiles a transition that leaves `compute_log_density(x, target)` invariant on (`lower`, `upper`).

    The initial `width` of the interval must not depend on `current`. It affects only the efficiency, which
    is highest at about eight standard deviations.
    """

    def sample_slice(
        rng: np.random.Generator, target: Target, current: float, lower: float, upper: float, width: float
    ) -> float:
        log_threshold = compute_log_density(current, target) + np.log(rng.random())
        if upper - lower > width:
            interval_start = current - width * rng.random()
            lower = max(lower, interval_start)
            upper = min(upper, interval_start + width)
        for _ in range(_MAX_SHRINK_STEPS):
            proposed = lower + (upper - lower) * rng.random()
            if log_threshold < compute_log_density(proposed, target) < np.inf:
                return proposed
            if proposed < current:
                lower = proposed
            else:
                upper = proposed
        return current

    # numba derives the symbol name from `__qualname__`, so each sampler needs a distinct one.
    sample_slice.__qualname__ += f".{compute_log_density.__module__}.{compute_log_density.__name__}"
    return jit_no_alloc(sample_slice)
