"""The degrees of the students' latent variables, their log prior density, and the gradient through both."""

import numpy as np

from skillsight.estimation.mcmc.partial_mastery.records import (
    Target,
    Workspace,
)
from skillsight.inference.partial_mastery.blocks import IndexLists
from skillsight.model.partial_mastery import MAX_DEGREE_LOGIT
from skillsight.model.partial_mastery_priors import (
    MIN_TEMPERATURE,
    TEMPERATURE_RANGE,
)
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    accumulate,
    approximate_centered_expit,
    broadcast,
    compute_logistic_log_density,
    expit,
    load,
    reduce_sum,
    store,
)


@jit_no_alloc
def compute_degrees(target: Target, workspace: Workspace, position: np.ndarray, is_exact: np.bool_) -> None:
    """Also clears `workspace.logit_gradients`. Approximate degrees are strictly between 0 and 1 too."""
    layout = target.layout
    attribute_count, block_count, _ = workspace.degrees.shape
    noise_offset = layout.padded_size // LANE_COUNT
    ability_offset = noise_offset + attribute_count * block_count
    inverse_temperature = broadcast(1 / (MIN_TEMPERATURE + workspace.exponentials[layout.temperature]))
    for group in range(len(target.group_offsets) - 1):
        for attribute in range(attribute_count):
            difficulty = position[layout.difficulty + group * attribute_count + attribute]
            slope = workspace.exponentials[layout.log_slope + group * attribute_count + attribute]
            mean_weight = broadcast(1 - target.centering[attribute])
            for block in range(target.group_offsets[group], target.group_offsets[group + 1]):
                index = attribute * block_count + block
                propensity = (load(position, ability_offset + block) * slope - difficulty) * mean_weight
                propensity += load(position, noise_offset + index)
                logit = propensity * inverse_temperature
                degree = (
                    expit(logit, MAX_DEGREE_LOGIT) if is_exact else 0.5 + approximate_centered_expit(logit)
                )
                store(workspace.base_degrees, index, degree)
                store(workspace.logit_gradients, index, broadcast(0.0))

    offsets, prerequisites = target.prerequisites
    for attribute in range(attribute_count if len(prerequisites) else 0):
        for block in range(block_count):
            degree = load(workspace.base_degrees, attribute * block_count + block)
            for entry in range(offsets[attribute], offsets[attribute + 1]):
                degree *= load(workspace.base_degrees, prerequisites[entry] * block_count + block)
            store(workspace.degrees, attribute * block_count + block, degree)


@jit_no_alloc
def backpropagate_prerequisites(prerequisite_lists: IndexLists, workspace: Workspace) -> None:
    """Converts `logit_gradients` from the logits of `degrees` to those of `base_degrees`.

    `degrees` is overwritten with the gradient by the log of each degree.
    """
    offsets, prerequisites = prerequisite_lists
    _, base_degrees, degrees, logit_gradients, _ = workspace
    attribute_count, block_count, _ = degrees.shape
    for index in range(attribute_count * block_count):
        log_gradient = load(logit_gradients, index) / (1.0 - load(degrees, index))
        store(degrees, index, log_gradient)
        store(logit_gradients, index, log_gradient * (1.0 - load(base_degrees, index)))
    for attribute in range(attribute_count):
        for entry in range(offsets[attribute], offsets[attribute + 1]):
            for block in range(block_count):
                index = prerequisites[entry] * block_count + block
                log_gradient = load(degrees, attribute * block_count + block)
                accumulate(logit_gradients, index, log_gradient * (1.0 - load(base_degrees, index)))


@jit_no_alloc
def evaluate_latent_variables(
    target: Target, workspace: Workspace, position: np.ndarray, gradient: np.ndarray, needs_value: bool
) -> float:
    """Writes the latent part of `gradient`, and adds to that of the structural parameters and temperature.

    Padding lanes stay at 0, where their log density is constant and their gradient is 0.
    """
    layout = target.layout
    attribute_count, block_count, _ = workspace.degrees.shape
    noise_offset = layout.padded_size // LANE_COUNT
    ability_offset = noise_offset + attribute_count * block_count
    square_sums = broadcast(0.0)
    for index in range(ability_offset, ability_offset + block_count):
        ability = load(position, index)
        store(gradient, index, 0.0 - ability)
        square_sums += ability * ability
    log_density = -0.5 * reduce_sum(square_sums)

    temperature_excess = workspace.exponentials[layout.temperature]
    inverse_temperature = np.float32(1 / (MIN_TEMPERATURE + temperature_excess))
    temperature_scores = broadcast(0.0)
    for group in range(len(target.group_offsets) - 1):
        for attribute in range(attribute_count):
            parameter_index = group * attribute_count + attribute
            difficulty = position[layout.difficulty + parameter_index]
            slope = workspace.exponentials[layout.log_slope + parameter_index]
            centering = target.centering[attribute]
            difficulty_scores = broadcast(0.0)
            slope_scores = broadcast(0.0)
            noise_log_density = broadcast(0.0)
            for block in range(target.group_offsets[group], target.group_offsets[group + 1]):
                index = attribute * block_count + block
                ability_effect = load(position, ability_offset + block) * slope
                mean = (ability_effect - difficulty) * load(target.is_student, block)
                noise = load(position, noise_offset + index) - centering * mean
                likelihood_score = load(workspace.logit_gradients, index) * inverse_temperature
                noise_score = likelihood_score - 2.0 * approximate_centered_expit(noise)
                store(gradient, noise_offset + index, noise_score)
                mean_score = likelihood_score - centering * noise_score
                accumulate(gradient, ability_offset + block, mean_score * slope)
                difficulty_scores += mean_score
                slope_scores += mean_score * ability_effect
                temperature_scores += likelihood_score * (mean + noise)
                if needs_value:
                    noise_log_density += compute_logistic_log_density(noise)
            gradient[layout.difficulty + parameter_index] -= reduce_sum(difficulty_scores)
            gradient[layout.log_slope + parameter_index] += reduce_sum(slope_scores)
            if needs_value:
                log_density += reduce_sum(noise_log_density)
    derivative = temperature_excess * (1 - temperature_excess / TEMPERATURE_RANGE)
    gradient[layout.temperature] -= reduce_sum(temperature_scores) * inverse_temperature * derivative
    return log_density
