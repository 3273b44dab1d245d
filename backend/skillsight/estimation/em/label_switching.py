"""Label switching: without monotonicity, an attribute and its complement can have the same likelihood."""

import numpy as np

from skillsight.estimation.em.run import EMRun
from skillsight.estimation.em.structural import StructuralStart
from skillsight.model import Model
from skillsight.model.attributes import STRATEGY


def find_reversed_attributes(run: EMRun) -> list[int]:
    """The attributes whose mastery lowers the expected score, apart from strategies and hierarchies."""
    model = run.problem.model
    classes = model.classes
    parameters = run.copy_best_parameters()
    # The central quadrature node has a random effect of 0.
    probabilities = parameters.item_probabilities[len(parameters.item_probabilities) // 2]
    expected_scores = probabilities[model.latent_group_index].sum(0)[classes.class_index]
    proportions = (parameters.class_proportions.sum(0) / classes.profile_counts)[classes.class_index]
    flipped_indices = _find_flipped_profiles(model)
    weighted_gains = (expected_scores - expected_scores[flipped_indices]) * (
        proportions + proportions[flipped_indices]
    )
    has_negative_effect = (weighted_gains * classes.profiles.T).sum(1) < 0

    prerequisites = model.attributes.prerequisites
    is_in_hierarchy = prerequisites.any(0) | prerequisites.any(1)
    is_reversible = ~is_in_hierarchy & (model.attributes.skill != STRATEGY)
    is_copy = _find_attribute_copies(model)
    is_first_copy = ~np.tril(is_copy, -1).any(1)
    return np.flatnonzero(has_negative_effect & is_reversible & is_first_copy).tolist()


def flip_attribute(run: EMRun, attribute: int) -> EMRun:
    """A new run that starts at the optimum of `run`, with `attribute` replaced by its complement."""
    model = run.problem.model
    classes = model.classes
    parameters = run.copy_best_parameters()
    flipped_indices = _find_flipped_profiles(model)[attribute]

    latent_groups = model.latent_group_index[:, classes.class_index]
    item_probabilities = np.empty_like(parameters.item_probabilities)
    item_probabilities[:, latent_groups] = parameters.item_probabilities[:, latent_groups[:, flipped_indices]]

    profile_proportions = (parameters.class_proportions / classes.profile_counts)[:, classes.class_index]
    class_proportions = classes.sum_by_class(profile_proportions[:, flipped_indices])
    mastery = parameters.attribute_probabilities.reshape(len(model.groups), -1, len(model.attributes))
    mastery[..., attribute] = 1 - mastery[..., attribute]
    return EMRun(run.problem, item_probabilities, StructuralStart(class_proportions, mastery))


def _find_attribute_copies(model: Model) -> np.ndarray:
    """bool [attribute, attribute]: the identity, except that a `StackedModel` has one copy per occasion."""
    attributes = model.attributes
    return (attributes.skill[:, None] == attributes.skill) & (attributes.level[:, None] == attributes.level)


def _find_flipped_profiles(model: Model) -> np.ndarray:
    """[attribute, profile] the profile that differs only in the attribute's copies; else arbitrary."""
    bit_values = 1 << np.arange(len(model.attributes))
    patterns = model.classes.profiles @ bit_values
    order = np.argsort(patterns)
    masks = _find_attribute_copies(model) @ bit_values
    ranks = np.searchsorted(patterns[order], patterns ^ masks[:, None])
    return order[ranks.clip(max=len(patterns) - 1)]
