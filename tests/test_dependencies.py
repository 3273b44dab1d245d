"""The runtime dependencies are complete, and install without a compiler on every supported platform."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PLATFORMS = [
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]


@pytest.mark.skipif(not UV.exists(), reason="uv, which ./run installs, is not beside this Python")
@pytest.mark.parametrize("python_version", ["3.14", "3.15"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_pinned_dependencies_resolve_from_wheels(platform, python_version):
    command = [UV, "pip", "compile", "pyproject.toml", "--constraint", "requirements.txt"]
    target_flags = [
        "--only-binary",
        ":all:",
        "--python-platform",
        platform,
        "--python-version",
        python_version,
    ]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}

    process = subprocess.run(
        command + target_flags, cwd=ROOT, env=environment, capture_output=True, text=True
    )

    assert process.returncode == 0, process.stderr
    assert ("pyjags==" in process.stdout) == ("linux" in platform and python_version == "3.14")


def test_every_imported_library_is_declared():
    project_packages = PYPROJECT["tool"]["importlinter"]["root_packages"]
    graph = grimp.build_graph(*project_packages, include_external_packages=True, cache_dir=None)
    libraries = {module.partition(".")[0] for module in graph.modules} - {
        *project_packages,
        *sys.stdlib_module_names,
    }
    declared_names = {
        canonicalize_name(Requirement(line).name) for line in PYPROJECT["project"]["dependencies"]
    }
    distributions = packages_distributions()

    undeclared_libraries = {
        library
        for library in libraries
        if declared_names.isdisjoint(map(canonicalize_name, distributions.get(library, [library])))
    }

    assert "numpy" in libraries
    assert not undeclared_libraries
