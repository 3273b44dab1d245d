from playwright.sync_api import expect

from tests.server.course.conftest import format_quiz
from tests.support.accessibility import assert_usable


def upload_text(page, label, button, text):
    page.get_by_label(label).set_input_files(
        {"name": "list.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    page.get_by_role("button", name=button).click()


def test_teacher_edits_roster_and_skills_and_copies_the_course(page, create_course):
    course = create_course(format_quiz("Soren Moller", "Ana Lee", "Bo Fox"))
    page.goto(f"{course.path}/roster")
    upload_text(
        page, "Roster file", "Read the roster", "Name,Class\nSøren Møller,7A\nAna Lee,7A\nBo Fox,7B\n"
    )
    expect(page.get_by_text("3 students added")).to_be_visible(timeout=120_000)
    assert_usable(page)
    page.get_by_role("button", name="Pair", exact=True).click()
    page.get_by_role("textbox", name="7B").fill("Mr Roy")
    page.get_by_role("button", name="Save the teachers").click()
    page.get_by_role("link", name="Søren Møller").click()
    assert_usable(page)
    page.get_by_label("Class", exact=True).fill("7B")
    page.get_by_label("Class", exact=True).press("Enter")
    page.get_by_role("link", name="Ana Lee").click()
    page.get_by_role("checkbox", name="Quiz 1").check()
    page.get_by_role("button", name="Unpair").click()
    page.get_by_label("The other name").fill("ana")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("button", name="Pair", exact=True).click()
    page.get_by_text("They are paired").wait_for()
    assert course.get_values("teacher") == {"Ana Lee": "", "Bo Fox": "Mr Roy", "Søren Møller": "Mr Roy"}
    assert set(course.get_values("quiz_count").values()) == {1}

    page.goto(f"{course.path}/skills/list")
    upload_text(page, "List of skills", "Read the skills", "Skill,Description\nArea,Finds areas\nRatios,\n")
    page.get_by_role("button", name="Move Ratios up").click()
    page.wait_for_url("**#skill-1")
    assert_usable(page)
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Copy to next term").click()
    page.get_by_role("button", name="Copy the course").click()
    page.get_by_text("The course is copied").wait_for()
    course.path = "/assessments/" + page.url.split("/")[-2]
    assert [skill["name"] for skill in course.get_tagging()["skills"]] == ["Ratios", "Area"]
