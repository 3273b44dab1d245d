import io

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.server.results.test_scoring import build_responses_file
from tests.support.accessibility import assert_usable
from tests.support.school_fits import MARKUP, fit_school, fit_two_occasions


def test_class_filter_and_thresholds_persist_to_printed_student_report(page, fit_path):
    page.goto(fit_path)
    expect(page.get_by_role("heading", name="Reteach")).to_contain_text("<i>Halving</i>")
    page.get_by_label("Class").select_option("7B")
    page.get_by_role("button", name="Show").click()
    page.get_by_text("move the cuts", exact=False).first.click()
    page.get_by_label("Mastered from").select_option(label="95%")
    page.get_by_role("button", name="Move the cuts").click()
    page.get_by_role("link", name="Students", exact=True).click()
    page.get_by_role("link", name="Adding").click()
    expect(page.locator("tbody tr")).to_have_count(50)
    assert_usable(page)

    page.get_by_label("Find a student").fill("eve")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name=MARKUP).click()
    assert_usable(page)
    (pdf_page,) = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    assert "95% or more" in " ".join(pdf_page.extract_text().split())
    assert "150 students" not in pdf_page.extract_text()


def test_charts_escape_labels_and_have_no_modebar_buttons(page, store_result):
    page.goto(store_result(fit_school(group="class")) + "/groups")
    expect(page.locator(".ytick").nth(2)).to_have_text("<i>Halving</i>", timeout=60_000)
    expect(page.locator(".legendtext").nth(2)).to_have_text("7 & C")
    expect(page.locator(".modebar-btn")).to_have_count(0)
    assert_usable(page)
    page.goto(store_result(fit_two_occasions(anchored=False)) + "/growth")
    expect(page.locator(".xtick").last).to_have_text("Spring", timeout=60_000)
    assert_usable(page)


def test_dashboard_score_link_scores_uploaded_responses(page, fit_path):
    page.goto(fit_path)
    page.get_by_text("More", exact=True).click()
    page.get_by_role("link", name="Score new students").click()
    file_name, content = build_responses_file()["file"]
    page.get_by_label("File of responses").set_input_files(
        {"name": file_name, "mimeType": "text/csv", "buffer": content}
    )
    page.get_by_role("button", name="Read the responses").click()
    page.wait_for_url("**/score?fit=*")
    assert_usable(page)
    page.get_by_role("button", name="Score the students").click()
    expect(page.get_by_text("1 student · 12 questions")).to_be_visible(timeout=120_000)


def test_score_page_shows_matching_item_count_and_requires_confirmation(page, fit_path):
    page.goto(f"{fit_path}/score")
    file_name, content = build_responses_file([0, 1, 2])["file"]
    page.get_by_label("File of responses").set_input_files(
        {"name": file_name, "mimeType": "text/csv", "buffer": content}
    )
    page.get_by_role("button", name="Read the responses").click()
    page.wait_for_url("**/score?fit=*")
    page.get_by_role("button", name="Score the students").click()
    expect(page.get_by_text("match 3 of 12 questions")).to_be_visible(timeout=120_000)
    page.get_by_label("Score on the matching questions alone").check()
    page.get_by_role("button", name="Score the students").click()
    expect(page.get_by_text("1 student · 12 questions")).to_be_visible(timeout=120_000)
