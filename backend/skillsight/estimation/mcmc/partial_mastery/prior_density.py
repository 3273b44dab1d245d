"""The log prior density of the unconstrained parameters, and its gradient."""

import numpy as np

from skillsight.estimation.mcmc.partial_mastery.records import (
    MAX_EXPONENT,
    ParameterLayout,
    PriorTable,
)
from skillsight.model.partial_mastery_priors import (
    EFFECT_TEMPERATURE_EXPONENT,
    HYPERPRIORS,
    MIN_LOCATION_SD,
    TEMPERATURE_RANGE,
)
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    broadcast,
    clip,
    exp,
    load,
    reduce_sum,
    store,
)

_EFFECT_MEAN_OFFSET = list(HYPERPRIORS).index("log_effect_mean")


@jit_no_alloc
def evaluate_prior(
    layout: ParameterLayout,
    prior: PriorTable,
    exponentials: np.ndarray,
    position: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """Initializes `exponentials` and the parameters' part of `gradient`."""
    exponential_terms = broadcast(0.0)
    for index in range(layout.padded_size // LANE_COUNT):
        value = load(position, index)
        exponential = exp(clip(value, MAX_EXPONENT))
        store(exponentials, index, exponential)
        first_order_term = load(prior.exponential, index) * exponential
        second_order_term = load(prior.squared, index) * exponential * exponential
        store(gradient, index, load(prior.linear, index) + first_order_term + 2.0 * second_order_term)
        exponential_terms += load(prior.linear, index) * value + first_order_term + second_order_term

    temperature_excess = (
        TEMPERATURE_RANGE * exponentials[layout.temperature] / (1 + exponentials[layout.temperature])
    )
    exponentials[layout.temperature] = temperature_excess
    location_sd = MIN_LOCATION_SD + exponentials[layout.location_sd]
    location_precision = np.float32(1 / location_sd**2)
    location_squares = 0.0
    other_squares = 0.0
    for index in range(layout.size):
        parent = prior.parent[index]
        residual = position[index] - prior.mean[index] - position[parent]
        if index == layout.hyperparameter_mean + _EFFECT_MEAN_OFFSET:
            residual -= np.float32(EFFECT_TEMPERATURE_EXPONENT * np.log1p(temperature_excess))
            derivative = (
                EFFECT_TEMPERATURE_EXPONENT
                * temperature_excess
                * (1 - temperature_excess / TEMPERATURE_RANGE)
                / (1 + temperature_excess)
            )
            gradient[layout.temperature] += residual * prior.precision[index] * derivative
        if index < layout.log_effect:
            score = residual * location_precision
            location_squares += score * residual
        else:
            score = residual * prior.precision[index]
            other_squares += score * residual
        gradient[index] -= score
        gradient[parent] += score
    gradient[layout.size] = 0
    step_count = layout.log_effect
    gradient[layout.location_sd] += (location_squares - step_count) * (1 - MIN_LOCATION_SD / location_sd)
    normal_terms = -(location_squares + other_squares) / 2 - step_count * np.log(location_sd)
    return reduce_sum(exponential_terms) + normal_terms
