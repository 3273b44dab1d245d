"""Divides a worker's memory among its slots, so that their limits together fit the machine or cgroup."""

from typing import NamedTuple

from skillsight import resources

# The remainder is for the web process, the database and the operating system.
JOB_MEMORY_FRACTION = 0.75
LONG_SLOT_WEIGHT = 3
# A slot that is compiling kernels uses several hundred MB before it holds any data.
PREFERRED_MIN_SLOT_MB = 1024


class SlotLimits(NamedTuple):
    quick_mb: int
    long_mb: int


def get_worker_memory_mb(workers_per_machine: int) -> int:
    return (resources.get_memory_limit() >> 20) // workers_per_machine


def compute_slot_limits(quick_slots: int, long_slots: int, workers_per_machine: int) -> SlotLimits:
    """Return the default memory limits. A quick job that exceeds `quick_mb` is moved to the long queue."""
    budget_mb = int(get_worker_memory_mb(workers_per_machine) * JOB_MEMORY_FRACTION)
    equal_limit_mb = budget_mb // max(quick_slots + long_slots, 1)
    if not long_slots:
        return SlotLimits(equal_limit_mb, equal_limit_mb)
    weighted_limit_mb = budget_mb // (quick_slots + LONG_SLOT_WEIGHT * long_slots)
    quick_mb = min(max(weighted_limit_mb, PREFERRED_MIN_SLOT_MB), equal_limit_mb)
    return SlotLimits(quick_mb, (budget_mb - quick_slots * quick_mb) // long_slots)
