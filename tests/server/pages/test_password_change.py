import pytest

from skillsight_server.services import passwords

pytestmark = pytest.mark.sqlite_only

FORM = {"current": "four plain words", "new": "five other plain words"}


@pytest.fixture
def client(anonymous_client, sign_in):
    sign_in("bo", password_hash=passwords.PASSWORD_HASHER.hash(FORM["current"]))
    anonymous_client.post("/sign-in", data={"email": "bo@example.edu", "password": FORM["current"]})
    return anonymous_client


def test_the_confirmation_appears_once_and_only_after_a_change(client):
    assert client.post("/account/password", data=FORM | {"current": "wrong"}).status_code == 422
    assert "is changed" not in client.get("/account/password").text
    assert "is changed" in client.post("/account/password", data=FORM).text
    assert "is changed" not in client.get("/account").text + client.get("/account/password").text


@pytest.mark.parametrize(
    ("revoke_tokens", "expected_status", "expected_notice"),
    [(True, 401, "No API token has access"), (False, 200, "Scripts can still get in")],
)
def test_a_password_change_revokes_tokens_or_mentions_them(
    client, revoke_tokens, expected_status, expected_notice
):
    token = client.post("/api/account/tokens", json={"name": "script"}).json()["token"]
    assert 'name="revoke_tokens" value="true" checked' in client.get("/account").text
    assert (
        expected_notice in client.post("/account/password", data=FORM | {"revoke_tokens": revoke_tokens}).text
    )
    assert (
        client.get("/api/account", headers={"authorization": f"Bearer {token}"}).status_code
        == expected_status
    )
