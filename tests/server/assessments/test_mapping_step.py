"""Mapping the columns and rows of an upload to roles, in the API and in the browser."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from skillsight_server.models import Assessment, MappingDraft, get_utc_now
from skillsight_server.services.assessments import mapping_drafts
from tests.server.assessments.conftest import Q_CSV, RESPONSES_CSV
from tests.support.accessibility import assert_usable
from tests.support.stored_bytes import find_tables_containing

SCORES = {"Aino": [1, 1, 0, 0], "Eero": [1, 1, 1, 1], "Ilmari": [0, 0, 1, 1], "Venla": [1, 0, 1, 0]}
LONG_LAYOUT_CSV = "tehtävä,oppilas,pisteet,enintään,huomio,kone\n" + "".join(
    f"Q{number},{name},{1 + score},2,remark about {name},192.0.2.{number}\n"
    for name, scores in SCORES.items()
    for number, score in enumerate(scores, 1)
)
COLUMNS = {"tehtävä": "question", "oppilas": "student", "pisteet": "score", "enintään": "maximum"}
COLUMNS |= {"huomio": "ignore"}
WIDE_LAYOUT_CSV = "name,phone,Q1,Q2,Q3,Q4\nEnintään,,2,2,2,2\n" + "".join(
    f"{name},phone of {name},{','.join(str(1 + score) for score in scores)}\n"
    for name, scores in SCORES.items()
)
WIDE_MAPPING = {"columns": "phone=ignore", "rows": "2=maximum"}


def get_scores(client, outcome):
    url = f"/api/assessments/{outcome['assessment_id']}/responses?quiz={outcome['quiz']}"
    return {row["student"]: row["scores"] for row in client.get(url).json()["first_students"]}


@pytest.fixture
def upload_for_review(post_files):
    """Uploads `file` with review=true, as the pages do, and returns the job's outcome."""

    def upload_for_review(file, q=None, url="/api/assessments"):
        job = post_files(url, {"review": "true"}, file=file, q=q)
        assert job["state"] == "done", job["error"]
        return job["outcome"]

    return upload_for_review


@pytest.fixture
def apply_mapping(client, run_jobs):
    """Sends a mapping for an upload's outcome, and returns the job."""

    def apply_mapping(outcome, **mapping):
        response = client.put(f"/api/mappings/{outcome['mapping_id']}", json=mapping)
        assert response.status_code == 202, response.text
        run_jobs()
        return client.get(f"/api/jobs/{response.json()['id']}").json()

    return apply_mapping


@pytest.mark.sqlite_only
def test_upload_takes_the_same_mapping_as_the_command(client, post_files, db):
    job = post_files("/api/assessments", WIDE_MAPPING, file=WIDE_LAYOUT_CSV)
    assert get_scores(client, job["outcome"]) == SCORES
    assert not find_tables_containing(db, "phone of")
    response = client.post("/api/assessments", data={"pasted": WIDE_LAYOUT_CSV, "columns": "name=pupil"})
    assert response.status_code == 422 and "columns" in response.json()["detail"]


def test_unknown_layout_is_mapped_with_its_q_matrix_and_the_mapping_is_saved(
    client, upload_for_review, apply_mapping, db
):
    outcome = upload_for_review(LONG_LAYOUT_CSV, Q_CSV)
    description = client.get(f"/api/mappings/{outcome['mapping_id']}").json()
    assert "assessment_id" not in outcome and "row for each answer" in description["problem"]
    assert not find_tables_containing(db, "192.0.2")

    assert apply_mapping(outcome, columns={"oppilas": "score", "huomio": "question"})["state"] == "failed"
    mapped_outcome = apply_mapping(outcome, columns=COLUMNS)["outcome"]
    assert get_scores(client, mapped_outcome) == SCORES
    assert "Sharing" in client.get(f"/api/assessments/{mapped_outcome['assessment_id']}/skills").text
    assert apply_mapping(outcome, columns=COLUMNS)["outcome"] == mapped_outcome
    assert db.scalar(select(func.count()).select_from(Assessment)) == 1

    second_outcome = upload_for_review(
        LONG_LAYOUT_CSV, url=f"/api/assessments/{mapped_outcome['assessment_id']}/responses"
    )
    assert get_scores(client, second_outcome) == SCORES


@pytest.mark.sqlite_only
def test_saved_row_roles_match_by_label_and_can_be_deleted(client, upload_for_review, apply_mapping):
    apply_mapping(upload_for_review(WIDE_LAYOUT_CSV), **WIDE_MAPPING)
    header, maximums, *students = WIDE_LAYOUT_CSV.splitlines()
    reordered_outcome = upload_for_review("\n".join([header, *students, maximums]))
    assert get_scores(client, reordered_outcome) == SCORES
    assert "earlier file" in client.get(f"/assessments/{reordered_outcome['assessment_id']}/responses").text

    apply_mapping(reordered_outcome, columns="phone=ignore", remember=False)
    assert "Enintään" in get_scores(client, upload_for_review(WIDE_LAYOUT_CSV))


@pytest.mark.sqlite_only
def test_drafts_and_saved_mappings_are_private(client, upload_for_review, apply_mapping, sign_in, run_jobs):
    unmapped_outcome, other_client = upload_for_review(LONG_LAYOUT_CSV), sign_in("bo")
    mapped_outcome = apply_mapping(upload_for_review(LONG_LAYOUT_CSV), columns=COLUMNS)["outcome"]
    client.post(
        f"/api/assessments/{mapped_outcome['assessment_id']}/shares", json={"email": other_client.user.email}
    )
    for outcome in (unmapped_outcome, mapped_outcome):
        for method, prefix in (
            ("GET", ""),
            ("POST", ""),
            ("GET", "/api"),
            ("PUT", "/api"),
            ("DELETE", "/api"),
        ):
            response = other_client.request(method, f"{prefix}/mappings/{outcome['mapping_id']}", json={})
            assert response.status_code == 404
    job = other_client.post("/api/assessments", data={"pasted": LONG_LAYOUT_CSV}).json()
    run_jobs()
    assert other_client.get(f"/api/jobs/{job['id']}").json()["state"] == "failed"


@pytest.mark.sqlite_only
@pytest.mark.parametrize("event", ["preview", "api", "fit", "student deletion", "expiry"])
def test_unused_cells_are_deleted(client, upload_for_review, apply_mapping, db, event):
    outcome = apply_mapping(upload_for_review(LONG_LAYOUT_CSV, Q_CSV), columns=COLUMNS)["outcome"]
    path = f"/assessments/{outcome['assessment_id']}"
    assert find_tables_containing(db, "remark about") == {"mapping_drafts"}
    db.rollback()
    if event == "preview":
        client.post(f"{path}/responses", data={"next": ""}).raise_for_status()
    elif event == "api":
        client.delete(f"/api/mappings/{outcome['mapping_id']}").raise_for_status()
    elif event == "fit":
        client.post(f"/api{path}/fits", json={"model": "dina", "engine": "em"}).raise_for_status()
    elif event == "student deletion":
        client.post(f"/api{path}/delete-student", json={"student": "Ilmari"}).raise_for_status()
        assert not find_tables_containing(db, "Ilmari")
    else:
        db.get_one(MappingDraft, outcome["mapping_id"]).created_at = get_utc_now() - timedelta(hours=25)
        db.flush()
        mapping_drafts.delete_expired_drafts(db)
        db.commit()
    assert not find_tables_containing(db, "remark about")
    assert get_scores(client, outcome)["Aino"] == SCORES["Aino"]
    assert "upload it again" in client.get(f"/mappings/{outcome['mapping_id']}").text


@pytest.mark.sqlite_only
def test_remapping_preserves_applicable_read_options(client, upload_for_review, apply_mapping):
    outcome = upload_for_review("student,Q1,Q2,Q3\nana,A,B,9\nbo,B,B,C\n")
    url = f"/api/assessments/{outcome['assessment_id']}/responses"
    client.patch(url, json={"key": "ABC", "missing": "9"}).raise_for_status()
    apply_mapping(outcome, rows="3=ignore")
    assert get_scores(client, outcome) == {"ana": [1, 1, None]}
    assert apply_mapping(outcome, columns="Q3=ignore")["state"] == "done"


@pytest.mark.sqlite_only
def test_pages_name_controls_and_the_api_names_options(client, create_assessment):
    path = create_assessment(RESPONSES_CSV.replace("di,0,0", "di,9,2"))
    api_text = client.get(f"/api{path}/responses").text
    assert "(marks=full" in api_text and "(missing=9)" in api_text
    page_text = client.get(f"{path}/responses").text
    assert "marks=" not in page_text and "missing=" not in page_text
    assert "state the full marks under “What are the full marks?”" in page_text
    error_page_text = client.post(f"{path}/responses", data={"maximums": "Q9=2"}).text
    assert "Under “What are the full marks?”: check Q9" in error_page_text


@pytest.mark.sqlite_only
def test_unrecognised_layout_opens_the_mapping_step_in_the_browser(page):
    def upload_file():
        page.goto("/assessments/new")
        file = {"name": "log.csv", "mimeType": "text/csv", "buffer": LONG_LAYOUT_CSV.encode()}
        page.get_by_label("File of responses").set_input_files(file)
        page.get_by_role("button", name="Read the responses").click()

    upload_file()
    page.wait_for_url("**/mappings/*")
    assert "(columns)" not in page.inner_text("main")
    assert_usable(page)
    page.get_by_role("button", name="Read it this way").click()
    expect(page.get_by_role("alert")).to_contain_text("say which it is.", timeout=30_000)
    for header, role in COLUMNS.items():
        page.get_by_label(f"What {header} is").select_option(role)
    page.get_by_role("button", name="Read it this way").click()
    page.wait_for_url(re.compile("/responses"))
    expect(page.get_by_role("heading", name="4 students and 4 questions")).to_be_visible()

    page.get_by_role("link", name="Change columns and rows").click()
    expect(page.get_by_label("What pisteet is")).to_have_value("score")
    upload_file()
    page.wait_for_url(re.compile("/responses"))
    expect(page.get_by_role("heading", name="4 students and 4 questions")).to_be_visible()
