"""The current values of the students' latent variables."""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model


class LatentState(NamedTuple):
    """
    mastered                  [attribute, row] α, as 0 or 1
    unmet_prerequisite_count  [attribute, row]
    mastery_probability       [attribute, row] the conditional probability with which α was last sampled
    pattern                   [observation] the row's reduced pattern for the item step
    table_offset              [observation] the response, and the node of its random effect. Adding
                              `outcome_by_pattern` gives an index into a flat [node, latent_group, response]
    whitened_ability          [occasion, student] z, a priori independent standard normals
    ability                   [row] θ = occasion_mean + cholesky_factor·z
    """

    mastered: np.ndarray
    unmet_prerequisite_count: np.ndarray
    mastery_probability: np.ndarray
    pattern: np.ndarray
    table_offset: np.ndarray
    whitened_ability: np.ndarray
    ability: np.ndarray


def initialize_latent_state(model: Model, encoded: EncodedResponses) -> LatentState:
    """No attribute is mastered and every random effect is 0. An item step without one stays at node 0."""
    row_count = len(encoded.responses)
    shape = (len(model.attributes), row_count)
    responses = encoded.responses.T
    initial_node = np.where(model.random_effect_index >= 0, len(model.effect_quadrature.nodes) // 2, 0)
    node_offset = (2 * model.latent_group_offsets[-1] * initial_node).astype(np.int32)
    table_offset = (responses + node_offset[:, None])[responses != MISSING]
    prerequisite_count = model.attributes.prerequisites.sum(1, dtype=np.uint16)
    return LatentState(
        mastered=np.zeros(shape, np.uint8),
        unmet_prerequisite_count=np.repeat(prerequisite_count[:, None], row_count, axis=1),
        mastery_probability=np.zeros(shape),
        pattern=np.zeros(len(table_offset), np.uint16),
        table_offset=table_offset.astype(np.uint32),
        whitened_ability=np.zeros((max(len(model.structure.occasions), 1), encoded.student.max() + 1)),
        ability=np.zeros(row_count),
    )
