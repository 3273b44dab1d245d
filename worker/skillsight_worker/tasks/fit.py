"""Fits a model and stores its result."""

import zlib
from typing import Any

from skillsight.fitting import fit
from skillsight.serialization.dataset import deserialize_dataset
from skillsight_server.models import Fit
from skillsight_server.services import results
from skillsight_worker.execution import JobContext


def run_fit_job(context: JobContext) -> dict[str, Any]:
    """Returns the summary fields that the fit list displays."""
    fit_row = context.db.get_one(Fit, context.job.fit_id)
    result = fit(
        deserialize_dataset(context.job.files["dataset"].content),
        progress=context.report_progress,
        **fit_row.options,
    )
    context.report_progress("Storing the results", 1.0)
    results.store_result(context.db, fit_row, result)
    summary = results.get_result_reader(context.db, fit_row).summary
    statistics = {name: summary["fit"][name] for name in ("deviance", "bic", "converged")}
    statistics["scores_checksum"] = zlib.crc32(result.data.scores.tobytes())
    return {name: summary[name] for name in ("model", "structure", "engine")} | statistics
