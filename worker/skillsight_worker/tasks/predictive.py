"""Computes a sampled fit's WAIC and LOO."""

from typing import Any

from skillsight_server.models import Fit
from skillsight_server.services import results
from skillsight_server.services.sampling import PREDICTIVE_KEY
from skillsight_worker.execution import JobContext


def run_predictive_job(context: JobContext) -> dict[str, Any]:
    reader = results.get_result_reader(context.db, context.db.get_one(Fit, context.job.fit_id))
    statistics = results.load_result(reader).predictive(context.report_progress).to_dict()
    results.cache_record(reader, PREDICTIVE_KEY, statistics)
    return statistics
