"""Attribute profiles, and the latent classes of profiles that no item distinguishes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skillsight.data import QMatrix
from skillsight.model.attributes import STRATEGY, AttributeSpace
from skillsight.model.measurement import ItemModel

MAX_PROFILES = 2**16


class LatentClasses(NamedTuple):
    """
    profiles        bool [profile, attribute]
    class_index     [profile]
    profile_counts  [class] the number of profiles that the class merges
    latent_group    [item_step, class] the class's latent group within each item step
    """

    profiles: np.ndarray
    class_index: np.ndarray
    profile_counts: np.ndarray
    latent_group: np.ndarray

    @property
    def class_count(self) -> int:
        return len(self.profile_counts)

    def get_representatives(self) -> np.ndarray:
        """bool [class, attribute]: the first profile of each class."""
        return self.profiles[np.unique(self.class_index, return_index=True)[1]]

    def sum_by_class(self, profile_values: np.ndarray) -> np.ndarray:
        """Sums [..., profile] into [..., class]."""
        sorted_values = profile_values[..., np.argsort(self.class_index, kind="stable")]
        return np.add.reduceat(sorted_values, np.cumsum(self.profile_counts) - self.profile_counts, axis=-1)

    def normalize_within_classes(self, proportions: np.ndarray) -> np.ndarray:
        """P(profile | class) [..., profile] from `proportions` [..., profile]; uniform in an empty class."""
        positive_proportions = proportions + 1e-300
        return positive_proportions / self.sum_by_class(positive_proportions)[..., self.class_index]


@dataclass(frozen=True, eq=False)
class ProfileSpace:
    """The support of a structural model. Profiles and classes are enumerated on first use."""

    q: QMatrix
    attributes: AttributeSpace
    item_models: tuple[ItemModel, ...]

    @cached_property
    def profiles(self) -> np.ndarray | None:
        """bool [profile, attribute], or None beyond MAX_PROFILES."""
        return self.attributes.enumerate_profiles(MAX_PROFILES)

    @property
    def is_enumerable(self) -> bool:
        return self.profiles is not None

    @cached_property
    def classes(self) -> LatentClasses:
        assert self.profiles is not None
        return _merge_profiles(self.profiles, self.item_models)

    def compute_skill_levels(self, profiles: np.ndarray) -> np.ndarray:
        """The level [..., skill] of bool `profiles` [..., attribute]."""
        mastered_levels = profiles * self.attributes.level
        skill_levels = [
            mastered_levels[..., self.attributes.skill == skill].max(-1, initial=0)
            for skill in range(len(self.q.skills))
        ]
        return np.stack(skill_levels, axis=-1)

    def list_kept_strategies(self, profiles: np.ndarray) -> list[str] | None:
        """The kept strategy of each of `profiles` [profile, attribute]; None if the model has none."""
        is_strategy = self.attributes.skill == STRATEGY
        if not is_strategy.any():
            return None
        return [self.q.strategies[index] for index in profiles[:, is_strategy].sum(1)]

    def list_profile_labels(self, profiles: np.ndarray) -> list[str]:
        """One digit for each skill, such as "10110", and any kept strategy, from [profile, attribute]."""
        levels = self.compute_skill_levels(profiles)
        separator = "" if levels.max() < 10 else "."
        labels = [separator.join(map(str, row)) for row in levels.tolist()]
        if strategies := self.list_kept_strategies(profiles):
            labels = [f"{label} {strategy}" for label, strategy in zip(labels, strategies, strict=True)]
        return labels

    def list_class_labels(self) -> list[str]:
        """The label of each class's first profile, such as "00000 +7" if it has seven more profiles."""
        labels = self.list_profile_labels(self.classes.get_representatives())
        return [
            f"{label} +{profile_count - 1}" if profile_count > 1 else label
            for label, profile_count in zip(labels, self.classes.profile_counts, strict=True)
        ]


def _merge_profiles(profiles: np.ndarray, item_models: tuple[ItemModel, ...]) -> LatentClasses:
    bit_values = np.zeros((len(item_models), profiles.shape[1]), np.float32)
    for step_index, item_model in enumerate(item_models):
        for bit, attribute in enumerate(item_model.attributes):
            bit_values[step_index, attribute] = 1 << bit
    # Each row starts as the profiles' reduced patterns, and is mapped to their latent groups in place.
    latent_group = (bit_values @ profiles.T).astype(np.int32)
    for patterns, item_model in zip(latent_group, item_models, strict=True):
        patterns[:] = item_model.design.latent_group_by_pattern.take(patterns)
    signatures = np.ascontiguousarray(latent_group.T, np.uint16).view(f"V{2 * len(item_models)}").ravel()
    _, first_profile, class_index, profile_counts = np.unique(
        signatures, return_index=True, return_inverse=True, return_counts=True
    )
    return LatentClasses(profiles, class_index, profile_counts, latent_group[:, first_profile])
