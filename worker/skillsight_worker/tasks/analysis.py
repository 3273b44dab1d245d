"""Runs analyses of a fit or of a Q-matrix."""

from dataclasses import replace
from typing import Any

from sqlalchemy import select

from skillsight.evaluation import Analysis, AnalysisResult
from skillsight.evaluation.models.compare import compare, has_same_responses, has_same_weights
from skillsight.exports.labels import format_model_title
from skillsight.reading import File, read_q_matrix
from skillsight.results.result import Result
from skillsight_server.models import Fit, StoredResult
from skillsight_server.services import results
from skillsight_server.services.assessments import fit_labels
from skillsight_server.services.workbench import fit_analyses, sharding
from skillsight_worker.execution import JobContext

MAX_COMPARED_FITS = 8


def run_analysis_job(context: JobContext) -> None:
    reader = results.get_result_reader(context.db, context.db.get_one(Fit, context.job.fit_id))
    result = results.load_result(reader)
    analysis_results = {}
    for name, settings in context.job.arguments["analyses"].items():
        analysis = fit_analyses.get_server_analysis(name)
        if analysis is fit_analyses.FIT_COMPARISON:
            analysis_results[name] = _compare_with_other_fits(context, result)
        else:
            analysis_input = result if analysis.input_kind == "result" else reader.q
            analysis_results[name] = _complete_analysis(context, analysis, analysis_input, settings)
    for name, analysis_result in analysis_results.items():
        fit_analyses.cache_analysis_result(
            reader, name, context.job.arguments["analyses"][name], analysis_result.to_dict()
        )


def run_plan_job(context: JobContext) -> dict[str, Any]:
    return {
        "id": context.job.id,
        "finding": _complete_analysis(context, *_load_analysis_input(context)).to_dict(),
    }


def run_shard_job(context: JobContext) -> dict[str, Any]:
    """The outcomes of this shard's work units, by unit index."""
    analysis, analysis_input, settings = _load_analysis_input(context)
    work_units = list(enumerate(analysis.split_work(analysis_input, settings)))
    shard_units = work_units[context.job.arguments["share"] :: sharding.SHARD_COUNT]
    outcomes = {}
    for completed_count, (unit_index, work_unit) in enumerate(shard_units):
        context.report_progress(analysis.title, completed_count / len(shard_units))
        outcomes[str(unit_index)] = analysis.run_work_unit(analysis_input, settings, work_unit)
    return outcomes


def _load_analysis_input(context: JobContext) -> tuple[Analysis, Any, dict[str, Any]]:
    job = context.job
    ((name, settings),) = job.arguments["analyses"].items()
    analysis = fit_analyses.get_server_analysis(name)
    if analysis.input_kind == "none":
        return analysis, None, settings
    if job.fit_id is None:
        return analysis, read_q_matrix(File(job.arguments["q"], job.files["q"].content))[0], settings
    reader = results.get_result_reader(context.db, context.db.get_one(Fit, job.fit_id))
    return analysis, results.load_result(reader) if analysis.input_kind == "result" else reader.q, settings


def _complete_analysis(
    context: JobContext, analysis: Analysis, analysis_input: Any, settings: dict[str, Any]
) -> AnalysisResult:
    if context.job.children:
        context.report_progress(analysis.title, 0.9)
        return analysis.merge_results(analysis_input, settings, sharding.collect_shard_outcomes(context.job))
    return analysis.run(analysis_input, context.report_progress, **settings)


def _compare_with_other_fits(context: JobContext, current_result: Result) -> AnalysisResult:
    finished_fits = select(Fit).join(StoredResult).where(Fit.assessment_id == context.job.assessment_id)
    candidates = [("This fit", context.db.get_one(Fit, context.job.fit_id), current_result)]
    weight_note = ""
    for fit_number, fit in reversed(
        list(enumerate(context.db.scalars(finished_fits.order_by(Fit.created_at)), 1))
    ):
        reader = results.get_result_reader(context.db, fit)
        if (
            fit.id != context.job.fit_id
            and not reader.metadata["scored"]
            and len(candidates) < MAX_COMPARED_FITS
        ):
            context.report_progress("Reading the fits", len(candidates) / MAX_COMPARED_FITS)
            if not has_same_responses(current_result, other_result := results.load_result(reader)):
                continue
            if has_same_weights(current_result, other_result):
                candidates.append((f"Fit {fit_number}", fit, other_result))
            else:
                weight_note = "Fits with other sampling weights cannot be compared, and are left out."
    if len(candidates) == 1:
        reason = weight_note or "There is no other fit of these answers."
        return AnalysisResult(f"{reason} Fit again, then come back.", "undefined")
    differences = fit_labels.label_differences(
        context.db, [fit for _, fit, _ in candidates], exclude=fit_labels.METHOD_OPTIONS
    )
    analysis_result = compare(
        {
            ", ".join(
                [f"{name}: {format_model_title(result.calibration.summary)}", *differences[fit.id]]
            ): result
            for name, fit, result in candidates
        }
    )
    return (
        replace(analysis_result, notes=[*analysis_result.notes, weight_note])
        if weight_note
        else analysis_result
    )
