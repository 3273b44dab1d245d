"""The update of a count-based item step, whose coefficient k is P(correct | k attributes mastered).

The discrimination 1 − slip − guess is divided into one increment for each attribute, and the increments'
proportions have a Dirichlet prior. The guess and the slip are sampled with those proportions fixed.
"""

import numpy as np

from skillsight.estimation.mcmc.updates.directional_target import (
    NO_TRUNCATION,
    DirectionalTarget,
    append_beta_prior,
    append_term,
    sample_step,
)
from skillsight.estimation.mcmc.updates.item_state import ItemLayout, ItemState, PriorFamily
from skillsight.numerics.jit import as_runtime_int, jit_no_alloc


@jit_no_alloc
def compute_increment_shape(weights: np.ndarray, increment: int, increment_count: int) -> float:
    """The Dirichlet shape of one increment, from the `weights` "any", "even" and "all" of `Prior`."""
    is_first = increment == 0
    is_last = increment == increment_count - 1
    return 1 + weights[0] * is_first + weights[1] / increment_count + weights[2] * is_last


@jit_no_alloc
def find_latent_group(layout: ItemLayout, item_step: np.record, mastered_count: int) -> int:
    """The index into [latent_group] for `mastered_count`. A hierarchy can permute the step's groups."""
    column_offset = item_step.design_offset + mastered_count
    latent_group = mastered_count
    while not layout.design_matrices[column_offset + latent_group * item_step.term_count]:
        latent_group = (latent_group + 1) % item_step.term_count
    return item_step.first_latent_group + latent_group


@jit_no_alloc
def sample_flexible_item(
    rng: np.random.Generator, layout: ItemLayout, state: ItemState, item_step: np.record, counts: np.ndarray
) -> None:
    """Samples each coefficient in turn, given `counts` [latent_group, response]."""
    first_coefficient = item_step.first_coefficient
    max_count = item_step.term_count - 1
    probabilities = state.coefficients[first_coefficient : first_coefficient + max_count + 1]
    rates = state.values
    terms = state.binomial_terms
    for mastered_count in range(max_count + 1):
        current_value = probabilities[mastered_count]
        discrimination = probabilities[max_count] - probabilities[0]
        prior_index = layout.prior_index[first_coefficient + mastered_count]
        if layout.priors[prior_index].family == PriorFamily.FIXED:
            continue
        prior_parameters = state.prior_parameters[prior_index]
        is_partial = 0 < mastered_count < max_count
        term_count = as_runtime_int(0)
        if is_partial:
            lower_increment = current_value - probabilities[mastered_count - 1]
            upper_increment = probabilities[mastered_count + 1] - current_value
            lower_shape = compute_increment_shape(prior_parameters, mastered_count - 1, max_count)
            upper_shape = compute_increment_shape(prior_parameters, mastered_count, max_count)
            term_count = append_term(
                terms, term_count, lower_increment / discrimination, 1 / discrimination, lower_shape - 1, 0.0
            )
            term_count = append_term(
                terms, term_count, upper_increment / discrimination, -1 / discrimination, upper_shape - 1, 0.0
            )
            lower_bound = min(-lower_increment, upper_increment)
            upper_bound = max(-lower_increment, upper_increment)
        else:
            family = layout.priors[prior_index].family
            term_count = append_beta_prior(terms, term_count, current_value, 1.0, family, prior_parameters)
            is_guess = mastered_count == 0
            lower_bound = (probabilities[0] if layout.is_monotone and not is_guess else 0.0) - current_value
            upper_bound = (
                probabilities[max_count] if layout.is_monotone and is_guess else 1.0
            ) - current_value
        for other_count in range(max_count + 1):
            probability = probabilities[other_count]
            proportion = (probability - probabilities[0]) / discrimination
            if is_partial or other_count == 0 or other_count == max_count:
                rate = 1.0 * (other_count == mastered_count)
            else:
                rate = proportion if mastered_count else 1 - proportion
            rates[other_count] = rate
            group_counts = counts[find_latent_group(layout, item_step, other_count)]
            term_count = append_term(terms, term_count, probability, rate, group_counts[1], group_counts[0])
        target = DirectionalTarget(terms, term_count, item_step.link, 0.0, 0.0, NO_TRUNCATION)
        step = sample_step(rng, target, lower_bound, upper_bound)
        for other_count in range(max_count + 1):
            probabilities[other_count] += step * rates[other_count]
