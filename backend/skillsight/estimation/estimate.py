"""The output of an estimation engine."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from skillsight.inference.person_posterior import PersonPosterior
from skillsight.model import Parameters


class Estimate(NamedTuple):
    """
    point       the point estimate: EM's maximum, or the posterior mean
    deviance    the marginal deviance at `point`; None where it cannot be computed
    draws       [chain, draw] after the warm-up; None from EM
    traces      other sampled quantities by name, such as hyperparameters, each [chain, draw, ...]
    statistics  the engine's entries in the result's `fit`, such as "passes" and "max_rhat"
    notices     warnings for the user
    posterior   from a sampler of the students' attributes, where the model has no exact likelihood
    """

    point: Parameters
    deviance: float | None
    converged: bool
    draws: Parameters | None = None
    traces: Mapping[str, np.ndarray] = MappingProxyType({})
    statistics: Mapping[str, float | None] = MappingProxyType({})
    notices: tuple[str, ...] = ()
    posterior: PersonPosterior | None = None
