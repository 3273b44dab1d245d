"""Conditions that occur on Windows and in read-only installations, reproduced on any system."""

import mimetypes
import os
import subprocess
import sys

import pytest

from skillsight_server.app import create_app

KERNEL_SOURCE = """
from skillsight.numerics.jit import jit_entry
@jit_entry
def double(value):
    return 2 * value
print(double(21))
"""


@pytest.mark.sqlite_only
def test_scripts_are_served_as_javascript_whatever_the_system_registers(database, anonymous_client):
    mimetypes.add_type("text/plain", ".js")
    create_app(database, notify_queue=print)

    assert anonymous_client.get("/static/js/page.js").headers["content-type"].startswith("text/javascript")


def test_redirected_output_is_utf8_under_a_legacy_code_page(tmp_path):
    (tmp_path / "responses.csv").write_text("student,分数,Q2\nŁucja,1,0\n李明,0,1\n", encoding="utf-8")
    command = [sys.executable, "-c", "from skillsight_cli import main; main()", "read", "responses.csv"]

    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})

    assert "分数" in output.decode("utf-8")


@pytest.mark.parametrize("is_user_cache_writable", [True, False])
def test_kernel_runs_when_its_package_is_not_writable(tmp_path, is_user_cache_writable):
    (tmp_path / "kernels.py").write_text(KERNEL_SOURCE)
    # Unlike permissions, a regular file at a directory's path also stops root.
    (tmp_path / "__pycache__").touch()
    user_cache = tmp_path / "cache"
    if not is_user_cache_writable:
        user_cache.touch()
    environment = os.environ | {
        "XDG_CACHE_HOME": str(user_cache),
        "NUMBA_CACHE_DIR": str(tmp_path / "__pycache__"),
    }

    output = subprocess.check_output([sys.executable, "kernels.py"], cwd=tmp_path, env=environment, text=True)

    assert output.strip() == "42"
    assert any(tmp_path.rglob("*.nbc")) == is_user_cache_writable
