"""Expected proportions and response counts of the latent classes and latent groups."""

import numpy as np

from skillsight import inference
from skillsight.evaluation.point_estimate import PointEstimateContext


def compute_within_class_proportions(context: PointEstimateContext) -> np.ndarray:
    """P(profile | class) [profile], pooled over the groups. It is independent of the responses."""
    profile_proportions = context.model.structure.compute_profile_proportions(context.point)
    return context.model.classes.normalize_within_classes(
        context.compute_group_proportions() @ profile_proportions
    )


def compute_latent_group_proportions(context: PointEstimateContext) -> np.ndarray:
    """[latent_group] pooled over the groups. They sum to 1 within each item step."""
    proportions = np.zeros(context.model.latent_group_offsets[-1])
    for group, group_proportion in enumerate(context.compute_group_proportions()):
        latent_group_index, class_proportions = context.get_class_distribution(group)
        weights = np.tile(class_proportions, len(latent_group_index))
        proportions += group_proportion * np.bincount(latent_group_index.ravel(), weights, len(proportions))
    return proportions


def compute_expected_counts(context: PointEstimateContext) -> tuple[np.ndarray, np.ndarray]:
    """The incorrect and correct responses [2, item_step, class], and the student counts [class]."""
    return inference.compute_counts_by_class(context.model, context.point, context.encoded)
