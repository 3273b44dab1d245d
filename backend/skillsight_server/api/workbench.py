"""API routes for analyses of a fit, test planning and the technical report."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Response, UploadFile
from pydantic import BaseModel

from skillsight.evaluation import Evaluation
from skillsight.exports import analysis_tables, spreadsheets
from skillsight_server.api.jobs import JobStatus, build_job_status
from skillsight_server.errors import NotFound
from skillsight_server.services import download_files
from skillsight_server.services.workbench import fit_analyses, planning
from skillsight_server.web.access import Db, EditedFit, SignedIn, ViewedJob
from skillsight_server.web.forms import LargeForm
from skillsight_server.web.result_views import ViewedResult, build_attachment, build_file_name, record_export
from skillsight_server.web.uploads import read_upload

router = APIRouter(tags=["analyses"])

TableFormat = Literal["csv", "xlsx"]


class AnalysisOutline(BaseModel):
    name: str
    topic: str
    title: str
    question: str
    slow: bool
    settings: dict[str, Any]


@router.get("/analyses")
def list_analyses(user: SignedIn) -> list[AnalysisOutline]:
    """Every analysis, with the JSON schema of its settings."""
    return [
        AnalysisOutline(
            name=name,
            topic=analysis.topic,
            title=analysis.title,
            question=analysis.question,
            slow=analysis.is_slow,
            settings=analysis.settings.model_json_schema(),
        )
        for name, analysis in fit_analyses.SERVER_ANALYSES.items()
    ]


@router.post("/fits/{fit_id}/analyses", status_code=202)
def run_analyses(
    fit: EditedFit,
    view: ViewedResult,
    user: SignedIn,
    db: Db,
    requested_settings: Annotated[
        dict[str, dict[str, Any]] | None, Body(title="Wanted", examples=[{"pvaf": {"cutoff": 0.9}}])
    ] = None,
) -> JobStatus:
    """Settings by the name of the analysis; left out, all the quick ones. A slow one is asked for alone."""
    default_settings: dict[str, dict[str, Any]] = {
        name: {} for name, analysis in fit_analyses.SERVER_ANALYSES.items() if not analysis.is_slow
    }
    return build_job_status(
        db, fit_analyses.enqueue_analyses(view, user, requested_settings or default_settings)
    )


@router.get("/fits/{fit_id}/analyses")
def read_findings(view: ViewedResult) -> dict[str, Any]:
    """All that has been found, as `skillsight.evaluate(result).to_dict()` gives it."""
    statuses = fit_analyses.list_analysis_statuses(view, list(fit_analyses.SERVER_ANALYSES.values()))
    return Evaluation.add_headlines(
        {status.analysis.name: status.finding for status in statuses if status.finding}
    )


@router.get("/fits/{fit_id}/analyses/{name}")
def read_finding(view: ViewedResult, name: str) -> dict[str, Any]:
    return fit_analyses.get_analysis_result(view, name)


@router.get("/fits/{fit_id}/analyses/{name}/{table}.{format}", response_class=Response)
def download_finding(
    view: ViewedResult, user: SignedIn, name: str, table: str, format: TableFormat
) -> Response:
    analysis_result = fit_analyses.get_analysis_result(view, name)
    file_name = build_file_name(view, f"{name} {table}", format)
    file = _build_table_attachment(analysis_result, table, file_name, format, view.has_converged)
    return record_export(view, user, f"the analysis {name}", file)


@router.get("/fits/{fit_id}/technical-report.pdf", response_class=Response)
def download_technical_report(view: ViewedResult, user: SignedIn) -> Response:
    """Data, model, convergence, fit, findings so far, parameters, and the command that reproduces it."""
    analysis_results = read_findings(view)["findings"]
    content = download_files.build_technical_report(view, view.fit.assessment.name, analysis_results)
    file = build_attachment(content, build_file_name(view, "technical report", "pdf"), "application/pdf")
    return record_export(view, user, "the technical report", file)


@router.get("/fits/{fit_id}/inputs.zip", response_class=Response)
def download_inputs(view: ViewedResult, user: SignedIn) -> Response:
    """The technical report's command as command.sh, with the responses.csv and q.csv that it reads."""
    content = download_files.build_inputs_zip(view.reader)
    file = build_attachment(content, build_file_name(view, "inputs", "zip"), "application/zip")
    return record_export(view, user, "the responses", file)


@router.post("/plans/{name}", status_code=202)
def make_plan(
    name: str,
    user: SignedIn,
    db: Db,
    form: LargeForm,
    q: UploadFile | None = None,
) -> JobStatus:
    """Runs plan, study or strategies on a Q-matrix alone; other form fields are its settings.

    The job's outcome holds the `finding`.
    """
    settings = {key: value for key, value in form.items() if key != "q" and value != ""}
    return build_job_status(db, planning.enqueue_plan_job(db, user, name, read_upload(q), settings))


@router.get("/plans/{job_id}/{table}.{format}", response_class=Response)
def download_plan(job: ViewedJob, table: str, format: TableFormat) -> Response:
    if job.kind != "plan" or not job.outcome:
        raise NotFound("There is no such finished plan.")
    return _build_table_attachment(job.outcome["finding"], table, f"plan.{format}", format)


def _build_table_attachment(
    analysis_result: dict[str, Any],
    name: str,
    file_name: str,
    format: TableFormat,
    has_converged: bool = True,
) -> Response:
    tables = analysis_tables.build_analysis_tables(analysis_result, has_converged)
    if name not in tables:
        raise NotFound("This finding has no such table.")
    content = (
        spreadsheets.to_csv(tables[name]) if format == "csv" else spreadsheets.to_xlsx({name: tables[name]})
    )
    return build_attachment(content, file_name, spreadsheets.MEDIA_TYPES[format])
