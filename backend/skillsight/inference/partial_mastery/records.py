"""The records that the kernels of the conditional sampler share."""

from typing import NamedTuple

import numpy as np

from skillsight.inference.partial_mastery.blocks import IndexLists

# The clip on the logits of responses and proposals.
MAX_LOGIT = 20.0
# The elements of `BlockState.counters`.
RANDOM_COUNTER, DRAW = range(2)


class Dependencies(NamedTuple):
    """
    required             the attributes of each item step
    closure              each attribute with its prerequisites
    affected_attributes  for each attribute, those whose degree depends on its propensity
    affected_steps       for each attribute, the item steps that depend on it. A last row has all steps
    is_first_step        bool [item_step]: the step starts an item
    """

    required: IndexLists
    closure: IndexLists
    affected_attributes: IndexLists
    affected_steps: IndexLists
    is_first_step: np.ndarray


class KernelDraws(NamedTuple):
    """float32. `coefficients` [draw, item_step, 4] are those of `expand_coefficients`."""

    coefficients: np.ndarray
    difficulty: np.ndarray
    slope: np.ndarray
    temperature: np.ndarray


class SweepSchedule(NamedTuple):
    """The chain runs one stage for each entry of `draw_indices`, at that draw of the parameters.

    annealing_count  sweeps from the prior to the posterior, before the first stage. They precede every stage
                     if `SweepOutputs.log_weights` is requested
    burn_in_count    sweeps that a stage discards
    recorded_count   sweeps that it then records
    """

    draw_indices: np.ndarray
    annealing_count: int
    burn_in_count: int
    recorded_count: int


class SweepOutputs(NamedTuple):
    """Zeros on entry. An array whose first axis is empty is not computed.

    mastery        [attribute, block, lane] sums of P(mastered) over the recorded sweeps
    predictions    [item_step, block, lane] sums of P(this step and its item's earlier ones are passed)
    profiles       uint8 [sample, byte, slot] bits of z > 0, at evenly spaced recorded sweeps
    log_weights    [stage, block, lane] of annealed importance sampling (Neal, 2001)
    discrepancies  float64 [stage, 2], at the stage's end: the conditional deviance, and the sum of squared
                   Pearson residuals of replicated responses less that of the observed ones
    """

    mastery: np.ndarray
    predictions: np.ndarray
    profiles: np.ndarray
    log_weights: np.ndarray
    discrepancies: np.ndarray


class BlockState(NamedTuple):
    """The current block. A denominator is 1 / P(the observed response), and is 2 for a missing one.

    counters  int64: the next random counter, and the index of the current draw
    """

    keys: np.ndarray  # uint32 [lane]
    ability: np.ndarray  # [lane]
    propensities: np.ndarray  # [attribute, lane]
    base_degrees: np.ndarray  # [attribute, lane]
    degrees: np.ndarray  # [attribute, lane]
    signs: np.ndarray  # [item_step, lane]
    is_answered: np.ndarray  # bool [item_step], in any lane
    denominators: np.ndarray  # [item_step, lane]
    proposed_denominators: np.ndarray  # [item_step, lane]
    counters: np.ndarray
