"""Every route is sent unstorable text, through every channel of a request."""

import json
import re
from urllib.parse import quote

import pytest
from sqlalchemy import select

from skillsight_server.models import Base
from tests.server.web.test_access_control import list_routes

pytestmark = pytest.mark.sqlite_only

INVALID_TEXTS = {
    "nul": ("a\0b", "cannot be stored"),
    "surrogate": ("a\ud800b", "cannot be stored"),
    "long": ("x" * 1_000_000, "1,000,000 characters"),
}


def build_multipart_request(disposition, content):
    body = b"--boundary\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n--boundary--\r\n" % (
        disposition,
        content,
    )
    return {"content": body, "headers": {"content-type": "multipart/form-data; boundary=boundary"}}


def build_bodies(text):
    encoded_text = text.encode("utf-8", "surrogatepass")
    json_headers = {"content-type": "application/json"}
    form_headers = {"content-type": "application/x-www-form-urlencoded"}
    return {
        "json": {"content": json.dumps({"skills": [{"name": text}]}), "headers": json_headers},
        "json key": {"content": json.dumps({text: 1}), "headers": json_headers},
        "form": {"content": f"name={quote(encoded_text)}", "headers": form_headers},
        "json in form": {"content": f"priors={quote(json.dumps({'a': text}))}", "headers": form_headers},
        "multipart": build_multipart_request(b'name="name"', encoded_text),
        "file name": build_multipart_request(b'name="file"; filename="%s"' % encoded_text, b"id,Q1\na,1"),
    }


@pytest.mark.parametrize("kind", INVALID_TEXTS)
def test_every_route_rejects_invalid_text_and_stores_nothing(app, admin, db, kind):
    def read_rows():
        return [db.execute(select(table)).all() for table in Base.metadata.sorted_tables]

    text, expected_message = INVALID_TEXTS[kind]
    # HTTP clients and servers limit a URL to about 64 kB.
    url_text = quote(text[:2000].encode("utf-8", "surrogatepass"))
    bodies, rows_before, request_count = build_bodies(text), read_rows(), 0
    for method, path, _ in list_routes(app):
        if path in ("/static", app.openapi_url):
            continue
        url = re.sub(r"\{.*?\}", "1", path)
        assert admin.request(method, f"{url}?name={url_text}").status_code == 422, (method, path)
        if "{" in path and kind != "long":
            assert admin.request(method, re.sub(r"\{.*?\}", url_text, path)).status_code == 422, (
                method,
                path,
            )
        channels = list(bodies) if method != "GET" else []
        if channels and kind == "long":
            # Large bodies are slow to send, so the routes take the channels in rotation.
            channels = [channels[request_count % len(channels)]]
        for channel in channels:
            response = admin.request(method, url, **bodies[channel])
            assert response.status_code == 422, (method, path, channel)
            # The multipart parser has its own limit on the length of a header.
            assert expected_message in response.text or (kind, channel) == ("long", "file name"), (
                path,
                channel,
            )
            request_count += 1
    assert request_count > 60
    assert read_rows() == rows_before


@pytest.mark.parametrize("name", ["7ºB 😀 数学", "aquí\xa0«sí»", "100%ED%A0", '["a", '])
def test_valid_unicode_is_accepted_in_every_encoding(client, name):
    client.post("/account", data={"name": name}).raise_for_status()
    client.post("/account", files={"name": (None, name)}).raise_for_status()
    assert client.patch("/api/account", json={"name": name}).json()["name"] == " ".join(name.split())
