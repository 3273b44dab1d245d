"""The progress panel in Chromium, when the network or a proxy fails."""

import pytest
from playwright.sync_api import expect

from tests.support.servers import serve_app, wait_until


@pytest.fixture
def live_server_url(app):
    """A server without a worker, so that jobs stay queued."""
    with serve_app(app) as base_url:
        yield base_url


def submit_table(page):
    page.goto("/")
    page.get_by_label("File of responses").set_input_files(
        {"name": "quiz.csv", "mimeType": "text/csv", "buffer": b"id,Q1\na,1"}
    )
    page.locator("form[data-job] .submit").click()


def test_a_cancel_clicked_offline_is_sent_after_reconnecting(page, client):
    submit_table(page)
    status = page.locator(".working [role=status]")
    expect(status).to_have_text("Waiting for a worker", timeout=60_000)
    page.context.set_offline(True)
    page.get_by_role("button", name="Cancel").click()
    expect(status).to_contain_text("Waiting for the server to cancel", timeout=60_000)
    page.context.set_offline(False)
    wait_until(lambda: client.get("/api/jobs").json()[0]["state"] == "cancelled")
    expect(status).to_be_hidden(timeout=60_000)

    page.locator("form[data-job] .submit").click()
    expect(status).to_have_text("Waiting for a worker", timeout=60_000)


def test_a_proxy_error_page_is_not_shown_as_a_json_error(page):
    page.route("**/api/assessments", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    submit_table(page)
    expect(page.get_by_role("alert")).to_contain_text("The server is not answering", timeout=60_000)
