"""Accessibility assertions, in addition to the `page` fixture's request, script error and CSP checks."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

VIEWPORTS = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 375, "height": 740}}
OVERFLOWING_ELEMENTS_SCRIPT = """() => [...document.querySelectorAll("body *")]
    .filter((element) => element.getBoundingClientRect().right > innerWidth)
    .slice(0, 12)
    .map((element) => element.outerHTML.slice(0, 70))"""


def assert_usable(page):
    """Asserts no serious or critical axe-core violation, and no horizontal overflow at phone width."""
    serious_violations = [
        f"{violation['id']}: {[node['html'][:120] for node in violation['nodes'][:3]]}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
    assert not serious_violations, (page.url, serious_violations)
    original_size = page.viewport_size
    page.set_viewport_size(VIEWPORTS["phone"])
    # Charts redraw asynchronously after a viewport resize.
    try:
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=15_000)
    except PlaywrightTimeoutError:
        pytest.fail(f"{page.url} overflows: {page.evaluate(OVERFLOWING_ELEMENTS_SCRIPT)}")
    page.set_viewport_size(original_size)
