"""The analyses of a finished fit. They are cached with its result, so deleting a student discards them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from skillsight.errors import InputError
from skillsight.evaluation import ANALYSES, Analysis, get_analysis
from skillsight_server.errors import NotFound
from skillsight_server.models import Job, User
from skillsight_server.queue import enqueueing
from skillsight_server.services import results
from skillsight_server.services.results.result_reader import StoredResultReader
from skillsight_server.services.results.view import ResultView
from skillsight_server.services.workbench import sharding

# This analysis needs the other stored fits, so it is not in the library's registry.
FIT_COMPARISON = Analysis(
    "models.fits",
    "This assessment’s fits",
    "Did a change of Q-matrix or model help? Ranks the latest fits of the same answers.",
    topic="models",
    is_slow=True,
)
SERVER_ANALYSES = ANALYSES | {FIT_COMPARISON.name: FIT_COMPARISON}
THRESHOLD_NAMES = ("not_yet", "mastered")
SECONDS_PER_RESPONSE = 1e-6


@dataclass(frozen=True)
class AnalysisStatus:
    """The state of one analysis. `finding` is its cached result, and `job` its latest job unless done."""

    analysis: Analysis
    settings: dict[str, Any]
    finding: dict[str, Any] | None
    job: Job | None


def get_server_analysis(name: str) -> Analysis:
    return SERVER_ANALYSES.get(name) or get_analysis(name)


def list_topic_analyses(topic: str) -> list[Analysis]:
    return [
        analysis
        for analysis in SERVER_ANALYSES.values()
        if analysis.topic == topic and analysis.input_kind != "none"
    ]


def list_analysis_statuses(view: ResultView, analyses: list[Analysis]) -> list[AnalysisStatus]:
    """Return the status of each analysis, from the results and jobs that match `view.thresholds`."""
    query = select(Job).filter_by(fit_id=view.fit.id, kind="analysis").order_by(Job.created_at.desc())
    jobs = [job for job in view.reader.db.scalars(query) if job.arguments["result"] == view.reader.id]
    return [_get_analysis_status(view, analysis, jobs) for analysis in analyses]


def _get_analysis_status(view: ResultView, analysis: Analysis, jobs: list[Job]) -> AnalysisStatus:
    """`jobs` are the analysis jobs of the result, newest first."""
    name = analysis.name
    thresholds = _get_threshold_settings(view, analysis).items()
    record = results.get_cached_record(view.reader, f"finding {name}") or {"settings": {}, "finding": None}
    analysis_result = record["finding"] if thresholds <= record["settings"].items() else None
    requests = (job for job in jobs if name in job.arguments["analyses"])
    job = next((job for job in requests if thresholds <= job.arguments["analyses"][name].items()), None)
    if job and job.state != "done":
        return AnalysisStatus(analysis, job.arguments["analyses"][name], analysis_result, job)
    # A finished job is omitted, since a later one may have replaced its result.
    return AnalysisStatus(analysis, record["settings"], analysis_result, None)


def get_analysis_result(view: ResultView, name: str) -> dict[str, Any]:
    if analysis_result := list_analysis_statuses(view, [get_server_analysis(name)])[0].finding:
        return analysis_result
    raise NotFound("This analysis has not been run on this fit, at these cuts.")


def cache_analysis_result(
    reader: StoredResultReader, name: str, settings: Mapping[str, Any], analysis_result: dict[str, Any]
) -> None:
    results.cache_record(reader, f"finding {name}", {"settings": settings, "finding": analysis_result})


def enqueue_analyses(view: ResultView, user: User, settings_by_name: Mapping[str, Mapping[str, Any]]) -> Job:
    """Enqueue one job for the analyses. A slow analysis must be requested alone, and is sharded."""
    reader = view.reader
    if reader.metadata["scored"]:
        raise InputError("These students were scored against an earlier fit. Open that fit to analyse it.")
    validated_settings = {}
    for name, settings in settings_by_name.items():
        analysis = get_server_analysis(name)
        validated_settings[name] = analysis.validate_settings(
            _get_threshold_settings(view, analysis) | dict(settings)
        ).model_dump()
    slow_names = [name for name in validated_settings if get_server_analysis(name).is_slow]
    if slow_names and len(validated_settings) > 1:
        raise InputError(f"The analysis {slow_names[0]} is slow, so ask for it alone.")
    arguments = {"result": reader.id, "analyses": validated_settings}
    shard_specs = sharding.build_shard_specs(arguments) if slow_names and slow_names[0] in ANALYSES else []
    seconds = 1 + reader.student_count * len(reader.q.items) * SECONDS_PER_RESPONSE
    return enqueueing.enqueue_job(
        reader.db, user, "analysis", view.fit, arguments, seconds=seconds, child_specs=shard_specs
    )


def enqueue_quick_analyses(view: ResultView, user: User, analyses: list[Analysis]) -> None:
    """Enqueue those of `analyses` that are not slow and have neither a result nor a job."""
    missing_names = [
        status.analysis.name
        for status in list_analysis_statuses(view, analyses)
        if not (status.analysis.is_slow or status.finding or status.job)
    ]
    if missing_names:
        enqueue_analyses(view, user, {name: {} for name in missing_names})


def _get_threshold_settings(view: ResultView, analysis: Analysis) -> dict[str, float]:
    return {
        name: getattr(view.thresholds, name)
        for name in THRESHOLD_NAMES
        if name in analysis.settings.model_fields
    }
