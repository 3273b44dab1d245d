"""Cached kernels are never stale, and give the same draws as freshly compiled ones."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import skillsight
from tests.fixtures import RELEASE_DIRECTORY

CALLEE_SOURCE = """
from skillsight.numerics.jit import jit_internal
@jit_internal
def get_constant():
    return {constant}
"""
CALLER_SOURCE = """
from skillsight.numerics.callee import get_constant
from skillsight.numerics.jit import jit_entry
@jit_entry
def call_callee():
    return get_constant()
"""
CALL_SCRIPT = """
from skillsight.numerics.caller import call_callee
print(call_callee(), "cached" if call_callee.stats.cache_hits else "compiled")
"""
SHARED_CALLEE_SCRIPT = """
import numpy as np
from numba import njit
from scipy.stats import beta
from skillsight.numerics.jit import jit_entry
from skillsight.numerics.special import log_beta_cdf
@jit_entry
def sum_log_cdfs(x):
    total = 0.0
    for i in range(len(x)):
        total += log_beta_cdf(x[i], 2.5 + i, 3.0) + log_beta_cdf(x[i] / 2, 1.5 + i, 3.0)
    return total
@jit_entry
def call_entry_kernel(x):
    return sum_log_cdfs(x) + sum_log_cdfs(x[1:])
call_entry_kernel(np.full(3, 0.3))
print(njit(lambda x, a, b: log_beta_cdf(x, a, b))(0.3, 2.5, 2.5) - beta.logcdf(0.3, 2.5, 2.5))
"""
FIT_SCRIPT = """
import skillsight
data = skillsight.load("responses.csv", "q.csv")
print(skillsight.fit(data, model="llm", chains=1, iterations=600).draws.values[0, -1].tolist())
"""


def run_script(script, directory, **environment):
    return subprocess.check_output(
        [sys.executable, "-c", script], cwd=directory, env=os.environ | environment, text=True
    ).strip()


def test_changing_a_callee_in_another_file_invalidates_the_cache(tmp_path):
    package_directory = tmp_path / "skillsight"
    shutil.copytree(
        Path(skillsight.__file__).parent, package_directory, ignore=shutil.ignore_patterns("__pycache__")
    )
    (package_directory / "numerics/caller.py").write_text(CALLER_SOURCE)
    (package_directory / "numerics/callee.py").write_text(CALLEE_SOURCE.format(constant=1))
    assert run_script(CALL_SCRIPT, tmp_path) == "1 compiled"
    assert run_script(CALL_SCRIPT, tmp_path) == "1 cached"

    (package_directory / "numerics/callee.py").write_text(CALLEE_SOURCE.format(constant=200))
    assert run_script(CALL_SCRIPT, tmp_path) == "200 compiled"


def test_the_compiling_process_and_a_later_one_give_the_same_draws(tmp_path):
    compiled_draws = run_script(FIT_SCRIPT, RELEASE_DIRECTORY, NUMBA_CACHE_DIR=str(tmp_path))
    assert list(tmp_path.rglob("*.nbc"))
    assert run_script(FIT_SCRIPT, RELEASE_DIRECTORY, NUMBA_CACHE_DIR=str(tmp_path)) == compiled_draws


def test_later_numba_code_does_not_link_to_a_kernels_copy_of_a_callee(tmp_path):
    (tmp_path / "kernels.py").write_text(SHARED_CALLEE_SCRIPT)
    assert abs(float(run_script("import kernels", tmp_path))) < 1e-9
