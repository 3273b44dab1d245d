"""End-to-end tests of the main workflows, in Chromium with the embedded worker."""

import csv
import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support import shared_data
from tests.support.accessibility import assert_usable

expect.set_options(timeout=60_000)
DASHBOARD_URL_PATTERN = re.compile(r"/fits/\w+$")
# The first fit includes JIT compilation of the kernels.
COMPILE_TIMEOUT_MS = 400_000


def click_button(page, name):
    page.get_by_role("button", name=name).click()


def test_fraction15_two_strategy_fit_displays_published_deviance(page):
    page.goto("/")
    assert_usable(page)
    page.get_by_label("File of responses").set_input_files(
        shared_data.get_path("data", "fraction15", "responses.csv")
    )
    page.get_by_text("I already have a skills table").click()
    page.get_by_label("Skills table").set_input_files(
        shared_data.get_path("data", "fraction15", "q_strategies.csv")
    )
    click_button(page, "Read the responses")
    expect(page.get_by_role("heading", name="536 students and 15 questions")).to_be_visible()
    page.get_by_role("link", name="Diagnose").click()
    page.get_by_text("Advanced").click()
    page.get_by_label("Model", exact=True).select_option("dina")
    page.get_by_label("Engine").select_option("em")
    click_button(page, "Fit with these options")
    page.wait_for_url(DASHBOARD_URL_PATTERN, timeout=COMPILE_TIMEOUT_MS)
    page.get_by_role("link", name="Statistics", exact=True).click()
    deviance = page.inner_text("#deviance")
    assert float(deviance) == pytest.approx(6857.53, abs=0.06)


def test_canvas_export_with_keyboard_q_matrix_entry_produces_class_pdf(page):
    [_, *skills], *rows = csv.reader(shared_data.get_path("exports", "q.csv").read_text().splitlines())
    page.goto("/")
    page.get_by_label("File of responses").set_input_files(
        shared_data.get_path("exports", "canvas_classic.csv")
    )
    click_button(page, "Read the responses")
    expect(page.get_by_role("rowheader", name="Céline Yew")).to_be_visible()
    click_button(page, "Looks right")

    for skill in skills:
        page.get_by_label("Name a skill").fill(skill)
        page.keyboard.press("Enter")
    click_button(page, skills[0])
    page.get_by_label("What to do next").fill("Fold paper strips.")
    assert_usable(page)
    click_button(page, "Done")
    for _ in skills:
        page.keyboard.press("Tab")
    for _, *q_entries in rows:
        for key in [
            *(key for q_entry in q_entries for key in ["Space"] * int(q_entry) + ["ArrowRight"]),
            "Home",
            "Enter",
        ]:
            page.keyboard.press(key)
    page.keyboard.press("Tab")
    editor_url = page.url
    click_button(page, "Diagnose the class")  # No delay: the last Q-matrix edit must still be saved.

    page.wait_for_url(DASHBOARD_URL_PATTERN, timeout=COMPILE_TIMEOUT_MS)
    page.get_by_role("link", name="Reports", exact=True).click()
    click_button(page, "Make the reports")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download PDF").click()
    reports = [pdf_page.extract_text() for pdf_page in PdfReader(download.value.path()).pages]
    assert len(reports) == 24 and "Ada Ulmus" in reports[0] and all(skill in reports[0] for skill in skills)
    assert any("Fold paper strips." in report for report in reports)
    saved_rows = page.request.get(editor_url.replace("/assessments", "/api/assessments")).json()["tagging"][
        "rows"
    ]
    assert [
        [row["item"], *(str(row["needs"].get(skill, 0)) for skill in skills)] for row in saved_rows
    ] == rows


def test_rejected_upload_preserves_form_values(page):
    page.goto("/")
    page.get_by_text("Or paste a table").click()
    page.get_by_label("Pasted table").fill(pasted_text := "name\nAna\nBo")
    page.get_by_label("Name", exact=True).fill("Unit 3")
    click_button(page, "Read the responses")
    expect(page.get_by_role("alert")).to_contain_text("no questions")
    expect(page.get_by_label("Pasted table")).to_have_value(pasted_text)
    assert_usable(page)

    page.get_by_label("Pasted table").fill("name\tQ1\tQ2\nAna\tA\tB\nBo\tC\tB")
    click_button(page, "Read the responses")
    expect(page.get_by_role("heading", name="Unit 3")).to_be_visible()
    assert_usable(page)
    page.get_by_label("What are the right answers?").fill("AB")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="Bo ✗ ✓")).to_be_visible()


def test_q_matrix_editor_saves_all_fields_and_detects_conflict(create_assessment, page, client):
    assessment_path = create_assessment(q="item,<img src=x>,constructor\nQ1,1,0\nQ2,1,0\nQ3,0,1\nQ4,0,1\n")
    suggestions = [{"item": item, "skill": "<img src=x>", "level": 1} for item in ("Q3", "Q4")]
    client.post(f"/api{assessment_path}/skills/suggestions", json=suggestions)
    page.goto(f"{assessment_path}/skills")
    click_button(page, "Accept: Q3 needs <img src=x>")
    page.get_by_label("Strategies, steps and testlets").check()
    assert_usable(page)
    click_button(page, "Dismiss: Q4")

    click_button(page, "+ Strategy: Q1")
    page.get_by_label("Q1, strategy B needs constructor").check()
    page.get_by_label("Q1, strategy A: testlet").fill("Map")
    click_button(page, "+ Step: Q2")
    page.get_by_role("button", name="constructor", exact=True).click()
    page.get_by_role("dialog").get_by_label("Name").fill("Sharing")
    page.get_by_text("Levels and prerequisites").click()
    page.get_by_label("Highest level").fill("2")
    page.get_by_role("dialog").get_by_label("<img src=x>").check()
    click_button(page, "Done")
    expect(page.locator("#advice")).to_contain_text("step of Q2 needs no skill")
    page.get_by_label("Q2, step 2 needs Sharing").press("2")
    expect(page.locator("#saved")).to_have_text("Saved")

    q_matrix_draft = client.get(f"/api{assessment_path}/skills").json()["tagging"]
    assert [tuple(row.values()) for row in q_matrix_draft["rows"]] == [
        ("Q1", {"<img src=x>": 1}, "A", None, "Map"),
        ("Q1", {"Sharing": 1}, "B", None, "Map"),
        ("Q2", {"<img src=x>": 1}, None, 1, None),
        ("Q2", {"Sharing": 2}, None, 2, None),
        ("Q3", {"<img src=x>": 1, "Sharing": 1}, None, None, None),
        ("Q4", {"Sharing": 1}, None, None, None),
    ]
    assert (q_matrix_draft["skills"][1]["after"], q_matrix_draft["suggestions"]) == (["<img src=x>"], [])

    q_matrix_draft["skills"][0]["description"] = "Saved in another tab"
    client.put(f"/api{assessment_path}/skills", json=q_matrix_draft)
    page.get_by_label("Q4 needs <img src=x>").check()
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")


def test_running_fit_displays_progress_and_can_be_cancelled(create_assessment, page, client):
    long_run_options = {"model": "dina", "engine": "mcmc", "iterations": 2_000_000}
    fit = client.post(f"/api{create_assessment()}/fits", json=long_run_options).json()
    page.goto(f"/fits/{fit['id']}/progress")
    expect(page.get_by_role("progressbar")).to_have_attribute(
        "value", re.compile(r"0\.\d+"), timeout=COMPILE_TIMEOUT_MS
    )
    assert_usable(page)
    click_button(page, "Cancel")
    expect(page.get_by_role("heading", name="This diagnosis was cancelled")).to_be_visible()
