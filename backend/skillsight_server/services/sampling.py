"""The MCMC outputs of a stored fit: draws, convergence diagnostics, WAIC and LOO, and the JAGS model."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from skillsight.errors import InputError
from skillsight.estimation.jags.files import build_index_table, generate_model_code
from skillsight.exports.mcmc_outputs import build_jags_files
from skillsight.results.draws import NamedDraws, TraceDiagnostics
from skillsight.serialization.jsonable import ColumnTable, to_jsonable
from skillsight_server.errors import NotFound
from skillsight_server.models import Fit, Job, User
from skillsight_server.queue import enqueueing
from skillsight_server.services import results
from skillsight_server.services.delegation import delegate_read
from skillsight_server.services.results import StoredResultReader

PREDICTIVE_KEY = "predictive"
# The cost of WAIC and LOO per (student, occasion, skill). If the profiles cannot be enumerated, each
# draw's likelihood is estimated by simulation.
ENUMERATED_SECONDS_PER_CELL = 2e-4
SIMULATED_SECONDS_PER_CELL = 0.02


class Parameter(BaseModel):
    """R-hat and ESS are null where the draws are too few, or all the same."""

    number: int
    name: str
    mean: float
    sd: float
    quantiles: dict[str, float]
    rhat: float | None
    ess: float | None
    tail_ess: float | None
    converged: bool


class JagsSource(NamedTuple):
    code: str
    key: ColumnTable


@lru_cache(maxsize=3)
def _get_result_cache(result_id: str) -> dict[str, Any]:
    """Return the in-process cache of a stored result, which is immutable. It must hold no student data."""
    return {}


def is_sampled(reader: StoredResultReader) -> bool:
    return reader.summary["engine"] != "em" and not reader.metadata["scored"]


def load_draws(reader: StoredResultReader) -> NamedDraws:
    if "draws" not in (cache := _get_result_cache(reader.id)):
        cache["draws"] = results.load_result(reader).draws
    return cache["draws"]


@delegate_read
def generate_jags_source(reader: StoredResultReader) -> JagsSource:
    if "jags" not in (cache := _get_result_cache(reader.id)):
        result = results.load_result(reader)
        cache["jags"] = JagsSource(
            generate_model_code(result.model, result.encoded, result.options), build_index_table(result.model)
        )
    return cache["jags"]


def generate_jags_files(reader: StoredResultReader) -> dict[str, bytes]:
    result = results.load_result(reader)
    return build_jags_files(result.model, result.jags_files())


@delegate_read
def compute_trace_series(reader: StoredResultReader, index: int) -> dict[str, Any]:
    """Return the `TraceDiagnostics` of the parameter at `index` as JSON, with None for NaN."""
    diagnostics = load_draws(reader).portrait(index)
    return {
        "draws": to_jsonable(diagnostics.draws),
        "grid": to_jsonable(diagnostics.grid),
        "density": to_jsonable(diagnostics.density),
        "autocorrelation": to_jsonable(diagnostics.autocorrelation),
    }


def compute_trace_diagnostics(reader: StoredResultReader, index: int) -> TraceDiagnostics:
    series = compute_trace_series(reader, index)
    return TraceDiagnostics(
        draws=np.array(series["draws"], float),
        grid=np.array(series["grid"], float),
        density=np.array(series["density"], float),
        autocorrelation=np.array(series["autocorrelation"], float),
    )


@delegate_read
def summarize_parameters(reader: StoredResultReader) -> list[Parameter]:
    """Return the parameters, least converged first. `number` is the 1-based position in the model."""
    draws = load_draws(reader)
    summary = draws.summary
    length_factors = draws.required_length_factors
    return [
        Parameter(
            number=index + 1,
            name=summary["parameter"][index],
            quantiles={header: column[index] for header, column in summary.items() if header.endswith("%")},
            converged=length_factors[index] < 1,
            mean=summary["mean"][index],
            sd=summary["sd"][index],
            rhat=summary["rhat"][index],
            ess=summary["ess"][index],
            tail_ess=summary["tail_ess"][index],
        )
        for index in sorted(range(len(length_factors)), key=lambda index: -length_factors[index])
    ]


def get_parameter_by_number(parameters: list[Parameter], number: int) -> Parameter:
    for parameter in parameters:
        if parameter.number == number:
            return parameter
    raise NotFound(f"This fit's parameters are numbered 1 to {len(parameters):,}.")


def get_cached_predictive(reader: StoredResultReader) -> dict[str, Any] | None:
    """Return WAIC and LOO, or None until a job has computed them."""
    return results.get_cached_record(reader, PREDICTIVE_KEY)


def enqueue_predictive_job(fit: Fit, reader: StoredResultReader, user: User) -> Job:
    if not is_sampled(reader):
        raise InputError("WAIC and LOO need a sampler's draws. Fit again with the engine mcmc or jags.")
    cell_count = reader.student_count * len(reader.occasions or [""]) * len(reader.q.skills)
    seconds = cell_count * (
        ENUMERATED_SECONDS_PER_CELL if reader.summary["profiles"] else SIMULATED_SECONDS_PER_CELL
    )
    return enqueueing.enqueue_job(reader.db, user, PREDICTIVE_KEY, fit, seconds=seconds)
