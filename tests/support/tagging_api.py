"""Reading and editing an assessment's Q-matrix draft through the API, as the Q-matrix editor does."""

from contextlib import contextmanager


def get_tagging(client, path):
    return client.get(f"/api{path}/skills").json()["tagging"]


def get_skills_by_item(client, path):
    return {row["item"]: sorted(row["needs"]) for row in get_tagging(client, path)["rows"]}


@contextmanager
def edit_q_matrix_draft(client, path):
    yield (q_matrix_draft := get_tagging(client, path))
    response = client.put(f"/api{path}/skills", json=q_matrix_draft)
    assert response.status_code == 200, response.text


def rename_skill(client, path, old_name, new_name):
    with edit_q_matrix_draft(client, path) as q_matrix_draft:
        next(skill for skill in q_matrix_draft["skills"] if skill["name"] == old_name)["name"] = new_name
        for row in q_matrix_draft["rows"]:
            row["needs"] = {
                new_name if name == old_name else name: level for name, level in row["needs"].items()
            }
