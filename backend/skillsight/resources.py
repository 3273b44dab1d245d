"""The memory and CPUs that this process may use: the machine's, reduced by CPU affinity and cgroup limits."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

PROC_DIRECTORY = Path("/proc/self")
UNLIMITED_VALUES = ("max", "-1")


def get_memory_limit() -> int:
    """Return the smallest of the physical memory and all applicable cgroup limits, in bytes."""
    limits = [psutil.virtual_memory().total]
    for directory in _find_cgroup_directories("memory"):
        limits += _read_limits(directory / "memory.max") + _read_limits(directory / "memory.limit_in_bytes")
    return min(limits)


def get_cpu_count() -> int:
    """Return the number of CPUs in the affinity mask, capped by the cgroup CPU quota rounded up."""
    cpu_counts = [os.process_cpu_count() or 1]
    for directory in _find_cgroup_directories("cpu"):
        v1_quota_and_period = _read_limits(directory / "cpu.cfs_quota_us", directory / "cpu.cfs_period_us")
        if quota_and_period := _read_limits(directory / "cpu.max") or v1_quota_and_period:
            quota, period = quota_and_period
            cpu_counts.append(math.ceil(quota / period))
    return min(cpu_counts)


def _find_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors, in the v2 hierarchy and the v1 one of `controller`."""
    cgroup_paths = {}
    for line in _read_text(PROC_DIRECTORY / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            cgroup_paths["cgroup2"] = Path(path)
        elif controller in controllers.split(","):
            cgroup_paths["cgroup"] = Path(path)
    for line in _read_text(PROC_DIRECTORY / "mountinfo").splitlines():
        mount_fields, _, filesystem_fields = line.partition(" - ")
        mount_root, mount_point = mount_fields.split()[3:5]
        filesystem, *_, options = filesystem_fields.split()
        if filesystem not in cgroup_paths or (
            filesystem == "cgroup" and controller not in options.split(",")
        ):
            continue
        # In a container, only the subtree under mount_root is mounted.
        if cgroup_paths[filesystem].is_relative_to(mount_root):
            relative_path = cgroup_paths[filesystem].relative_to(mount_root)
            yield from (mount_point / path for path in (relative_path, *relative_path.parents))


def _read_limits(*paths: Path) -> list[int]:
    """Return the integers in `paths`, or an empty list if the files are absent or set no limit."""
    values = [value for path in paths for value in _read_text(path).split()]
    return [] if any(value in UNLIMITED_VALUES for value in values) else [int(value) for value in values]


def _read_text(path: Path) -> str:
    """Return "" for an absent file: only Linux has cgroups, and only enabled controllers have files."""
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
