"""Runs a service function that a request delegated (see services/delegation)."""

import json
from pkgutil import resolve_name
from typing import Any

from sqlalchemy import delete, select

from skillsight.errors import InputError
from skillsight_server.locking import lock_assessment
from skillsight_server.models import Fit, Job, ResultPart, StoredResult
from skillsight_server.services.delegation import encoding
from skillsight_server.services.delegation.calls import JOB_ID_KEY
from skillsight_worker.execution import JobContext, JobFailedError

MAX_CACHED_RESULTS = 12
PART_PREFIX = "call "


def run_call_job(context: JobContext) -> dict[str, Any]:
    """A write's outcome has the return value. A read's outcome has the key of the ResultPart with it."""
    db = context.db
    job = context.job
    function = resolve_name(job.arguments["function"])
    db.info[JOB_ID_KEY] = job.id
    context.report_progress("Working", 0)
    try:
        if job.arguments["mode"] != "read":
            assert job.assessment_id
            lock_assessment(db, job.assessment_id)
        arguments = encoding.decode_arguments(db, function, job.files["arguments"].content)
        result_id = db.scalar(select(StoredResult.id).where(StoredResult.fit_id == job.fit_id))
        value = function(*arguments.args, **arguments.kwargs)
    except InputError as error:
        raise JobFailedError(str(error), {"error_type": type(error).__name__}) from None

    return_type = encoding.get_return_type(function)
    if job.arguments["mode"] == "read":
        is_file = isinstance(value, bytes)
        content = value if is_file else json.dumps(encoding.encode_value(value, return_type)).encode()
        _evict_cached_results(context, result_id)
        db.add(part := ResultPart(result_id=result_id, name=PART_PREFIX + job.id, content=content))
        return {"part": [part.result_id, part.name], "is_file": is_file}
    job.arguments = {**job.arguments, "digest": None}  # It may be the digest of a deleted student's id.
    outcome = {"value": encoding.encode_value(value, return_type)}
    return outcome | {"fit_id": value.id} if isinstance(value, Fit) else outcome


def _evict_cached_results(context: JobContext, result_id: str | None) -> None:
    finished_calls = select(Job.id).filter_by(kind="call", fit_id=context.job.fit_id, state="done")
    newest_ids = context.db.scalars(
        finished_calls.order_by(Job.ended_at.desc()).limit(MAX_CACHED_RESULTS - 1)
    )
    context.db.execute(
        delete(ResultPart).where(
            ResultPart.result_id == result_id,
            ResultPart.name.startswith(PART_PREFIX),
            ResultPart.name.not_in([PART_PREFIX + job_id for job_id in newest_ids]),
        )
    )
