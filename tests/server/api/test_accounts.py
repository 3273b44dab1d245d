import re
from datetime import timedelta

import pytest
from pwdlib import PasswordHash
from pwdlib.hashers.argon2 import Argon2Hasher
from sqlalchemy import select, update

from skillsight_server.models import Assessment, Credential, SignInAttempt, User, get_utc_now
from skillsight_server.services import bootstrap, passwords

PASSWORD = "four plain words here"
SECOND_USER_LOGIN = {"email": "bo@example.edu", "password": PASSWORD}
with_public_url = pytest.mark.settings(public_url="https://skills.example.edu")


@pytest.fixture(autouse=True)
def low_cost_hasher(monkeypatch):
    monkeypatch.setattr(
        passwords, "PASSWORD_HASHER", PasswordHash([Argon2Hasher(time_cost=1, memory_cost=64)])
    )
    passwords._get_dummy_hash.cache_clear()


@pytest.fixture
def invitation_url(admin):
    return admin.post("/api/admin/users", json={"email": " Bo@Example.edu"}).json()["url"]


@pytest.fixture
def second_user(invitation_url, anonymous_client, sign_in):
    anonymous_client.post(invitation_url, data={"password": PASSWORD})
    anonymous_client.cookies.clear()
    return sign_in("bo")


def commit_bootstrap_link(db):
    path = bootstrap.create_bootstrap_link(db)
    db.commit()
    return path


def is_signed_in(client, **headers):
    return client.get("/api/account", headers=headers).status_code == 200


def extract_secret(response):
    return re.search(r'name="secret"[^>]* value="([^"]+)"', response.text)[1]


def test_local_bootstrap_link_is_single_use(anonymous_client, db):
    link = commit_bootstrap_link(db)
    anonymous_client.get(link)
    assert anonymous_client.get("/api/account").json()["is_admin"]
    anonymous_client.cookies.clear()
    assert anonymous_client.get(link).status_code == 404
    assert not is_signed_in(anonymous_client)


def test_new_bootstrap_link_invalidates_previous_link_and_reuses_user(anonymous_client, db):
    old_link, _ = commit_bootstrap_link(db), commit_bootstrap_link(db)
    assert anonymous_client.get(old_link).status_code == 404
    assert len(db.scalars(select(User)).all()) == 1


def test_local_bootstrap_link_is_created_when_second_admin_exists(db):
    commit_bootstrap_link(db)
    db.add(User(name="Bo", email=SECOND_USER_LOGIN["email"], password_hash="set", is_admin=True))
    db.commit()
    assert commit_bootstrap_link(db).startswith("/sign-in/")


@with_public_url
def test_first_server_admin_is_created_only_through_bootstrap_link(anonymous_client, db):
    link = commit_bootstrap_link(db)
    anonymous_client.post("/sign-in", data=SECOND_USER_LOGIN)
    assert not is_signed_in(anonymous_client)
    assert "Give an email address" in anonymous_client.post(link, data={"password": PASSWORD}).text
    anonymous_client.post(link, data=SECOND_USER_LOGIN | {"name": "Bo"})
    assert anonymous_client.get("/api/account").json()["is_admin"]
    db.expire_all()
    assert commit_bootstrap_link(db) is None


def test_invitation_is_consumed_only_by_valid_password_submission(invitation_url, anonymous_client, db):
    assert "bo@example.edu" in anonymous_client.get(invitation_url).text
    error_response = anonymous_client.post(invitation_url, data={"password": "short", "name": "Bo Peep"})
    assert error_response.status_code == 422 and "Bo Peep" in error_response.text
    anonymous_client.post(invitation_url, data={"password": PASSWORD})
    assert anonymous_client.get("/api/account").json()["is_admin"] is False
    assert (
        anonymous_client.post(invitation_url, data={"password": "another long password"}).status_code == 404
    )
    assert db.scalar(select(User.password_hash).filter_by(email=SECOND_USER_LOGIN["email"])).startswith(
        "$argon2id$"
    )


def test_invitation_is_rejected_for_existing_email(invitation_url, admin):
    assert "already has an account" in admin.post("/admin/users", data={"email": "BO@example.edu"}).text


def test_expired_invitation_and_session_are_rejected(invitation_url, admin, anonymous_client, db):
    db.execute(update(Credential).values(expires_at=get_utc_now()))
    db.commit()
    assert anonymous_client.get(invitation_url).status_code == 404
    assert not is_signed_in(admin)


def test_invitation_secret_is_rejected_as_sign_in_link_or_bearer_token(invitation_url, anonymous_client):
    secret = invitation_url.rpartition("/")[2]
    assert anonymous_client.get(f"/sign-in/{secret}").status_code == 404
    assert not is_signed_in(anonymous_client, authorization=f"Bearer {secret}")


@pytest.mark.parametrize(
    ("return_path", "expected_location"),
    [("/teams", "/teams"), ("//example.org", "/"), ("/\\example.org", "/")],
)
def test_sign_in_redirects_only_to_same_origin_paths(
    second_user, anonymous_client, return_path, expected_location
):
    assert (
        anonymous_client.post(
            "/sign-in", data=SECOND_USER_LOGIN | {"back": return_path}, follow_redirects=False
        ).headers["location"]
        == expected_location
    )


def test_sign_in_returns_same_error_for_wrong_password_and_unknown_email(second_user, anonymous_client):
    wrong_password_response, unknown_email_response = (
        anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN | override)
        for override in ({"password": "x"}, {"email": "x@y"})
    )
    assert (wrong_password_response.status_code, wrong_password_response.json()) == (
        422,
        unknown_email_response.json(),
    )
    assert not is_signed_in(anonymous_client)


def test_sign_in_returns_429_after_five_failures_until_window_expires(second_user, anonymous_client, db):
    status_codes = [
        anonymous_client.post("/sign-in", data=SECOND_USER_LOGIN | {"password": "wrong"}).status_code
        for _ in range(6)
    ]
    assert status_codes == [422] * 5 + [429]
    assert anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN).status_code == 429
    db.execute(update(SignInAttempt).values(created_at=get_utc_now() - timedelta(minutes=16)))
    db.commit()
    assert anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN).status_code == 200
    assert is_signed_in(anonymous_client)


def test_sign_in_rate_limit_is_per_client_address(second_user, anonymous_client, db):
    for _ in range(8):
        anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN | {"password": "wrong"})
    assert (
        passwords.authenticate_user(db, SECOND_USER_LOGIN["email"], PASSWORD, "another address").id
        == second_user.user.id
    )


def test_password_reset_revokes_sessions_tokens_and_old_password(second_user, admin, anonymous_client):
    token = second_user.post("/api/account/tokens", json={"name": "script"}).json()["token"]
    link = extract_secret(admin.post(f"/admin/users/{second_user.user.id}/reset"))
    anonymous_client.post(
        link.replace("/password", "/api/password"), json={"password": "a new long password"}
    )
    assert not is_signed_in(second_user) and not is_signed_in(
        anonymous_client, authorization=f"Bearer {token}"
    )
    assert anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN).status_code == 422


def test_password_change_requires_current_password_and_revokes_other_sessions(second_user, anonymous_client):
    anonymous_client.post("/sign-in", data=SECOND_USER_LOGIN)
    form_data = {"new": "a new long password"}
    assert (
        anonymous_client.post("/account/password", data=form_data | {"current": "wrong"}).status_code == 422
    )
    assert is_signed_in(second_user)
    assert (
        "is changed"
        in anonymous_client.post("/account/password", data=form_data | {"current": PASSWORD}).text
    )
    assert is_signed_in(anonymous_client) and not is_signed_in(second_user)


def test_session_can_be_revoked_only_by_owner(client, sign_in):
    [session] = client.get("/api/account/sessions").json()
    assert sign_in("bo").delete(f"/api/account/sessions/{session['id']}").status_code == 404
    assert is_signed_in(client)
    sign_in("ada").post(f"/account/sessions/{session['id']}/revoke")
    assert not is_signed_in(client)


def test_sign_out_invalidates_server_side_session(client):
    session_cookie = client.cookies["skillsight"]
    client.post("/sign-out")
    assert not is_signed_in(client, cookie=f"skillsight={session_cookie}")


def test_api_token_is_shown_once_stored_as_digest_and_revocable(client, anonymous_client, db):
    token = extract_secret(client.post("/account/tokens", data={"name": "script"}))
    assert is_signed_in(anonymous_client, authorization=f"Bearer {token}")
    assert token not in client.get("/account/tokens").text
    assert token not in db.scalars(select(Credential.digest)).all()
    [token_record] = client.get("/api/account/tokens").json()
    client.delete(f"/api/account/tokens/{token_record['id']}")
    assert not is_signed_in(anonymous_client, authorization=f"Bearer {token}")


def test_suspended_user_cannot_authenticate_until_reactivated(second_user, admin, anonymous_client):
    admin.post(f"/admin/users/{second_user.user.id}", data={"active": "False"})
    assert not is_signed_in(second_user)
    assert anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN).status_code == 422
    admin.patch(f"/api/admin/users/{second_user.user.id}", json={"active": True})
    assert anonymous_client.post("/api/sign-in", json=SECOND_USER_LOGIN).status_code == 200


def test_demoting_last_admin_returns_403(admin):
    assert admin.patch(f"/api/admin/users/{admin.user.id}", json={"is_admin": False}).status_code == 403


def test_delete_user_requires_suspension_and_cascades_to_assessments(client, assessment, admin, db):
    user_url = f"/api/admin/users/{client.user.id}"
    assert admin.delete(user_url).status_code == 422
    admin.patch(user_url, json={"active": False})
    assert admin.delete(user_url).status_code == 204
    assert db.scalars(select(Assessment.id)).all() == []
