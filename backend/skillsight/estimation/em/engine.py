"""The EM engine: a multi-start search, iteration to convergence, and correction of label switching."""

import numpy as np

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.em.conversion import extract_parameters
from skillsight.estimation.em.covariates import CovariateRun, remove_covariates
from skillsight.estimation.em.initial_values import create_warm_run
from skillsight.estimation.em.label_switching import find_reversed_attributes, flip_attribute
from skillsight.estimation.em.multistart import MultistartResult, run_multistart
from skillsight.estimation.em.problem import EMProblem
from skillsight.estimation.em.run import EMRun
from skillsight.estimation.estimate import Estimate
from skillsight.inference.covariates import compute_covariate_deviance
from skillsight.model import Model, Parameters
from skillsight.model.stacking import stack_occasions
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

DEFAULT_MAX_ITERATIONS = 5000
# The tolerance of `EMRun.has_converged`. Beyond _TOLERANCE_ROW_COUNT rows, it grows in proportion.
_TOLERANCE = 1e-4
_TOLERANCE_ROW_COUNT = 3000
# With more than three times this many distinct rows, the multi-start search runs on a subsample.
_SUBSAMPLE_SIZE = 5000
# The largest decrease in the objective that is accepted to correct a reversed attribute.
_MAX_FLIP_LOSS = 0.01


def estimate_parameters(
    model: Model,
    encoded: EncodedResponses,
    options: FitOptions,
    progress: ProgressCallback,
    start: Parameters | None = None,
) -> Estimate:
    """With `start`, a single run from those parameters replaces the multi-start search."""
    model, encoded = stack_occasions(model, encoded)
    problem = EMProblem(model, encoded, options.threads)
    workspaces = problem.allocate_workspaces()
    max_iterations = max(options.iterations or DEFAULT_MAX_ITERATIONS, 2)
    tolerance = _TOLERANCE * max(1, len(encoded.responses) / _TOLERANCE_ROW_COUNT)

    def finish_run(run: EMRun) -> EMRun:
        run.iterate_with_progress(max_iterations, tolerance, workspaces, progress, "Finishing the best start")
        return run

    if model.covariates:
        # The search for the best optimum is of the nested model, whose iterations are much cheaper.
        start_count = 1
        if start is None:
            nested_estimate = estimate_parameters(remove_covariates(model), encoded, options, progress)
            start = nested_estimate.point
            start_count = int(nested_estimate.statistics["starts"] or 1)
        run = CovariateRun(problem, encoded, start)
        run.iterate_with_progress(max_iterations, tolerance, workspaces, progress, "Fitting the covariates")
        point = run.extract_point()
        deviance = compute_covariate_deviance(model, point, encoded)
        return _build_estimate(run, point, deviance, tolerance, start_count)
    if start is None:
        candidates, start_count = _search_optima(problem, encoded, options, max_iterations, progress)
    else:
        candidates = [create_warm_run(problem, start)]
        start_count = 1
    best_run = max(map(finish_run, candidates), key=lambda run: run.objective)
    if not model.monotone:
        for attribute in find_reversed_attributes(best_run):
            flipped_run = finish_run(flip_attribute(best_run, attribute))
            if flipped_run.objective > best_run.objective - _MAX_FLIP_LOSS:
                best_run = flipped_run

    return _build_estimate(best_run, extract_parameters(best_run), best_run.deviance, tolerance, start_count)


def _build_estimate(
    run: EMRun, point: Parameters, deviance: float, tolerance: float, start_count: int
) -> Estimate:
    has_converged = run.has_converged(tolerance)
    limit_notice = (
        f"EM stopped at its limit of {run.iteration_count:,} passes before it had converged. "
        "Raise iterations to go on."
    )
    return Estimate(
        point,
        deviance,
        has_converged,
        statistics={"passes": run.iteration_count, "starts": start_count},
        notices=() if has_converged else (limit_notice,),
    )


def _search_optima(
    problem: EMProblem,
    encoded: EncodedResponses,
    options: FitOptions,
    max_iterations: int,
    progress: ProgressCallback,
) -> MultistartResult:
    """The runs on `problem` to finish: the best run, or all retained runs of a search on a subsample."""
    if problem.distinct_row_count <= 3 * _SUBSAMPLE_SIZE:
        best_runs, start_count = run_multistart(
            problem, options.starts, max_iterations, options.seed, progress
        )
        return MultistartResult(best_runs[:1], start_count)
    rng = np.random.default_rng(options.seed)
    rows = np.sort(rng.choice(len(encoded.responses), _SUBSAMPLE_SIZE, replace=False))
    subproblem = EMProblem(problem.model, encoded.take(rows), options.threads)
    best_runs, start_count = run_multistart(
        subproblem, options.starts, max_iterations, options.seed, progress
    )
    return MultistartResult(
        [create_warm_run(problem, extract_parameters(run)) for run in best_runs], start_count
    )
