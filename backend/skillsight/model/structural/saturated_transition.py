"""The saturated structure over occasions: the transition model of Madison and Bradshaw (2018).

Every sequence of latent classes, one for each occasion, has a free proportion. Item parameters are equal
on all occasions, and responses are independent given the sequence, so a repeated item has no anchor effect.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from skillsight.errors import InputError
from skillsight.model.attributes import AttributeSpace
from skillsight.model.latent_classes import MAX_PROFILES, LatentClasses, ProfileSpace
from skillsight.model.parameters import LabeledDraws, Parameters
from skillsight.model.priors import Prior
from skillsight.model.structural.base import AdministrationDesign, StructuralModel
from skillsight.model.structural.saturated import SaturatedStructure


@dataclass(frozen=True, eq=False)
class SequenceSpace(ProfileSpace):
    """A profile concatenates one profile of `occasion_space` for each occasion.

    The axes [attribute] and [item_step] of `classes` repeat for each occasion, while `item_models` does not.
    Profiles and classes are in C order, so the first occasion varies slowest.
    """

    occasion_space: ProfileSpace
    occasion_count: int

    @cached_property
    def profiles(self) -> np.ndarray:
        profiles = self.occasion_space.classes.profiles
        return np.hstack(list(profiles[self._enumerate_sequences(len(profiles))]))

    @cached_property
    def class_sequences(self) -> np.ndarray:
        """[occasion, class] the class of `occasion_space` on each occasion."""
        return self._enumerate_sequences(self.occasion_space.classes.class_count)

    @cached_property
    def classes(self) -> LatentClasses:
        classes = self.occasion_space.classes
        class_by_occasion = classes.class_index[self._enumerate_sequences(len(classes.profiles))]
        return LatentClasses(
            profiles=self.profiles,
            class_index=np.ravel_multi_index(class_by_occasion, [classes.class_count] * self.occasion_count),
            profile_counts=classes.profile_counts[self.class_sequences].prod(0),
            latent_group=np.vstack([classes.latent_group[:, indices] for indices in self.class_sequences]),
        )

    def list_class_labels(self) -> list[str]:
        labels = self.occasion_space.list_class_labels()
        return [" to ".join(sequence) for sequence in product(labels, repeat=self.occasion_count)]

    def sum_to_occasions(self, sequence_proportions: np.ndarray, *occasions: int) -> np.ndarray:
        """Sums [..., class] into one axis of `occasion_space`'s classes for each of ascending `occasions`."""
        shape = [self.occasion_space.classes.class_count] * self.occasion_count
        summed_axes = tuple(axis - len(shape) for axis in range(len(shape)) if axis not in occasions)
        return sequence_proportions.reshape(*sequence_proportions.shape[:-1], *shape).sum(summed_axes)

    def _enumerate_sequences(self, value_count: int) -> np.ndarray:
        """[occasion, sequence] of values in `range(value_count)`."""
        return np.indices([value_count] * self.occasion_count).reshape(self.occasion_count, -1)


class SaturatedTransitionStructure(StructuralModel):
    """`class_proportions` is [group, sequence]. The methods on one profile describe the first occasion."""

    name = SaturatedStructure.name
    prior_names = SaturatedStructure.prior_names
    is_saturated = True
    is_longitudinal = True
    has_anchor_effects = False

    def __init__(self, space: ProfileSpace, groups: tuple[str, ...], occasions: tuple[str, ...]) -> None:
        if space.profiles is None or len(space.profiles) ** len(occasions) > MAX_PROFILES:
            raise InputError(
                f"Option structure: {len(space.q.skills)} skills on {len(occasions)} occasions make more "
                f"than {MAX_PROFILES:,} sequences of profiles, too many for the saturated structure. "
                "Leave the structure on auto."
            )
        if space.q.testlets:
            raise InputError(
                "Option structure: over occasions, the saturated structure takes no testlets. Leave the "
                "structure on auto, or remove the Q-matrix's testlet column."
            )
        super().__init__(space, groups, occasions)

    @cached_property
    def sequence_space(self) -> SequenceSpace:
        attributes = self.space.attributes
        occasion_count = len(self.occasions)
        repeated_attributes = AttributeSpace(
            names=attributes.names * occasion_count,
            skill=np.tile(attributes.skill, occasion_count),
            level=np.tile(attributes.level, occasion_count),
            prerequisites=np.kron(np.eye(occasion_count, dtype=bool), attributes.prerequisites),
        )
        return SequenceSpace(
            self.space.q, repeated_attributes, self.space.item_models, self.space, occasion_count
        )

    @cached_property
    def stacked(self) -> SaturatedStructure:
        """The same distribution and parameters, with a student's occasions as one profile."""
        return SaturatedStructure(self.sequence_space, self.groups)

    @cached_property
    def state_probabilities(self) -> np.ndarray:
        """P(attribute is 0 or 1 | class) [attribute, state, class] on one occasion."""
        classes = self.space.classes
        mastery = classes.sum_by_class(classes.profiles.T.astype(float)) / classes.profile_counts
        return np.stack([1 - mastery, mastery], axis=1)

    @property
    def default_priors(self) -> dict[str, Prior]:
        """Each occasion's profiles are marginally Dirichlet(1).

        Dirichlet(1) on the sequences would add a pseudocount of 1 to each sequence, and would shrink
        every gain and loss probability towards 1/2.
        """
        return {"shares": Prior("dirichlet", len(self.space.classes.profiles) ** (1 - len(self.occasions)))}

    @property
    def parameter_shapes(self) -> dict[str, tuple[int, ...]]:
        return self.stacked.parameter_shapes

    def count_parameters(self, identified: bool = False) -> int:
        return self.stacked.count_parameters(identified)

    def compute_profile_proportions(self, parameters: Parameters) -> np.ndarray:
        classes = self.space.classes
        return (self.compute_class_proportions(parameters) / classes.profile_counts)[..., classes.class_index]

    def compute_class_proportions(self, parameters: Parameters) -> np.ndarray:
        return self.sequence_space.sum_to_occasions(parameters.class_proportions, 0)

    def split_classes(self, parameters: Parameters) -> np.ndarray:
        return SaturatedStructure(self.space, self.groups).split_classes(parameters)

    def compute_class_jacobian(self, parameters: Parameters) -> np.ndarray:
        first_class_indices = self.sequence_space.class_sequences[0]
        is_summed = first_class_indices == np.arange(self.space.classes.class_count)[:, None]
        return np.tile(is_summed.astype(float), (len(self.groups), 1, 1))

    def mix_groups(self, parameters: Parameters, weights: np.ndarray, space: ProfileSpace) -> Parameters:
        target_structure = SaturatedTransitionStructure(space, self.groups, self.occasions)
        return self.stacked.mix_groups(parameters, weights, target_structure.sequence_space)

    def sample_profiles(
        self, parameters: Parameters, design: AdministrationDesign, rng: np.random.Generator
    ) -> np.ndarray:
        latest_rows = find_latest_rows(design)
        sequences = self.stacked.sample_group_profiles(parameters, design.group[latest_rows], rng)
        return sequences.reshape(len(latest_rows), len(self.occasions), -1)[design.student, design.occasion]

    def compute_transition_tables(self, parameters: Parameters) -> np.ndarray:
        tables = [
            self.tabulate_changes(parameters.class_proportions, occasion_index, occasion_index + 1)
            for occasion_index in range(len(self.occasions) - 1)
        ]
        return np.stack(tables, axis=-4)

    def tabulate_changes(
        self, sequence_proportions: np.ndarray, earlier_occasion: int, later_occasion: int
    ) -> np.ndarray:
        """[..., attribute, earlier state, later state] from a distribution [..., sequence]."""
        pair_proportions = self.sequence_space.sum_to_occasions(
            sequence_proportions, earlier_occasion, later_occasion
        )
        states = self.state_probabilities
        return np.einsum("...cd,kac,kbd->...kab", pair_proportions, states, states, optimize=True)

    def label_draws(self, draws: Parameters) -> dict[str, LabeledDraws]:
        return self.stacked.label_draws(draws)

    def summarize_occasions(self, point: Parameters) -> list[dict[str, Any]]:
        return [{"occasion": name} for name in self.occasions]

    def to_cross_sectional(self, point: Parameters) -> tuple[StructuralModel, Parameters]:
        groups = self._list_group_occasions()
        marginals = [
            self.sequence_space.sum_to_occasions(point.class_proportions, occasion_index)
            for occasion_index in range(len(self.occasions))
        ]
        proportions = np.stack(marginals, axis=1).reshape(len(groups), -1)
        return SaturatedStructure(self.space, groups), point._replace(class_proportions=proportions)


def find_latest_rows(design: AdministrationDesign) -> np.ndarray:
    """[student] the row of the student's last occasion, which determines their group and weight."""
    return np.lexsort((design.occasion, design.student))[np.bincount(design.student).cumsum() - 1]
