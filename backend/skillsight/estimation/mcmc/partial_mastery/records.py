"""The records that the kernels of the joint log density share.

A position is one float32 vector. It starts with the unconstrained parameters, in the order of
`ParameterLayout`. The latent variables [attribute + 1, block, lane] follow: for each attribute, its logistic
noise plus `Target.centering` times the mean of its propensity z, and then θ.
"""

from typing import NamedTuple

import numpy as np

from skillsight.inference.partial_mastery.blocks import IndexLists

# The clip on the argument of exp, which keeps its square finite in single precision.
MAX_EXPONENT = 30.0


class ParameterLayout(NamedTuple):
    """The index at which each kind of unconstrained parameter starts. Locations start at 0.

    location      [item_step] the logit of success halfway between no mastery and full mastery
    log_effect    [item_step] log of the difference between those two logits
    weight_logit  [item_step with several attributes, 2] log of the conjunctive and the disjunctive part of
                  the effect, each relative to the additive part
    difficulty, log_slope  [group, attribute]
    hyperparameter_mean    the means among HYPERPRIORS, in their order
    location_sd   log of the excess over MIN_LOCATION_SD
    temperature   logit of the excess over MIN_TEMPERATURE, as a fraction of TEMPERATURE_RANGE
    size          the parameter count; `padded_size` is the next multiple of LANE_COUNT above it
    """

    log_effect: int
    weight_logit: int
    difficulty: int
    log_slope: int
    hyperparameter_mean: int
    location_sd: int
    temperature: int
    size: int
    padded_size: int


class PriorTable(NamedTuple):
    """Each [padded parameter]. With x the position, the log density of parameter i is

    −precision·(x[i] − mean − x[parent])² / 2 + linear·x[i] + exponential·exp(x[i]) + squared·exp(2·x[i]).

    The last three terms express a gamma or a truncated normal prior on exp(x[i]). A parameter without a
    hyperparameter has a padding element, which is always 0, as its `parent`.
    """

    parent: np.ndarray
    mean: np.ndarray
    precision: np.ndarray
    linear: np.ndarray
    exponential: np.ndarray
    squared: np.ndarray


class Target(NamedTuple):
    """The constants of the posterior.

    required       the attributes of each item step
    prerequisites  the prerequisites of each attribute, transitively closed
    answered       the blocks in which each item step has a response
    signs          [entry of `answered`, lane], as in `ResponseBlocks`
    group_offsets  [group + 1] the first block of each group
    is_student     float32 [block, lane]: 1, or 0 for padding
    centering      float32 [attribute]: 0 samples the noise and 1 samples z (Papaspiliopoulos et al., 2007)
    """

    layout: ParameterLayout
    prior: PriorTable
    required: IndexLists
    prerequisites: IndexLists
    answered: IndexLists
    signs: np.ndarray
    group_offsets: np.ndarray
    is_student: np.ndarray
    centering: np.ndarray


class Workspace(NamedTuple):
    """
    exponentials     [padded parameter] exp of the position; for the temperature, τ − MIN_TEMPERATURE
    base_degrees      [attribute, block, lane] logistic(z / τ)
    degrees          `base_degrees` times those of all prerequisites; an alias without prerequisites
    logit_gradients  [attribute, block, lane] of the log-likelihood, by the logit of a degree
    centered_probabilities  [block, lane] P(correct) − ½ for the current item step
    """

    exponentials: np.ndarray
    base_degrees: np.ndarray
    degrees: np.ndarray
    logit_gradients: np.ndarray
    centered_probabilities: np.ndarray
