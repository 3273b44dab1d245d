"""Reviewing a fit's Q-matrix suggestions after other edits."""

import numpy as np
import pytest

from tests.support.forms import read_hidden_fields
from tests.support.tagging_api import edit_q_matrix_draft, get_tagging, rename_skill

pytestmark = pytest.mark.sqlite_only

OPTIONS = {"model": "gdina", "engine": "em", "seed": 7}


@pytest.fixture
def validation_paths(client, create_assessment, run_jobs):
    """The paths of an assessment and of its Q-matrix workbench. Q1 and Q2 omit the required skill B."""
    rng = np.random.default_rng(3)
    true_q = np.array([[1, 1]] * 2 + [[1, 0], [0, 1]] * 4)
    ideal_responses = rng.integers(0, 2, (400, 2)) @ true_q.T == true_q.sum(axis=1)
    scores = (ideal_responses ^ (rng.random(ideal_responses.shape) < 0.05)).astype(int)
    items = [f"Q{number}" for number in range(1, 11)]
    lines = [["student", *items], *([f"s{index}", *row] for index, row in enumerate(scores))]
    q_rows = [
        f"{item},{a},{b * (item not in ('Q1', 'Q2'))}" for item, (a, b) in zip(items, true_q, strict=True)
    ]
    path = create_assessment(
        "\n".join(",".join(map(str, line)) for line in lines), "\n".join(["item,A,B", *q_rows])
    )
    fit_id = client.post(f"/api{path}/fits", json=OPTIONS).json()["id"]
    run_jobs()
    client.post(f"/fits/{fit_id}/analyses/pvaf", follow_redirects=False)
    run_jobs()
    return path, f"/fits/{fit_id}/workbench/qmatrix"


def review_suggestions(client, path, workbench_path):
    action = f"{path}/skills/suggestions"
    assert client.post(action, data=read_hidden_fields(client, workbench_path, action)).status_code == 200
    return [
        (suggestion["item"], suggestion["skill"]) for suggestion in get_tagging(client, path)["suggestions"]
    ]


def test_suggestions_use_renamed_skills_and_exclude_accepted_entries(client, validation_paths):
    path, workbench_path = validation_paths
    rename_skill(client, path, "B", "Borrowing")
    rename_skill(client, path, "A", "B")
    assert review_suggestions(client, path, workbench_path) == [("Q1", "Borrowing"), ("Q2", "Borrowing")]

    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["rows"][0]["needs"]["Borrowing"] = 1
    assert "Review 1 change in the grid" in client.get(workbench_path).text
    assert review_suggestions(client, path, workbench_path) == [("Q2", "Borrowing")]

    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["rows"][1]["needs"]["Borrowing"] = 1
    page = client.get(workbench_path).text
    assert "Refit with the accepted changes" in page and f"{path}/skills/suggestions" not in page


def test_a_suggestion_for_a_deleted_skill_is_named_and_the_rest_are_offered(client, create_assessment):
    suggestions = [{"item": "Q1", "skill": skill, "level": 1} for skill in ("Deleted", "Sharing")]
    q_matrix_draft = client.post(f"/api{create_assessment()}/skills/suggestions", json=suggestions).json()[
        "tagging"
    ]
    assert [suggestion["skill"] for suggestion in q_matrix_draft["suggestions"]] == ["Sharing"]
    assert "“Deleted” for Q1" in q_matrix_draft["notices"][0]


def test_diagnose_after_a_review_uses_the_options_of_the_validated_fit(client, validation_paths, run_jobs):
    path, workbench_path = validation_paths

    def fit_dina_model():
        client.post(f"/api{path}/fits", json={"model": "dina", "engine": "em"})
        run_jobs()

    def submit_fit_from_editor():
        client.post(f"{path}/fit", data=read_hidden_fields(client, f"{path}/skills", f"{path}/fit"))
        return client.get(f"/api{path}/fits").json()[0]["options"]

    fit_dina_model()
    review_suggestions(client, path, workbench_path)
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        q_matrix_draft["rows"][0]["needs"]["B"] = 1
    assert submit_fit_from_editor() == OPTIONS
    fit_dina_model()
    assert submit_fit_from_editor()["model"] == "dina"
