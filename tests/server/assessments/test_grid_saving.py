"""The Q-matrix editor loses no edit on a slow or unreliable network."""

from playwright.sync_api import expect

from tests.support.tagging_api import get_skills_by_item, get_tagging


def test_skills_entered_before_the_modules_load_are_saved(create_assessment, page, client):
    path = create_assessment(q=None)
    delayed_routes = []
    page.route("**/grid/editor.js", lambda route: delayed_routes.append(route))
    page.goto(f"{path}/skills", wait_until="commit")
    for name in ("Adding", "Sharing"):
        page.get_by_label("Name a skill").fill(name)
        page.keyboard.press("Enter")
    page.get_by_label("Name a skill").fill("Estim")

    delayed_routes[0].continue_()
    expect(page.locator("#saved")).to_have_text("Saved", timeout=60_000)
    expect(page.get_by_label("Name a skill")).to_have_value("Estim")
    assert [skill["name"] for skill in get_tagging(client, path)["skills"]] == ["Adding", "Sharing"]


def test_a_save_whose_response_was_lost_recovers_with_later_edits(create_assessment, page, client):
    path = create_assessment()
    page.goto(f"{path}/skills")

    def drop_response(route):
        route.fetch()
        route.abort()

    page.route(f"**/api{path}/skills", drop_response, times=1)
    page.get_by_label("Q1 needs Sharing").check()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached", timeout=60_000)
    page.get_by_label("Q4 needs Adding").check()
    expect(page.locator("#saved")).to_have_text("Saved", timeout=60_000)
    skills_by_item = get_skills_by_item(client, path)
    assert skills_by_item["Q1"] == skills_by_item["Q4"] == ["Adding", "Sharing"]


def test_a_double_click_on_diagnose_starts_one_fit(create_assessment, page, client):
    path = create_assessment()
    page.goto(f"{path}/skills")
    page.get_by_label("Q1 needs Sharing").check()
    page.get_by_role("button", name="Diagnose the class").dblclick()
    page.wait_for_url("**/fits/**")
    assert len(client.get(f"/api{path}/fits").json()) == 1
