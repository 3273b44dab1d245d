import html
import re

import pytest

from skillsight_server.models import User
from skillsight_server.services import passwords
from skillsight_server.web.access import Db, SignedIn

JSON_HEADERS = {"content-type": "application/json"}


def test_the_error_page_renders_after_a_rollback(app, admin):
    @app.post("/duplicate")
    def insert_duplicate(user: SignedIn, db: Db):
        db.add(User(name="Twin", email=user.email))

    response = admin.post("/duplicate")
    assert response.status_code == 409
    assert "at the same moment" in response.text and 'href="/admin"' in response.text


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"content": '{"name": }', "headers": JSON_HEADERS}, "not valid JSON. Check it near character 10."),
        ({"content": b'{"name": "\xff"}', "headers": JSON_HEADERS}, "as JSON in UTF-8."),
        ({"data": {"name": "script"}}, "Content-Type: application/json."),
        ({"json": {}}, "name: give a value; it is required."),
        ({"json": {"name": "script", "days": "soon"}}, "days: give a whole number."),
        ({"data": {"name": "é" * 1_000_000}}, "upload a table as a file."),
    ],
)
def test_an_unparsable_request_is_reported_with_the_fix(client, body, expected):
    path = "/account/tokens" if expected.startswith("upload") else "/api/account/tokens"
    response = client.post(path, **body)
    assert response.status_code == 422 and expected in response.text


@pytest.mark.sqlite_only
def test_framework_messages_are_reworded(client):
    assert (
        client.post("/api/assessments", data={"file": "text"}).json()["detail"]
        == "file[0]: send a file, not text."
    )
    assert "There is no page at this address" in client.get("/sign-out").text


@pytest.mark.sqlite_only
def test_a_nested_field_is_reported_with_its_path(client, assessment):
    q_matrix_draft = {"skills": [{"name": "add"}, {"name": "carry", "levels": 12}]}
    response = client.put(f"/api/assessments/{assessment.id}/skills", json=q_matrix_draft)
    assert response.json()["detail"] == "skills[1].levels: give a number of at most 9."


@pytest.mark.sqlite_only
def test_sign_in_returns_to_the_requested_path_and_query(sign_in, anonymous_client):
    sign_in("bo", password_hash=passwords.PASSWORD_HASHER.hash("four plain words"))
    url = "/fits/1/students?class=7%20B&search=Zo%C3%AB"
    return_path = html.unescape(re.search(r'name="back" value="(.*?)"', anonymous_client.get(url).text)[1])
    for path, expected in {
        return_path: url,
        "//example.edu": "/",
        "/\\example.edu": "/",
        "/\t/example.edu": "/",
    }.items():
        form = {"email": "bo@example.edu", "password": "four plain words", "back": path}
        assert (
            anonymous_client.post("/sign-in", data=form, follow_redirects=False).headers["location"]
            == expected
        )
