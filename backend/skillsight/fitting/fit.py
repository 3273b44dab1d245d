"""Fits a model, or validates a fit and estimates its cost without running it."""

import time
from functools import cache
from importlib import import_module
from typing import Unpack

from skillsight.data import Dataset
from skillsight.errors import InputError
from skillsight.estimation.binary_fallback import fit_binary_fallback
from skillsight.estimation.cost import FitCost, estimate_cost
from skillsight.estimation.memory import require_memory
from skillsight.estimation.plan import plan_fit
from skillsight.keywords import FitKeywords
from skillsight.options import FitOptions
from skillsight.progress import ProgressCallback, ignore_progress
from skillsight.resources import get_memory_limit
from skillsight.results.calibrated_model import CalibratedModel
from skillsight.results.linking import link_options
from skillsight.results.result import Result
from skillsight.signatures import document_keywords

# Reading the cgroup files takes a quarter of the time of a small fit.
_get_cached_memory_limit = cache(get_memory_limit)


@document_keywords(FitKeywords, FitOptions)
def fit(
    data: Dataset,
    *,
    link_to: Result | CalibratedModel | None = None,
    progress: ProgressCallback = ignore_progress,
    **options: Unpack[FitKeywords],
) -> Result:
    """Fits a model to the dataset that `load` returned.

    `link_to` is an earlier fit or calibration, at whose estimates the items of the same names are fixed.
    `progress` is called with the stage and its completed fraction. The options are those of `FitOptions`.
    """
    start_time = time.perf_counter()
    requested_options = FitOptions.from_values(**options)
    if link_to is not None:
        reference_calibration = link_to.calibration if isinstance(link_to, Result) else link_to
        if not isinstance(reference_calibration, CalibratedModel):
            raise InputError("link_to takes the result of an earlier fit, or a Calibration.")
        requested_options = link_options(requested_options, data.q, reference_calibration)
    plan = plan_fit(data, requested_options)
    memory_limit = _get_cached_memory_limit()
    require_memory(data, plan, memory_limit)
    if fallback_result := fit_binary_fallback(data, requested_options, plan, memory_limit, progress):
        plan, estimate = fallback_result
    else:
        # The engine is imported on demand, so that the web process never imports numba.
        engine = import_module(f"skillsight.estimation.{plan.options.engine}.engine")
        estimate = engine.estimate_parameters(plan.model, plan.encoded, plan.options, progress)
    elapsed_seconds = time.perf_counter() - start_time
    return Result(data, plan.encoded, plan.model, plan.options, estimate, elapsed_seconds, plan.reason)


def check_fit(data: Dataset, options: FitOptions, memory_limit: int | None = None) -> FitCost:
    """Returns the fit's estimated cost, or raises the InputError that the fit would raise.

    `memory_limit` is in bytes. It has no default, because the fit may run on another machine.
    """
    plan = plan_fit(data, options)
    if memory_limit is not None:
        require_memory(data, plan, memory_limit)
    return estimate_cost(plan)
