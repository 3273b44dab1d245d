import os

import psutil
import pytest

from skillsight import resources

MEGABYTE = 1 << 20


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    """Write a /proc/self and a cgroup tree in the kernel's formats, for a machine with 64 CPUs."""
    monkeypatch.setattr(resources, "PROC_DIRECTORY", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)

    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n".replace("ROOT", str(tmp_path)))

    return write_files


def test_v2_limits_include_ancestor_cgroups(write_cgroups):
    write_cgroups(
        {
            "cgroup": "0::/system.slice/app.service",
            "mountinfo": "30 23 0:26 / ROOT/v2 rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate",
            "v2/system.slice/memory.max": 300 * MEGABYTE,
            "v2/system.slice/cpu.max": "max 100000",
            "v2/system.slice/app.service/memory.max": "max",
            "v2/system.slice/app.service/cpu.max": "250000 100000",
        }
    )
    assert (resources.get_memory_limit(), resources.get_cpu_count()) == (300 * MEGABYTE, 3)


def test_v1_limits_are_read_from_a_container_subtree(write_cgroups):
    write_cgroups(
        {
            "cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:cpuset:/other",
            "mountinfo": "36 32 0:33 /docker/abc ROOT/memory ro - cgroup cgroup rw,memory\n"
            "37 32 0:34 /docker/abc ROOT/cpu ro - cgroup cgroup rw,cpu,cpuacct",
            "memory/memory.limit_in_bytes": 200 * MEGABYTE,
            "cpu/cpu.cfs_quota_us": 50000,
            "cpu/cpu.cfs_period_us": 100000,
        }
    )
    assert (resources.get_memory_limit(), resources.get_cpu_count()) == (200 * MEGABYTE, 1)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {
            "cgroup": "4:memory,cpu:/",
            "mountinfo": "36 32 0:33 / ROOT/v1 rw - cgroup cgroup rw,memory,cpu",
            "v1/memory.limit_in_bytes": 9223372036854771712,
            "v1/cpu.cfs_quota_us": -1,
            "v1/cpu.cfs_period_us": 100000,
        },
    ],
)
def test_machine_totals_apply_without_cgroup_limits(write_cgroups, files):
    write_cgroups(files)
    assert (resources.get_memory_limit(), resources.get_cpu_count()) == (psutil.virtual_memory().total, 64)
