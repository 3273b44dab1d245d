import re
from urllib.parse import urlsplit

from tests.support.accessibility import assert_usable

# A gradebook link downloads its file, unless some students have no identifier.
PAGE_LINK_SELECTOR = "a[href]:not([download], [href^='/api/'], [href*='/gradebook/'])"
LINK_HREFS_SCRIPT = "links => links.map((link) => link.href)"


def get_route_pattern(url):
    return re.sub(r"(?<=/students/).*|\b[0-9a-f]{16}\b", "*", urlsplit(url).path)


def test_pages_reachable_from_example_are_accessible_and_responsive(page, live_server_url, client, db):
    db.merge(client.user).is_admin = True
    db.commit()
    page.goto("/")
    page.get_by_role("button", name="Open an example").click()
    page.wait_for_url(re.compile(r"/fits/\w+$"), timeout=400_000)

    pending_urls, seen_routes = [page.url], {get_route_pattern(page.url)}
    while pending_urls:
        response = page.goto(pending_urls.pop())
        assert response.ok, page.url
        if "html" not in response.headers["content-type"]:
            continue
        page.wait_for_selector("[data-follow]", state="detached", timeout=400_000)
        page.wait_for_load_state()
        page.evaluate(
            "() => document.querySelectorAll('details:not(.menu)').forEach((part) => (part.open = true))"
        )
        assert_usable(page)
        for link in page.eval_on_selector_all(PAGE_LINK_SELECTOR, LINK_HREFS_SCRIPT):
            if link.startswith(live_server_url) and get_route_pattern(link) not in seen_routes:
                seen_routes.add(get_route_pattern(link))
                pending_urls.append(link)
    assert seen_routes >= {"/help", "/admin", "/assessments/*/skills", "/fits/*/reports", "/fits/*/model"}
