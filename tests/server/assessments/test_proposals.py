"""Estimating the Q-matrix as a job, and editing and accepting its proposal."""

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.forms import read_hidden_fields
from tests.support.simulated_data import DESIGNS, simulate_dataset
from tests.support.tagging_api import edit_q_matrix_draft, get_skills_by_item, get_tagging

pytestmark = pytest.mark.sqlite_only

DATA = simulate_dataset(DESIGNS["DINA"]._replace(guess=(0.1, 0.1), slip=(0.1, 0.1)), 400, 1, 9, 3)[0]
ITEMS = [f"Q{number}" for number in range(1, 10)]
RESPONSES_CSV = "\n".join(
    ",".join(map(str, line))
    for line in [["student", *ITEMS], *([f"s{index}", *row] for index, row in enumerate(DATA.scores))]
)
SHORT_RUN = {"starts": 4, "iterations": 100}


def build_true_q_entries(skill_names):
    return {
        item: sorted(name for name, entry in zip(skill_names, row, strict=True) if entry)
        for item, row in zip(ITEMS, DATA.q.required_levels, strict=True)
    }


def set_q_entries(client, path, skills_by_item):
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["skills"] = [
            {"name": name, "description": f"About {name}"} for name in ("A", "B", "C", "D")
        ]
        q_matrix_draft["rows"] = [
            {
                "item": item,
                "needs": dict.fromkeys(skill_names, 1),
                "testlet": "passage" if item == "Q9" else None,
            }
            for item, skill_names in skills_by_item.items()
        ]


@pytest.fixture
def path(create_assessment):
    return create_assessment(RESPONSES_CSV, None)


@pytest.fixture
def create_proposal(client, run_jobs):
    """Runs a job, and returns its proposal's API path."""

    def create_proposal(path, **options):
        response = client.post(f"/api{path}/skills/proposals", json=SHORT_RUN | options)
        assert response.status_code == 202, response.text
        proposal_path = f"/api{path}/skills/proposals/{response.json()['id']}"
        assert client.get(proposal_path).status_code == 409
        run_jobs()
        return proposal_path

    return create_proposal


def test_q_matrix_changes_only_when_a_proposal_is_accepted(client, path, create_proposal):
    set_q_entries(client, path, {"Q1": ["D"]})
    original_draft = get_tagging(client, path)
    proposal_path = create_proposal(path, skills="2-4", tags="ignore")
    proposal = client.get(proposal_path).json()
    assert [fit["skills"] for fit in proposal["estimate"]["skill_counts"]] == [2, 3, 4]

    edited_draft = proposal["tagging"]
    edited_draft["skills"][0]["description"] = "Adding"
    assert [client.put(proposal_path, json=edited_draft).status_code for _ in range(2)] == [200, 200]
    edited_draft["skills"][0]["description"] = "From a stale page"
    assert client.put(proposal_path, json=edited_draft).status_code == 409
    revision = original_draft["revision"]
    assert client.post(f"{proposal_path}/accept", json={"revision": revision - 1}).status_code == 409
    assert get_tagging(client, path) == original_draft

    for _ in range(2):
        assert client.post(f"{proposal_path}/accept", json={"revision": revision}).status_code == 200
    assert get_skills_by_item(client, path) == build_true_q_entries(["Skill 1", "Skill 2", "Skill 3"])
    assert get_tagging(client, path)["skills"][0]["description"] == "Adding"
    assert client.get(f"/api{path}/audit").text.count("that a proposal replaced") == 1


@pytest.mark.parametrize(("existing_entry_policy", "expected_names"), [("keep", ["B"]), ("correct", ["A"])])
def test_existing_q_entries_are_fixed_or_corrected(
    client, path, create_proposal, existing_entry_policy, expected_names
):
    true_q_entries = build_true_q_entries("ABC")
    set_q_entries(client, path, true_q_entries | {"Q1": ["B"], "Q8": []})
    proposal_path = create_proposal(path, tags=existing_entry_policy)
    q_matrix_draft = client.get(proposal_path).json()["tagging"]
    has_change_list = "2 changes to your ticks" in client.get(proposal_path.removeprefix("/api")).text
    assert has_change_list == (existing_entry_policy == "correct")
    assert {row["item"]: sorted(row["needs"]) for row in q_matrix_draft["rows"]} == true_q_entries | {
        "Q1": expected_names
    }
    assert q_matrix_draft["skills"] == get_tagging(client, path)["skills"]
    assert q_matrix_draft["rows"][-1]["testlet"] == "passage"


def test_second_quiz_q_entries_are_estimated_from_the_first_quiz(
    client, create_assessment, post_files, create_proposal
):
    lines = [line.split(",") for line in RESPONSES_CSV.splitlines()]
    path = create_assessment("\n".join(",".join(line[:7]) for line in lines), None)
    true_q_entries = build_true_q_entries("ABC")
    set_q_entries(client, path, {item: true_q_entries[item] for item in ITEMS[:6]})
    post_files(f"/api{path}/responses", file="\n".join(",".join([line[0], *line[7:]]) for line in lines))
    assert client.put(f"/api{path}/matches", params={"quiz": 2}, json={}).status_code == 200
    proposal = client.get(create_proposal(path)).json()
    assert [sorted(row["needs"]) for row in proposal["tagging"]["rows"]] == list(true_q_entries.values())
    assert "read as one test" in proposal["estimate"]["notices"][-1]


def test_a_small_class_is_warned_before_and_after_accepting(client, create_assessment, create_proposal):
    path = create_assessment()
    assert "little more than a guess" in client.get(f"{path}/skills/proposals").text
    page_path = create_proposal(path, tags="ignore").removeprefix("/api")
    assert "too few students" in client.get(page_path).text
    action = f"{page_path}/accept"
    assert "too few students" in client.post(action, data=read_hidden_fields(client, page_path, action)).text


def test_a_stale_form_returns_to_the_proposal_and_can_be_submitted_again(client, path, create_proposal):
    page_path = create_proposal(path, skills=3).removeprefix("/api")
    action = f"{page_path}/accept"
    stale_fields = read_hidden_fields(client, page_path, action)
    set_q_entries(client, path, {"Q1": ["D"]})
    response = client.post(action, data=stale_fields)
    assert response.url.path == page_path and "was not accepted" in response.text
    assert get_skills_by_item(client, path)["Q1"] == ["D"]

    client.post(action, data=read_hidden_fields(client, page_path, action))
    assert get_skills_by_item(client, path) == build_true_q_entries(["Skill 1", "Skill 2", "Skill 3"])
    page_text = client.get(page_path).text
    assert "now the same as this proposal" in page_text and "have changed since" not in page_text


def test_a_proposal_belongs_to_its_assessment_and_its_questions(
    client, path, create_assessment, create_proposal
):
    proposal_path = create_proposal(path, skills=3)
    assert client.get(proposal_path.replace(path, create_assessment())).status_code == 404
    assert client.patch(f"/api{path}/responses", json={"questions": ITEMS[1:]}).status_code == 200
    revision = get_tagging(client, path)["revision"]
    response = client.post(f"{proposal_path}/accept", json={"revision": revision})
    assert (response.status_code, get_tagging(client, path)["skills"]) == (409, [])
    assert "questions have changed" in response.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Every question is tagged already"),
        ({"skills": 1}, "You have ticked 2 skills"),
        ({"skills": 3}, "at least 6 items"),
        ({"skills": 13}, "at most 12"),
        ({"confidence": 0.8}, "only when tags is"),
    ],
)
def test_an_invalid_request_starts_no_job(client, create_assessment, options, message):
    response = client.post(f"/api{create_assessment()}/skills/proposals", json=options)
    assert response.status_code == 422 and message in response.json()["detail"]
    assert [job["kind"] for job in client.get("/api/jobs").json()] == ["read"]


def test_a_resubmitted_form_starts_one_job(client, path):
    action = f"{path}/skills/proposals"
    fields = read_hidden_fields(client, action, action) | {"skills": ""}
    assert client.post(action, data=fields).url == client.post(action, data=fields).url


def test_proposal_is_edited_and_accepted_in_the_q_matrix_editor(page, client, path):
    page.goto(f"{path}/skills")
    page.get_by_role("link", name="Propose skills").click()
    page.get_by_label("Number of skills").select_option("3")
    page.get_by_role("button", name="Propose skills").click()
    page.get_by_role("button", name="Skill 1").click(timeout=400_000)
    page.get_by_label("Name", exact=True).fill("Adding")
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_label("Q1 needs Adding")).to_have_accessible_description(">99%")
    expect(page.locator(".probability")).to_have_count(27)
    assert_usable(page)
    assert get_tagging(client, path)["skills"] == []

    page.get_by_role("button", name="Accept the proposal").click()
    expect(page.get_by_role("button", name="Diagnose the class")).to_be_visible()
    assert get_skills_by_item(client, path) == build_true_q_entries(["Adding", "Skill 2", "Skill 3"])
