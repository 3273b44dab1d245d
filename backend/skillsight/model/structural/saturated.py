"""The saturated structure: a free proportion for each latent class, divided equally among its profiles."""

import numpy as np

from skillsight.errors import InputError
from skillsight.model.latent_classes import MAX_PROFILES, ProfileSpace
from skillsight.model.parameters import LabeledDraws, Parameters
from skillsight.model.structural.base import AdministrationDesign, StructuralModel


class SaturatedStructure(StructuralModel):
    name = "saturated"
    prior_names = ("shares",)
    is_saturated = True

    def __init__(self, space: ProfileSpace, groups: tuple[str, ...] = ("",)) -> None:
        if not space.is_enumerable:
            raise InputError(
                f"These {len(space.q.skills)} skills make more than {MAX_PROFILES:,} profiles, too many for "
                "the saturated structure. Choose the higher-order or independent structure."
            )
        super().__init__(space, groups)

    @property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"class_proportions": (len(self.groups), self.space.classes.class_count)}

    def count_parameters(self, identified: bool = False) -> int:
        classes = self.space.classes
        return ((classes.class_count if identified else len(classes.profiles)) - 1) * len(self.groups)

    def compute_profile_proportions(self, parameters: Parameters) -> np.ndarray:
        classes = self.space.classes
        return (parameters.class_proportions / classes.profile_counts)[..., classes.class_index]

    def compute_class_proportions(self, parameters: Parameters) -> np.ndarray:
        return parameters.class_proportions

    def split_classes(self, parameters: Parameters) -> np.ndarray:
        classes = self.space.classes
        leading_shape = (1,) * (parameters.class_proportions.ndim - 2)
        uniform_proportions = 1 / classes.profile_counts[classes.class_index]
        return np.tile(uniform_proportions, (*leading_shape, len(self.groups), 1))

    def compute_class_jacobian(self, parameters: Parameters) -> None:
        return None

    def mix_groups(self, parameters: Parameters, weights: np.ndarray, space: ProfileSpace) -> Parameters:
        profile_proportions = weights @ self.compute_profile_proportions(parameters)
        return parameters._replace(class_proportions=space.classes.sum_by_class(profile_proportions))

    def sample_profiles(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        return self.sample_group_profiles(parameters, design.group, rng)

    def sample_group_profiles(
        self, parameters: Parameters, group_index: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """bool [row, attribute] for `group_index` [row]."""
        profiles = np.zeros((len(group_index), len(self.space.attributes)), bool)
        for group, proportions in enumerate(self.compute_profile_proportions(parameters)):
            rows = np.flatnonzero(group_index == group)
            indices = rng.choice(len(proportions), len(rows), p=proportions / proportions.sum())
            profiles[rows] = self.space.classes.profiles[indices]
        return profiles

    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        labels = self.space.list_class_labels()
        return {"share": self._label_by_group(draws.class_proportions, "profile", labels)}
