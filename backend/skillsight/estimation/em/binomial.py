"""The binomial likelihood of one cell."""

import numpy as np

from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.numerics.jit import jit_internal


@jit_internal
def clip_probability(probability: float) -> float:
    return min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)


@jit_internal
def estimate_probability(failure_count: float, success_count: float) -> float:
    """The maximum likelihood estimate, or 1/2 for an empty cell."""
    return clip_probability((success_count + 1e-14) / (success_count + failure_count + 2e-14))


@jit_internal
def compute_binomial_log_likelihood(probability: float, failure_count: float, success_count: float) -> float:
    return success_count * np.log(probability) + failure_count * np.log(1 - probability)
