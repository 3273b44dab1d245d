import csv
import io

from playwright.sync_api import expect

from tests.server.course.conftest import format_quiz
from tests.support.accessibility import assert_usable


def read_download(page, control):
    with page.expect_download() as download:
        control.click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))


def test_a_teacher_publishes_results_and_downloads_links_and_a_gradebook(page, create_course):
    students = ["Ann Ash,ann@x.org,7A", "Bob Birch,bob@x.org,7B", "Cy Cedar,,7B"]
    course = create_course(format_quiz(*students, header="Name,Email,Class"))
    page.goto(f"/fits/{course.fit_single_skill()}/downloads")
    page.get_by_role("link", name="Gradebook files").click()
    assert_usable(page)
    page.get_by_role("link", name="Download for Moodle").click()
    expect(page.get_by_text("No email address: Cy Cedar.")).to_be_visible()
    assert_usable(page)
    grades = read_download(page, page.get_by_role("link", name="Download for Moodle without them"))
    assert [row["Email address"] for row in grades] == ["ann@x.org", "bob@x.org"]

    page.get_by_role("button", name="Publish").click()
    links = read_download(page, page.get_by_role("button", name="Make the links"))
    expect(page.get_by_text("no email address for Cy Cedar")).to_be_visible()
    assert_usable(page)
    assert read_download(page, page.get_by_role("button", name="Download the file")) == links
    page.get_by_role("row", name="Bob Birch").get_by_role("button", name="Withdraw").click()
    page.get_by_text("2 of 3 students with a link").wait_for()
    assert page.request.get(links[1]["link"]).status == 404
    page.goto(links[0]["link"])
    expect(page.get_by_role("heading", name="Ann Ash")).to_be_visible()
    assert_usable(page)
