"""Runs the chains of the selected sampler, and summarizes them as an `Estimate`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import RunSchedule, run_chains, run_initialized_chains
from skillsight.estimation.chains.chain_group import Chain
from skillsight.estimation.chains.pilot_runs import MAX_PILOT_PROFILES, select_initial_chains
from skillsight.estimation.estimate import Estimate
from skillsight.estimation.mcmc.marginal_hmc.chain import create_marginal_chains, supports_marginal_hmc
from skillsight.estimation.mcmc.partial_mastery.sampler import sample_partial_mastery
from skillsight.estimation.mcmc.samplers.attribute_gibbs import AttributeGibbsChain
from skillsight.estimation.mcmc.samplers.class_gibbs import ClassGibbsChain, create_class_chain_factory
from skillsight.estimation.mcmc.samplers.collapsed_gibbs import CollapsedGibbsChain
from skillsight.estimation.mcmc.samplers.covariate_gibbs import CovariateGibbsChain
from skillsight.estimation.mcmc.samplers.longitudinal_hmc import LongitudinalHMCChain
from skillsight.estimation.mcmc.samplers.person_chain import PersonChain, build_person_chain_data
from skillsight.estimation.mcmc.selection import Sampler, estimate_class_iteration_seconds, select_sampler
from skillsight.estimation.mcmc.transition.sampler import sample_transitions
from skillsight.inference.covariates import compute_covariate_deviance
from skillsight.inference.likelihood import compute_deviance
from skillsight.inference.partial_mastery import marginal_likelihood as partial_mastery_likelihood
from skillsight.inference.posterior import compute_person_posterior
from skillsight.inference.sampled.layout import sort_by_group
from skillsight.inference.sampled.marginal_likelihood import estimate_marginal_log_likelihood
from skillsight.inference.sampled.summary import gather_posterior_rows, summarize_accumulators
from skillsight.inference.transition import marginal_likelihood as transition_likelihood
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.model.structural import TransitionStructure
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

_PERSON_CHAIN_TYPES: dict[Sampler, type[PersonChain]] = {
    Sampler.COLLAPSED_GIBBS: CollapsedGibbsChain,
    Sampler.LONGITUDINAL_HMC: LongitudinalHMCChain,
    Sampler.ATTRIBUTE_GIBBS: AttributeGibbsChain,
    Sampler.COVARIATE_GIBBS: CovariateGibbsChain,
}
# With fewer rows, a chain escapes a local mode without pilot runs.
_MIN_PILOT_ROWS = 100
# An iteration of marginal HMC takes up to this many times the estimate for a Gibbs iteration.
_HMC_ITERATION_COST_RATIO = 6
# With more rows, the marginal likelihood of partial mastery would take longer than the rest of the fit.
_MAX_PARTIAL_MASTERY_DEVIANCE_ROWS = 50_000
# The same limit for the transition structure, in rows × attributes.
_MAX_TRANSITION_DEVIANCE_STATES = 500_000


def estimate_parameters(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> Estimate:
    model, encoded = stack_occasions(model, encoded)
    sampler = select_sampler(model)
    if sampler is Sampler.CLASS_GIBBS:
        gibbs_chains = initialize_class_chains(model, encoded, options, progress)
        chains: list[Chain] = list(gibbs_chains)
        schedule = _build_class_schedule(model, encoded)
        if supports_marginal_hmc(model, encoded):
            schedule = _build_class_schedule(model, encoded, _HMC_ITERATION_COST_RATIO)
            chains = list(create_marginal_chains(model, encoded, gibbs_chains))
        run = run_initialized_chains(chains, options, progress, schedule)
        estimate = run.to_estimate(model)
    elif sampler is Sampler.PARTIAL_MASTERY_HMC:
        estimate = sample_partial_mastery(model, encoded, options, progress)
    elif sampler is Sampler.TRANSITION_HMC:
        estimate = sample_transitions(model, encoded, options, progress)
    else:
        estimate = _run_person_chains(_PERSON_CHAIN_TYPES[sampler], model, encoded, options, progress)
    return add_deviance(model, encoded, options, progress, estimate)


def add_deviance(
    model: Model,
    encoded: EncodedResponses,
    options: FitOptions,
    progress: ProgressCallback,
    estimate: Estimate,
) -> Estimate:
    """Adds the marginal deviance at `estimate.point` and, where it is sampled, its standard error.

    For the transition structure it also adds the students' posterior, which no engine's chains record.
    """
    model, encoded = stack_occasions(model, encoded)
    if model.has_exact_likelihood:
        return estimate._replace(deviance=compute_deviance(model, estimate.point, encoded))
    if model.covariates:
        return estimate._replace(deviance=compute_covariate_deviance(model, estimate.point, encoded))
    estimate_log_likelihood: Callable[..., tuple[np.ndarray, np.ndarray]] = estimate_marginal_log_likelihood
    if model.has_partial_mastery:
        if len(encoded.responses) > _MAX_PARTIAL_MASTERY_DEVIANCE_ROWS:
            return estimate
        estimate_log_likelihood = partial_mastery_likelihood.estimate_marginal_log_likelihood
    elif isinstance(model.structure, TransitionStructure) and estimate.draws is not None:
        progress("Diagnosing the students", 0)
        draws = estimate.draws.pool_chains()
        estimate = estimate._replace(
            posterior=compute_person_posterior(model, draws, encoded, options.seed, options.threads)
        )
        if len(encoded.responses) * len(model.attributes) > _MAX_TRANSITION_DEVIANCE_STATES:
            return estimate
        estimate_log_likelihood = transition_likelihood.estimate_marginal_log_likelihood
    log_likelihood, standard_error = estimate_log_likelihood(
        model, estimate.point, encoded, options.seed, progress, options.threads
    )
    statistics = {**estimate.statistics, "deviance_error": 2 * float(np.linalg.norm(standard_error))}
    return estimate._replace(deviance=-2 * float(log_likelihood.sum()), statistics=statistics)


def sample_initial_parameters(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> list[Parameters]:
    """Initial values for each chain of another engine, from pilot runs of the class sampler."""
    chains = initialize_class_chains(model, encoded, options, progress)
    return [chain.advance(1, 1).parameters.select(0) for chain in chains]


def initialize_class_chains(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> list[ClassGibbsChain]:
    """The chains whose pilot runs did not end in an inferior local mode."""
    create_chain = create_class_chain_factory(model, encoded)
    return select_initial_chains(create_chain, options, progress, _build_class_schedule(model, encoded))


def _run_person_chains(
    chain_type: type[PersonChain],
    model: Model,
    encoded: EncodedResponses,
    options: FitOptions,
    progress: ProgressCallback,
) -> Estimate:
    sorted_responses, source_rows = sort_by_group(encoded)
    create_chain = partial(chain_type, build_person_chain_data(model, sorted_responses))
    schedule = _build_person_schedule(model, encoded)
    has_cheap_likelihood = (
        model.has_exact_student_likelihood and len(model.classes.profiles) <= MAX_PILOT_PROFILES
    )
    if has_cheap_likelihood and len(encoded.responses) >= _MIN_PILOT_ROWS:
        chains = select_initial_chains(create_chain, options, progress, schedule)
        run = run_initialized_chains(chains, options, progress, schedule)
    else:
        run = run_chains(create_chain, options, progress, schedule)
    estimate = run.to_estimate(model)
    if not chain_type.samples_attributes:
        return estimate
    posterior = summarize_accumulators(model, sorted_responses, [chain.accumulator for chain in run.chains])
    return estimate._replace(posterior=gather_posterior_rows([posterior], np.argsort(source_rows)))


def _build_class_schedule(model: Model, encoded: EncodedResponses, cost_ratio: float = 1) -> RunSchedule:
    """`max_iterations` takes about 60 seconds of one core for each chain."""
    iteration_seconds = cost_ratio * estimate_class_iteration_seconds(model, encoded)
    max_iterations = int(np.clip(60 / iteration_seconds, 4_000, 100_000))
    return RunSchedule(warmup=300, initial_iterations=1_000, max_iterations=max_iterations)


def _build_person_schedule(model: Model, encoded: EncodedResponses) -> RunSchedule:
    """`max_iterations` takes about 30 seconds of one core for each chain."""
    observation_count = np.count_nonzero(encoded.responses != MISSING)
    iteration_nanoseconds = 20 * (observation_count + len(encoded.responses) * len(model.attributes))
    max_iterations = int(np.clip(30e9 / iteration_nanoseconds, 4_000, 40_000))
    return RunSchedule(warmup=300, initial_iterations=2_400, max_iterations=max_iterations)
