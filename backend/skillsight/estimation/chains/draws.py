"""The stored draws of one or several chains."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skillsight.model import Link, Model, Parameters
from skillsight.model.parameters import ABSENT


class ChainDraws(NamedTuple):
    """Every array has the leading axis [draw], or [chain, draw] once the chains are stacked."""

    parameters: Parameters
    traces: dict[str, np.ndarray]

    @property
    def arrays(self) -> list[np.ndarray]:
        """The parameters that are present, followed by the traces."""
        return [array for array in self.parameters if array.size] + list(self.traces.values())

    def thin(self, step: int) -> ChainDraws:
        """Every `step`-th draw of one chain, ending with its last draw."""
        return combine_draws([self], lambda arrays: arrays[0][::-step][::-1])


def combine_draws(
    inputs: Sequence[ChainDraws], combine_arrays: Callable[[list[np.ndarray]], np.ndarray]
) -> ChainDraws:
    """Applies `combine_arrays`, such as `np.stack`, to the corresponding arrays of all `inputs`."""
    arrays_by_field = zip(*(draws.parameters for draws in inputs), strict=True)
    return ChainDraws(
        Parameters(
            *(combine_arrays(list(arrays)) if arrays[0].size else ABSENT for arrays in arrays_by_field)
        ),
        {name: combine_arrays([draws.traces[name] for draws in inputs]) for name in inputs[0].traces},
    )


def compute_posterior_mean(model: Model, draws: Parameters) -> Parameters:
    """The mean over [chain, draw]. Log-link coefficients are averaged on their native scale."""
    mean = draws.map(lambda array: array.mean((0, 1)))
    for item_model, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True):
        if item_model.design.link is Link.LOG:
            native_draws = np.exp(draws.coefficients[..., coefficient_slice])
            mean.coefficients[coefficient_slice] = np.log(native_draws.mean((0, 1)))
    return mean
