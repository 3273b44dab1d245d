import io
import zipfile

from skillsight.exports import technical_report
from tests.server.assessments.conftest import create_assessment, post_files  # noqa: F401
from tests.server.workbench.conftest import MISSPECIFIED_DATASET
from tests.support.accessibility import assert_usable
from tests.support.dina_data import Q_ENTRIES

Q_MATRIX_CSV = "item,a,b\n" + "".join(f"Q{n + 1},{a},{b}\n" for n, (a, b) in enumerate(Q_ENTRIES))


def test_workbench_corrects_misspecified_q_entry_and_compares_fits(page, client, create_assessment):  # noqa: F811
    input_archive = zipfile.ZipFile(io.BytesIO(technical_report.build_input_archive(MISSPECIFIED_DATASET)))
    assessment_path = create_assessment(
        *(input_archive.read(name).decode("utf-8-sig") for name in ("responses.csv", "q.csv"))
    )
    fit_id = client.post(f"/api{assessment_path}/fits", json={"model": "gdina", "engine": "em"}).json()["id"]
    page.goto(f"/fits/{fit_id}/progress")
    page.get_by_role("link", name="Workbench").click()
    page.get_by_text("RMSEA2").first.wait_for()
    assert_usable(page)
    page.get_by_role("link", name="The Q-matrix").click()
    page.locator("#pvaf .js-plotly-plot").wait_for()
    page.locator("#pvaf select").select_option("Q12")
    page.wait_for_function("() => document.querySelector('#pvaf [data-figure]').data[11].visible")
    page.get_by_role("button", name="Review 1 change in the grid").click()
    with page.expect_response(lambda response: response.request.method == "PUT"):
        page.get_by_role("button", name="Accept").click()
    fit_id = client.post(f"/api{assessment_path}/fits", json={"model": "gdina", "engine": "em"}).json()["id"]
    page.goto(f"/fits/{fit_id}/progress")
    page.get_by_role("link", name="Workbench").click()
    # The page reloads when its quick analyses end, which would cancel a navigation in progress.
    page.wait_for_url("**/workbench/**")
    page.wait_for_selector("[data-follow]", state="detached")
    page.get_by_role("link", name="Comparing models").click()
    page.get_by_role("button", name="Run: This assessment’s fits").click()
    assert "This fit" in page.get_by_text("is best by BIC, clearly").inner_text()[:10]
    page.get_by_role("button", name="Run: A rule for each item").click()
    page.get_by_role("button", name="Refit with this choice").click()
    page.get_by_role("link", name="Statistics", exact=True).click()
    assert "DINA" in page.locator("main").inner_text().replace("G-DINA", "")


def test_plans_page_runs_simulation_given_only_q_matrix(page):
    page.goto("/plans")
    assert_usable(page)
    page.locator("#plan-q").set_input_files(
        {"name": "q.csv", "mimeType": "text/csv", "buffer": Q_MATRIX_CSV.encode()}
    )
    page.locator("#plan-replications").fill("2")
    page.get_by_role("button", name="Simulate").first.click()
    page.wait_for_url("**/plans/*")
    assert "q.csv" in page.locator("main").inner_text()
    page.locator(".js-plotly-plot").first.wait_for()
    assert_usable(page)
