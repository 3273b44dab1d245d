"""A reversible-jump update of one item's Q-matrix row, item model and success rates, given counts by class.

A proposal changes the row or the model, and draws new rates from their posterior or an approximation of it.
The acceptance ratio is then the prior odds times a ratio of importance weights. Where the rates have
conjugate priors, the weight is the marginal likelihood, so rates are drawn only for an accepted proposal.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.q_matrix.additive_item import compute_additive_log_weight
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.numerics.jit import jit_no_alloc

# The names in ITEM_MODELS, by index. The models are equivalent for a single skill.
ITEM_MODEL_NAMES = ("dina", "dino", "acdm", "gdina")
CONJUNCTIVE, DISJUNCTIVE, ADDITIVE, SATURATED = range(4)
MODEL_COUNT = len(ITEM_MODEL_NAMES)
MAX_SATURATED_SKILLS = 3
# By skill count m: −log P(2ᵐ uniform rates are monotone) = log((2ᵐ)! / linear extensions of the m-cube).
_LOG_MONOTONE_NORMALIZERS = np.log([1.0, 2.0, 24 / 2, 40320 / 48])
_PROPOSAL_COUNT = 4


class ItemWorkspace(NamedTuple):
    """A group is a mastery pattern over the item's required skills.

    counts          [group, response]
    rates           [group] P(correct)
    scratch         [skill + 3, skill + 3]
    log_factorials  [row + 2] log(n!)
    """

    counts: np.ndarray
    rates: np.ndarray
    scratch: np.ndarray
    log_factorials: np.ndarray


@jit_no_alloc
def count_bits(mask: int) -> int:
    bit_count = 0
    while mask:
        mask &= mask - 1
        bit_count += 1
    return bit_count


@jit_no_alloc
def draw_gamma(rng: np.random.Generator, shape: float) -> float:
    return rng.standard_gamma(shape)


@jit_no_alloc
def update_item(
    rng: np.random.Generator,
    class_counts: np.ndarray,
    probabilities: np.ndarray,
    mask: int,
    model: int,
    entry_log_odds: np.ndarray,
    model_log_prior: np.ndarray,
    workspace: ItemWorkspace,
) -> tuple[int, int]:
    """Returns the new `mask` and `model`, and updates `probabilities` [class] in place.

    `class_counts` is [class, response]. `entry_log_odds` [skill] is infinite where an entry is fixed.
    """
    rates = workspace.rates
    submask = 0
    for group in range(1 << count_bits(mask)):
        rates[group] = probabilities[submask]
        submask = (submask - mask) & mask
    log_weight = 0.0
    # Step 0 computes the weight of the current state, and step 1 proposes only new rates.
    for step in range(2 + _PROPOSAL_COUNT):
        new_mask = mask
        new_model = model
        log_prior_ratio = 0.0
        if step > 1:
            new_mask, new_model = _propose_move(rng, mask, model, len(entry_log_odds))
            log_prior_ratio = model_log_prior[new_model] - model_log_prior[model]
            log_prior_ratio += _sum_selected(entry_log_odds, new_mask & ~mask)
            log_prior_ratio -= _sum_selected(entry_log_odds, mask & ~new_mask)
        skill_count = count_bits(new_mask)
        is_too_large = new_model == SATURATED and skill_count > MAX_SATURATED_SKILLS
        if not skill_count or is_too_large or not log_prior_ratio > -np.inf:
            continue

        _sum_counts_by_group(class_counts, new_mask, workspace.counts)
        is_additive = new_model == ADDITIVE and skill_count > 1
        if is_additive:
            new_log_weight = compute_additive_log_weight(
                rng, workspace.counts, rates, skill_count, step > 0, workspace.scratch
            )
        else:
            new_log_weight = _compute_log_marginal(workspace, skill_count, new_model)
        if step == 0:
            log_weight = new_log_weight
        elif math.log(rng.random()) < log_prior_ratio + new_log_weight - log_weight and (
            is_additive or _draw_monotone_rates(rng, workspace, skill_count, new_model)
        ):
            mask = new_mask
            model = new_model
            log_weight = new_log_weight
            _expand_rates(rates, mask, probabilities)
    return mask, model


@jit_no_alloc
def _propose_move(rng: np.random.Generator, mask: int, model: int, skill_count: int) -> tuple[int, int]:
    """A symmetric proposal, which flips up to two entries and may redraw the model."""
    variate = rng.random()
    flip_count = 0 if variate < 0.15 else 1 if variate < 0.75 else 2
    flipped_bits = 0
    for _ in range(flip_count):
        flipped_bits ^= 1 << int(rng.random() * skill_count)
    if flip_count and rng.random() < 0.6:
        return mask ^ flipped_bits, model
    return mask ^ flipped_bits, int(rng.random() * MODEL_COUNT)


@jit_no_alloc
def _sum_selected(values: np.ndarray, mask: int) -> float:
    total = 0.0
    for index in range(len(values)):
        if mask >> index & 1:
            total += values[index]
    return total


@jit_no_alloc
def _sum_counts_by_group(class_counts: np.ndarray, mask: int, counts: np.ndarray) -> None:
    complement_mask = (len(class_counts) - 1) & ~mask
    submask = 0
    for group in range(1 << count_bits(mask)):
        incorrect_count = 0.0
        correct_count = 0.0
        other_submask = 0
        while True:
            incorrect_count += class_counts[np.uint64(submask | other_submask), 0]
            correct_count += class_counts[np.uint64(submask | other_submask), 1]
            other_submask = (other_submask - complement_mask) & complement_mask
            if not other_submask:
                break
        counts[group, 0] = incorrect_count
        counts[group, 1] = correct_count
        submask = (submask - mask) & mask


@jit_no_alloc
def _expand_rates(rates: np.ndarray, mask: int, probabilities: np.ndarray) -> None:
    submask = 0
    for group in range(1 << count_bits(mask)):
        probabilities[submask] = rates[group]
        submask = (submask - mask) & mask
    for profile in range(len(probabilities)):
        probabilities[profile] = probabilities[profile & mask]


@jit_no_alloc
def _compute_log_marginal(workspace: ItemWorkspace, skill_count: int, model: int) -> float:
    """The log weight of monotone uniform rates. A two-rate model's counts are pooled into rows 0 and 1."""
    counts = workspace.counts
    last_group = (1 << skill_count) - 1
    if model != SATURATED:
        pooled_group = last_group if model == DISJUNCTIVE else 0
        for response in range(2):
            for group in range(1, last_group):
                counts[pooled_group, response] += counts[group, response]
            counts[1, response] = counts[last_group, response]
    dimension = skill_count if model == SATURATED else 1
    log_factorials = workspace.log_factorials
    log_marginal = _LOG_MONOTONE_NORMALIZERS[dimension]
    if model == SATURATED:
        # The prior penalty. Monotone uniform rates are nearly additive, so the data alone rarely reject them.
        log_marginal -= (1 << skill_count) - skill_count
    for group in range(1 << dimension):
        incorrect_count = int(counts[group, 0])
        correct_count = int(counts[group, 1])
        log_marginal += log_factorials[incorrect_count] + log_factorials[correct_count]
        log_marginal -= log_factorials[incorrect_count + correct_count + 1]
    return log_marginal


@jit_no_alloc
def _draw_monotone_rates(
    rng: np.random.Generator, workspace: ItemWorkspace, skill_count: int, model: int
) -> bool:
    """Draws from the unconstrained posterior, after `_compute_log_marginal`. Returns whether monotone."""
    counts = workspace.counts
    rates = workspace.rates
    dimension = skill_count if model == SATURATED else 1
    for group in range(1 << dimension):
        correct_weight = draw_gamma(rng, counts[group, 1] + 1)
        rate = correct_weight / (correct_weight + draw_gamma(rng, counts[group, 0] + 1))
        rates[group] = min(max(rate, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
        for skill in range(dimension):
            if rates[group] < rates[group & ~(1 << skill)]:
                return False
    if model != SATURATED:
        last_group = (1 << skill_count) - 1
        rates[last_group] = rates[1]
        for group in range(1, last_group):
            rates[group] = rates[last_group if model == DISJUNCTIVE else 0]
    return True
