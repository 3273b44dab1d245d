"""Link functions between a success probability and an item's linear predictor."""

from enum import IntEnum

import numpy as np

from skillsight.numerics.lazy_scipy import scipy

# Success probabilities are clipped to this distance from 0 and 1, so that every likelihood is positive.
MIN_PROBABILITY = 1e-6


class Link(IntEnum):
    IDENTITY = 0
    LOGIT = 1
    LOG = 2
    # The probability is the largest of the coefficients that the design's row selects.
    MAXIMUM = 3

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """The linear predictor of `probabilities`."""
        if self is Link.LOGIT:
            return scipy.special.logit(probabilities)
        return np.log(probabilities) if self is Link.LOG else np.asarray(probabilities)

    def invert(self, predictors: np.ndarray) -> np.ndarray:
        """The probabilities of linear `predictors`."""
        if self is Link.LOGIT:
            return scipy.special.expit(predictors)
        return np.exp(predictors) if self is Link.LOG else np.asarray(predictors)

    def compute_probabilities(self, design_matrix: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """[..., latent_group] from `design_matrix` [latent_group, term] and `coefficients` [..., term]."""
        if self is Link.MAXIMUM:
            return (coefficients[..., None, :] * design_matrix).max(-1)
        return self.invert(coefficients @ design_matrix.T)

    def compute_inverse_derivative(self, probabilities: np.ndarray) -> np.ndarray:
        """d probability / d predictor at `probabilities`."""
        if self is Link.LOGIT:
            return probabilities * (1 - probabilities)
        return probabilities if self is Link.LOG else np.ones_like(probabilities)
