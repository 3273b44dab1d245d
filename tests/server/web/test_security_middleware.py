import logging

import pytest

from skillsight_server.services import bootstrap
from skillsight_server.web.access import allow_public_access

pytestmark = pytest.mark.sqlite_only


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://example.org"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:9999"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
    ids=str,
)
def test_cross_origin_post_returns_403(client, headers):
    assert client.post("/teams", data={"name": "Maths"}, headers=headers).status_code == 403
    assert client.get("/api/teams", headers=headers).json() == []


@pytest.mark.settings(public_url="https://skills.example.edu")
def test_post_from_public_url_succeeds_when_proxy_rewrites_host(client):
    headers = {
        "origin": "https://skills.example.edu",
        "sec-fetch-site": "same-origin",
        "host": "localhost:8000",
    }
    assert client.post("/api/teams", json={"name": "Maths"}, headers=headers).status_code == 201


def test_unknown_host_header_returns_400(anonymous_client):
    assert anonymous_client.get("/health", headers={"host": "example.org"}).status_code == 400
    assert anonymous_client.get("/health", headers={"host": "localhost:8000"}).status_code == 200


@pytest.mark.parametrize("path", ["/account", "/missing", "/api/account"])
def test_responses_have_strict_csp_and_no_store_headers(client, path):
    headers = client.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"


@pytest.mark.settings(public_url="https://skills.example.edu")
def test_https_public_url_enables_secure_cookie_and_hsts(anonymous_client, db):
    link = bootstrap.create_bootstrap_link(db)
    db.commit()
    form = {"email": "bo@example.edu", "password": "four plain words here"}
    response = anonymous_client.post(link, data=form, follow_redirects=False)
    cookie, *cookie_attributes = response.headers["set-cookie"].split("; ")
    assert cookie.startswith("__Host-") and {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie_attributes)
    assert "strict-transport-security" in response.headers


@pytest.mark.settings(upload_mb=1)
def test_body_above_upload_mb_is_rejected_with_limit_in_message(client):
    assert "1 MB" in client.post("/api/teams", json={"name": "x" * 2**20}).json()["detail"]
    chunked_response = client.post("/api/teams", content=iter([b" " * 2**20, b"{}"]))
    assert chunked_response.status_code == 413


def test_log_omits_url_parameters_and_exception_message(app, anonymous_client, caplog):
    @app.get("/broken/{student}", dependencies=[allow_public_access])
    def raise_error(student: str):
        raise KeyError(student)

    student = "Quill"
    with caplog.at_level(logging.INFO, "skillsight_server"):
        assert anonymous_client.get(f"/broken/{student}?search={student}").status_code == 500
    assert "KeyError" in caplog.text and "GET /broken/{student} 500" in caplog.text
    assert student not in caplog.text


def test_user_and_team_names_are_html_escaped(admin):
    admin.patch("/api/account", json={"name": "<b>Root</b>"})
    admin.post("/teams", data={"name": "<b>Maths</b>"})
    for path in ("/account", "/teams", "/admin/users"):
        page_html = admin.get(path).text
        assert "&lt;b&gt;" in page_html and "<b>" not in page_html


def test_docs_page_lists_every_openapi_path_without_authentication(anonymous_client):
    page_html = anonymous_client.get("/docs").text.replace("<wbr>", "")
    assert all(path in page_html for path in anonymous_client.get("/openapi.json").json()["paths"])
