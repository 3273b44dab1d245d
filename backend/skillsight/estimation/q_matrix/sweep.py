"""The Gibbs sweep over the students' profiles, the class proportions, the hyperparameters and the items."""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.q_matrix.item_update import (
    MODEL_COUNT,
    ItemWorkspace,
    count_bits,
    draw_gamma,
    update_item,
)
from skillsight.inference.kernels.class_sampling import sample_classes
from skillsight.inference.kernels.pattern_likelihoods import (
    LikelihoodWorkspace,
    accumulate_counts,
    compute_pattern_likelihoods,
)
from skillsight.inference.kernels.response_trie import ResponseTrie
from skillsight.numerics.jit import jit_entry, jit_internal

# The prior sample size of the class proportions, distributed uniformly over the profiles.
_PRIOR_SAMPLE_SIZE = 4.0


class ChainState(NamedTuple):
    """
    masks              [item] the rows of the Q-matrix
    models             [item] index into ITEM_MODEL_NAMES
    probabilities      [1, item · class] P(correct)
    class_proportions  [1, class]
    """

    masks: np.ndarray
    models: np.ndarray
    probabilities: np.ndarray
    class_proportions: np.ndarray


class EntryPrior(NamedTuple):
    """
    log_odds         [item, skill], infinite for a fixed entry. NaN entries share a rate with a uniform prior
    min_item_counts  [skill] the minimum number of items that require the skill
    allows_model     bool [model]
    """

    log_odds: np.ndarray
    min_item_counts: np.ndarray
    allows_model: np.ndarray


@jit_entry
def run_sweeps(
    rng: np.random.Generator,
    trie: ResponseTrie,
    workspace: LikelihoodWorkspace,
    item_workspace: ItemWorkspace,
    prior: EntryPrior,
    state: ChainState,
    mask_draws: np.ndarray,
) -> None:
    """Updates `state` once for each row of `mask_draws` [sweep, item], which receives its masks."""
    item_count, skill_count = prior.log_odds.shape
    class_count = 1 << skill_count
    masks = state.masks
    response_counts = np.empty((1, item_count * class_count, 2))
    class_counts = np.empty((1, class_count))
    sampled_classes = np.empty(len(trie.weight), np.int64)
    entry_log_odds = np.empty(skill_count)
    model_log_prior = np.empty(MODEL_COUNT)
    item_counts = np.zeros(skill_count, np.int64)
    for mask in masks:
        for skill in range(skill_count):
            item_counts[skill] += mask >> skill & 1

    for sweep in range(len(mask_draws)):
        compute_pattern_likelihoods(trie, workspace, state.probabilities, state.class_proportions)
        sample_classes(rng, trie, workspace, sampled_classes)
        accumulate_counts(trie, workspace, state.probabilities, response_counts, class_counts)
        _update_class_proportions(rng, class_counts[0], state.class_proportions[0])
        shared_log_odds = _draw_hyperparameters(rng, prior, state, model_log_prior)
        for item in range(item_count):
            for skill in range(skill_count):
                is_required = masks[item] >> skill & 1
                item_counts[skill] -= is_required
                if is_required and item_counts[skill] < prior.min_item_counts[skill]:
                    entry_log_odds[skill] = np.inf
                elif math.isnan(prior.log_odds[item, skill]):
                    entry_log_odds[skill] = shared_log_odds
                else:
                    entry_log_odds[skill] = prior.log_odds[item, skill]
            class_offset = item * class_count
            masks[item], state.models[item] = update_item(
                rng,
                response_counts[0][class_offset : class_offset + class_count],
                state.probabilities[0][class_offset : class_offset + class_count],
                masks[item],
                state.models[item],
                entry_log_odds,
                model_log_prior,
                item_workspace,
            )
            mask_draws[sweep, item] = masks[item]
            for skill in range(skill_count):
                item_counts[skill] += masks[item] >> skill & 1


@jit_internal
def _update_class_proportions(rng: np.random.Generator, counts: np.ndarray, proportions: np.ndarray) -> None:
    """Bayesian iterative proportional fitting of the log-linear model with all pairwise interactions.

    Each pair of skills' 2 × 2 margin is drawn from its Dirichlet conditional. The model has K(K + 1) / 2
    parameters, and its limits include any hierarchy of prerequisites.
    """
    skill_count = count_bits(len(counts) - 1)
    margins = np.empty(4)
    scales = np.empty(4)
    # A single skill is paired with the bit above it, which is 0 in every profile.
    for second_skill in range(1, max(skill_count, 2)):
        for first_skill in range(second_skill):
            for cell in range(4):
                margins[cell] = 0.0
                scales[cell] = 0.0
            for profile in range(len(counts)):
                cell = (profile >> first_skill & 1) + 2 * (profile >> second_skill & 1)
                margins[cell] += proportions[profile]
                scales[cell] += counts[profile] + _PRIOR_SAMPLE_SIZE / len(counts)
            weight_sum = 0.0
            for cell in range(min(4, len(counts))):
                weight = draw_gamma(rng, scales[cell])
                weight_sum += weight
                scales[cell] = weight / margins[cell]
            for profile in range(len(counts)):
                proportions[profile] *= (
                    scales[(profile >> first_skill & 1) + 2 * (profile >> second_skill & 1)] / weight_sum
                )


@jit_internal
def _draw_hyperparameters(
    rng: np.random.Generator, prior: EntryPrior, state: ChainState, model_log_prior: np.ndarray
) -> float:
    """Fills `model_log_prior` [model], up to a constant, and returns the log odds of the NaN entries."""
    zero_count = 0.0
    one_count = 0.0
    for item in range(len(state.masks)):
        for skill in range(prior.log_odds.shape[1]):
            if math.isnan(prior.log_odds[item, skill]):
                is_required = state.masks[item] >> skill & 1
                one_count += is_required
                zero_count += 1 - is_required
    for model in range(MODEL_COUNT):
        item_count = 0.0
        for item_model in state.models:
            item_count += item_model == model
        log_weight = math.log(draw_gamma(rng, 1 + item_count))
        model_log_prior[model] = log_weight if prior.allows_model[model] else -np.inf
    return math.log(draw_gamma(rng, 1 + one_count) / draw_gamma(rng, 1 + zero_count))
