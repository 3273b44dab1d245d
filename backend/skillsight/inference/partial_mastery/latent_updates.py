"""The updates of θ and the propensities z in the current block.

A sweep updates each propensity by two independence proposals from its prior given θ: one on the current side
of 0, and one on the other side. The second is a Gibbs step between the sides (Carlin and Chib, 1995), so its
probability is a Rao-Blackwellized estimate of mastery, and the step is exact as τ → 0. θ then takes a
random-walk step with z fixed, and one with the noise fixed.
"""

import math

import numpy as np

from skillsight.inference.partial_mastery.block_likelihood import (
    accept_denominators,
    compute_base_degree,
    compute_log_ratio,
    set_base_degree,
    set_shifted_degrees,
)
from skillsight.inference.partial_mastery.records import (
    DRAW,
    MAX_LOGIT,
    RANDOM_COUNTER,
    BlockState,
    Dependencies,
    KernelDraws,
)
from skillsight.numerics.jit import jit_inline, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    Vector,
    accumulate,
    broadcast,
    clip,
    compute_logistic_log_density,
    exp,
    expit,
    generate_uniform,
    load,
    log,
    select_if_less,
    store,
)

_MAX_ABILITY_STEP = 2.0


@jit_inline
def sample_uniform(state: BlockState) -> Vector:
    state.counters[RANDOM_COUNTER] += 1
    return generate_uniform(load(state.keys, 0), state.counters[RANDOM_COUNTER])


@jit_no_alloc
def sample_prior(draws: KernelDraws, group: int, state: BlockState) -> None:
    # The Box-Muller transform.
    store(state.ability, 0, sample_uniform(state))
    store(state.propensities, 0, sample_uniform(state))
    for lane in range(LANE_COUNT):
        radius = math.sqrt(-2 * math.log(state.ability[lane]))
        state.ability[lane] = radius * math.cos(2 * math.pi * state.propensities[0, lane])
    for attribute in range(len(state.propensities)):
        uniform = sample_uniform(state)
        mean = _compute_propensity_mean(draws, group, state, attribute)
        store(state.propensities, attribute, mean + log(uniform / (1.0 - uniform)))


@jit_inline
def _compute_propensity_mean(draws: KernelDraws, group: int, state: BlockState, attribute: int) -> Vector:
    draw = state.counters[DRAW]
    return (
        load(state.ability, 0) * draws.slope[draw, group, attribute]
        - draws.difficulty[draw, group, attribute]
    )


@jit_no_alloc
def update_propensities(
    dependencies: Dependencies,
    draws: KernelDraws,
    group: int,
    state: BlockState,
    power: float,
    mastery: np.ndarray,
    block: int,
) -> None:
    """The target is the prior times the likelihood to the `power`. Adds to `mastery` unless it is empty."""
    closure_offsets, closure = dependencies.closure
    for attribute in range(len(state.propensities)):
        mean = clip(_compute_propensity_mean(draws, group, state, attribute), MAX_LOGIT)
        propensity = load(state.propensities, attribute)
        base_degree = load(state.base_degrees, attribute)
        side = select_if_less(0.0, propensity, 1.0, -1.0)
        probability = broadcast(0.0)
        for is_other_side in range(2):
            if is_other_side:
                side = 0.0 - side
            # By inversion, from the logistic distribution truncated to `side` of 0.
            tail = sample_uniform(state) * expit(side * mean, MAX_LOGIT)
            magnitude = side * mean + log((1.0 - tail) / tail)
            proposal = side * select_if_less(magnitude, 1e-6, 1e-6, magnitude)
            proposed_degree = compute_base_degree(draws, state, proposal)
            set_base_degree(dependencies, state, attribute, proposed_degree)
            log_ratio = compute_log_ratio(dependencies, draws, state, attribute) * power
            if is_other_side:
                probability = expit(side * mean + log_ratio, MAX_LOGIT)
            else:
                probability = exp(clip(log_ratio, MAX_LOGIT))
            uniform = sample_uniform(state)
            accept_denominators(dependencies.affected_steps, state, attribute, uniform, probability)
            propensity = select_if_less(uniform, probability, proposal, propensity)
            base_degree = select_if_less(uniform, probability, proposed_degree, base_degree)
        store(state.propensities, attribute, propensity)
        set_base_degree(dependencies, state, attribute, base_degree)

        if len(mastery):
            probability = select_if_less(0.0, side, probability, 1.0 - probability)
            for entry in range(closure_offsets[attribute], closure_offsets[attribute + 1]):
                if closure[entry] != attribute:
                    probability = select_if_less(
                        0.0, load(state.propensities, closure[entry]), probability, 0.0
                    )
            accumulate(mastery, attribute * mastery.shape[1] + block, probability)


@jit_no_alloc
def update_ability(
    dependencies: Dependencies, draws: KernelDraws, group: int, state: BlockState, power: float
) -> None:
    slopes = draws.slope[state.counters[DRAW], group]
    attribute_count = len(slopes)

    # With z fixed. The logistic noise has a Fisher information of 1/3.
    precision = 1.0
    for attribute in range(attribute_count):
        precision += slopes[attribute] ** 2 / 3
    ability = load(state.ability, 0)
    shift = (sample_uniform(state) - 0.5) * (7 / math.sqrt(precision))
    log_ratio = shift * (-0.5 * shift - ability)
    for attribute in range(attribute_count):
        noise = load(state.propensities, attribute) - _compute_propensity_mean(draws, group, state, attribute)
        log_ratio += compute_logistic_log_density(noise - shift * slopes[attribute])
        log_ratio -= compute_logistic_log_density(noise)
    ability += select_if_less(log(sample_uniform(state)), log_ratio, shift, 0.0)

    # With the noise fixed. A random scale suits both short and long tests.
    shift = (2.0 * sample_uniform(state) - 1.0) * sample_uniform(state) * _MAX_ABILITY_STEP
    set_shifted_degrees(dependencies.closure, draws, group, state, shift)
    log_ratio = compute_log_ratio(dependencies, draws, state, attribute_count) * power
    log_ratio += shift * (-0.5 * shift - ability)
    log_uniform = log(sample_uniform(state))
    accept_denominators(dependencies.affected_steps, state, attribute_count, log_uniform, log_ratio)
    shift = select_if_less(log_uniform, log_ratio, shift, 0.0)
    set_shifted_degrees(dependencies.closure, draws, group, state, shift)
    store(state.ability, 0, ability + shift)
    for attribute in range(attribute_count):
        accumulate(state.propensities, attribute, shift * slopes[attribute])
