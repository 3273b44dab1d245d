"""Updates of the item coefficients given response counts. Their cost does not depend on the students.

counts  [node, latent_group, response]
shifts  [node, item_step] the random effect, which adds to the logit. Without effects, one node of zeros
"""

import math

import numpy as np

from skillsight.estimation.mcmc.updates.directional_target import (
    NO_TRUNCATION,
    DirectionalTarget,
    GuessTruncation,
    append_beta_prior,
    append_term,
    sample_step,
)
from skillsight.estimation.mcmc.updates.flexible_item import sample_flexible_item
from skillsight.estimation.mcmc.updates.item_state import ItemLayout, ItemState, PriorFamily
from skillsight.model.measurement.links import MIN_PROBABILITY, Link
from skillsight.numerics.jit import as_runtime_int, jit_no_alloc


@jit_no_alloc
def sample_items(
    rng: np.random.Generator, layout: ItemLayout, state: ItemState, counts: np.ndarray, shifts: np.ndarray
) -> None:
    """One sweep over the update directions of every item step."""
    values = state.values
    for step_index, item_step in enumerate(layout.steps):
        if item_step.is_count_based:
            sample_flexible_item(rng, layout, state, item_step, counts[0])
            continue
        _fill_values(layout, item_step, state.coefficients, values)
        first_direction = item_step.first_direction
        for direction in range(first_direction, first_direction + item_step.direction_count):
            start, stop = layout.constraint_offsets[direction], layout.constraint_offsets[direction + 1]
            lower_bound, upper_bound = _compute_step_bounds(layout.constraints[start:stop], values)
            changes = layout.changes[layout.change_offsets[direction] : layout.change_offsets[direction + 1]]
            target = _build_target(layout, state, step_index, changes, counts, shifts)
            step = sample_step(rng, target, lower_bound, upper_bound)
            for change in changes:
                values[change.value_index] += step * change.rate
        for term in range(item_step.term_count):
            state.coefficients[item_step.first_coefficient + term] = values[term]


@jit_no_alloc
def fill_success_probabilities(
    layout: ItemLayout, state: ItemState, shifts: np.ndarray, probabilities: np.ndarray
) -> None:
    """Fills `probabilities` [node, latent_group]."""
    values = state.values
    for step_index, item_step in enumerate(layout.steps):
        _fill_values(layout, item_step, state.coefficients, values)
        for latent_group in range(item_step.latent_group_count):
            predictor = values[item_step.term_count + latent_group]
            if item_step.link == Link.MAXIMUM:
                predictor = _compute_maximum(layout, item_step, values, latent_group, -1)
            for node in range(len(probabilities)):
                if item_step.link == Link.LOGIT:
                    probability = 1 / (1 + math.exp(-predictor - shifts[node, step_index]))
                else:
                    probability = math.exp(predictor) if item_step.link == Link.LOG else predictor
                probability = min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
                probabilities[node, item_step.first_latent_group + latent_group] = probability


@jit_no_alloc
def _fill_values(
    layout: ItemLayout, item_step: np.record, coefficients: np.ndarray, values: np.ndarray
) -> None:
    """Fills `values` [value], the axis that `update_directions` defines."""
    term_count = item_step.term_count
    latent_group_count = item_step.latent_group_count
    for term in range(term_count):
        values[term] = coefficients[item_step.first_coefficient + term]
    for latent_group in range(latent_group_count):
        row_offset = item_step.design_offset + latent_group * term_count
        predictor = 0.0
        for term in range(term_count):
            predictor += layout.design_matrices[row_offset + term] * values[term]
        values[term_count + latent_group] = predictor
    values[term_count + latent_group_count] = 0.0
    values[term_count + latent_group_count + 1] = 1.0


@jit_no_alloc
def _compute_step_bounds(constraints: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """The interval of steps that satisfy all `constraints`."""
    lower_bound = -np.inf
    upper_bound = np.inf
    for constraint in constraints:
        bound = (values[constraint.lower_index] - values[constraint.upper_index]) / constraint.rate
        if constraint.rate > 0:
            lower_bound = max(lower_bound, bound)
        else:
            upper_bound = min(upper_bound, bound)
    return lower_bound, upper_bound


@jit_no_alloc
def _compute_maximum(
    layout: ItemLayout, item_step: np.record, values: np.ndarray, latent_group: int, excluded_term: int
) -> float:
    """The largest coefficient that the latent group's design row selects, apart from `excluded_term`."""
    row_offset = item_step.design_offset + latent_group * item_step.term_count
    maximum = 0.0
    for term in range(item_step.term_count):
        if term != excluded_term:
            maximum = max(maximum, layout.design_matrices[row_offset + term] * values[term])
    return maximum


@jit_no_alloc
def _build_target(
    layout: ItemLayout,
    state: ItemState,
    step_index: int,
    changes: np.ndarray,
    counts: np.ndarray,
    shifts: np.ndarray,
) -> DirectionalTarget:
    item_step = layout.steps[step_index]
    values = state.values
    terms = state.binomial_terms
    has_maximum_link = item_step.link == Link.MAXIMUM
    # With the maximum link or a truncated guess, a direction changes only this coefficient.
    changed_term = changes[0].value_index
    term_count = as_runtime_int(0)
    slope = 0.0
    curvature = 0.0
    for change in changes:
        value = values[change.value_index]
        rate = change.rate
        if change.value_index < item_step.term_count:
            prior_index = layout.prior_index[item_step.first_coefficient + change.value_index]
            family = layout.priors[prior_index].family
            prior_parameters = state.prior_parameters[prior_index]
            term_count = append_beta_prior(terms, term_count, value, rate, family, prior_parameters)
            if family == PriorFamily.NORMAL:
                mean, precision = prior_parameters[0], prior_parameters[1]
                slope += rate * (mean - value) * precision
                curvature += rate * rate * precision
            continue
        latent_group = change.value_index - item_step.term_count
        for node in range(len(counts)):
            base = values[changed_term] if has_maximum_link else value + shifts[node, step_index]
            response_counts = counts[node, item_step.first_latent_group + latent_group]
            term = terms[term_count]
            term_count = append_term(terms, term_count, base, rate, response_counts[1], response_counts[0])
            if has_maximum_link:
                term.floor = _compute_maximum(layout, item_step, values, latent_group, changed_term)
    truncation = NO_TRUNCATION
    if item_step.is_guess_truncated and changed_term > 0:
        fixed_bound = 1.0
        for slip_term in range(1, item_step.term_count):
            if slip_term != changed_term:
                fixed_bound = min(fixed_bound, values[slip_term])
        guess_shapes = state.prior_parameters[layout.prior_index[item_step.first_coefficient]]
        truncation = GuessTruncation(values[changed_term], fixed_bound, guess_shapes[0], guess_shapes[1])
    return DirectionalTarget(terms, term_count, item_step.link, slope, curvature, truncation)
