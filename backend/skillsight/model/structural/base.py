"""The interface of a structural model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, Protocol

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.model.latent_classes import ProfileSpace
from skillsight.model.parameters import LabeledDraws, Parameters
from skillsight.model.priors import Prior
from skillsight.model.quadrature import SINGLE_NODE, QuadratureRule


class AdministrationDesign(Protocol):
    """Which student takes which items on which occasion. Only the missingness of `responses` is read."""

    @property
    def responses(self) -> np.ndarray: ...
    @property
    def group(self) -> np.ndarray: ...
    @property
    def student(self) -> np.ndarray: ...
    @property
    def occasion(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class StructuralModel(ABC):
    """Owns its parameters' shapes and count, the profile distribution, simulation and summaries.

    Compiled updates are plain functions in the engines, which select them once by the structure's class.

    groups     the names of the groups of students, each of which has its own parameters
    occasions  their names in chronological order; empty unless the structure is longitudinal
    """

    # The value of the fit option `structure`.
    name: ClassVar[str]
    prior_names: ClassVar[tuple[str, ...]]
    # The class proportions are themselves the parameters.
    is_saturated: ClassVar[bool] = False
    # The attributes are independent, apart from their prerequisites.
    is_independent: ClassVar[bool] = False
    is_longitudinal: ClassVar[bool] = False
    # A student who answers an item on several occasions has a random effect for it.
    has_anchor_effects: ClassVar[bool] = True
    ability_quadrature: ClassVar[QuadratureRule] = SINGLE_NODE

    space: ProfileSpace
    groups: tuple[str, ...] = ("",)
    occasions: tuple[str, ...] = ()

    @cached_property
    def has_slope(self) -> np.ndarray:
        """bool [attribute]: the attribute depends on θ."""
        return np.zeros(len(self.space.attributes), bool)

    @property
    def default_priors(self) -> dict[str, Prior]:
        """The priors by name that replace those of a sampler's preset."""
        return {}

    @property
    @abstractmethod
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shapes of this structure's fields of `Parameters`."""

    @abstractmethod
    def count_parameters(self, identified: bool = False) -> int:
        """The free parameters of all groups. With `identified`, the profiles of a class count once."""

    @abstractmethod
    def compute_profile_proportions(self, parameters: Parameters) -> np.ndarray:
        """P(profile) [..., group, profile]"""

    @abstractmethod
    def compute_class_proportions(self, parameters: Parameters) -> np.ndarray:
        """P(class) [..., group, class]"""

    @abstractmethod
    def split_classes(self, parameters: Parameters) -> np.ndarray:
        """P(profile | class) [..., group, profile]. Leading axes have length 1 where it is constant."""

    @abstractmethod
    def compute_class_jacobian(self, parameters: Parameters) -> np.ndarray | None:
        """d P(class) / d parameter [group, class, parameter]; None for the identity."""

    @abstractmethod
    def mix_groups(self, parameters: Parameters, weights: np.ndarray, space: ProfileSpace) -> Parameters:
        """Initial values for new groups and the classes of `space`, from `weights` [new_group, group]."""

    @abstractmethod
    def sample_profiles(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        """bool [row, attribute]"""

    @abstractmethod
    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        """The groups' parameters by their public names, from `draws` [chain, draw]."""

    def compute_sample_proportions(self, draws: Parameters, encoded: EncodedResponses) -> np.ndarray:
        """P(profile) [group, profile] of students like those of `encoded`, averaged over `draws` [draw]."""
        return self.compute_profile_proportions(draws).mean(0)

    def compute_mastery_by_class(self, point: Parameters) -> np.ndarray:
        """P(attribute | class) [group, attribute, class]"""
        classes = self.space.classes
        return classes.sum_by_class(self.split_classes(point)[:, None] * classes.profiles.T)

    def compute_transition_tables(self, parameters: Parameters) -> np.ndarray:
        """[..., group, occasion − 1, attribute, earlier state, later state] of two or more occasions.

        It is the joint distribution of an attribute on consecutive occasions; NaN where that is undefined.
        """
        raise NotImplementedError(f"the structure {self.name} has no occasions")

    def label_occasion_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        """The occasions' parameters by their public names, from `draws` [chain, draw]."""
        return {}

    def summarize(self, point: Parameters) -> list[dict[str, Any]]:
        """The records of a result's `structure_parameters`."""
        return []

    def summarize_occasions(self, point: Parameters) -> list[dict[str, Any]]:
        """The records of a result's `occasions`."""
        return []

    def to_cross_sectional(self, point: Parameters) -> tuple[StructuralModel, Parameters]:
        """The marginal distribution of one row, with a group for each (group, occasion) in that order."""
        return self, point

    def _list_group_occasions(self) -> tuple[str, ...]:
        """The groups of `to_cross_sectional`."""
        pairs = product(self.groups, self.occasions)
        return tuple(f"{group} {occasion}".strip() for group, occasion in pairs)

    def _label_by_group(self, values: np.ndarray, axis: str, labels: list[str]) -> LabeledDraws:
        """`values` is [chain, draw, group, axis]. The axis of a single unnamed group is dropped."""
        if any(self.groups):
            return LabeledDraws(values, {"group": list(self.groups), axis: labels})
        return LabeledDraws(values[:, :, 0], {axis: labels})
