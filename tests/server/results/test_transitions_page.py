"""The transitions of a stored result: the page, the API's summary and the downloads."""

import pytest
from playwright.sync_api import expect

import skillsight
from tests.support.accessibility import assert_usable
from tests.support.transition_designs import simulate_study

pytestmark = pytest.mark.sqlite_only

SATURATED_EM_OPTIONS = {"model": "dina", "structure": "saturated", "engine": "em", "starts": 1}


def test_page_api_and_downloads_show_the_transitions_by_group(client, store_result):
    result = skillsight.fit(simulate_study(80), group="group", **SATURATED_EM_OPTIONS)
    summary = result.summary()
    fit_path = store_result(result)

    assert f'href="{fit_path}/transitions"' in client.get(f"{fit_path}/model").text
    for group, record in [("", summary), ("treated", summary["groups"][1])]:
        page = client.get(f"{fit_path}/transitions", params={"group": group}).text
        assert f"{record['transitions'][0]['gain_probability']:.3f}" in page
        assert f"{summary['gain_differences'][0]['gain_difference_high']:.3f}" in page
    assert client.get(f"{fit_path}/transitions", params={"group": "unknown"}).status_code == 422

    assert client.get(f"/api{fit_path}/summary").json()["transitions"] == summary["transitions"]
    for name, row_count in [("transitions", 2), ("group_transitions", 4), ("gain_differences", 2)]:
        assert len(client.get(f"/api{fit_path}/tables/{name}.csv").text.splitlines()) == 1 + row_count


def test_page_explains_a_fit_without_transitions(client, store_result):
    fit_path = store_result(skillsight.fit(simulate_study(30, occasion_count=1), **SATURATED_EM_OPTIONS))
    assert "This fit has no transitions" in client.get(f"{fit_path}/transitions").text
    assert f"{fit_path}/transitions" not in client.get(f"{fit_path}/model").text


def test_growth_figure_follows_the_selected_group(page, store_result):
    result = skillsight.fit(simulate_study(200, occasion_count=3), group="group", **SATURATED_EM_OPTIONS)
    page.goto(store_result(result) + "/transitions")
    page.get_by_label("Group", exact=True).select_option("treated")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", name="Growth of “treated”")).to_be_visible()
    expect(page.locator(".xtick").last).to_have_text("Week 3", timeout=60_000)
    assert_usable(page)
