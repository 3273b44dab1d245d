"""API routes for MCMC draws, convergence diagnostics and the JAGS export."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from skillsight.exports import spreadsheets
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.services import download_files, sampling
from skillsight_server.web.access import Db, SignedIn
from skillsight_server.web.result_views import (
    ViewedResult,
    build_attachment,
    build_file_name,
    record_export,
    send_content,
)

router = APIRouter(prefix="/fits/{fit_id}", tags=["the Bayesian workflow"])


class Convergence(BaseModel):
    fit: dict[str, Any]
    predictive: dict[str, Any] | None
    parameters: list[sampling.Parameter]


class Chains(BaseModel):
    """Each has a list for each chain. `density` is at `grid`, and `autocorrelation` starts at lag 0."""

    parameter: sampling.Parameter
    draws: list[list[float]]
    grid: list[list[float | None]]
    density: list[list[float | None]]
    autocorrelation: list[list[float | None]]


class JagsModel(BaseModel):
    code: str
    key: dict[str, str]


@router.get("/convergence")
def read_convergence(view: ViewedResult) -> Convergence:
    """PPP and DIC, WAIC and LOO once they have been asked for, and each parameter's summary, worst first."""
    reader = view.reader
    return Convergence(
        fit=reader.summary["fit"],
        predictive=sampling.get_cached_predictive(reader),
        parameters=sampling.summarize_parameters(reader),
    )


@router.get("/convergence/{number}")
def read_chains(view: ViewedResult, number: int) -> Chains:
    """What one parameter's trace, density and autocorrelation plots show."""
    parameter = sampling.get_parameter_by_number(sampling.summarize_parameters(view.reader), number)
    return Chains(parameter=parameter, **sampling.compute_trace_series(view.reader, number - 1))


@router.post("/predictive", status_code=202)
def compute_predictive(view: ViewedResult, user: SignedIn, db: Db) -> JobStatus:
    """WAIC and PSIS-LOO on the marginal likelihood. They are the job's outcome, and are kept with the fit."""
    return build_job_status(db, sampling.enqueue_predictive_job(view.fit, view.reader, user))


@router.get("/sampled/{table}.{format}", response_class=Response)
def download_sampled(
    view: ViewedResult, user: SignedIn, table: Literal["draws", "convergence"], format: Literal["csv", "xlsx"]
) -> Response:
    """The draws, a row each, or their summary."""
    content = download_files.build_draws_file(view, table, format)
    file = build_attachment(content, build_file_name(view, table, format), spreadsheets.MEDIA_TYPES[format])
    return record_export(view, user, f"the table {table}", file)


@router.get("/jags")
def read_jags_model(view: ViewedResult) -> JagsModel:
    """The code, and what its numbers stand for."""
    code, key = sampling.generate_jags_source(view.reader)
    return JagsModel(code=code, key=dict(zip(*key.values(), strict=True)))


@router.get("/jags.zip", response_class=Response)
def download_jags_files(view: ViewedResult, user: SignedIn) -> Response:
    """The code, data, starts and script. Plain JAGS runs them by `jags run.cmd`."""
    file = build_attachment(
        download_files.build_jags_zip(view.reader), build_file_name(view, "JAGS", "zip"), "application/zip"
    )
    return record_export(view, user, "the JAGS files", file)


@router.get("/jags/{name}", response_class=PlainTextResponse)
def read_jags_file(view: ViewedResult, user: SignedIn, name: str) -> Response:
    """One file of the zip, such as data.R."""
    file = send_content(download_files.build_jags_file(view.reader, name), "text/plain")
    return record_export(view, user, "a JAGS file", file)
