"""The degrees and the response likelihood of the current block, and their updates after a proposal."""

import numpy as np

from skillsight.inference.partial_mastery.blocks import IndexLists
from skillsight.inference.partial_mastery.records import (
    DRAW,
    MAX_LOGIT,
    BlockState,
    Dependencies,
    KernelDraws,
)
from skillsight.model.partial_mastery import MAX_DEGREE_LOGIT
from skillsight.numerics.jit import as_runtime_int, jit_inline, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    Vector,
    broadcast,
    clip,
    exp,
    expit,
    load,
    log,
    select_if_less,
    store,
)

# A product of this many likelihood ratios, each within exp(±MAX_LOGIT), stays within the range of float32.
_FACTORS_PER_LOG = 4


@jit_inline
def compute_base_degree(draws: KernelDraws, state: BlockState, propensity: Vector) -> Vector:
    return expit(propensity * (1 / draws.temperature[state.counters[DRAW]]), MAX_DEGREE_LOGIT)


@jit_inline
def _update_degree(closure: IndexLists, state: BlockState, attribute: int) -> None:
    degree = broadcast(1.0)
    for entry in range(closure.offsets[attribute], closure.offsets[attribute + 1]):
        degree *= load(state.base_degrees, closure.indices[entry])
    store(state.degrees, attribute, degree)


@jit_inline
def set_base_degree(
    dependencies: Dependencies, state: BlockState, attribute: int, base_degree: Vector
) -> None:
    store(state.base_degrees, attribute, base_degree)
    offsets, affected_attributes = dependencies.affected_attributes
    for entry in range(offsets[attribute], offsets[attribute + 1]):
        _update_degree(dependencies.closure, state, affected_attributes[entry])


@jit_no_alloc
def set_shifted_degrees(
    closure: IndexLists, draws: KernelDraws, group: int, state: BlockState, shift: Vector
) -> None:
    """Sets the degrees to those of θ + `shift` with the noise fixed. The propensities do not change."""
    slopes = draws.slope[state.counters[DRAW], group]
    for attribute in range(len(slopes)):
        propensity = load(state.propensities, attribute) + shift * slopes[attribute]
        store(state.base_degrees, attribute, compute_base_degree(draws, state, propensity))
    for attribute in range(len(slopes)):
        _update_degree(closure, state, attribute)


@jit_inline
def compute_logit(
    required_attributes: IndexLists, draws: KernelDraws, state: BlockState, step: int
) -> Vector:
    # Unsigned indices avoid numba's check for negative indices.
    draw = np.uint64(state.counters[DRAW])
    row = np.uint64(step)
    start = np.uint64(required_attributes.offsets[row])
    stop = np.uint64(required_attributes.offsets[row + np.uint64(1)])
    degree_sum = load(state.degrees, required_attributes.indices[start])
    product = degree_sum
    any_degree = degree_sum
    for entry in range(start + np.uint64(1), stop):
        degree = load(state.degrees, required_attributes.indices[entry])
        degree_sum += degree
        product *= degree
        any_degree += degree - any_degree * degree
    coefficients = draws.coefficients
    logit = coefficients[draw, row, 0] + coefficients[draw, row, 1] * degree_sum
    return logit + coefficients[draw, row, 2] * product + coefficients[draw, row, 3] * any_degree


@jit_no_alloc
def compute_log_ratio(dependencies: Dependencies, draws: KernelDraws, state: BlockState, row: int) -> Vector:
    """log(likelihood at `state.degrees` / current likelihood), over row `row` of `affected_steps`."""
    offsets, steps = dependencies.affected_steps
    log_ratio = broadcast(0.0)
    current_product = broadcast(1.0)
    proposed_value = broadcast(1.0)
    factor_count = 0
    for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
        step = steps[entry]
        if not state.is_answered[step]:
            continue
        if factor_count == _FACTORS_PER_LOG:
            log_ratio += log(current_product / proposed_value)
            current_product = broadcast(1.0)
            proposed_value = broadcast(1.0)
            factor_count = 0
        logit = compute_logit(dependencies.required, draws, state, step)
        denominator = 1.0 + exp(clip(0.0 - logit * load(state.signs, step), MAX_LOGIT))
        store(state.proposed_denominators, step, denominator)
        current_product *= load(state.denominators, step)
        proposed_value *= denominator
        factor_count += 1
    return log_ratio + log(current_product / proposed_value)


@jit_inline
def accept_denominators(
    steps: IndexLists, state: BlockState, row: int, uniform: Vector, probability: Vector
) -> None:
    for entry in range(np.uint64(steps.offsets[row]), np.uint64(steps.offsets[row + 1])):
        step = steps.indices[entry]
        proposed_value = load(state.proposed_denominators, step)
        store(
            state.denominators,
            step,
            select_if_less(uniform, probability, proposed_value, load(state.denominators, step)),
        )


@jit_no_alloc
def reset_likelihood(dependencies: Dependencies, draws: KernelDraws, state: BlockState) -> None:
    """Recomputes the degrees and denominators after the parameters or the block have changed."""
    set_shifted_degrees(dependencies.closure, draws, as_runtime_int(0), state, broadcast(0.0))
    compute_log_ratio(dependencies, draws, state, len(state.degrees))
    for step in range(len(state.denominators)):
        store(state.denominators, step, load(state.proposed_denominators, step))


@jit_no_alloc
def compute_log_likelihood(state: BlockState) -> Vector:
    log_likelihood = broadcast(0.0)
    for step in range(len(state.signs)):
        if state.is_answered[step]:
            sign = load(state.signs, step)
            log_likelihood -= sign * sign * log(load(state.denominators, step))
    return log_likelihood
