"""The stored keys of a model's parameters."""

from collections.abc import Mapping

import numpy as np

from skillsight.model.parameters import ABSENT, Parameters


def serialize_parameters(parameters: Parameters) -> dict[str, np.ndarray]:
    """The parameters that are present, by their stored keys."""
    arrays = {
        "coefficients": parameters.coefficients,
        "shares": parameters.class_proportions,
        "difficulty": parameters.difficulty,
        "slope": parameters.slope,
        "testlet_sd": parameters.testlet_sd,
        "occasion_mean": parameters.occasion_mean,
        "occasion_covariance": parameters.occasion_covariance,
        "anchor_sd": parameters.anchor_sd,
        "temperature": parameters.temperature,
        "gain_logit": parameters.gain_logit,
        "loss_logit": parameters.loss_logit,
        "transition_slope": parameters.transition_slope,
        "degree_sd": parameters.degree_sd,
        "covariate_effect": parameters.covariate_effect,
    }
    return {key: array for key, array in arrays.items() if array.size}


def deserialize_parameters(arrays: Mapping[str, np.ndarray]) -> Parameters:
    return Parameters(
        coefficients=arrays["coefficients"],
        class_proportions=arrays.get("shares", ABSENT),
        difficulty=arrays.get("difficulty", ABSENT),
        slope=arrays.get("slope", ABSENT),
        testlet_sd=arrays.get("testlet_sd", ABSENT),
        occasion_mean=arrays.get("occasion_mean", ABSENT),
        occasion_covariance=arrays.get("occasion_covariance", ABSENT),
        anchor_sd=arrays.get("anchor_sd", ABSENT),
        temperature=arrays.get("temperature", ABSENT),
        gain_logit=arrays.get("gain_logit", ABSENT),
        loss_logit=arrays.get("loss_logit", ABSENT),
        transition_slope=arrays.get("transition_slope", ABSENT),
        degree_sd=arrays.get("degree_sd", ABSENT),
        covariate_effect=arrays.get("covariate_effect", ABSENT),
    )
