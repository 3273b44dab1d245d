"""Splits a slow analysis into shard jobs. Shard k runs the work units whose index is k mod SHARD_COUNT."""

from typing import Any

from skillsight.errors import InputError
from skillsight_server.models import Job
from skillsight_server.queue.enqueueing import JobSpec

SHARD_COUNT = 6
# High enough to select the long queue.
ESTIMATED_SHARD_SECONDS = 20


def build_shard_specs(arguments: dict[str, Any], files: dict[str, bytes] | None = None) -> list[JobSpec]:
    return [
        JobSpec("analysis share", arguments | {"share": shard_index}, ESTIMATED_SHARD_SECONDS, files=files)
        for shard_index in range(SHARD_COUNT)
    ]


def collect_shard_outcomes(job: Job) -> list[dict[str, Any]]:
    """Return the work units' outcomes in order, and clear the shards' copies, which may hold student data."""
    outcomes: dict[int, dict[str, Any]] = {}
    for shard_job in job.children:
        if shard_job.outcome is None:
            raise InputError(shard_job.error or "A part of this analysis was cancelled.")
        outcomes |= {int(unit_index): outcome for unit_index, outcome in shard_job.outcome.items()}
        shard_job.outcome = None
    return [outcomes[unit_index] for unit_index in sorted(outcomes)]
