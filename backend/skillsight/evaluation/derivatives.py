"""Derivatives of an item's success probabilities."""

import numpy as np

from skillsight.model import ItemModel


def compute_probability_jacobian(
    item_model: ItemModel, coefficients: np.ndarray, probabilities: np.ndarray
) -> np.ndarray:
    """d probability / d coefficient [..., latent_group, term] at `probabilities` [..., latent_group]."""
    design = item_model.design
    link_derivatives = design.link.compute_inverse_derivative(probabilities)
    return link_derivatives[..., None] * design.compute_predictor_jacobian(coefficients)
