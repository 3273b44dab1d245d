"""Dispersed initial values of the item coefficients."""

import numpy as np

from skillsight.model import Link, Model
from skillsight.model.feasibility import impose_values
from skillsight.model.measurement import ItemDesign

# The ranges of the success probability with no attribute, and with every attribute.
_GUESS_RANGE = (0.05, 0.4)
_FULL_MASTERY_RANGE = (0.6, 0.95)


def sample_initial_coefficients(model: Model, rng: np.random.Generator) -> np.ndarray:
    """Random monotone values [coefficient], with user-specified values applied."""
    step_coefficients = [
        _sample_item_coefficients(item_model.design, rng) for item_model in model.item_models
    ]
    return impose_initial_values(model, np.concatenate(step_coefficients))


def impose_initial_values(model: Model, coefficients: np.ndarray) -> np.ndarray:
    """`coefficients` [coefficient] with the values of the fit options `initial_values` and `fixed`."""
    return np.concatenate(
        [
            impose_values(
                item_model.design, model.monotone, item_model.initial_values, coefficients[coefficient_slice]
            )
            for item_model, coefficient_slice in zip(model.item_models, model.coefficient_slices, strict=True)
        ]
    )


def _sample_item_coefficients(design: ItemDesign, rng: np.random.Generator) -> np.ndarray:
    """The linear predictor increases additively with the mastered attributes."""
    extreme_probabilities = np.array([rng.uniform(*_GUESS_RANGE), rng.uniform(*_FULL_MASTERY_RANGE)])
    min_predictor, max_predictor = design.link.apply(extreme_probabilities)
    if design.link is Link.MAXIMUM:
        return np.array([min_predictor] + [max_predictor] * (len(design.terms) - 1))

    group_by_pattern = design.latent_group_by_pattern
    attribute_count = len(group_by_pattern).bit_length() - 1
    latent_groups, first_patterns = np.unique(group_by_pattern, return_index=True)
    mastery_patterns = first_patterns[latent_groups >= 0, None] >> np.arange(attribute_count) & 1
    # Unequal effects could violate monotonicity where a latent group merges several patterns.
    has_merged_patterns = len(mastery_patterns) < np.count_nonzero(group_by_pattern >= 0)
    effects = np.ones(attribute_count) if has_merged_patterns else rng.uniform(0.1, 1, attribute_count)
    summed_effects = mastery_patterns @ effects
    increments = (max_predictor - min_predictor) * summed_effects / summed_effects[design.full_mastery_group]
    return design.fit_coefficients(min_predictor + increments)
