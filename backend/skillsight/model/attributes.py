"""Binary latent attributes and their prerequisites.

A dichotomous skill is one attribute. A skill with L levels above 0 expands to L attributes, each of which
requires the previous one, so engines handle levels and hierarchies alike. A strategy that a student keeps
for the whole test is encoded in the same way, after the skills.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from skillsight.data import QMatrix
from skillsight.errors import InputError, format_list

# The skill index of the attributes that encode a kept strategy.
STRATEGY = -1
# Text such as "a>b,b>c", or (prerequisite, dependent) pairs where a skill's name contains "," or ">".
Hierarchy = str | list[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class AttributeSpace:
    """
    names          [attribute]
    skill          [attribute] index into the Q-matrix's skills, or STRATEGY. An unused skill has no attribute
    level          [attribute] the skill's level, or the strategy's index
    prerequisites  bool [attribute, attribute]: the first requires the second; transitively closed
    """

    names: tuple[str, ...]
    skill: np.ndarray
    level: np.ndarray
    prerequisites: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def index(self) -> dict[tuple[int, int], int]:
        """The attribute index of each (skill, level)."""
        keys = zip(self.skill.tolist(), self.level.tolist(), strict=True)
        return {key: attribute for attribute, key in enumerate(keys)}

    @cached_property
    def topological_order(self) -> np.ndarray:
        """Attribute indices, each after its prerequisites."""
        return np.argsort(self.prerequisites.sum(1), kind="stable")

    @cached_property
    def prerequisite_pairs(self) -> list[list[int]]:
        """Each [dependent, prerequisite] pair of attribute indices."""
        return np.argwhere(self.prerequisites).tolist()

    def find_required(self, required_levels: Sequence[int]) -> tuple[int, ...]:
        """The attributes of a Q-matrix row, given its `required_levels` [skill]."""
        return tuple([self.index[skill, level] for skill, level in enumerate(required_levels) if level])

    def select_prerequisite_pairs(self, attributes: list[int]) -> tuple[tuple[int, int], ...]:
        """The (dependent, prerequisite) pairs within `attributes`, as indices into that list."""
        return tuple(
            (attributes.index(dependent), attributes.index(prerequisite))
            for dependent, prerequisite in self.prerequisite_pairs
            if dependent in attributes and prerequisite in attributes
        )

    def has_prerequisites(self, profiles: np.ndarray) -> np.ndarray:
        """bool [..., attribute]: `profiles` [..., attribute] masters all of the attribute's prerequisites."""
        return ~(~profiles @ self.prerequisites.T)

    def enumerate_profiles(self, max_count: int) -> np.ndarray | None:
        """bool [profile, attribute], from the empty profile to the full one; None beyond `max_count`."""
        if not self.prerequisites.any():
            return enumerate_bit_patterns(len(self)) if 2 ** len(self) <= max_count else None
        profiles = np.zeros((1, len(self)), bool)
        for attribute in self.topological_order:
            extended_profiles = profiles[profiles[:, self.prerequisites[attribute]].all(1)]
            extended_profiles[:, attribute] = True
            profiles = np.concatenate([profiles, extended_profiles])
            if len(profiles) > max_count:
                return None
        return profiles


def enumerate_bit_patterns(bit_count: int) -> np.ndarray:
    """bool [2**bit_count, bit_count]: row n has the bits of n, least significant first."""
    return np.arange(2**bit_count)[:, None] & (1 << np.arange(bit_count)) > 0


def build_attribute_space(q: QMatrix, hierarchy: Hierarchy | None, kept_strategy: bool) -> AttributeSpace:
    attributes = [
        (name if len(levels) == 2 else f"{name} {level}", skill, level)
        for skill, (name, levels) in enumerate(zip(q.skills, q.levels, strict=True))
        for level in levels[1:]
    ]
    if not attributes:
        raise InputError("The Q-matrix ties no item to any skill. Put a 1 where an item needs a skill.")
    if kept_strategy:
        attributes += [
            (f"strategy {name}", STRATEGY, index) for index, name in enumerate(q.strategies) if index
        ]
    names = tuple(name for name, _, _ in attributes)
    skills = np.array([skill for _, skill, _ in attributes])
    levels = np.array([level for _, _, level in attributes])
    prerequisites = (skills[:, None] == skills) & (levels[:, None] > levels)
    if hierarchy:
        is_skill = skills != STRATEGY
        is_lowest_level = ~prerequisites.any(1)
        skill_prerequisites = parse_hierarchy(hierarchy, q.skills)[np.ix_(skills, skills)]
        prerequisites |= skill_prerequisites & is_skill[:, None] & is_skill & is_lowest_level
    return AttributeSpace(names, skills, levels, prerequisites)


def parse_hierarchy(hierarchy: Hierarchy, skills: tuple[str, ...]) -> np.ndarray:
    """bool [skill, skill]: the first requires the second, directly or not. In "a>b", b requires a."""
    prerequisites = np.zeros((len(skills), len(skills)), bool)
    paths: Sequence[Sequence[str]] = hierarchy
    if isinstance(hierarchy, str):
        paths = [[name.strip() for name in path.split(">")] for path in hierarchy.split(",") if path.strip()]
    for path in paths:
        if len(path) < 2:
            raise InputError(f'Option hierarchy: {path[0]!r} has no ">". Write "earlier>later".')
        if unknown_names := [repr(name) for name in path if name not in skills]:
            raise InputError(
                f"Option hierarchy: the Q-matrix has no skill {format_list(unknown_names)}. "
                f"Its skills are {format_list(skills)}."
            )
        for prerequisite, dependent in pairwise(path):
            prerequisites[skills.index(dependent), skills.index(prerequisite)] = True
    # Warshall's transitive closure.
    for intermediate in range(len(skills)):
        prerequisites |= prerequisites[:, [intermediate]] & prerequisites[intermediate]
    if cycle := [skills[skill] for skill in np.flatnonzero(prerequisites.diagonal())]:
        raise InputError(
            f"Option hierarchy: {format_list(cycle)} would each come before itself. Remove a link."
        )
    return prerequisites
