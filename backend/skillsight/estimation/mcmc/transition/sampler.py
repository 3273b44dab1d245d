"""Tunes and runs the chains of the transition structure."""

from operator import methodcaller
from statistics import geometric_mean

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains import ChainDraws, ChainRun
from skillsight.estimation.chains.convergence import compute_rhat_and_ess
from skillsight.estimation.chains.draws import combine_draws
from skillsight.estimation.chains.runner import run_with_restarts, spawn_generators
from skillsight.estimation.estimate import Estimate
from skillsight.estimation.mcmc.transition import hmc, workload
from skillsight.estimation.mcmc.transition.chain import ChainData, GibbsItemChain, TransitionChain
from skillsight.inference.transition.marginal_likelihood import estimate_marginal_log_likelihood
from skillsight.model import Model, Parameters
from skillsight.numerics.parallel import map_in_threads
from skillsight.numerics.simd_float32 import LANE_COUNT
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

# The iterations and the trajectory length of each window, after which the mass matrix is estimated again.
_SEARCH_WINDOWS = ((10, 1.5), (15, 3.0), (45, 6.0))
_FINAL_WINDOW_LENGTH = 30
# The initial adaptation count, which damps step size updates during the warm-up.
_POOLED_ADAPTATION_COUNT = 30
# With fewer students, a chain mixes between modes without a search.
_MIN_SEARCH_STUDENTS = 100
# A short window's R-hat exceeds this only if the chains are in different modes.
_SEPARATION_RHAT = 1.4
_INITIAL_STEP_SIZE = 0.2


def sample_transitions(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> Estimate:
    calibration_data = workload.select_calibration_students(model, encoded)
    estimate = _run_tuned_chains(ChainData(model, calibration_data), options, progress)
    calibration_count, student_count = (int(rows.student.max()) + 1 for rows in (calibration_data, encoded))
    if calibration_count == student_count:
        return estimate
    notice = (
        f"The questions and the rates of change were calibrated on a random sample of {calibration_count:,} "
        f"of the {student_count:,} students. Every student was diagnosed, and the intervals allow for the "
        "sample's size."
    )
    return estimate._replace(
        statistics={**estimate.statistics, "calibration_students": calibration_count},
        notices=(*estimate.notices, notice),
    )


def _create_tuned_chains(
    data: ChainData, options: FitOptions, progress: ProgressCallback
) -> list[TransitionChain]:
    """The chains share a mass matrix, and continue adapting their step sizes until `end_warmup`."""
    chain_type = TransitionChain if data.prior.has_items else GibbsItemChain
    chains = [chain_type(data, rng) for rng in spawn_generators(options)]
    student_count = int(data.layout.is_student.sum())
    initial_information = np.full(len(chains[0].hmc.position), 10.0)
    initial_information[: data.prior.size] = 20 + student_count
    for chain in chains:
        chain.hmc.scale[:] = _compute_scale(data, initial_information)
        chain.hmc.tuning[hmc.STEP_SIZE] = _INITIAL_STEP_SIZE

    for index, window in enumerate(_SEARCH_WINDOWS):
        progress("Tuning the sampler", index / (len(_SEARCH_WINDOWS) + 1))
        draws = _run_window(data, chains, options, *window)
    parameters = combine_draws(draws, np.stack).parameters
    if student_count >= _MIN_SEARCH_STUDENTS and len(chains) > 1:
        rhat, _ = compute_rhat_and_ess(parameters.coefficients)
        if (rhat > _SEPARATION_RHAT).any():
            _select_mode(data, chains, options, parameters)
    _finish_tuning(data, chains, options)
    return chains


def _run_tuned_chains(data: ChainData, options: FitOptions, progress: ProgressCallback) -> Estimate:
    """A nonstationary adaptive run restarts from the chain with the highest marginal likelihood."""
    chains = _create_tuned_chains(data, options, progress)
    schedule = workload.plan_run(data.model, data.encoded)

    def restart_chains(run: ChainRun[TransitionChain]) -> None:
        _select_mode(data, chains, options, run.draws.parameters)
        _finish_tuning(data, chains, options)

    return run_with_restarts(chains, options, progress, schedule, restart_chains).to_estimate(data.model)


def _select_mode(
    data: ChainData, chains: list[TransitionChain], options: FitOptions, draws: Parameters
) -> None:
    """Copies to all `chains` the state of the chain whose recent `draws` have the highest likelihood."""
    recent_draws = draws.map(lambda array: array[:, array.shape[1] // 2 :])
    parameter_means = recent_draws.map(lambda array: array.mean(1))
    log_likelihoods = [
        estimate_marginal_log_likelihood(
            data.model, parameter_means.select(index), data.encoded, 0, threads=options.threads
        )[0].sum()
        for index in range(len(chains))
    ]
    for chain in chains:
        chain.copy_state(chains[np.argmax(log_likelihoods)])


def _finish_tuning(data: ChainData, chains: list[TransitionChain], options: FitOptions) -> None:
    trajectory_length = workload.compute_trajectory_length(int(data.layout.is_student.sum()))
    _run_window(data, chains, options, _FINAL_WINDOW_LENGTH, trajectory_length)
    _restart_adaptation(chains, trajectory_length, _POOLED_ADAPTATION_COUNT)


def _run_window(
    data: ChainData,
    chains: list[TransitionChain],
    options: FitOptions,
    iteration_count: int,
    trajectory_length: float,
) -> list[ChainDraws]:
    """Adapts the step size, and then estimates the mass matrix again."""
    _restart_adaptation(chains, trajectory_length, 1)
    draws = list(map_in_threads(methodcaller("advance", iteration_count, 1), chains, options.threads))
    information = np.mean([chain.hmc.gradient_squares for chain in chains], axis=0) / iteration_count
    for chain in chains:
        chain.hmc.scale[:] = _compute_scale(data, information)
    return draws


def _compute_scale(data: ChainData, information: np.ndarray) -> np.ndarray:
    """`HMCState.scale` from the mean squared gradient [coordinate], which the students' effects pool."""
    prior = data.prior
    is_student = data.layout.is_student[:, None]
    effect_information = information[prior.size :].reshape(len(is_student), -1, LANE_COUNT)
    pooled_information = (effect_information * is_student).sum((0, 2)) / is_student.sum()
    prior_information = np.repeat(prior.effects["sd"] ** -2, prior.effects["size"])
    parameter_scale = np.zeros(prior.size)
    unpadded_slice = slice(len(prior_information))
    parameter_scale[unpadded_slice] = np.maximum(information[unpadded_slice], prior_information / 2) ** -0.5
    return np.concatenate(
        [parameter_scale, (is_student / np.sqrt(pooled_information.clip(min=1))[:, None]).ravel()]
    )


def _restart_adaptation(
    chains: list[TransitionChain], trajectory_length: float, adaptation_count: int
) -> None:
    step_size = geometric_mean(chain.hmc.tuning[hmc.STEP_SIZE] for chain in chains)
    for chain in chains:
        chain.hmc.gradient_squares[:] = 0
        chain.hmc.tuning[hmc.STEP_SIZE] = step_size
        chain.hmc.tuning[hmc.TRAJECTORY_LENGTH] = trajectory_length
        chain.hmc.tuning[hmc.ADAPTATION_COUNT] = adaptation_count
