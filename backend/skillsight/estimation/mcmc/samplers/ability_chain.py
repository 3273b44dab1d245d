"""The base of the chains that sample θ, and whose structural state is `LogisticParameters`."""

from abc import ABC

import numpy as np

from skillsight.estimation.mcmc.samplers.person_chain import PersonChain
from skillsight.estimation.mcmc.updates.logistic_structure import sample_initial_logits
from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.model import Model, Parameters


class AbilityChain(PersonChain, ABC):
    _parameters: LogisticParameters

    def _get_structural_state(self) -> dict[str, np.ndarray]:
        return {
            "difficulty": self._parameters.difficulty,
            "slope": self._parameters.slope,
            "occasion_mean": self._parameters.occasion_mean,
            "cholesky_factor": self._parameters.cholesky_factor,
        }

    def _to_parameters(self, draws: dict[str, np.ndarray]) -> Parameters:
        occasion_mean = draws.pop("occasion_mean")
        cholesky_factor = draws.pop("cholesky_factor")
        if not self._data.model.structure.is_longitudinal:
            return Parameters(**draws)
        return Parameters(
            **draws, occasion_mean=occasion_mean, occasion_covariance=cholesky_factor @ cholesky_factor.mT
        )


def sample_initial_structure(rng: np.random.Generator, model: Model) -> LogisticParameters:
    """Overdispersed initial values."""
    later_occasion_count = max(len(model.structure.occasions) - 1, 0)
    cholesky_factor = np.diag([1.0, *rng.uniform(0.3, 1.2, later_occasion_count)])
    cholesky_factor[1:, 0] = rng.uniform(0, 1, later_occasion_count)
    occasion_mean = np.array([0.0, *rng.uniform(-1, 1, later_occasion_count)])
    difficulty, slope = sample_initial_logits(rng, model)
    return LogisticParameters(difficulty, slope, occasion_mean, cholesky_factor)
