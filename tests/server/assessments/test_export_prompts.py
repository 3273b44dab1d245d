from playwright.sync_api import expect

from tests.support.accessibility import assert_usable

# Ada's attempts have one timestamp, and Bo's total differs from the sum of the item scores.
MOODLE_CSV = """Last name,First name,Email address,Started,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00
Elm,Ada,ada@example.org,2 March 2026 9:02 AM,2.00,1.00,1.00
Elm,Ada,ada@example.org,2 March 2026 9:02 AM,0.00,0.00,0.00
Fir,Bo,bo@example.org,2 March 2026 9:05 AM,2.00,1.00,0.00
"""


def test_preview_blocks_until_the_attempt_order_is_chosen(page):
    page.goto("/")
    upload = {"name": "quiz.csv", "mimeType": "text/csv", "buffer": MOODLE_CSV.encode()}
    page.get_by_label("File of responses").set_input_files(upload)
    page.get_by_role("button", name="Read the responses").click()
    expect(page.get_by_role("heading", name="Please answer before going on")).to_be_visible(timeout=60_000)
    expect(page.get_by_text("Row 4 has 2 there, but its questions give 1.")).to_be_visible()
    expect(page.get_by_text("attempt_order")).to_have_count(0)
    assert_usable(page)

    page.get_by_label("Earlier attempts are lower down").check()
    page.get_by_label("Yes, use the scores").check()
    page.get_by_role("button", name="Apply", exact=True).click()

    expect(page.get_by_role("button", name="Looks right")).to_be_visible()
    expect(page.get_by_role("heading", name="Please check")).to_have_count(0)
    expect(page.get_by_role("row", name="Ada Elm").locator(".wrong")).to_have_count(2)
