"""Scores new students against a calibration."""

from typing import Any

from skillsight.results.calibration import Calibration
from skillsight_server.models import Assessment, Fit
from skillsight_server.services import results
from skillsight_server.services.assessments import scoring, staleness
from skillsight_server.services.identity.index import store_index
from skillsight_worker.execution import JobContext


def run_score_job(context: JobContext) -> dict[str, Any]:
    db = context.db
    job = context.job
    arguments = job.arguments
    context.report_progress("Scoring", 0)
    assessment = db.get_one(Assessment, job.assessment_id)
    calibration = Calibration.from_json(job.files["calibration"].content)
    options = calibration.options.model_dump(exclude_defaults=True)
    fit = Fit(
        assessment_id=assessment.id,
        options=options,
        skill_notes=arguments["skill_notes"],
        thresholds=arguments["cuts"],
    )
    staleness.record_input_digests(fit, assessment)
    scoring_result, student_index = scoring.score_assessment(db, assessment, calibration, arguments)
    store_index(fit, student_index)
    db.add(fit)
    results.store_result(db, fit, scoring_result)
    job.fit_id = fit.id
    return {"fit_id": fit.id, "scored": True, "converged": calibration.summary["fit"]["converged"]}
