"""Samples the parameters of the partial-mastery model from its calibration rows."""

from skillsight.data.encoding import EncodedResponses
from skillsight.estimation.chains.runner import run_with_restarts
from skillsight.estimation.estimate import Estimate
from skillsight.estimation.mcmc.partial_mastery.tuning import ChainTuner
from skillsight.estimation.mcmc.partial_mastery.workload import plan_run, select_calibration_rows
from skillsight.model import Model, Parameters
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback


def sample_partial_mastery(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> Estimate:
    calibration_data = encoded.take(select_calibration_rows(model, encoded))
    calibration_count = len(calibration_data.responses)
    estimate = _run_tuned_chains(model, calibration_data, options, progress)
    if calibration_count < len(encoded.responses):
        notice = (
            f"The questions and skills were calibrated on a random sample of {calibration_count:,} of the "
            f"{len(encoded.responses):,} students. Every student was diagnosed, and the intervals allow for "
            "the sample's size."
        )
        estimate = estimate._replace(
            statistics={**estimate.statistics, "calibration_students": calibration_count},
            notices=(*estimate.notices, notice),
        )
    return estimate


def sample_pilot_draws(
    model: Model, encoded: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> Parameters:
    """Approximate posterior draws [draw] at a fraction of the cost of a fit. They ignore `options.seed`."""
    calibration_data = encoded.take(select_calibration_rows(model, encoded))
    return ChainTuner(model, calibration_data, options).sample_pilot_draws(progress)


def _run_tuned_chains(
    model: Model, calibration_data: EncodedResponses, options: FitOptions, progress: ProgressCallback
) -> Estimate:
    """A nonstationary adaptive run restarts from the chain with the highest marginal likelihood."""
    tuner = ChainTuner(model, calibration_data, options)
    chains = tuner.create_chains(progress)
    schedule = plan_run(model, calibration_data)
    run = run_with_restarts(
        chains, options, progress, schedule, lambda _: tuner.restart_from_best(chains, candidates=chains)
    )
    return run.to_estimate(model)
