"""The log posterior density and its gradient, with one free set of nodes summed out."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.transition.target import Prior
from skillsight.inference.transition import kernel
from skillsight.inference.transition.kernel import Table
from skillsight.inference.transition.layout import ChainLayout, ChainState
from skillsight.inference.transition.table import EFFECT_SD_COUNT
from skillsight.model.structural.transition_priors import DEGREES_OF_FREEDOM, MAX_EFFECT_SD, MIN_ESTIMATED_SD
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.simd_float32 import LANE_COUNT, broadcast, clip, exp, load, reduce_sum, store

_MAX_EXPONENT = 30.0


class Target(NamedTuple):
    """`table.entries` has all predictors. `exponentials` and `predictor_gradient` are [predictor] too."""

    layout: ChainLayout
    state: ChainState
    prior: Prior
    table: Table
    exponentials: np.ndarray
    predictor_gradient: np.ndarray


@jit_no_alloc
def evaluate_log_density(
    target: Target, position: np.ndarray, gradient: np.ndarray, free_set: int, needs_value: bool
) -> float:
    """Writes `gradient`. The value, up to a constant, is valid only with `needs_value`."""
    layout, state, prior, table, _, predictor_gradient = target
    fill_table(target, position)
    for entry in range(table.offsets.size):
        store(table.gradient, entry, broadcast(0.0))
    log_density = 0.0
    block_size = layout.effect_count * LANE_COUNT
    for block in range(len(layout.block_group)):
        block_offset = prior.size + block * block_size
        effects = position[block_offset:]
        lane_densities = kernel.filter_block(layout, state, table, effects, block, free_set, needs_value)
        kernel.differentiate_block(layout, state, table, effects, gradient[block_offset:], block, free_set)
        if needs_value:
            for effect in range(layout.effect_count):
                lane_densities -= 0.5 * load(effects, effect) * load(effects, effect)
            log_density += reduce_sum(lane_densities)
    for entry in range(table.offsets.size):
        predictor_gradient[entry] = reduce_sum(load(table.gradient, entry))
    _differentiate_transforms(target)
    for index in range(prior.size // LANE_COUNT):
        store(gradient, index, broadcast(0.0))
    for term in prior.terms:
        gradient[term.coordinate] += term.sign * predictor_gradient[term.predictor]
    return log_density + _add_prior(prior, position, gradient, needs_value)


@jit_no_alloc
def fill_table(target: Target, position: np.ndarray) -> None:
    layout, _, prior, table, exponentials, _ = target
    offsets, predictors, _, _ = table
    for index in range(len(predictors) // LANE_COUNT):
        store(predictors, index, load(prior.predictor_offsets, index))
    for term in prior.terms:
        predictors[term.predictor] += term.sign * position[term.coordinate]
    for index in range(offsets.slope // LANE_COUNT, len(predictors) // LANE_COUNT):
        store(exponentials, index, exp(clip(load(predictors, index), _MAX_EXPONENT)))
    for entry in range(offsets.slope, offsets.transition_slope):
        predictors[entry] = exponentials[entry]
    if prior.has_items:
        for entry in range(offsets.effect_sd, offsets.effect_sd + EFFECT_SD_COUNT):
            predictors[entry] = MAX_EFFECT_SD * exponentials[entry] / (1 + exponentials[entry])
        step_count = len(layout.steps)
        compensation_index = offsets.size + 2 * step_count
        for index, step in enumerate(layout.steps):
            effect = exponentials[offsets.size + step_count + index]
            min_logit = predictors[offsets.size + index] - effect / 2
            first_entry = offsets.success + step.first_latent_group
            predictors[first_entry] = min_logit
            predictors[first_entry + step.attribute_count] = min_logit + effect
            for mastered_count in range(1, step.attribute_count):
                fraction = _compute_fraction(
                    mastered_count, step.attribute_count, exponentials[compensation_index]
                )
                predictors[first_entry + mastered_count] = min_logit + effect * fraction
            compensation_index += step.attribute_count > 1
    kernel.update_odds(table)


@jit_no_alloc
def _compute_fraction(mastered_count: int, attribute_count: int, compensation_odds: float) -> float:
    """logistic(logit(count / attribute_count) + log(compensation_odds))"""
    return (
        mastered_count
        * compensation_odds
        / (mastered_count * compensation_odds + attribute_count - mastered_count)
    )


@jit_no_alloc
def _differentiate_transforms(target: Target) -> None:
    """Converts `predictor_gradient` from the table's entries to the predictors before `fill_table`'s maps."""
    layout, _, prior, table, exponentials, gradient = target
    offsets = table.offsets
    for entry in range(offsets.slope, offsets.transition_slope):
        gradient[entry] *= exponentials[entry]
    if not prior.has_items:
        return
    for entry in range(offsets.effect_sd, offsets.effect_sd + EFFECT_SD_COUNT):
        gradient[entry] *= table.entries[entry] / (1 + exponentials[entry])
    step_count = len(layout.steps)
    compensation_index = offsets.size + 2 * step_count
    for index, step in enumerate(layout.steps):
        effect = exponentials[offsets.size + step_count + index]
        first_entry = offsets.success + step.first_latent_group
        location_gradient = gradient[first_entry] + gradient[first_entry + step.attribute_count]
        effect_gradient = gradient[first_entry + step.attribute_count]
        compensation_gradient = 0.0
        for mastered_count in range(1, step.attribute_count):
            fraction = _compute_fraction(
                mastered_count, step.attribute_count, exponentials[compensation_index]
            )
            location_gradient += gradient[first_entry + mastered_count]
            effect_gradient += gradient[first_entry + mastered_count] * fraction
            compensation_gradient += gradient[first_entry + mastered_count] * fraction * (1 - fraction)
        gradient[offsets.size + index] = location_gradient
        gradient[offsets.size + step_count + index] = (effect_gradient - location_gradient / 2) * effect
        if step.attribute_count > 1:
            gradient[compensation_index] = compensation_gradient * effect
            compensation_index += 1


@jit_no_alloc
def _add_prior(prior: Prior, position: np.ndarray, gradient: np.ndarray, needs_value: bool) -> float:
    log_density = 0.0
    for effect in prior.effects:
        mean = effect.mean + (position[effect.parent] if effect.parent >= 0 else 0)
        sd = MIN_ESTIMATED_SD + math.exp(position[effect.log_sd]) if effect.log_sd >= 0 else effect.sd
        precision = 1 / (sd * sd)
        values = position[effect.start : effect.start + effect.size]
        value_gradient = gradient[effect.start : effect.start + effect.size]
        if effect.is_heavy_tailed:
            for index in range(len(values)):
                deviation = values[index] - mean
                denominator = DEGREES_OF_FREEDOM + deviation * deviation * precision
                value_gradient[index] -= (DEGREES_OF_FREEDOM + 1) * deviation * precision / denominator
            for index in range(len(values) if needs_value else 0):
                square = (values[index] - mean) ** 2 * precision
                log_density -= (DEGREES_OF_FREEDOM + 1) / 2 * math.log(DEGREES_OF_FREEDOM + square)
            continue
        deviation_sum = square_sum = 0.0
        for index in range(len(values)):
            deviation = values[index] - mean
            value_gradient[index] -= deviation * precision
            deviation_sum += deviation
            square_sum += deviation * deviation
        log_density -= square_sum * precision / 2
        if effect.parent >= 0:
            gradient[effect.parent] += deviation_sum * precision
        if effect.log_sd >= 0:
            log_density -= effect.size * math.log(sd)
            gradient[effect.log_sd] += (square_sum * precision - effect.size) * (1 - MIN_ESTIMATED_SD / sd)
    return log_density
