"""Data stored by version 0.1.0 loads without loss: in place on SQLite, and from a backup on both backends."""

import io
import json

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

import skillsight
from skillsight.serialization.dataset import deserialize_dataset
from skillsight_server import backup
from skillsight_server.app import create_app
from skillsight_server.models import User
from skillsight_server.services import credentials
from skillsight_server.web.access import get_cookie_name
from tests import fixtures
from tests.fixtures import RELEASE_DIRECTORY, RELEASE_IDS

# The fixtures' links are renewed when they are opened.
VOLATILE_KEYS = {"expires_at"}


def create_client(database, name):
    client = TestClient(create_app(database, lambda queue_name: None), base_url="http://127.0.0.1")
    with database.open_session() as db:
        user = db.scalars(select(User).filter_by(email=f"{name}@example.edu")).one()
        client.cookies[get_cookie_name(db.settings)] = credentials.issue_credential(
            db, user, "session", days=1
        )
        db.commit()
    return client


def assert_contains(actual, expected, path, tolerance=1e-12):
    """`actual` has every value of `expected`. Its objects may have additional keys."""
    if isinstance(expected, dict):
        for key in expected.keys() - VOLATILE_KEYS:
            assert key in actual, f"{path}/{key}"
            assert_contains(actual[key], expected[key], f"{path}/{key}", tolerance)
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, expected_element in enumerate(expected):
            assert_contains(actual[index], expected_element, f"{path}/{index}", tolerance)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-9, abs=tolerance), path
    else:
        assert actual == expected, path


def remove_revised_values(path, response):
    """`response` without the small groups and the report wording, which have changed since the release."""
    revised_keys = {"groups"} if path.endswith("/dashboard") else set()
    if path.startswith("/report/"):
        revised_keys = {"warning", "details", "notes"} if "Occasion" in response["details"] else {"warning"}
    return {key: response[key] for key in response.keys() - revised_keys} if revised_keys else response


@pytest.mark.parametrize(
    ("dialect", "load_data"),
    [
        ("sqlite", fixtures.upgrade_release_database),
        ("sqlite", fixtures.restore_release_backup),
        ("postgres", fixtures.restore_release_backup),
    ],
)
def test_release_database_gives_the_recorded_api_responses(dialect, load_data, create_database):
    database = create_database(dialect)
    load_data(database)
    owner = create_client(database, "owner")

    recorded_responses = json.loads(fixtures.read_compressed("api_responses.json.xz"))
    for path, expected in recorded_responses.items():
        route = path.rpartition("/")[2]
        occasions = recorded_responses.get(path.replace(route, "dashboard"), {}).get("occasions")
        # The release's default view was the last occasion.
        query = {"occasion": occasions[-1]} if occasions and route in ("dashboard", "students") else None
        response = owner.get(f"/api{path}", params=query)
        assert response.status_code == 200, (path, response.text)
        # The release summed the probabilities of mastery rates in float32.
        tolerance = 1e-6 if route in ("dashboard", "growth") else 1e-12
        actual = response.json()
        if query and route == "dashboard":
            # The release listed the questions of all occasions, as the default view does.
            actual["questions"] = owner.get(f"/api{path}").json()["questions"]
        if route == "convergence":
            # The order is by required length factor, and the release did not rank by tail ESS.
            for body in (actual, expected):
                body["parameters"].sort(key=lambda parameter: parameter["number"])
        assert_contains(actual, remove_revised_values(path, expected), path, tolerance)


def test_release_longitudinal_results_open_in_the_tracker(create_database):
    database = create_database("sqlite")
    fixtures.upgrade_release_database(database)
    owner = create_client(database, "owner")
    recorded_responses = json.loads(fixtures.read_compressed("api_responses.json.xz"))
    fit_paths = [path.removesuffix("/growth") for path in recorded_responses if path.endswith("/growth")]

    assert len(fit_paths) == 2
    for fit_path in fit_paths:
        growth = recorded_responses[f"{fit_path}/growth"]
        rows = owner.get(f"/api{fit_path}/students").json()["students"]
        for row, recorded_row in zip(rows, growth["students"], strict=True):
            for skill, values in recorded_row["mastery"].items():
                trend = {
                    quiz: value
                    for quiz, value in zip(growth["occasions"], values, strict=True)
                    if value is not None
                }
                assert row["trends"][skill] == pytest.approx(trend, abs=1e-4)
                assert row["mastery"][skill] == pytest.approx([None, *trend.values()][-1], abs=1e-4)
        for page in ("", "/students", "/classes", "/growth", "/reports", "/downloads"):
            assert owner.get(fit_path + page).status_code == 200, page
        assert owner.get(f"/api{fit_path}/tables.xlsx").status_code == 200


def test_release_results_can_be_published_to_term_links_that_survive_a_backup(create_database):
    database, restored_database = create_database("sqlite"), create_database("sqlite")
    fixtures.upgrade_release_database(database)
    owner = create_client(database, "owner")
    assessment_path = f"/api/assessments/{RELEASE_IDS['assessments']['class']}"
    fit_id = owner.get(f"{assessment_path}/fits").json()[-1]["id"]
    owner.post(f"/api/fits/{fit_id}/publish").raise_for_status()
    link = owner.post(f"{assessment_path}/term-links", json={}).json()[0]

    backup.write_backup(database, file := io.BytesIO())
    backup.restore_backup(restored_database, io.BytesIO(file.getvalue()))
    report = create_client(restored_database, "viewer").get(link["url"].replace("/report/", "/api/report/"))
    expected = owner.get(f"/api/fits/{fit_id}/student", params={"id": report.json()["student"]}).json()
    assert (report.json()["name"], report.json()["skills"]) == (link["name"], expected["skills"])


def test_release_database_keeps_its_pages_and_shares(create_database):
    database = create_database("sqlite")
    fixtures.upgrade_release_database(database)
    owner = create_client(database, "owner")
    viewer = create_client(database, "viewer")
    editor = create_client(database, "editor")

    for name, fit_id in RELEASE_IDS["fits"].items():
        for path in (f"/fits/{fit_id}", f"/fits/{fit_id}/items", f"/api/fits/{fit_id}/calibration.json"):
            assert owner.get(path).status_code == 200, (name, path)
    shared_path = f"/api/assessments/{RELEASE_IDS['assessments']['class']}"
    assert viewer.get(shared_path).status_code == 200
    assert viewer.post(f"{shared_path}/fits", json={}).status_code == 403
    assert editor.post(f"{shared_path}/fits", json={}).status_code == 202
    assert viewer.get(f"/api/assessments/{RELEASE_IDS['assessments']['letters']}").status_code == 404


@pytest.mark.parametrize("path", sorted(RELEASE_DIRECTORY.glob("calibrations/*")), ids=lambda path: path.stem)
def test_release_calibration_keeps_every_value(path):
    calibration_record = json.loads(path.read_text())
    del calibration_record["version"]
    assert_contains(
        json.loads(skillsight.Calibration.from_json(path.read_text()).to_json()), calibration_record, ""
    )


def test_release_calibrations_score_as_in_the_release():
    data = skillsight.load(RELEASE_DIRECTORY / "responses.csv", RELEASE_DIRECTORY / "q.csv")
    for name, expected in json.loads((RELEASE_DIRECTORY / "scored_mastery.json").read_text()).items():
        calibration = skillsight.Calibration.from_json(
            (RELEASE_DIRECTORY / "calibrations" / f"{name}.json").read_text()
        )
        students = calibration.score(data).to_dict()["students"]
        assert_contains([student["mastery"] for student in students[: len(expected)]], expected, name)


def test_release_archives_deserialize():
    data = deserialize_dataset((RELEASE_DIRECTORY / "archives/dataset.npz").read_bytes())
    result = skillsight.Result.from_bytes((RELEASE_DIRECTORY / "archives/result.npz").read_bytes(), data)

    reloaded_dataset = skillsight.load(RELEASE_DIRECTORY / "responses.csv", RELEASE_DIRECTORY / "q.csv")
    assert data.students == reloaded_dataset.students
    assert (data.scores == reloaded_dataset.scores).all()
    expected = json.loads((RELEASE_DIRECTORY / "scored_mastery.json").read_text())["em"]
    assert_contains([student["mastery"] for student in result.to_dict()["students"][:6]], expected, "")
