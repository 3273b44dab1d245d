"""MCMC on each student's θ and propensities z at fixed parameters, 16 students at a time."""

import numpy as np

from skillsight.inference.partial_mastery.block_likelihood import (
    compute_log_likelihood,
    compute_logit,
    reset_likelihood,
)
from skillsight.inference.partial_mastery.blocks import ResponseBlocks
from skillsight.inference.partial_mastery.latent_updates import (
    sample_prior,
    sample_uniform,
    update_ability,
    update_propensities,
)
from skillsight.inference.partial_mastery.records import (
    DRAW,
    MAX_LOGIT,
    RANDOM_COUNTER,
    BlockState,
    Dependencies,
    KernelDraws,
    SweepOutputs,
    SweepSchedule,
)
from skillsight.numerics.jit import jit_entry, jit_no_alloc
from skillsight.numerics.simd_float32 import (
    LANE_COUNT,
    accumulate,
    broadcast,
    expit,
    load,
    reduce_sum,
    select_if_less,
    store,
)


@jit_entry
def run_sweeps(
    dependencies: Dependencies,
    draws: KernelDraws,
    blocks: ResponseBlocks,
    keys: np.ndarray,
    schedule: SweepSchedule,
    state: BlockState,
    outputs: SweepOutputs,
) -> None:
    """`keys` uint32 [block, lane] select the random streams, so a row's result does not depend on others."""
    step_count, block_count, _ = blocks.signs.shape
    recorded_sweep_count = len(schedule.draw_indices) * schedule.recorded_count
    empty_mastery = outputs.mastery[:0]
    for block in range(block_count):
        group = blocks.group[block]
        store(state.keys, 0, load(keys, block))
        state.counters[RANDOM_COUNTER] = 0
        for step in range(step_count):
            sign = load(blocks.signs, step * block_count + block)
            store(state.signs, step, sign)
            state.is_answered[step] = reduce_sum(sign * sign) > 0

        for stage in range(len(schedule.draw_indices)):
            state.counters[DRAW] = schedule.draw_indices[stage]
            is_restart = stage == 0 or len(outputs.log_weights) > 0
            if is_restart:
                sample_prior(draws, group, state)
            reset_likelihood(dependencies, draws, state)

            annealing_count = schedule.annealing_count if is_restart else 0
            discarded_count = annealing_count + schedule.burn_in_count
            power = 0.0 if is_restart else 1.0
            for sweep in range(discarded_count + schedule.recorded_count):
                if sweep < annealing_count:
                    next_power = ((sweep + 1) / annealing_count) ** 2
                    if len(outputs.log_weights):
                        increment = compute_log_likelihood(state) * (next_power - power)
                        accumulate(outputs.log_weights, stage * block_count + block, increment)
                    power = next_power
                is_recorded = sweep >= discarded_count
                mastery = outputs.mastery if is_recorded else empty_mastery
                update_propensities(dependencies, draws, group, state, power, mastery, block)
                update_ability(dependencies, draws, group, state, power)
                if is_recorded:
                    index = stage * schedule.recorded_count + sweep - discarded_count
                    sample = index * len(outputs.profiles) // recorded_sweep_count
                    if sample < (index + 1) * len(outputs.profiles) // recorded_sweep_count:
                        _record_profiles(state.propensities, outputs.profiles, sample, block)
                    _accumulate_predictions(dependencies, draws, state, outputs.predictions, block)
            if len(outputs.discrepancies):
                outputs.discrepancies[stage, 0] -= 2 * reduce_sum(compute_log_likelihood(state))
                outputs.discrepancies[stage, 1] += _sample_pearson_excess(state)


@jit_no_alloc
def _sample_pearson_excess(state: BlockState) -> float:
    """A response's squared Pearson residual is the odds against it, and the other response's the inverse."""
    excess = broadcast(0.0)
    for step in range(len(state.signs)):
        if state.is_answered[step]:
            sign = load(state.signs, step)
            denominator = load(state.denominators, step)
            odds = (denominator - 1.0) + 1e-9
            excess += select_if_less(
                sample_uniform(state) * denominator, 1.0, 0.0, sign * sign * (1.0 / odds - odds)
            )
    return reduce_sum(excess)


@jit_no_alloc
def _accumulate_predictions(
    dependencies: Dependencies, draws: KernelDraws, state: BlockState, predictions: np.ndarray, block: int
) -> None:
    probability = broadcast(1.0)
    for step in range(len(predictions)):
        if dependencies.is_first_step[step]:
            probability = broadcast(1.0)
        probability *= expit(compute_logit(dependencies.required, draws, state, step), MAX_LOGIT)
        accumulate(predictions, step * predictions.shape[1] + block, probability)


@jit_no_alloc
def _record_profiles(propensities: np.ndarray, profiles: np.ndarray, sample: int, block: int) -> None:
    for attribute in range(len(propensities)):
        bits = profiles[sample, attribute // 8, block * LANE_COUNT :]
        for lane in range(LANE_COUNT):
            bits[lane] |= (propensities[attribute, lane] > 0) << (attribute % 8)
