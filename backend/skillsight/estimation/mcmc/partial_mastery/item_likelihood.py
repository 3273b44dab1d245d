"""The log-likelihood of the responses given the degrees, and its gradient."""

import numpy as np

from skillsight.estimation.mcmc.partial_mastery.records import (
    MAX_EXPONENT,
    Target,
    Workspace,
)
from skillsight.inference.partial_mastery.blocks import IndexLists
from skillsight.numerics.jit import jit_inline, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    Vector,
    accumulate,
    approximate_centered_expit,
    broadcast,
    clip,
    exp,
    load,
    log,
    reduce_sum,
    store,
)

# The multipliers of Σ d, Π d and 1 − Π(1 − d) in an item's logit.
type EffectParts = tuple[np.float32, np.float32, np.float32]
# The sum of an item step's residuals, and the scores of the three parts of its effect.
type StepSums = tuple[np.float32, np.float32, np.float32, np.float32]

_ONE = np.float32(1)
_HALF = np.float32(0.5)


@jit_inline
def _split_effect(
    exponentials: np.ndarray, effect: np.float32, weight_index: int, attribute_count: np.uint64
) -> EffectParts:
    additive = effect / (_ONE + exponentials[weight_index] + exponentials[weight_index + 1])
    conjunctive = additive * exponentials[weight_index]
    disjunctive = additive * exponentials[weight_index + 1]
    return additive / np.float32(attribute_count), conjunctive, disjunctive


@jit_inline
def _combine_degrees(
    degrees: np.ndarray, attribute_indices: np.ndarray, start: np.uint64, stop: np.uint64, block: int
) -> tuple[Vector, Vector, Vector]:
    """Σ d, Π d and Π(1 − d) over the attributes `required[start:stop]`."""
    block_count = degrees.shape[1]
    degree_sum = load(degrees, attribute_indices[start] * block_count + block)
    product = degree_sum
    complement = 1.0 - degree_sum
    for column in range(start + np.uint64(1), stop):
        degree = load(degrees, attribute_indices[column] * block_count + block)
        degree_sum += degree
        product *= degree
        complement -= complement * degree
    return degree_sum, product, complement


@jit_inline
def _compute_residual(sign: Vector, centered_probability: Vector) -> Vector:
    """y − p from p − ½: the derivative of the log-likelihood by the logit; 0 for a missing response."""
    return sign * (0.5 - sign * centered_probability)


@jit_no_alloc
def compute_log_likelihood(target: Target, workspace: Workspace, position: np.ndarray) -> float:
    layout = target.layout
    attribute_indices = target.required.indices
    answered_offsets, block_indices = target.answered
    weight_index = layout.weight_logit
    log_likelihood = 0.0
    for step in range(layout.log_effect):
        effect = workspace.exponentials[layout.log_effect + step]
        intercept = position[step] - effect * _HALF
        start, stop = _get_bounds(target.required, step)
        additive, conjunctive, disjunctive = effect, np.float32(0), np.float32(0)
        if stop - start > 1:
            additive, conjunctive, disjunctive = _split_effect(
                workspace.exponentials, effect, weight_index, stop - start
            )
            weight_index += 2
        step_log_likelihood = broadcast(0.0)
        for entry in range(answered_offsets[step], answered_offsets[step + 1]):
            degree_sum, product, complement = _combine_degrees(
                workspace.degrees, attribute_indices, start, stop, block_indices[entry]
            )
            logit = (
                intercept + additive * degree_sum + conjunctive * product + disjunctive * (1.0 - complement)
            )
            sign = load(target.signs, entry)
            step_log_likelihood -= sign * sign * log(1.0 + exp(clip(0.0 - sign * logit, MAX_EXPONENT)))
        log_likelihood += reduce_sum(step_log_likelihood)
    return log_likelihood


@jit_no_alloc
def differentiate_likelihood(
    target: Target, workspace: Workspace, position: np.ndarray, gradient: np.ndarray
) -> None:
    """Adds to the item parameters' part of `gradient` and to `workspace.logit_gradients`.

    A score is the derivative by the log of the effect, or by that of its conjunctive or disjunctive part.
    """
    layout = target.layout
    weight_index = layout.weight_logit
    for step in range(layout.log_effect):
        effect = workspace.exponentials[layout.log_effect + step]
        intercept = position[step] - effect * _HALF
        attribute_count = np.uint64(target.required.offsets[step + 1] - target.required.offsets[step])
        if attribute_count == 1:
            residual_sum, effect_score = _differentiate_one_attribute(
                target, workspace, step, intercept, effect
            )
        else:
            effect_components = _split_effect(workspace.exponentials, effect, weight_index, attribute_count)
            if attribute_count == 2:
                step_sums = _differentiate_two_attributes(
                    target, workspace, step, intercept, effect_components
                )
            else:
                step_sums = _differentiate_general(target, workspace, step, intercept, effect_components)
            residual_sum, additive_score, conjunctive_score, disjunctive_score = step_sums
            effect_score = additive_score + conjunctive_score + disjunctive_score
            gradient[weight_index] += conjunctive_score - effect_components[1] / effect * effect_score
            gradient[weight_index + 1] += disjunctive_score - effect_components[2] / effect * effect_score
            weight_index += 2
        gradient[step] += residual_sum
        gradient[layout.log_effect + step] += effect_score - effect * residual_sum * _HALF


@jit_inline
def _get_bounds(index_lists: IndexLists, row: int) -> tuple[np.uint64, np.uint64]:
    """Unsigned indices avoid numba's negative index check in the inner loops."""
    return np.uint64(index_lists.offsets[row]), np.uint64(index_lists.offsets[row + 1])


@jit_inline
def _differentiate_one_attribute(
    target: Target, workspace: Workspace, step: int, intercept: np.float32, effect: np.float32
) -> tuple[np.float32, np.float32]:
    """The sum of the residuals and the effect's score, for an item step with one attribute.

    Two loops are faster than one, whose dependency chain would be too long for iterations to overlap.
    """
    _, _, degrees, logit_gradients, centered_probabilities = workspace
    block_indices = target.answered.indices
    start, stop = _get_bounds(target.answered, step)
    row = target.required.indices[target.required.offsets[step]] * degrees.shape[1]
    for entry in range(start, stop):
        logit = intercept + effect * load(degrees, row + block_indices[entry])
        store(centered_probabilities, entry - start, approximate_centered_expit(logit))

    residuals = degree_moments = broadcast(0.0)
    for entry in range(start, stop):
        index = row + block_indices[entry]
        degree = load(degrees, index)
        residual = _compute_residual(load(target.signs, entry), load(centered_probabilities, entry - start))
        residuals += residual
        residual *= degree
        degree_moments += residual
        accumulate(logit_gradients, index, residual * (effect - effect * degree))
    return reduce_sum(residuals), effect * reduce_sum(degree_moments)


@jit_inline
def _differentiate_two_attributes(
    target: Target, workspace: Workspace, step: int, intercept: np.float32, effect_components: EffectParts
) -> StepSums:
    """As `_differentiate_general` at twice its speed. With two attributes, 1 − Π(1 − d) is Σ d − Π d."""
    _, _, degrees, logit_gradients, centered_probabilities = workspace
    additive, conjunctive, disjunctive = effect_components
    main_effect = additive + disjunctive
    interaction = conjunctive - disjunctive
    block_indices = target.answered.indices
    start, stop = _get_bounds(target.answered, step)
    column = target.required.offsets[step]
    first_row = target.required.indices[column] * degrees.shape[1]
    second_row = target.required.indices[column + 1] * degrees.shape[1]
    for entry in range(start, stop):
        first_degree = load(degrees, first_row + block_indices[entry])
        second_degree = load(degrees, second_row + block_indices[entry])
        logit = (intercept + main_effect * first_degree) + second_degree * (
            main_effect + interaction * first_degree
        )
        store(centered_probabilities, entry - start, approximate_centered_expit(logit))

    residuals = sum_moments = product_moments = broadcast(0.0)
    for entry in range(start, stop):
        block = block_indices[entry]
        first_degree = load(degrees, first_row + block)
        second_degree = load(degrees, second_row + block)
        residual = _compute_residual(load(target.signs, entry), load(centered_probabilities, entry - start))
        first_moment = residual * first_degree
        second_moment = residual * second_degree
        product_moment = first_moment * second_degree
        residuals += residual
        sum_moments += first_moment + second_moment
        product_moments += product_moment
        shared_term = product_moment * interaction
        accumulate(
            logit_gradients,
            first_row + block,
            (first_moment * main_effect + shared_term) * (1.0 - first_degree),
        )
        accumulate(
            logit_gradients,
            second_row + block,
            (second_moment * main_effect + shared_term) * (1.0 - second_degree),
        )
    sum_total = reduce_sum(sum_moments)
    product_total = reduce_sum(product_moments)
    disjunctive_score = disjunctive * (sum_total - product_total)
    return reduce_sum(residuals), additive * sum_total, conjunctive * product_total, disjunctive_score


@jit_inline
def _differentiate_general(
    target: Target, workspace: Workspace, step: int, intercept: np.float32, effect_components: EffectParts
) -> StepSums:
    _, _, degrees, logit_gradients, _ = workspace
    additive, conjunctive, disjunctive = effect_components
    attribute_indices = target.required.indices
    start, stop = _get_bounds(target.required, step)
    first_entry, end_entry = _get_bounds(target.answered, step)
    residuals = additive_scores = conjunctive_scores = complement_scores = broadcast(0.0)
    for entry in range(first_entry, end_entry):
        block = target.answered.indices[entry]
        degree_sum, product, complement = _combine_degrees(degrees, attribute_indices, start, stop, block)
        product *= conjunctive
        complement *= disjunctive
        logit = (intercept + disjunctive) + additive * degree_sum + (product - complement)
        residual = _compute_residual(load(target.signs, entry), approximate_centered_expit(logit))
        residuals += residual
        product *= residual
        complement *= residual
        residual *= additive
        conjunctive_scores += product
        complement_scores += complement
        additive_scores += residual * degree_sum
        # By the logit of degree d: product·(1 − d) + complement·d + residual·d·(1 − d).
        linear_term = complement - product + residual
        for column in range(start, stop):
            index = attribute_indices[column] * degrees.shape[1] + block
            degree = load(degrees, index)
            accumulate(logit_gradients, index, product + degree * (linear_term - residual * degree))
    residual_sum = reduce_sum(residuals)
    disjunctive_score = disjunctive * residual_sum - reduce_sum(complement_scores)
    return residual_sum, reduce_sum(additive_scores), reduce_sum(conjunctive_scores), disjunctive_score
