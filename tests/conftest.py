import gc
import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.server_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Exclude the imported modules from garbage collection, which would otherwise rescan them."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Report skipped tests as failures in CI, where all servers, browsers and data files are available."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report
