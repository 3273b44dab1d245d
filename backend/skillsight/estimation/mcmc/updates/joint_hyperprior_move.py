"""The items' part of a joint Metropolis–Hastings move of a pooled prior and the count-based items.

In a small sample, the prior has more information on an item than the responses have. The two are then
highly correlated, and alternating conditional updates mix ten times as slowly as a joint move.
"""

import math

import numpy as np

from skillsight.estimation.mcmc.updates.flexible_item import compute_increment_shape, find_latent_group
from skillsight.estimation.mcmc.updates.item_state import (
    HyperpriorWorkspace,
    ItemLayout,
    ItemState,
    PriorFamily,
)
from skillsight.numerics.jit import jit_no_alloc


@jit_no_alloc
def propose_joint_move(
    layout: ItemLayout, state: ItemState, workspace: HyperpriorWorkspace, prior_index: int, counts: np.ndarray
) -> float:
    """Fills `workspace.proposed_coefficients`, and returns the log acceptance ratio without the hyperprior.

    The prior moves from `workspace.current_parameters` to its entry of `state.prior_parameters`.
    `counts` is [latent_group, response].
    """
    family = layout.priors[prior_index].family
    current_parameters = workspace.current_parameters
    proposed_parameters = state.prior_parameters[prior_index]
    components = workspace.components
    log_ratio = 0.0
    for item_step in layout.steps:
        start, stop = item_step.first_coefficient, item_step.first_coefficient + item_step.term_count
        max_count = item_step.term_count - 1
        current_values = state.coefficients[start:stop]
        proposed_values = workspace.proposed_coefficients[start:stop]
        for term in range(item_step.term_count):
            proposed_values[term] = current_values[term]
            if not item_step.is_count_based and layout.prior_index[start + term] == prior_index:
                return -np.inf
        # The first partial probability, the guess, or 1 − slip.
        prior_term = 1 if family == PriorFamily.DIRICHLET else 0 if family == PriorFamily.BETA else max_count
        if not item_step.is_count_based or layout.prior_index[start + prior_term] != prior_index:
            continue
        discrimination = current_values[max_count] - current_values[0]
        if family == PriorFamily.DIRICHLET:
            for increment in range(max_count):
                component = components[increment]
                component.proportion = (
                    current_values[increment + 1] - current_values[increment]
                ) / discrimination
                component.current_shape = compute_increment_shape(current_parameters, increment, max_count)
                component.proposed_shape = compute_increment_shape(proposed_parameters, increment, max_count)
            log_ratio += _transport_proportions(components[:max_count])
            for term in range(1, max_count):
                proposed_values[term] = (
                    proposed_values[term - 1] + discrimination * components[term - 1].proportion
                )
        else:
            # A beta is a Dirichlet on (x, 1 − x). The guess is its first component, and 1 − slip its second.
            coefficient_component = int(prior_term > 0)
            for index in range(2):
                component = components[index]
                is_coefficient = index == coefficient_component
                component.proportion = (
                    current_values[prior_term] if is_coefficient else 1 - current_values[prior_term]
                )
                component.current_shape = current_parameters[index]
                component.proposed_shape = proposed_parameters[index]
            log_ratio += _transport_proportions(components[:2])
            proposed_values[prior_term] = components[coefficient_component].proportion
            if layout.is_monotone and proposed_values[max_count] <= proposed_values[0]:
                return -np.inf
            for term in range(1, max_count):
                proportion = (current_values[term] - current_values[0]) / discrimination
                proposed_values[term] = proposed_values[0] + proportion * (
                    proposed_values[max_count] - proposed_values[0]
                )
        for term in range(item_step.term_count):
            if proposed_values[term] != current_values[term]:
                response_counts = counts[find_latent_group(layout, item_step, term)]
                log_ratio += response_counts[1] * math.log(proposed_values[term] / current_values[term])
                log_ratio += response_counts[0] * math.log(
                    (1 - proposed_values[term]) / (1 - current_values[term])
                )
    return log_ratio


@jit_no_alloc
def _transport_proportions(components: np.ndarray) -> float:
    """Maps a Dirichlet draw in place to about the same quantile under the proposed shapes.

    The map is linear in the log ratios of the proportions, and swapping the shapes inverts it. Returns
    the log ratio of the two densities, including the Jacobian.
    """
    current_variance = 0.0
    proposed_variance = 0.0
    current_concentration = 0.0
    proposed_concentration = 0.0
    for component in components:
        current_variance += 1 / component.current_shape
        proposed_variance += 1 / component.proposed_shape
        current_concentration += component.current_shape
        proposed_concentration += component.proposed_shape
    scale = math.sqrt(proposed_variance / current_variance)
    normalizer = 0.0
    log_ratio = 0.0
    for component in components:
        current_shape = component.current_shape
        proposed_shape = component.proposed_shape
        log_current = math.log(component.proportion)
        log_proposed = math.log(proposed_shape) + scale * (log_current - math.log(current_shape))
        log_ratio += proposed_shape * log_proposed - current_shape * log_current
        log_ratio += math.lgamma(current_shape) - math.lgamma(proposed_shape)
        component.proportion = math.exp(log_proposed)
        normalizer += component.proportion
    for component in components:
        component.proportion /= normalizer
    log_ratio += math.lgamma(proposed_concentration) - math.lgamma(current_concentration)
    log_ratio -= proposed_concentration * math.log(normalizer)
    return log_ratio + (len(components) - 1) * math.log(scale)
