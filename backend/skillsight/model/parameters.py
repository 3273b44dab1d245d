"""The values of a model's parameters."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

ABSENT = np.empty(0)


class Parameters(NamedTuple):
    """One value of each parameter. Draws have the leading axes [chain, draw] or [draw].

    A parameter that the model lacks is ABSENT, whatever the leading axes.

    coefficients         [coefficient] of all item steps, concatenated, on their link scales
    class_proportions    [group, class], in the saturated structure
    difficulty, slope    [group, attribute]: logit P(mastery | θ, prerequisites) = slope·θ − difficulty.
                         The slope is 0 in the independent structure and for a kept strategy
    testlet_sd           [testlet]
    occasion_mean        [occasion] of θ
    occasion_covariance  [occasion, occasion] of θ
    anchor_sd            [anchor]
    temperature          [1] τ of partial mastery
    gain_logit, loss_logit  [group, transition] at θ = 0, as `structural/transition.py` defines
    transition_slope     [2] of those two logits on θ
    covariate_effect     [effect] on θ, of the columns of `EncodedResponses.covariates`
    degree_sd            [2] of the effects on an item's logit of θ and of the student's degree of a skill
    """

    coefficients: np.ndarray
    class_proportions: np.ndarray = ABSENT
    difficulty: np.ndarray = ABSENT
    slope: np.ndarray = ABSENT
    testlet_sd: np.ndarray = ABSENT
    occasion_mean: np.ndarray = ABSENT
    occasion_covariance: np.ndarray = ABSENT
    anchor_sd: np.ndarray = ABSENT
    temperature: np.ndarray = ABSENT
    gain_logit: np.ndarray = ABSENT
    loss_logit: np.ndarray = ABSENT
    transition_slope: np.ndarray = ABSENT
    degree_sd: np.ndarray = ABSENT
    covariate_effect: np.ndarray = ABSENT

    @property
    def random_effect_sd(self) -> np.ndarray:
        """[..., random_effect], indexed by `Model.random_effect_index`."""
        arrays = [array for array in (self.testlet_sd, self.anchor_sd) if array.size]
        return np.concatenate(arrays, axis=-1) if arrays else ABSENT

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> Parameters:
        """Applies `function` to every parameter that is present."""
        return Parameters(*(function(array) if array.size else ABSENT for array in self))

    def select(self, index: int | slice | np.ndarray) -> Parameters:
        """Indexes the leading axis."""
        return self.map(lambda array: array[index])

    def thin(self, max_count: int) -> Parameters:
        """At most `max_count` evenly spaced entries of the leading axis."""
        draw_count = len(self.coefficients)
        return self.select(np.linspace(0, draw_count - 1, min(max_count, draw_count)).astype(int))

    def resample_evenly(self, draw_count: int) -> Parameters:
        """Exactly `draw_count` evenly spaced entries of the leading axis, repeated if it is shorter."""
        return self.select(np.arange(draw_count) * len(self.coefficients) // draw_count)

    def pool_chains(self) -> Parameters:
        """Flattens [chain, draw] into one axis."""
        return self.map(lambda array: array.reshape(-1, *array.shape[2:]))


class LabeledDraws(NamedTuple):
    """`values` has the axes [chain, draw], and then one for each key of `labels`."""

    values: np.ndarray
    labels: Mapping[str, list[str]]
