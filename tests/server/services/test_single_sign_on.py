"""Tests single sign-on against a mock OpenID Connect provider on loopback."""

import base64
import hashlib
import time
from types import SimpleNamespace
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

import pytest
from fastapi import FastAPI, Form, Header, HTTPException
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from skillsight_server.app import create_app
from tests.support.servers import serve_app


@pytest.fixture(scope="module")
def provider():
    app, key = FastAPI(), RSAKey.generate_key(auto_kid=True)
    provider = SimpleNamespace(key=key, issuer_path="", userinfo={})

    @app.get("/.well-known/openid-configuration")
    def get_discovery_document():
        endpoint_paths = {
            "authorization_endpoint": "authorize",
            "token_endpoint": "token",
            "jwks_uri": "keys",
        }
        endpoint_paths["userinfo_endpoint"] = "userinfo"
        urls = {name: f"{provider.url}/{path}" for name, path in endpoint_paths.items()}
        return {"issuer": provider.url + provider.issuer_path} | urls

    @app.get("/userinfo")
    def get_userinfo(authorization: Annotated[str, Header()]):
        if authorization != "Bearer access" or provider.userinfo is None:
            raise HTTPException(401)
        return {"sub": "1"} | provider.userinfo

    @app.get("/keys")
    def get_jwks():
        return KeySet([key]).as_dict(private=False)

    @app.post("/token")
    def issue_token(code_verifier: Annotated[str, Form()]):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(code_verifier.encode()).digest()).rstrip(b"=")
        if challenge.decode() != provider.authorization_params["code_challenge"]:
            raise HTTPException(400)
        claims = {
            "iss": provider.url,
            "aud": "skillsight",
            "sub": "1",
            "nonce": provider.authorization_params["nonce"],
        }
        claims |= {"iat": int(time.time()), "exp": int(time.time()) + 600} | provider.claims
        claims = {name: value for name, value in claims.items() if value is not None}
        signed_token = jwt.encode({"alg": "RS256", "kid": key.kid}, claims, provider.key)
        return {"access_token": "access", "token_type": "Bearer", "id_token": signed_token}

    with serve_app(app) as provider.url:
        yield provider


@pytest.fixture
def app(database, provider):
    oidc = {"oidc_issuer": provider.url, "oidc_client_id": "skillsight", "oidc_client_secret": "test"}
    database.settings = database.settings.model_copy(
        update=oidc | {"public_url": "https://skills.example.edu"}
    )
    return create_app(database, notify_queue=lambda queue_name: None)


@pytest.fixture
def invitation_token(admin):
    return admin.post("/api/admin/users", json={"email": "bo@example.edu"}).json()["url"].rpartition("/")[2]


@pytest.fixture
def complete_oidc_login(anonymous_client, provider, invitation_token):
    """Returns a function that runs the OIDC flow with `claims` and returns the user's email, or None."""

    def complete_oidc_login(query_string="", state=None, **claims):
        anonymous_client.cookies.clear()
        authorization_url = anonymous_client.get(
            f"/oidc/start?{query_string}", follow_redirects=False
        ).headers["location"]
        provider.authorization_params = dict(parse_qsl(urlsplit(authorization_url).query))
        provider.claims = {"email": "Bo@example.edu", "email_verified": True} | claims
        callback_params = {"code": "code", "state": state or provider.authorization_params["state"]}
        response = anonymous_client.get(
            provider.authorization_params["redirect_uri"], params=callback_params, follow_redirects=False
        )
        complete_oidc_login.location = response.headers.get("location")
        email = anonymous_client.get("/api/account").json().get("email")
        assert response.status_code == (303 if email else 403)
        return email

    return complete_oidc_login


def test_an_invited_email_signs_in_and_is_then_identified_by_its_sub_claim(
    complete_oidc_login, anonymous_client
):
    assert "/oidc/start" in anonymous_client.get("/sign-in").text
    assert complete_oidc_login() == "bo@example.edu"
    assert complete_oidc_login(email="renamed@example.edu") == "bo@example.edu"
    assert complete_oidc_login(sub="whoever got the address next") is None


def test_the_invitation_link_connects_a_provider_without_email_verification(
    complete_oidc_login, invitation_token
):
    assert complete_oidc_login(f"invitation={invitation_token}", email_verified=None) == "bo@example.edu"
    assert complete_oidc_login(f"invitation={invitation_token}", sub="2") is None


@pytest.mark.sqlite_only
def test_a_reset_link_revokes_the_other_authentication_method(
    complete_oidc_login, invitation_token, admin, anonymous_client
):
    def create_reset_token():
        return admin.post(f"/api/admin/users/{user_id}/reset").json()["url"].rpartition("/")[2]

    credentials = {"email": "bo@example.edu", "password": "a few good words"}
    assert complete_oidc_login(f"invitation={invitation_token}", sub="someone else", email_verified=None)
    user_id = anonymous_client.get("/api/account").json()["id"]
    anonymous_client.post(f"/api/password/{create_reset_token()}", json=credentials).raise_for_status()
    assert complete_oidc_login(sub="someone else", email_verified=None) is None

    assert complete_oidc_login() == "bo@example.edu"
    assert anonymous_client.post("/api/sign-in", json=credentials).status_code == 200
    assert complete_oidc_login(f"invitation={create_reset_token()}") == "bo@example.edu"
    assert anonymous_client.post("/api/sign-in", json=credentials).status_code == 422


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "invalid_claims",
    [
        {"email": "student@example.edu"},
        {"email_verified": False},
        {"state": "other"},
        {"nonce": "other"},
        {"aud": "another-app"},
        {"iss": "another-provider"},
        {"exp": 1},
    ],
    ids=str,
)
def test_an_invalid_provider_response_is_rejected(complete_oidc_login, invalid_claims):
    assert complete_oidc_login(**invalid_claims) is None


@pytest.mark.sqlite_only
def test_a_token_signed_by_another_key_is_rejected(complete_oidc_login, provider, monkeypatch):
    monkeypatch.setattr(provider, "key", RSAKey.generate_key())
    assert complete_oidc_login() is None


def test_a_suspended_account_cannot_sign_in(complete_oidc_login, admin, anonymous_client):
    complete_oidc_login()
    admin.patch(
        f"/api/admin/users/{anonymous_client.get('/api/account').json()['id']}", json={"active": False}
    )
    assert complete_oidc_login() is None


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("xms_edov", "expected"),
    [(True, "bo@example.edu"), ("1", "bo@example.edu"), (False, None), ("0", None), (None, None)],
)
def test_entra_id_email_is_trusted_only_with_a_verified_domain(
    complete_oidc_login, provider, monkeypatch, xms_edov, expected
):
    monkeypatch.setattr(provider, "userinfo", {"email": "bo@example.edu"})
    assert (
        complete_oidc_login(email_verified=None, preferred_username="bo@example.edu", xms_edov=xms_edov)
        == expected
    )


@pytest.mark.sqlite_only
def test_a_multi_tenant_entra_id_issuer_is_reported_with_the_fix(anonymous_client, provider, monkeypatch):
    monkeypatch.setattr(provider, "issuer_path", "/{tenantid}/v2.0")
    response = anonymous_client.get("/oidc/start", follow_redirects=False)
    assert response.status_code == 502 and "tenant ID" in response.text


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("id_token", "userinfo", "expected"),
    [
        ({}, {"email": "Bo@example.edu", "email_verified": True}, "bo@example.edu"),
        ({}, {"email": "bo@example.edu", "email_verified": "true"}, "bo@example.edu"),
        ({}, {"email": "bo@example.edu", "email_verified": "false"}, None),
        ({}, {"email": "bo@example.edu"}, None),
        ({}, {"email": "bo@example.edu", "email_verified": True, "sub": "2"}, None),
        ({"email_verified": True}, {"email": "bo@example.edu"}, None),
        ({"email": "bo@example.edu"}, {"email": "other@example.edu", "email_verified": True}, None),
    ],
)
def test_userinfo_email_is_trusted_only_when_verified_there(
    complete_oidc_login, provider, monkeypatch, id_token, userinfo, expected
):
    monkeypatch.setattr(provider, "userinfo", userinfo)
    assert complete_oidc_login(**{"email": None, "email_verified": None} | id_token) == expected


@pytest.mark.sqlite_only
def test_a_connected_account_does_not_depend_on_userinfo(complete_oidc_login, provider, monkeypatch):
    complete_oidc_login()
    monkeypatch.setattr(provider, "userinfo", None)
    assert complete_oidc_login(email=None, email_verified=None) == "bo@example.edu"


@pytest.mark.sqlite_only
def test_single_sign_on_keeps_the_query_of_the_requested_url(complete_oidc_login):
    complete_oidc_login("back=%2Ffits%2F1%3Fclass%3D7%2520B%26sort%3Dname")
    assert complete_oidc_login.location == "/fits/1?class=7%20B&sort=name"
