"""The structure of Long-DINA: higher-order on each occasion, with a multivariate normal θ.

The first occasion's θ is N(0, 1). Difficulties and slopes are the same on every occasion.
"""

from typing import Any

import numpy as np

from skillsight.model.parameters import ABSENT, LabeledDraws, Parameters
from skillsight.model.quadrature import EFFECT_QUADRATURE
from skillsight.model.structural.base import AdministrationDesign, StructuralModel
from skillsight.model.structural.higher_order import HigherOrderStructure
from skillsight.numerics.lazy_scipy import scipy


class LongitudinalStructure(HigherOrderStructure):
    prior_names = ("difficulty", "slope", "occasion_mean")
    is_longitudinal = True

    @property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        occasion_count = len(self.occasions)
        return super().parameter_shapes | {
            "occasion_mean": (occasion_count,),
            "occasion_covariance": (occasion_count, occasion_count),
        }

    def count_parameters(self, identified: bool = False) -> int:
        occasion_count = len(self.occasions)
        free_mean_count = occasion_count - 1
        free_covariance_count = occasion_count * (occasion_count + 1) // 2 - 1
        return super().count_parameters(identified) + free_mean_count + free_covariance_count

    def compute_transition_tables(self, parameters: Parameters) -> np.ndarray:
        """Given θ, the occasions are independent. Both θ are integrated out on a product grid."""
        nodes, weights = EFFECT_QUADRATURE
        mean = parameters.occasion_mean[..., None]
        covariance = parameters.occasion_covariance
        variance = covariance.diagonal(0, -2, -1)[..., None]
        earlier_sd = np.sqrt(variance[..., :-1, :])
        loading = covariance.diagonal(1, -2, -1)[..., None] / earlier_sd
        residual_sd = np.sqrt((variance[..., 1:, :] - loading**2).clip(min=0))
        earlier_probabilities = self._compute_state_probabilities(
            parameters, mean[..., :-1, :] + earlier_sd * nodes
        )
        later_probabilities = [
            weights @ self._compute_state_probabilities(parameters, later_mean + residual_sd * nodes)
            for later_mean in (mean[..., 1:, :] + loading * node for node in nodes)
        ]
        return (earlier_probabilities.mT * weights) @ np.stack(later_probabilities, axis=-2)

    def label_occasion_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        """The first occasion's mean and variance are fixed, and are omitted."""
        names = self.occasions
        if len(names) == 1:
            return {}
        rows, columns = np.array(np.tril_indices(len(names)))[:, 1:]
        pairs = [f"{names[column]}, {names[row]}" for row, column in zip(rows, columns, strict=True)]
        covariances = draws.occasion_covariance[..., rows, columns]
        return {
            "occasion_mean": LabeledDraws(draws.occasion_mean[..., 1:], {"occasion": list(names[1:])}),
            "occasion_covariance": LabeledDraws(covariances, {"occasions": pairs}),
        }

    def summarize_occasions(self, point: Parameters) -> list[dict[str, Any]]:
        return [
            {
                "occasion": name,
                "mean": float(point.occasion_mean[occasion]),
                "variance": float(point.occasion_covariance[occasion, occasion]),
                "covariances": point.occasion_covariance[occasion].tolist(),
            }
            for occasion, name in enumerate(self.occasions)
        ]

    def to_cross_sectional(self, point: Parameters) -> tuple[StructuralModel, Parameters]:
        """Each occasion's θ is standardized, and the logits absorb its mean and standard deviation."""
        groups = self._list_group_occasions()
        mean = point.occasion_mean[:, None]
        sd = np.sqrt(point.occasion_covariance.diagonal())[:, None]
        slope = point.slope[:, None]
        standardized_point = point._replace(
            difficulty=(point.difficulty[:, None] - slope * mean).reshape(len(groups), -1),
            slope=(slope * sd).reshape(len(groups), -1),
            occasion_mean=ABSENT,
            occasion_covariance=ABSENT,
        )
        return HigherOrderStructure(self.space, groups), standardized_point

    def _compute_state_probabilities(self, parameters: Parameters, abilities: np.ndarray) -> np.ndarray:
        """P(state | θ) [..., group, occasion, attribute, node, state] at θ [..., occasion, node]."""
        logits = parameters.slope[..., None, :, None] * abilities[..., None, :, None, :]
        mastery = scipy.special.expit(logits - parameters.difficulty[..., None, :, None])
        if (prerequisites := self.space.attributes.prerequisites).any():
            mastery *= np.exp(prerequisites @ np.log(mastery.clip(min=1e-300)))
        return np.stack([1 - mastery, mastery], axis=-1)

    def _sample_abilities(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        student_count = design.student.max() + 1
        abilities = rng.multivariate_normal(
            parameters.occasion_mean, parameters.occasion_covariance, student_count
        )
        return abilities[design.student, design.occasion]
