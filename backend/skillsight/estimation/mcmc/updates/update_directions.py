"""The directions along which an item step's coefficients are sampled, and the constraints on each.

The axis [value] has the step's coefficients, each latent group's linear predictor, and the constants 0
and 1. A direction changes some values at fixed rates. A constraint is an inequality of two values.
"""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skillsight.model import Link
from skillsight.model.measurement import ItemDesign

# `rate` is d value / d step.
CHANGE = np.dtype([("value_index", np.int64), ("rate", float)])
# `rate` is d (upper value − lower value) / d step.
CONSTRAINT = np.dtype([("lower_index", np.int64), ("upper_index", np.int64), ("rate", float)])


class UpdateDirection(NamedTuple):
    """Arrays of `CHANGE` and `CONSTRAINT`, without the entries whose rate is 0."""

    changes: np.ndarray
    constraints: np.ndarray


@lru_cache(maxsize=1024)
def build_update_directions(
    design: ItemDesign, is_monotone: bool, is_fixed: tuple[bool, ...]
) -> list[UpdateDirection]:
    """No direction changes a term that `is_fixed` [term]."""
    term_count = len(design.terms)
    value_jacobian = np.vstack([np.eye(term_count), design.matrix, np.zeros((2, term_count))])
    lower_indices, upper_indices = _list_constraints(design, is_monotone, value_jacobian).T
    directions = []
    for vector in _list_direction_vectors(design):
        if vector[list(is_fixed)].any():
            continue
        rates = (value_jacobian @ vector).round(9)
        changes = np.rec.fromarrays([np.arange(len(rates)), rates], dtype=CHANGE)
        constraints = np.rec.fromarrays(
            [lower_indices, upper_indices, rates[upper_indices] - rates[lower_indices]], dtype=CONSTRAINT
        )
        directions.append(UpdateDirection(changes[changes.rate != 0], constraints[constraints.rate != 0]))
    return directions


def _list_direction_vectors(design: ItemDesign) -> np.ndarray:
    """[direction, term]: each coordinate axis, and directions that fix the largest latent groups."""
    latent_group_count, term_count = design.matrix.shape
    axes = np.eye(term_count)
    if design.link is Link.MAXIMUM:
        return axes
    if latent_group_count == term_count:
        contrasts = list(np.linalg.inv(design.matrix).T.round(9))
    else:
        # Most students master all of an item's attributes or none, which determines the sum of the effects.
        contrasts = [axes[0] - effect for effect in axes[1:]]
        contrasts += [first_axis - second_axis for first_axis, second_axis in combinations(axes[1:], 2)]
    # Adding 0.0 turns −0.0 into 0.0.
    return np.unique(np.vstack([axes, *contrasts]) + 0.0, axis=0)


def _list_constraints(design: ItemDesign, is_monotone: bool, value_jacobian: np.ndarray) -> np.ndarray:
    """[constraint, 2] distinct (lower, upper) value indices."""
    latent_group_count, term_count = design.matrix.shape
    zero_index = term_count + latent_group_count
    one_index = zero_index + 1
    term_indices = range(term_count)
    if design.link is Link.LOG:
        return np.array([(term, zero_index) for term in term_indices])
    pairs: list[tuple[int, int]] = []
    if design.link is Link.MAXIMUM:
        pairs += [(zero_index, term) for term in term_indices]
        pairs += [(term, one_index) for term in term_indices]
        if is_monotone:
            pairs += [(0, term) for term in term_indices[1:]]
        return np.array(pairs)
    if design.link is Link.IDENTITY:
        lowest_groups = [0] if is_monotone else range(latent_group_count)
        highest_groups = [design.full_mastery_group] if is_monotone else range(latent_group_count)
        pairs += [(zero_index, term_count + latent_group) for latent_group in lowest_groups]
        pairs += [(term_count + latent_group, one_index) for latent_group in highest_groups]
    if is_monotone:
        adjacent_values = term_count + design.adjacent_groups
        differences = value_jacobian[adjacent_values[:, 1]] - value_jacobian[adjacent_values[:, 0]]
        _, distinct_indices = np.unique(differences, axis=0, return_index=True)
        pairs += adjacent_values[distinct_indices].tolist()
    return np.array(pairs, int).reshape(-1, 2)
