"""Slice updates of the difficulties and slopes given the number of students in each latent class.

θ and the profile within a class are marginalized out, since sampling them would slow the mixing. The
independent structure is the higher-order structure with one quadrature node.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.structural_priors import (
    StructuralPriors,
    build_structural_priors,
    compute_normal_log_density,
)
from skillsight.model import Model
from skillsight.numerics.elementary import sum_values
from skillsight.numerics.jit import as_runtime_int, jit_no_alloc
from skillsight.numerics.simd import LANE_COUNT, broadcast, load, pad_to_lanes, reduce_sum, store
from skillsight.numerics.slice_sampling import build_slice_sampler
from skillsight.numerics.special import softplus

# The outcomes of an attribute in a profile.
_NOT_MASTERED, _MASTERED, _PREREQUISITE_UNMET = range(3)
_OUTCOME_COUNT = 3
# The directions of an update. _SCALE scales the difficulty and the slope together.
_DIFFICULTY, _SLOPE, _SCALE = range(3)
_DIRECTION_COUNT = 3
# Every factor is positive, so that it can be divided out of a product.
_MIN_FACTOR = 1e-12


class LogisticLayout(NamedTuple):
    """
    outcomes         [profile, attribute], with the profiles sorted by class
    profile_offsets  [class + 1]
    nodes            [padded node] θ, equally spaced
    weights          [1, padded node]
    """

    outcomes: np.ndarray
    profile_offsets: np.ndarray
    nodes: np.ndarray
    weights: np.ndarray
    priors: StructuralPriors


class LogisticState(NamedTuple):
    """
    difficulty, slope  [group, attribute]
    joint              workspace [profile, padded node]: P(profile, θ)
    factors            workspace [3·attribute + outcome, padded node]: P(outcome | θ)
    """

    difficulty: np.ndarray
    slope: np.ndarray
    joint: np.ndarray
    factors: np.ndarray


class _LogitTarget(NamedTuple):
    """One group's conditional posterior along `direction`, from an attribute's `difficulty` and `slope`."""

    layout: LogisticLayout
    state: LogisticState
    class_counts: np.ndarray
    attribute: int
    direction: int
    difficulty: float
    slope: float


def build_logistic_layout(model: Model, profiles: np.ndarray) -> LogisticLayout:
    """bool `profiles` [profile, attribute] is sorted by class."""
    nodes, weights = model.structure.ability_quadrature
    padding = (0, pad_to_lanes(len(nodes)) - len(nodes))
    outcomes = np.where(model.attributes.has_prerequisites(profiles), profiles, _PREREQUISITE_UNMET)
    return LogisticLayout(
        outcomes=outcomes.astype(np.int64),
        profile_offsets=np.cumulative_sum(model.classes.profile_counts, include_initial=True),
        nodes=np.pad(nodes, padding),
        weights=np.pad(weights, padding)[None],
        priors=build_structural_priors(model),
    )


def sample_initial_logits(rng: np.random.Generator, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Overdispersed initial difficulties and slopes, each [group, attribute]."""
    shape = (len(model.groups), len(model.attributes))
    difficulty = rng.uniform(-1.5, 1.5, shape)
    slope = rng.uniform(0.3, 2.5, shape) * model.structure.has_slope
    return difficulty, slope


def initialize_logistic_state(
    rng: np.random.Generator, model: Model, layout: LogisticLayout
) -> LogisticState:
    difficulty, slope = sample_initial_logits(rng, model)
    return LogisticState(
        difficulty=difficulty,
        slope=slope,
        joint=np.zeros((len(layout.outcomes), len(layout.nodes))),
        factors=np.ones((_OUTCOME_COUNT * len(model.attributes), len(layout.nodes))),
    )


@jit_no_alloc
def sample_logistic_structure(
    rng: np.random.Generator,
    layout: LogisticLayout,
    state: LogisticState,
    class_counts: np.ndarray,
    class_proportions: np.ndarray,
) -> None:
    """Updates `state` given `class_counts` [group, class], and fills `class_proportions` [group, class]."""
    for group, counts in enumerate(class_counts):
        difficulty = state.difficulty[group]
        slope = state.slope[group]
        for attribute in range(len(slope)):
            _fill_factors(layout, state.factors, attribute, difficulty[attribute], slope[attribute])
        _fill_joint(layout, state, class_proportions[group])
        width = 8 / math.sqrt(0.3 + sum_values(counts) / 30)
        for attribute in range(len(slope)):
            _apply_factor(layout, state, counts, attribute, as_runtime_int(-1))
            for direction in range(_DIRECTION_COUNT if layout.priors.has_slope[attribute] else 1):
                target = _LogitTarget(
                    layout, state, counts, attribute, direction, difficulty[attribute], slope[attribute]
                )
                lower_bound = -slope[attribute] if direction == _SLOPE else -np.inf
                direction_width = min(width / 2, 4.0) if direction == _SCALE else width
                step = _sample_slice(rng, target, 0.0, lower_bound, np.inf, direction_width)
                difficulty[attribute], slope[attribute] = _apply_step(step, target)
            _fill_factors(layout, state.factors, attribute, difficulty[attribute], slope[attribute])
            _apply_factor(layout, state, counts, attribute, as_runtime_int(1))
        _fill_joint(layout, state, class_proportions[group])


@jit_no_alloc
def _fill_factors(
    layout: LogisticLayout, factors: np.ndarray, attribute: int, difficulty: float, slope: float
) -> None:
    """On equally spaced nodes the odds are a geometric sequence, so two exponentials suffice."""
    mastered_index = _OUTCOME_COUNT * attribute + _MASTERED
    not_mastered_index = _OUTCOME_COUNT * attribute + _NOT_MASTERED
    first_odds = math.exp(slope * layout.nodes[0] - difficulty)
    common_ratio = math.exp(slope * (layout.nodes[1] - layout.nodes[0]))
    ratio_power = 1.0
    for node in range(LANE_COUNT):
        factors[mastered_index, node] = first_odds * ratio_power
        ratio_power *= common_ratio
    odds = load(factors, mastered_index, 0)
    for lane in range(0, factors.shape[1], LANE_COUNT):
        complement = broadcast(1.0) / (broadcast(1.0) + odds)
        store(factors, not_mastered_index, lane, complement + broadcast(_MIN_FACTOR))
        store(factors, mastered_index, lane, odds * complement + broadcast(_MIN_FACTOR))
        odds *= broadcast(ratio_power)


@jit_no_alloc
def _apply_factor(
    layout: LogisticLayout, state: LogisticState, class_counts: np.ndarray, attribute: int, power: int
) -> None:
    """Multiplies the non-empty classes' `state.joint` by the attribute's factor to the `power` 1 or −1."""
    for class_index, student_count in enumerate(class_counts):
        if not student_count:
            continue
        for profile in range(layout.profile_offsets[class_index], layout.profile_offsets[class_index + 1]):
            factor_index = _OUTCOME_COUNT * attribute + layout.outcomes[profile, attribute]
            for lane in range(0, state.joint.shape[1], LANE_COUNT):
                joint_probability = load(state.joint, profile, lane)
                factor = load(state.factors, factor_index, lane)
                store(
                    state.joint,
                    profile,
                    lane,
                    joint_probability * factor if power > 0 else joint_probability / factor,
                )


@jit_no_alloc
def _fill_joint(layout: LogisticLayout, state: LogisticState, class_proportions: np.ndarray) -> None:
    """Fills `state.joint` from `state.factors`, and sums it into `class_proportions` [class]."""
    for class_index in range(len(class_proportions)):
        lane_sums = broadcast(0.0)
        for profile in range(layout.profile_offsets[class_index], layout.profile_offsets[class_index + 1]):
            for lane in range(0, state.joint.shape[1], LANE_COUNT):
                product = load(layout.weights, 0, lane)
                for attribute in range(layout.outcomes.shape[1]):
                    factor_index = _OUTCOME_COUNT * attribute + layout.outcomes[profile, attribute]
                    product *= load(state.factors, factor_index, lane)
                store(state.joint, profile, lane, product)
                lane_sums += product
        class_proportions[class_index] = reduce_sum(lane_sums)


@jit_no_alloc
def _apply_step(step: float, target: _LogitTarget) -> tuple[float, float]:
    """The difficulty and the slope. Scaling fixes their ratio, which the data determine most precisely."""
    if target.direction == _SCALE:
        return target.difficulty * math.exp(step), target.slope * math.exp(step)
    if target.direction == _SLOPE:
        return target.difficulty, target.slope + step
    return target.difficulty + step, target.slope


@jit_no_alloc
def _compute_logit_log_density(step: float, target: _LogitTarget) -> float:
    """`target.state.joint` excludes the factor of `target.attribute`."""
    layout = target.layout
    state = target.state
    priors = layout.priors
    difficulty, slope = _apply_step(step, target)
    if priors.is_independent:
        log_density = -priors.mastery.a * softplus(difficulty) - priors.mastery.b * softplus(-difficulty)
    else:
        log_density = compute_normal_log_density(difficulty, priors.difficulty)
        log_density += compute_normal_log_density(slope, priors.slope)
        log_density += 2 * step * (target.direction == _SCALE)  # The Jacobian of scaling two parameters.
    _fill_factors(layout, state.factors, target.attribute, difficulty, slope)
    for class_index, student_count in enumerate(target.class_counts):
        if not student_count:
            continue
        lane_sums = broadcast(0.0)
        for profile in range(layout.profile_offsets[class_index], layout.profile_offsets[class_index + 1]):
            factor_index = _OUTCOME_COUNT * target.attribute + layout.outcomes[profile, target.attribute]
            for lane in range(0, state.joint.shape[1], LANE_COUNT):
                lane_sums += load(state.joint, profile, lane) * load(state.factors, factor_index, lane)
        log_density += student_count * math.log(reduce_sum(lane_sums))
    return log_density


_sample_slice = build_slice_sampler(_compute_logit_log_density)
