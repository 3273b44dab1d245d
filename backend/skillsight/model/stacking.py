"""Reformulates the saturated structure over occasions as one administration, for the class engines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.model.model import Model
from skillsight.model.structural.saturated_transition import SaturatedTransitionStructure, find_latest_rows


@dataclass(frozen=True, eq=False)
class StackedModel(Model):
    """The responses have a column for each (occasion, item step), and an item's columns share its model."""

    @cached_property
    def latent_group_index(self) -> np.ndarray:
        latent_group = self.classes.latent_group
        return latent_group + np.resize(self.latent_group_offsets[:-1], len(latent_group))[:, None]


def stack_occasions(model: Model, encoded: EncodedResponses) -> tuple[Model, EncodedResponses]:
    """An equivalent model with the same parameters, and a row for each student in `encoded.student` order.

    Without a `SaturatedTransitionStructure`, `model` and `encoded` are returned unchanged.
    """
    structure = model.structure
    if not isinstance(structure, SaturatedTransitionStructure):
        return model, encoded
    latest_rows = find_latest_rows(encoded)
    student_count = len(latest_rows)
    responses = np.full((student_count, len(structure.occasions), len(model.item_models)), MISSING, np.int8)
    responses[encoded.student, encoded.occasion] = encoded.responses
    weight = encoded.weight[latest_rows]
    return StackedModel(structure.stacked, model.monotone, model.priors), EncodedResponses(
        responses=responses.reshape(student_count, -1),
        group=encoded.group[latest_rows],
        weight=weight / weight.mean(),
        student=np.arange(student_count),
        occasion=np.zeros(student_count, np.int64),
    )


def unstack_occasions(model: Model, encoded: EncodedResponses, student_values: np.ndarray) -> np.ndarray:
    """[row, attribute, ...] from `student_values` [student, occasion·attribute, ...] of `stack_occasions`."""
    if not isinstance(model.structure, SaturatedTransitionStructure):
        return student_values
    occasion_values = student_values.reshape(
        len(student_values), -1, len(model.attributes), *student_values.shape[2:]
    )
    return occasion_values[encoded.student, encoded.occasion]
