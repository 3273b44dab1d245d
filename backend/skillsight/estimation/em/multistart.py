"""Multi-start search. It restarts until the runs repeat their optima or the iteration budget is spent."""

import threading
from functools import partial
from typing import NamedTuple

import numpy as np

from skillsight.estimation.em.conversion import extract_parameters
from skillsight.estimation.em.float32_e_step import MIN_CLASS_SIZE
from skillsight.estimation.em.initial_values import RunFactory, create_warm_run
from skillsight.estimation.em.problem import EMProblem
from skillsight.estimation.em.run import EMRun
from skillsight.numerics.parallel import map_in_threads
from skillsight.progress import ProgressCallback

# Every restart runs to the coarse tolerance, and to the fine tolerance if within _REFINE_THRESHOLD.
_COARSE_TOLERANCE = 0.1
_FINE_TOLERANCE = 2e-3
# Thresholds on the difference in the objective.
_SAME_OPTIMUM_THRESHOLD = 0.25
_REFINE_THRESHOLD = 4.0
_RETAIN_THRESHOLD = 12.0

_MAX_RETAINED_RUNS = 3
_MIN_AGREEING_RUNS = 5
_MIN_AGREEING_PROPORTION = 0.75
_BATCH_SIZE = 4
_MAX_ITERATIONS_PER_START = 300
_MIN_ITERATION_SECONDS_FOR_THREADS = 2e-4
# A problem with costlier iterations has smaller batches, and stops once restarts find no new optimum.
_MIN_LARGE_ITERATION_SECONDS = 1e-3
_LARGE_BATCH_SIZE = 2
_LARGE_MAX_SINGLETON_PROPORTION = 0.2
# This includes two perturbations of the best optimum.
_LARGE_MIN_RUNS_FOR_SINGLETON_RULE = 13
# The same rule for other problems, whose restarts are cheap and whose optima differ more.
_MAX_SINGLETON_PROPORTION = 0.1
_MIN_RUNS_FOR_SINGLETON_RULE = 25


class MultistartResult(NamedTuple):
    """`best_runs` are at distinct optima, in descending order of the objective."""

    best_runs: list[EMRun]
    start_count: int


class _ThreadWorkspaces(threading.local):
    def __init__(self, problem: EMProblem) -> None:
        self.workspaces = problem.allocate_workspaces()


def run_multistart(
    problem: EMProblem, start_count: int | None, max_iterations: int, seed: int, progress: ProgressCallback
) -> MultistartResult:
    """With `start_count` None, the number of starts is adaptive."""
    factory = RunFactory(problem)
    thread_state = _ThreadWorkspaces(problem)
    max_iterations = min(max_iterations, _MAX_ITERATIONS_PER_START)

    def run_restart(best_run: EMRun, start_index: int) -> EMRun:
        rng = np.random.default_rng([seed, start_index])
        # Good optima are clustered, so after two batches every third start perturbs the best one.
        is_perturbation = start_index > 2 * _BATCH_SIZE and start_index % 3 == 0
        run = (
            factory.create_perturbed_run(best_run, rng) if is_perturbation else factory.create_random_run(rng)
        )
        run.iterate(max_iterations, _COARSE_TOLERANCE, thread_state.workspaces)
        objective_gap = best_run.objective - run.objective
        if objective_gap < _REFINE_THRESHOLD and not 0 <= objective_gap < _SAME_OPTIMUM_THRESHOLD:
            run.iterate(max_iterations, _FINE_TOLERANCE, thread_state.workspaces)
        return run

    first_run = factory.create_default_run()
    first_run.iterate_with_progress(
        max_iterations, _FINE_TOLERANCE, thread_state.workspaces, progress, "Fitting"
    )
    best_runs = [first_run]
    objectives = [first_run.objective]
    total_iterations = first_run.iteration_count
    iteration_budget = 2400 * min(1, 1e-4 / problem.iteration_seconds) ** 0.6
    # With several shards, the E-step already uses the threads.
    is_parallel = problem.iteration_seconds > _MIN_ITERATION_SECONDS_FOR_THREADS and len(problem.shards) == 1
    thread_count = problem.thread_count if is_parallel else 1
    is_large = problem.iteration_seconds > _MIN_LARGE_ITERATION_SECONDS
    batch_size = _LARGE_BATCH_SIZE if is_large and not start_count else _BATCH_SIZE

    while len(objectives) != start_count:
        batch = range(len(objectives), len(objectives) + batch_size)
        if start_count:
            batch = batch[: start_count - len(objectives)]
            progress_fraction = len(objectives) / start_count
        elif len(objectives) > 1 and (
            total_iterations > iteration_budget or _should_stop(objectives, is_large)
        ):
            break
        else:
            progress_fraction = min(total_iterations / iteration_budget, 1.0)
        progress("Trying other starts", progress_fraction)
        # A batch depends only on earlier batches, so the result is independent of thread_count.
        for run in list(map_in_threads(partial(run_restart, best_runs[0]), batch, thread_count)):
            objectives.append(run.objective)
            total_iterations += run.iteration_count
            best_runs = _select_distinct_runs([*best_runs, run])
    if problem.uses_float32 and not start_count and _has_empty_class(best_runs[0]):
        # The float32 E-step skips an empty class for good, and a warm start makes every proportion positive.
        warm_run = create_warm_run(problem, extract_parameters(best_runs[0]))
        warm_run.iterate_with_progress(
            max_iterations, _FINE_TOLERANCE, thread_state.workspaces, progress, "Trying other starts"
        )
        best_runs = _select_distinct_runs([*best_runs, warm_run])
    return MultistartResult(best_runs, len(objectives))


def _has_empty_class(run: EMRun) -> bool:
    proportions = run.copy_best_parameters().class_proportions
    return bool(proportions.max(0).min() * run.problem.distinct_row_count <= MIN_CLASS_SIZE)


def _should_stop(objectives: list[float], is_large: bool) -> bool:
    if is_large:
        return max(objectives) - min(objectives) < _SAME_OPTIMUM_THRESHOLD or (
            len(objectives) >= _LARGE_MIN_RUNS_FOR_SINGLETON_RULE
            and _has_repeated_optima(objectives, _LARGE_MAX_SINGLETON_PROPORTION)
        )
    return _has_dominant_optimum(objectives) or (
        len(objectives) >= _MIN_RUNS_FOR_SINGLETON_RULE
        and _has_repeated_optima(objectives, _MAX_SINGLETON_PROPORTION)
    )


def _has_dominant_optimum(objectives: list[float]) -> bool:
    """Whether most runs reached the best optimum."""
    min_objective = max(objectives) - _SAME_OPTIMUM_THRESHOLD
    agreeing_count = sum(objective > min_objective for objective in objectives)
    return agreeing_count >= max(_MIN_AGREEING_RUNS, _MIN_AGREEING_PROPORTION * len(objectives))


def _has_repeated_optima(objectives: list[float], max_singleton_proportion: float) -> bool:
    """Whether the best optimum was reached twice, and few others only once.

    The proportion of such singletons estimates the probability that a further run finds a new optimum
    (Good, 1953).
    """
    is_same = np.abs(np.subtract.outer(objectives, objectives)) < _SAME_OPTIMUM_THRESHOLD
    is_singleton = is_same.sum(1) == 1
    return not is_singleton[np.argmax(objectives)] and is_singleton.mean() <= max_singleton_proportion


def _select_distinct_runs(runs: list[EMRun]) -> list[EMRun]:
    """The best runs at distinct optima, in descending order of the objective."""
    best_run, *other_runs = sorted(runs, key=lambda run: -run.objective)
    min_objective = best_run.objective - _RETAIN_THRESHOLD
    selected_runs = [best_run]
    for run in other_runs:
        if min_objective < run.objective < selected_runs[-1].objective - _SAME_OPTIMUM_THRESHOLD:
            selected_runs.append(run)
    return selected_runs[:_MAX_RETAINED_RUNS]
