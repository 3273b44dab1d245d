"""Structures in which logit P(attribute | θ, its prerequisites) = slope·θ − difficulty."""

from abc import ABC
from typing import Any

import numpy as np

from skillsight.model.latent_classes import ProfileSpace
from skillsight.model.parameters import Parameters
from skillsight.model.structural.base import AdministrationDesign, StructuralModel
from skillsight.numerics.lazy_scipy import scipy

_DIFFERENCE_STEP = 1e-5


class LogisticStructure(StructuralModel, ABC):
    @property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        shape = (len(self.groups), len(self.space.attributes))
        return {"difficulty": shape, "slope": shape}

    def count_parameters(self, identified: bool = False) -> int:
        return (len(self.space.attributes) + int(self.has_slope.sum())) * len(self.groups)

    def compute_profile_proportions(self, parameters: Parameters) -> np.ndarray:
        profiles = self.space.classes.profiles
        is_not_mastered = self.space.attributes.has_prerequisites(profiles) & ~profiles
        outcomes = np.concatenate([profiles, is_not_mastered], axis=1).T.astype(float)
        proportions = np.zeros((*parameters.difficulty.shape[:-1], len(profiles)))
        for ability, weight in zip(*self.ability_quadrature, strict=True):
            logits = parameters.slope * ability - parameters.difficulty
            log_probabilities = scipy.special.log_expit(np.concatenate([logits, -logits], axis=-1))
            proportions += weight * np.exp(log_probabilities @ outcomes)
        return proportions

    def compute_class_proportions(self, parameters: Parameters) -> np.ndarray:
        return self.space.classes.sum_by_class(self.compute_profile_proportions(parameters))

    def split_classes(self, parameters: Parameters) -> np.ndarray:
        return self.space.classes.normalize_within_classes(self.compute_profile_proportions(parameters))

    def compute_class_jacobian(self, parameters: Parameters) -> np.ndarray:
        """By central differences. The parameters are the group's difficulties and then its free slopes."""
        attribute_count = len(self.space.attributes)
        is_free = np.concatenate([np.ones(attribute_count, bool), self.has_slope])
        steps = _DIFFERENCE_STEP * np.eye(2 * attribute_count)[is_free][:, None]

        def compute_shifted_proportions(shifts: np.ndarray) -> np.ndarray:
            shifted_parameters = parameters._replace(
                difficulty=parameters.difficulty + shifts[..., :attribute_count],
                slope=parameters.slope + shifts[..., attribute_count:],
            )
            return self.compute_class_proportions(shifted_parameters)

        differences = compute_shifted_proportions(steps) - compute_shifted_proportions(-steps)
        return (differences / (2 * _DIFFERENCE_STEP)).transpose(1, 2, 0)

    def mix_groups(self, parameters: Parameters, weights: np.ndarray, space: ProfileSpace) -> Parameters:
        return parameters._replace(
            difficulty=weights @ parameters.difficulty, slope=weights @ parameters.slope
        )

    def sample_profiles(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        abilities = self._sample_abilities(parameters, design, rng)
        logits = parameters.slope[design.group] * abilities[:, None] - parameters.difficulty[design.group]
        successes = rng.random(logits.shape) < scipy.special.expit(logits)
        return successes & self.space.attributes.has_prerequisites(successes)

    def summarize(self, point: Parameters) -> list[dict[str, Any]]:
        return [
            ({"group": group_name} if group_name else {})
            | {
                "skill": attribute_name,
                "difficulty": float(point.difficulty[group, attribute]),
                "slope": float(point.slope[group, attribute]),
            }
            for group, group_name in enumerate(self.groups)
            for attribute, attribute_name in enumerate(self.space.attributes.names)
        ]

    def _sample_abilities(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        """θ [row]"""
        return rng.standard_normal(len(design.group))
