"""The priors of a logistic structure in a form for compiled code, and their log densities."""

from typing import NamedTuple

import numpy as np

from skillsight.inference.sampled.logistic_parameters import LogisticParameters
from skillsight.model import Model
from skillsight.model.priors import FLAT_PRIORS, Prior
from skillsight.numerics.jit import jit_no_alloc


class NormalPrior(NamedTuple):
    mean: float
    variance: float


class BetaPrior(NamedTuple):
    a: float
    b: float


class StructuralPriors(NamedTuple):
    """
    has_slope  bool [attribute]
    mastery    the prior of expit(−difficulty), which replaces `difficulty` if `is_independent`
    """

    is_independent: bool
    has_slope: np.ndarray
    mastery: BetaPrior
    difficulty: NormalPrior
    slope: NormalPrior
    occasion_mean: NormalPrior


def build_structural_priors(model: Model) -> StructuralPriors:
    """A prior that the structure lacks gets its flat default, so that the record always has one type."""
    priors = FLAT_PRIORS | model.priors.by_name
    return StructuralPriors(
        is_independent=model.structure.is_independent,
        has_slope=model.structure.has_slope,
        mastery=BetaPrior(float(priors["mastery"].a), float(priors["mastery"].b)),
        difficulty=_to_normal_prior(priors["difficulty"]),
        slope=_to_normal_prior(priors["slope"]),
        occasion_mean=_to_normal_prior(priors["occasion_mean"]),
    )


def _to_normal_prior(prior: Prior) -> NormalPrior:
    return NormalPrior(float(prior.a), float(prior.b))


@jit_no_alloc
def compute_normal_log_density(value: float, prior: NormalPrior) -> float:
    """Up to a constant."""
    return -0.5 * (value - prior.mean) ** 2 / prior.variance


@jit_no_alloc
def compute_normal_gradient(value: float, prior: NormalPrior) -> float:
    """The derivative of `compute_normal_log_density`."""
    return -(value - prior.mean) / prior.variance


@jit_no_alloc
def compute_occasion_log_prior(
    parameters: LogisticParameters, priors: StructuralPriors, occasion: int
) -> float:
    """The log prior of the mean and Δ row of `occasion` > 0: N(0, 1) off the diagonal, Gamma(1, 1) on it."""
    factor_row = parameters.cholesky_factor[occasion]
    log_prior = compute_normal_log_density(parameters.occasion_mean[occasion], priors.occasion_mean)
    log_prior -= factor_row[occasion]
    for column in range(occasion):
        log_prior -= 0.5 * factor_row[column] ** 2
    return log_prior if factor_row[occasion] > 0 else -np.inf


@jit_no_alloc
def compute_factor_gradient(parameters: LogisticParameters, occasion: int, column: int) -> float:
    """The derivative of `compute_occasion_log_prior` in Δ[`occasion`, `column`]."""
    return -parameters.cholesky_factor[occasion, column] if column < occasion else -1.0
