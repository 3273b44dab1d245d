"""Form submissions are idempotent under a double click or a reload."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from skillsight_server.models import Assessment, Credential, Fit, SubmissionRecord, UserTeam
from tests.support.forms import read_hidden_fields

PASSWORD = "correct horse battery"


def post_twice_concurrently(client, action, fields):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda _: client.post(action, data=fields, follow_redirects=False), range(2)))


def count_rows(db, table):
    return db.scalar(select(func.count()).select_from(table))


def find_password_path(response):
    return re.search(r"/password/[\w-]{40,}", response.text)[0]


def test_fit_form_is_idempotent_until_the_q_matrix_or_the_page_changes(client, finished_fit_job, db):
    path = f"/assessments/{finished_fit_job['assessment_id']}"
    fields = read_hidden_fields(client, f"{path}/skills", f"{path}/fit")
    first_response, second_response = post_twice_concurrently(client, f"{path}/fit", fields)
    assert first_response.headers["location"] == second_response.headers["location"]
    assert count_rows(db, Fit) == 2

    q_matrix_draft = client.get(f"/api{path}/skills").json()["tagging"]
    q_matrix_draft["skills"][0]["description"] = "Edited after the first request"
    client.put(f"/api{path}/skills", json=q_matrix_draft)
    client.post(f"{path}/fit", data=fields)
    client.post(f"{path}/fit", data=read_hidden_fields(client, f"{path}/skills", f"{path}/fit"))
    assert count_rows(db, Fit) == 4


@pytest.mark.parametrize(
    ("page_path", "action", "table"),
    [("/", "/assessments/example", Assessment), ("/teams", "/teams", UserTeam)],
)
def test_a_double_submission_creates_one_row(client, db, page_path, action, table):
    fields = read_hidden_fields(client, page_path, action) | {"name": "Maths"}
    responses = post_twice_concurrently(client, action, fields)
    assert [response.status_code for response in responses] == [303, 303]
    assert count_rows(db, table) == 1


def test_a_repeated_invitation_shows_the_same_link_and_does_not_store_it(admin, anonymous_client, db):
    fields = read_hidden_fields(admin, "/admin/users", "/admin/users") | {"email": "new@example.edu"}
    first_path, second_path = map(find_password_path, post_twice_concurrently(admin, "/admin/users", fields))
    assert first_path == second_path and anonymous_client.get(first_path).status_code == 200
    stored_row = repr(db.execute(select(SubmissionRecord.__table__)).one())
    assert first_path.rpartition("/")[2] not in stored_row and fields["idempotency_key"] not in stored_row


def test_a_reload_keeps_the_password_link_and_a_new_request_replaces_it(admin, client, anonymous_client):
    action = f"/admin/users/{client.user.id}/reset"
    fields = read_hidden_fields(admin, "/admin/users", action)
    link = find_password_path(admin.post(action, data=fields))
    assert find_password_path(admin.post(action, data=fields)) == link
    assert anonymous_client.get(link).status_code == 200

    new_link = find_password_path(admin.post(action, data=read_hidden_fields(admin, "/admin/users", action)))
    assert link not in admin.post(action, data=fields).text
    assert (anonymous_client.get(link).status_code, anonymous_client.get(new_link).status_code) == (404, 200)


def test_a_repeated_password_form_signs_in_until_the_account_is_suspended(admin, anonymous_client):
    link = find_password_path(admin.post("/admin/users", data={"email": "new@example.edu"}))
    key = re.search(r'name="idempotency_key" value="([^"]*)"', anonymous_client.get(link).text)[1]
    fields = {"idempotency_key": key, "password": PASSWORD}
    assert anonymous_client.post(link, data=fields | {"password": "short"}).status_code == 422
    for response in post_twice_concurrently(anonymous_client, link, fields):
        assert response.status_code == 303 and "skillsight" in response.cookies
    assert anonymous_client.post(link, data=fields | {"password": f"other {PASSWORD}"}).status_code == 404

    admin.post(f"/admin/users/{anonymous_client.get('/api/account').json()['id']}", data={"active": False})
    assert anonymous_client.post(link, data=fields).status_code == 404


def test_a_reload_shows_the_same_token_only_to_the_same_session(client, sign_in, db):
    fields = read_hidden_fields(client, "/account/tokens", "/account/tokens") | {"name": "Script"}
    pages = [sender.post("/account/tokens", data=fields).text for sender in (client, client, sign_in("bo"))]
    first_token, second_token, other_token = (
        re.search(r"Your new token.*?([\w-]{43})", page, re.DOTALL)[1] for page in pages
    )
    assert first_token == second_token != other_token
    assert db.scalar(select(func.count()).where(Credential.kind == "token")) == 2
    assert client.get("/api/account", headers={"authorization": f"Bearer {first_token}"}).status_code == 200
