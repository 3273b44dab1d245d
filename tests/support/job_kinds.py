"""Task functions that succeed, fail, block or crash, for testing the queue."""

import os
import time
from pathlib import Path

from skillsight.errors import InputError
from skillsight_server.models import UserTeam

KINDS = {
    name: f"{__name__}:{name}"
    for name in (
        "compute_square",
        "collect_values",
        "raise_input_error",
        "raise_key_error",
        "wait_for_file",
        "compile_kernel",
        "sleep_past_timeout",
        "allocate_memory",
        "abort_process",
    )
}


def compute_square(context):
    """Inserts a row, so that a duplicate execution is detectable."""
    context.db.add(UserTeam(name="stored", owner_id=context.job.owner_id))
    return {"value": context.job.arguments["operand"] ** 2}


def collect_values(context):
    return {"values": [child.outcome and child.outcome["value"] for child in context.job.children]}


def raise_input_error(context):
    compute_square(context)
    raise InputError("Row 3 has no id.")


def raise_key_error(context):
    raise KeyError(context.job.arguments["student"])


def wait_for_file(context):
    _wait_until_file_exists(context)
    return compute_square(context)


def compile_kernel(context):
    from numba.core import event

    with event.trigger_event("numba:compile"):
        _wait_until_file_exists(context, reports_progress=False)


def _wait_until_file_exists(context, reports_progress=True):
    while not Path(context.job.arguments["path"]).exists():
        if reports_progress:
            context.report_progress("Waiting for a file", 0.5)
        time.sleep(0.02)


def sleep_past_timeout(context):
    time.sleep(300)


def allocate_memory(context):
    allocation = b"x" * (context.job.arguments["mb"] << 20)
    sleep_past_timeout(allocation)


def abort_process(context):
    os.abort()
