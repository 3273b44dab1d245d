"""The preallocated parameter and count arrays of an EM run."""

from typing import NamedTuple

import numpy as np


class BufferSizes(NamedTuple):
    """
    attribute_cell_count  for one group; 0 in the saturated structure
    profile_count         0 in the saturated structure
    coefficient_count     of all M-step regressions
    effect_count          of the covariates. They are the last elements of `flat` and `sufficient_statistics`
    """

    effect_node_count: int
    latent_group_count: int
    group_count: int
    class_count: int
    attribute_cell_count: int
    profile_count: int
    coefficient_count: int
    effect_count: int

    @property
    def item_cell_count(self) -> int:
        return self.effect_node_count * self.latent_group_count

    @property
    def cell_count(self) -> int:
        return self.item_cell_count + self.group_count * self.attribute_cell_count


class ParameterBuffers(NamedTuple):
    """Views of the vector `flat`.

    probabilities            [cell] item_probabilities, then attribute_probabilities
    item_probabilities       [effect_node, latent_group]
    attribute_probabilities  [group, 1, attribute_cell]
    coefficients             of the M-step regressions, concatenated
    class_proportions        [group, class]
    profile_proportions      [group, profile]
    """

    flat: np.ndarray
    probabilities: np.ndarray
    item_probabilities: np.ndarray
    attribute_probabilities: np.ndarray
    coefficients: np.ndarray
    class_proportions: np.ndarray
    profile_proportions: np.ndarray


class CountBuffers(NamedTuple):
    """The expected counts, as views of one vector. The axis [outcome] is failure and then success.

    sufficient_statistics  [count] the counts that the M-step reads
    cell_counts            [cell, outcome] item_counts, then attribute_counts
    item_counts            [effect_node, latent_group, outcome]
    attribute_counts       [group, 1, attribute_cell, outcome]
    class_counts           [group, class]
    """

    sufficient_statistics: np.ndarray
    cell_counts: np.ndarray
    item_counts: np.ndarray
    attribute_counts: np.ndarray
    class_counts: np.ndarray


def allocate_parameter_buffers(sizes: BufferSizes) -> ParameterBuffers:
    group_count = sizes.group_count
    coefficient_stop = sizes.cell_count + sizes.coefficient_count
    class_stop = coefficient_stop + group_count * sizes.class_count
    profile_stop = class_stop + group_count * sizes.profile_count
    flat = np.zeros(profile_stop + sizes.effect_count)
    probabilities = flat[: sizes.cell_count]
    return ParameterBuffers(
        flat=flat,
        probabilities=probabilities,
        item_probabilities=probabilities[: sizes.item_cell_count].reshape(sizes.effect_node_count, -1),
        attribute_probabilities=probabilities[sizes.item_cell_count :].reshape(group_count, 1, -1),
        coefficients=flat[sizes.cell_count : coefficient_stop],
        class_proportions=flat[coefficient_stop:class_stop].reshape(group_count, -1),
        profile_proportions=flat[class_stop:profile_stop].reshape(group_count, -1),
    )


def allocate_count_buffers(sizes: BufferSizes) -> CountBuffers:
    cell_stop = 2 * sizes.cell_count
    effect_stop = cell_stop + sizes.effect_count
    flat = np.zeros(effect_stop + sizes.group_count * sizes.class_count)
    cell_counts = flat[:cell_stop].reshape(-1, 2)
    return CountBuffers(
        # Where attribute counts exist, they summarize the class counts.
        sufficient_statistics=flat[:effect_stop] if sizes.attribute_cell_count else flat,
        cell_counts=cell_counts,
        item_counts=cell_counts[: sizes.item_cell_count].reshape(sizes.effect_node_count, -1, 2),
        attribute_counts=cell_counts[sizes.item_cell_count :].reshape(sizes.group_count, 1, -1, 2),
        class_counts=flat[effect_stop:].reshape(sizes.group_count, -1),
    )
