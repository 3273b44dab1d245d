"""Quizzes stored by version 0.1.0 can be edited, and a backup preserves the edits."""

import io

import pytest

from skillsight_server import backup
from tests import fixtures
from tests.fixtures import RELEASE_IDS
from tests.server.test_release_data import create_client


@pytest.mark.parametrize(
    ("dialect", "load_data"),
    [("sqlite", fixtures.upgrade_release_database), ("postgres", fixtures.restore_release_backup)],
)
def test_release_quizzes_are_dated_and_reordered_without_loss(dialect, load_data, create_database):
    database = create_database(dialect)
    load_data(database)
    owner = create_client(database, "owner")
    path = f"/api/assessments/{RELEASE_IDS['assessments']['two_quizzes']}"
    rows = owner.get(f"{path}/skills").json()["tagging"]["rows"]
    matches = owner.get(f"{path}/matches").json()["confirmed"]
    first_quiz, second_quiz = owner.get(f"{path}/quizzes").json()
    assert (first_quiz["date"], len(first_quiz["files"])) == (None, 1)

    assert (
        owner.patch(f"{path}/quizzes/{second_quiz['id']}", json={"number": 1}).json()[0]["id"]
        == second_quiz["id"]
    )
    owner.patch(f"{path}/quizzes/{first_quiz['id']}", json={"number": 1}).raise_for_status()
    assert owner.get(f"{path}/skills").json()["tagging"]["rows"] == rows
    assert owner.get(f"{path}/matches").json()["confirmed"] == matches

    changes = {"name": "Period 1", "date": "2026-09-14"}
    expected = owner.patch(f"{path}/quizzes/{first_quiz['id']}/files/1", json=changes).json()
    assert expected[0]["date"] == "2026-09-14"
    content, restored_database = io.BytesIO(), create_database("sqlite")
    backup.write_backup(database, content)
    content.seek(0)
    backup.restore_backup(restored_database, content)
    assert create_client(restored_database, "owner").get(f"{path}/quizzes").json() == expected
