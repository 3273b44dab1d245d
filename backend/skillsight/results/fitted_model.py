"""An engine's estimate with its inputs, and the sampling distribution of its parameters."""

from functools import cached_property

import numpy as np

from skillsight import inference
from skillsight.data import Dataset
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation import mcmc
from skillsight.estimation.estimate import Estimate
from skillsight.model import Model, Parameters
from skillsight.options import FitOptions

_MIN_THINNED_DRAWS = 20
_MAX_THINNED_DRAWS = 500
# Limits on draws × rows and on draws × groups × profiles.
_MAX_ROW_DRAWS = 250_000
_MAX_PROFILE_DRAWS = 1_000_000


class FittedModel:
    """The state of a `Result`, from which its summary is computed.

    options  resolved, so that none is "auto"
    seconds  the duration of the fit
    reason   a sentence that explains how the "auto" options were resolved, or None
    """

    def __init__(
        self,
        data: Dataset,
        encoded: EncodedResponses,
        model: Model,
        options: FitOptions,
        estimate: Estimate,
        seconds: float,
        reason: str | None = None,
    ) -> None:
        self.data = data
        self.encoded = encoded
        self.model = model
        self.options = options
        self.estimate = estimate
        self.seconds = seconds
        self.reason = reason

    @cached_property
    def thinned_draws(self) -> Parameters:
        """[draw] over which a diagnosis is averaged. The count decreases with the sample size."""
        if self.estimate.draws is None:
            return self.estimate.point.map(lambda array: array[None])
        draw_count = min(_MAX_THINNED_DRAWS, _MAX_ROW_DRAWS // len(self.data))
        if self.model.has_exact_likelihood:
            values_per_draw = len(self.model.classes.profiles) * len(self.model.groups)
            draw_count = min(draw_count, _MAX_PROFILE_DRAWS // values_per_draw)
        return self.estimate.draws.pool_chains().thin(max(_MIN_THINNED_DRAWS, draw_count))

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance matrix of the coefficients and then the testlets' standard deviations."""
        if self.estimate.draws is None:
            return self.information.compute_item_covariance()
        draws = self.estimate.draws.pool_chains()
        columns = [array for array in (draws.coefficients, draws.testlet_sd) if array.size]
        return np.cov(np.hstack(columns), rowvar=False)

    @cached_property
    def estimation_errors(self) -> np.ndarray:
        """[parameter, draw] from the sampling distribution of an EM estimate, centered on 0."""
        return self.information.sample_errors(self.model, self.options.seed)

    @cached_property
    def joint_draws(self) -> np.ndarray | None:
        """As in `PersonPosterior`. None for a large dataset, unless its sampler returned them."""
        estimate = self.estimate
        seed = self.options.seed
        if estimate.posterior is not None:
            return estimate.posterior.joint_draws
        if estimate.draws is None:
            draws = mcmc.sample_around_em_estimate(self.model, estimate.point, self.encoded, self.options)
        else:
            draws = estimate.draws.pool_chains()
        if draws is None:
            return inference.sample_linearized_joint_draws(
                self.model, estimate.point, self.estimation_errors, self.encoded, seed
            )
        return inference.sample_joint_draws(self.model, draws, self.encoded, seed, self.options.threads)

    @cached_property
    def information(self) -> inference.Information:
        """The information matrix of an EM estimate."""
        return inference.compute_information(self.model, self.estimate.point, self.encoded)
