"""The higher-order structure with a latent regression: θ ~ N(x·covariate_effect, 1).

x is a row of `EncodedResponses.covariates`. It is centered, so θ has a mean of 0 over the fitted students,
and the inherited methods describe a student with average covariates. All groups have the same effects.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from skillsight.data.covariates import Covariate
from skillsight.data.encoding import EncodedResponses
from skillsight.errors import InputError
from skillsight.model.parameters import LabeledDraws, Parameters
from skillsight.model.quadrature import WIDE_ABILITY_QUADRATURE
from skillsight.model.structural.base import AdministrationDesign
from skillsight.model.structural.higher_order import HigherOrderStructure
from skillsight.numerics.lazy_scipy import scipy

# Each row stores a separate prior over all profiles.
MAX_COVARIATE_PROFILES = 2**12
# The limits on the draws and the rows over which the profile proportions of a sample are averaged.
_MAX_AVERAGED_DRAWS = 100
_MAX_AVERAGED_VALUES = 200_000


@dataclass(frozen=True, eq=False)
class CovariateStructure(HigherOrderStructure):
    prior_names: ClassVar[tuple[str, ...]] = ("difficulty", "slope", "covariate")
    ability_quadrature = WIDE_ABILITY_QUADRATURE

    covariates: tuple[Covariate, ...] = ()

    def __post_init__(self) -> None:
        if self.has_slope.sum() < 2:
            raise InputError(
                "Option covariates: general ability needs at least two skills. With one skill, compare "
                "students by the option group."
            )
        if self.space.attributes.enumerate_profiles(MAX_COVARIATE_PROFILES) is None:
            raise InputError(
                f"Option covariates: these {len(self.space.q.skills)} skills make more than "
                f"{MAX_COVARIATE_PROFILES:,} profiles, which is the limit with covariates."
            )

    @property
    def effect_names(self) -> list[str]:
        return [name for covariate in self.covariates for name in covariate.effect_names]

    @property
    def effect_scales(self) -> np.ndarray:
        """[effect]. `covariate_effect` / `effect_scales` is the effect of one unit of each column."""
        return np.array([covariate.scale for covariate in self.covariates for _ in covariate.means])

    @property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        return super().parameter_shapes | {"covariate_effect": (len(self.effect_names),)}

    def count_parameters(self, identified: bool = False) -> int:
        return super().count_parameters(identified) + len(self.effect_names)

    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        effects = LabeledDraws(draws.covariate_effect / self.effect_scales, {"column": self.effect_names})
        return super().label_draws(draws) | {"covariate": effects}

    def compute_node_weights(self, means: np.ndarray) -> np.ndarray:
        """P(node) [row, node] of θ ~ N(`means` [row], 1)."""
        return scipy.special.softmax(-((self.ability_quadrature.nodes - means[:, None]) ** 2) / 2, axis=1)

    def compute_node_logits(self, point: Parameters) -> np.ndarray:
        """logit P(attribute | θ, its prerequisites) [group, node, attribute]"""
        return point.slope[:, None] * self.ability_quadrature.nodes[:, None] - point.difficulty[:, None]

    def compute_node_proportions(self, logits: np.ndarray) -> np.ndarray:
        """P(profile | θ) [group, node, profile] from the `logits` of `compute_node_logits`."""
        profiles = self.space.classes.profiles
        has_prerequisites = self.space.attributes.has_prerequisites(profiles)
        log_proportions = logits @ profiles.T + scipy.special.log_expit(-logits) @ has_prerequisites.T
        return np.exp(log_proportions.clip(min=-300))

    def compute_sample_proportions(self, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
        assert encoded.covariates is not None
        draws = draws.thin(_MAX_AVERAGED_DRAWS)
        draw_count = len(draws.coefficients)
        proportions = np.zeros((len(self.groups), len(self.space.classes.profiles)))
        for point in map(draws.select, range(draw_count)):
            means = encoded.covariates @ point.covariate_effect
            for group, node_proportions in enumerate(
                self.compute_node_proportions(self.compute_node_logits(point))
            ):
                rows = np.flatnonzero((encoded.group == group) & (encoded.weight > 0))
                # A systematic sample of `rows` sorted by `means`, which preserves that distribution.
                stride = 1 + len(rows) * draw_count // _MAX_AVERAGED_VALUES
                rows = rows[np.argsort(means[rows])][stride // 2 :: stride]
                node_weights = self.ability_quadrature.weights
                if len(rows):
                    node_weights = np.average(self.compute_node_weights(means[rows]), 0, encoded.weight[rows])
                proportions[group] += node_weights @ node_proportions
        return proportions / draw_count

    def _sample_abilities(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        """If `design` has no covariates, each covariate is set to its mean."""
        residuals = super()._sample_abilities(parameters, design, rng)
        covariates = getattr(design, "covariates", None)
        return residuals if covariates is None else residuals + covariates @ parameters.covariate_effect
