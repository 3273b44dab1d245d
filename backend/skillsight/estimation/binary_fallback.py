"""Replaces the default fit by EM with binary skills, if the sample is large and both diagnoses agree.

With binary skills the temperature is at its lower bound, where the sampler is slowest. A low value is
insufficient, because EM is overconfident on noisy data or a misspecified Q-matrix.
"""

import numpy as np

from skillsight import inference
from skillsight.data import MISSING, Dataset
from skillsight.estimation.cost import estimate_cost
from skillsight.estimation.estimate import Estimate
from skillsight.estimation.plan import FitPlan, plan_fit
from skillsight.model import Parameters
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback

# The minimum median response count per item, as for EM with a named model.
_MIN_ITEM_RESPONSES = 500
_MAX_PROFILES = 2**12
_MAX_MEDIAN_TEMPERATURE = 0.3
# The maximum increase in the Brier score, if the pilot's probabilities are calibrated.
_MAX_MEAN_SQUARED_DIFFERENCE = 0.004
_COMPARED_ROW_COUNT = 1_000
# Setting any of these options disables the fallback.
_OVERRIDING_OPTIONS = {"partial_mastery", "engine", "chains", "iterations", "warmup", "priors"}
_FALLBACK_REASON = (
    "Skillsight chose a flexible rule and EM; partial mastery is off, because a trial run found no sign of "
    "degrees in these answers, and gave nearly the same diagnosis."
)


def fit_binary_fallback(
    data: Dataset, requested_options: FitOptions, plan: FitPlan, memory_limit: int, progress: ProgressCallback
) -> tuple[FitPlan, Estimate] | None:
    """The EM plan and estimate that replace `plan`, or None if the fallback does not apply."""
    if not _is_eligible(requested_options, plan):
        return None
    # The engines are imported on demand, so that the web process never imports numba.
    from skillsight.estimation import em
    from skillsight.estimation.mcmc.partial_mastery.sampler import sample_pilot_draws

    pilot_draws = sample_pilot_draws(plan.model, plan.encoded, plan.options, progress)
    if np.median(pilot_draws.temperature) > _MAX_MEDIAN_TEMPERATURE:
        return None
    binary_plan = plan_fit(data, requested_options.replace(partial_mastery=False, engine="em"))
    if estimate_cost(binary_plan).bytes > memory_limit:
        return None
    estimate = em.estimate_parameters(binary_plan.model, binary_plan.encoded, binary_plan.options, progress)
    binary_mastery = _compute_sample_mastery(binary_plan, estimate.point.map(lambda array: array[None]))
    differences = binary_mastery - _compute_sample_mastery(plan, pilot_draws)
    if not estimate.converged or np.mean(differences**2) > _MAX_MEAN_SQUARED_DIFFERENCE:
        return None
    return binary_plan._replace(reason=_FALLBACK_REASON), estimate


def _is_eligible(requested_options: FitOptions, plan: FitPlan) -> bool:
    overrides = requested_options.model_dump(include=_OVERRIDING_OPTIONS, exclude_defaults=True)
    if overrides or not plan.model.has_partial_mastery:
        return False
    response_counts = np.count_nonzero(plan.encoded.responses != MISSING, axis=0)
    return bool(
        np.median(response_counts) >= _MIN_ITEM_RESPONSES
        and plan.model.attributes.enumerate_profiles(_MAX_PROFILES) is not None
    )


def _compute_sample_mastery(plan: FitPlan, draws: Parameters) -> np.ndarray:
    """[row, attribute] for a random sample of the rows, which depends only on their count."""
    rows = np.random.default_rng(0).permutation(len(plan.encoded.responses))[:_COMPARED_ROW_COUNT]
    posterior = inference.compute_person_posterior(
        plan.model, draws, plan.encoded.take(rows), seed=0, threads=plan.options.threads
    )
    return posterior.reported_quantities[:, : len(plan.model.attributes)]
