"""Rows and responses in the compressed layout that the person-level kernels read.

Missing responses are omitted, so the cost is proportional to the number of observed responses however
many occasions there are. An outcome is the index 2·latent_group + response.
"""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model

# An item step that depends on an attribute, and the attribute's bit in the step's reduced patterns.
_DEPENDENCY = np.dtype([("item_step", np.int64), ("bit", np.int64)])


class RowLayout(NamedTuple):
    """
    group_offsets  [group + 1]; the rows are sorted by group
    student        [row]
    occasion       [row]
    """

    group_offsets: np.ndarray
    student: np.ndarray
    occasion: np.ndarray


class SparseResponses(NamedTuple):
    """The axes [observation] and [pattern] concatenate the responses and patterns of all item steps.

    observation_offsets  [item_step + 1]
    row                  [observation]
    pattern_offsets      [item_step + 1]
    outcome_by_pattern   [pattern] the outcome of an incorrect response
    dependency_offsets   [attribute + 1]
    dependencies         [dependency] of `_DEPENDENCY`, sorted by attribute
    prerequisites        bool [attribute, attribute] as in `AttributeSpace`
    """

    observation_offsets: np.ndarray
    row: np.ndarray
    pattern_offsets: np.ndarray
    outcome_by_pattern: np.ndarray
    dependency_offsets: np.ndarray
    dependencies: np.ndarray
    prerequisites: np.ndarray


def sort_by_group(encoded: EncodedResponses) -> tuple[EncodedResponses, np.ndarray]:
    """The sorted rows with their students renumbered from 0, and each row's index in `encoded`."""
    order = np.argsort(encoded.group, kind="stable")
    sorted_responses = encoded.take(order)
    return sorted_responses._replace(
        student=np.unique(sorted_responses.student, return_inverse=True)[1]
    ), order


def build_row_layout(model: Model, encoded: EncodedResponses) -> RowLayout:
    """`encoded` is sorted by `sort_by_group`."""
    return RowLayout(
        group_offsets=np.searchsorted(encoded.group, np.arange(len(model.groups) + 1)),
        student=encoded.student.astype(np.uint32),
        occasion=encoded.occasion.astype(np.uint32),
    )


def build_sparse_responses(model: Model, encoded: EncodedResponses) -> SparseResponses:
    item_steps, rows = np.nonzero(encoded.responses.T != MISSING)
    # A pattern that violates a prerequisite maps to latent group 0. Its value is read, but never used.
    outcomes = [
        2 * (offset + item_model.design.latent_group_by_pattern.clip(0))
        for item_model, offset in zip(model.item_models, model.latent_group_offsets[:-1], strict=True)
    ]
    dependencies: list[list[tuple[int, int]]] = [[] for _ in range(len(model.attributes))]
    for item_step, item_model in enumerate(model.item_models):
        for bit, attribute in enumerate(item_model.attributes):
            dependencies[attribute].append((item_step, bit))
    return SparseResponses(
        observation_offsets=np.searchsorted(item_steps, np.arange(len(model.item_models) + 1)),
        row=rows.astype(np.uint32),
        pattern_offsets=np.cumsum([0, *map(len, outcomes)]),
        outcome_by_pattern=np.concatenate(outcomes).astype(np.uint32),
        dependency_offsets=np.cumsum([0, *map(len, dependencies)]),
        dependencies=np.array([pair for pairs in dependencies for pair in pairs], _DEPENDENCY),
        prerequisites=np.ascontiguousarray(model.attributes.prerequisites),
    )


def compute_step_patterns(model: Model, profiles: np.ndarray) -> np.ndarray:
    """The reduced patterns [item_step, profile] of bool `profiles` [profile, attribute]."""
    return np.array([item_model.compute_patterns(profiles) for item_model in model.item_models], np.uint16)
