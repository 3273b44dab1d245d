"""Selects the sampler for a model, and estimates its cost. This module does not import numba."""

from enum import Enum, auto

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import DEFAULT_CHAIN_COUNT
from skillsight.estimation.mcmc.partial_mastery import workload
from skillsight.estimation.mcmc.transition import workload as transition_workload
from skillsight.inference.sampled import has_few_profiles
from skillsight.model import Model
from skillsight.model.structural import TransitionStructure
from skillsight.options import FitOptions

# Beyond this count, a logistic structure converges sooner by attribute than by latent class.
MAX_CLASS_GIBBS_PROFILES = 64


class Sampler(Enum):
    """Each member has a module in `samplers`, except PARTIAL_MASTERY_HMC and TRANSITION_HMC."""

    CLASS_GIBBS = auto()
    COLLAPSED_GIBBS = auto()
    LONGITUDINAL_HMC = auto()
    ATTRIBUTE_GIBBS = auto()
    COVARIATE_GIBBS = auto()
    PARTIAL_MASTERY_HMC = auto()
    TRANSITION_HMC = auto()

    def estimate_cost(
        self, model: Model, encoded: EncodedResponses, options: FitOptions
    ) -> tuple[float, int]:
        """The seconds on one core, and the bytes beyond those that every engine needs."""
        if self is Sampler.PARTIAL_MASTERY_HMC:
            return workload.estimate_cost(model, encoded, options)
        if self is Sampler.TRANSITION_HMC:
            return transition_workload.estimate_cost(model, encoded, options)
        chain_count = options.chains or DEFAULT_CHAIN_COUNT
        if self is Sampler.CLASS_GIBBS:
            return _estimate_class_gibbs_cost(model, encoded, chain_count, options.iterations or 3_000)
        return _estimate_person_sampler_cost(model, encoded, chain_count, options.iterations or 6_000)


def select_sampler(model: Model) -> Sampler:
    if model.has_partial_mastery:
        return Sampler.PARTIAL_MASTERY_HMC
    if model.covariates:
        return Sampler.COVARIATE_GIBBS
    structure = model.structure
    if isinstance(structure, TransitionStructure):
        return Sampler.TRANSITION_HMC
    if structure.is_longitudinal:
        return Sampler.LONGITUDINAL_HMC if has_few_profiles(model) else Sampler.ATTRIBUTE_GIBBS
    if model.q.testlets:
        if structure.is_saturated or has_few_profiles(model):
            return Sampler.COLLAPSED_GIBBS
        return Sampler.ATTRIBUTE_GIBBS
    profiles = model.space.profiles
    if structure.is_saturated or (profiles is not None and len(profiles) <= MAX_CLASS_GIBBS_PROFILES):
        return Sampler.CLASS_GIBBS
    return Sampler.ATTRIBUTE_GIBBS


def estimate_class_iteration_seconds(model: Model, encoded: EncodedResponses) -> float:
    """For one iteration of CLASS_GIBBS, within a factor of about two. The terms are in nanoseconds."""
    row_count, step_count = encoded.responses.shape
    profile_count, attribute_count = model.classes.profiles.shape
    class_nanoseconds = 20 * row_count + (row_count / 5 + 20) * step_count * (
        2 + 0.4 * model.classes.class_count
    )
    item_nanoseconds = 700 * model.latent_group_offsets[-1]
    structural_nanoseconds = 0
    if not model.structure.is_saturated:
        structural_nanoseconds = (60 * profile_count + 3_000) * attribute_count * len(model.groups)
    return float(class_nanoseconds + item_nanoseconds + structural_nanoseconds) * 1e-9


def _estimate_class_gibbs_cost(
    model: Model, encoded: EncodedResponses, chain_count: int, iteration_count: int
) -> tuple[float, int]:
    seconds = 0.3 + iteration_count * chain_count * estimate_class_iteration_seconds(model, encoded)
    chain_bytes = len(model.item_models) * 400 * model.classes.class_count * 8
    return seconds, 100_000_000 + chain_count * chain_bytes


def _estimate_person_sampler_cost(
    model: Model, encoded: EncodedResponses, chain_count: int, iteration_count: int
) -> tuple[float, int]:
    row_count, step_count = encoded.responses.shape
    observation_count = int(np.count_nonzero(encoded.responses != MISSING))
    indicator_count = row_count * len(model.attributes)
    effect_proportion = (model.random_effect_index >= 0).mean()
    operation_count = observation_count * (1 + effect_proportion) + 3 * indicator_count + 50 * step_count
    iteration_seconds = operation_count * 1e-8
    row_bytes = 2_000 if model.structure.is_longitudinal else 200
    chain_bytes = 8 * observation_count + 40 * indicator_count + row_count * row_bytes
    seconds = 0.5 + iteration_count * chain_count * iteration_seconds
    return seconds, 40 * observation_count + chain_count * chain_bytes
