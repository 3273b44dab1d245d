"""Runs a fit's chains in JAGS."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import batched, cycle

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation import mcmc
from skillsight.estimation.chains import RunSchedule, run_initialized_chains
from skillsight.estimation.chains.pilot_runs import MAX_PILOT_PROFILES
from skillsight.estimation.chains.runner import spawn_generators
from skillsight.estimation.estimate import Estimate
from skillsight.estimation.jags.chain import JagsChain, start_jags_process
from skillsight.estimation.jags.initial_values import sample_initial_values
from skillsight.estimation.jags.program import build_program
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback
from skillsight.resources import get_cpu_count

_SCHEDULE = RunSchedule(warmup=500, initial_iterations=1_000, max_iterations=20_000)


def estimate_parameters(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> Estimate:
    # Where the classes determine the likelihood, the deviance and PPP are cheaper to compute from the draws.
    class_model, stacked_responses = stack_occasions(model, encoded)
    has_class_likelihood = class_model.has_exact_likelihood and not model.q.testlets
    program = build_program(model, encoded, include_fit_statistics=not has_class_likelihood)
    centers: Sequence[Parameters | None] = [None]
    if has_class_likelihood and len(class_model.classes.profiles) <= MAX_PILOT_PROFILES:
        # JAGS can take hours to escape a local mode, so the native sampler finds the initial values.
        centers = mcmc.sample_initial_parameters(class_model, stacked_responses, options, progress)
    initial_values = [
        sample_initial_values(model, encoded, rng, center)
        for rng, center in zip(spawn_generators(options), cycle(centers))
    ]
    chains: list[JagsChain] = []

    def report_compilation() -> None:
        progress("Compiling the JAGS model", len(chains) / len(initial_values))

    with ExitStack() as processes:
        for batch in batched(initial_values, options.threads or get_cpu_count(), strict=False):
            connections = [processes.enter_context(start_jags_process()) for _ in batch]
            compiling_chains = [
                JagsChain(model, program, values, connection)
                for values, connection in zip(batch, connections, strict=True)
            ]
            for chain in compiling_chains:
                chain.wait_until_compiled(report_compilation)
                chains.append(chain)
        estimate = run_initialized_chains(chains, options, progress, _SCHEDULE).to_estimate(model)
    return mcmc.add_deviance(model, encoded, options, progress, estimate)
