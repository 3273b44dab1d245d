"""An item step's log posterior along a direction, as a sum of binomial terms and a quadratic.

At a step t, a term is successes·log p + failures·log(1 − p) with p = link⁻¹(max(base + rate·t, floor)).
Each latent group's likelihood is such a term, and so is each beta or Dirichlet prior.
"""

import math
from typing import NamedTuple

import numpy as np

from skillsight.estimation.mcmc.updates.item_state import PriorFamily
from skillsight.model import Link
from skillsight.numerics.jit import jit_no_alloc
from skillsight.numerics.overrelaxation import propose_overrelaxed, should_use_gibbs
from skillsight.numerics.slice_sampling import build_slice_sampler
from skillsight.numerics.special import log_beta_cdf, softplus


class GuessTruncation(NamedTuple):
    """The guess has a Beta(a, b) prior, renormalized on (0, min(moving_bound + t, fixed_bound)).

    With a = 0, the direction does not change that normalizer.
    """

    moving_bound: float
    fixed_bound: float
    a: float
    b: float


NO_TRUNCATION = GuessTruncation(0.0, 0.0, 0.0, 0.0)


class DirectionalTarget(NamedTuple):
    """
    terms             `ItemState.binomial_terms`, of which the first `term_count` are in use
    slope, curvature  the normal priors add slope·t − curvature·t²/2
    """

    terms: np.ndarray
    term_count: int
    link: int
    slope: float
    curvature: float
    truncation: GuessTruncation


@jit_no_alloc
def append_term(
    terms: np.ndarray, term_count: int, base: float, rate: float, success_count: float, failure_count: float
) -> int:
    """Returns the new `term_count`. A term that is constant in t is written but not counted."""
    term = terms[term_count]
    term.base = base
    term.rate = rate
    term.successes = success_count
    term.failures = failure_count
    term.floor = 0.0
    return term_count + (rate != 0 and (success_count != 0 or failure_count != 0))


@jit_no_alloc
def append_beta_prior(
    terms: np.ndarray, term_count: int, base: float, rate: float, family: int, shapes: np.ndarray
) -> int:
    """Appends a coefficient's prior if `family` is one of the betas. Returns the new `term_count`."""
    success_count = shapes[0] - 1
    failure_count = shapes[1] - 1
    if family == PriorFamily.BETA_OF_COMPLEMENT:
        success_count, failure_count = failure_count, success_count
    elif family == PriorFamily.BETA_OF_EXP:
        success_count += 1  # The Jacobian of eˣ.
    elif family != PriorFamily.BETA:
        return term_count
    return append_term(terms, term_count, base, rate, success_count, failure_count)


@jit_no_alloc
def sample_step(
    rng: np.random.Generator, target: DirectionalTarget, lower_bound: float, upper_bound: float
) -> float:
    """A step t in (`lower_bound`, `upper_bound`). The slice width must not depend on t."""
    if target.link == Link.IDENTITY and target.term_count:
        step = _sample_overrelaxed_step(rng, target, lower_bound, upper_bound)
        if not math.isnan(step):
            return step
    information = target.curvature
    for term in target.terms[: target.term_count]:
        success_count = max(term.successes, 0.0)
        failure_count = max(term.failures, 0.0)
        trial_count = success_count + failure_count
        if target.link == Link.LOGIT:
            information += term.rate**2 * success_count * failure_count / (trial_count + 1)
        elif target.link == Link.LOG:
            information += term.rate**2 * success_count * (trial_count + 1) / (failure_count + 2)
        else:
            information += term.rate**2 * trial_count**3 / ((success_count + 1) * (failure_count + 1))
    width = 8 / math.sqrt(information + 0.01)
    return _sample_slice(rng, target, 0.0, min(lower_bound, 0.0), max(upper_bound, 0.0), width)


@jit_no_alloc
def _sample_overrelaxed_step(
    rng: np.random.Generator, target: DirectionalTarget, lower_bound: float, upper_bound: float
) -> float:
    """A Metropolis–Hastings step if `target` is one beta with its mode inside the bounds; otherwise NaN."""
    current_value = target.terms[0].base
    success_count = 0.0
    failure_count = 0.0
    for term in target.terms[: target.term_count]:
        if term.base != current_value or term.rate != 1:
            return np.nan
        success_count += term.successes
        failure_count += term.failures
    trial_count = success_count + failure_count
    if (
        min(success_count, failure_count) < 2
        or not current_value + lower_bound < success_count / trial_count < current_value + upper_bound
    ):
        return np.nan
    # The arcsine square root of a beta is nearly normal, with a variance that depends only on the counts.
    center = math.asin(math.sqrt((success_count + 0.5) / (trial_count + 1)))
    scale = 2 * math.sqrt(trial_count + 1)
    current_z = scale * (math.asin(math.sqrt(current_value)) - center)
    if should_use_gibbs(rng, current_z):
        return np.nan
    proposed_z = propose_overrelaxed(rng, current_z)
    angle = center + proposed_z / scale
    proposed_value = math.sin(angle) ** 2
    step = proposed_value - current_value
    if not (0 < angle < math.pi / 2 and lower_bound < step < upper_bound):
        return 0.0
    log_ratio = (success_count + 0.5) * math.log(proposed_value / current_value)
    log_ratio += (failure_count + 0.5) * math.log((1 - proposed_value) / (1 - current_value))
    log_ratio += (proposed_z**2 - current_z**2) / 2
    log_ratio += _compute_log_normalizer(0.0, target.truncation)
    log_ratio -= _compute_log_normalizer(step, target.truncation)
    return step if math.log(rng.random()) < log_ratio else 0.0


@jit_no_alloc
def _compute_log_normalizer(step: float, truncation: GuessTruncation) -> float:
    if not truncation.a:
        return 0.0
    bound = min(truncation.moving_bound + step, truncation.fixed_bound)
    return log_beta_cdf(bound, truncation.a, truncation.b)


@jit_no_alloc
def _compute_step_log_density(step: float, target: DirectionalTarget) -> float:
    log_density = step * (target.slope - target.curvature * step / 2)
    for index in range(target.term_count):
        term = target.terms[index]
        predictor = term.base + term.rate * step
        if target.link == Link.LOGIT:
            log_density += term.successes * predictor - (term.successes + term.failures) * softplus(predictor)
        elif target.link == Link.LOG:
            log_density += term.successes * predictor
            log_density += term.failures * math.log(1 - math.exp(predictor)) if term.failures else 0.0
        else:
            probability = max(predictor, term.floor) if target.link == Link.MAXIMUM else predictor
            log_density += term.successes * math.log(probability) if term.successes else 0.0
            log_density += term.failures * math.log(1 - probability) if term.failures else 0.0
    return log_density - _compute_log_normalizer(step, target.truncation)


_sample_slice = build_slice_sampler(_compute_step_log_density)
