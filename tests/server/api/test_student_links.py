import re
from pathlib import Path

import pytest
from sqlalchemy import select, text

from skillsight_server import schema
from skillsight_server.models import StudentReportLink
from tests import fixtures
from tests.fixtures import RELEASE_IDS
from tests.server.test_release_data import create_client
from tests.support.forms import read_hidden_fields

STUDENT_ID = "pupil-000003-x"


@pytest.mark.parametrize("access_change", ["unshare", "demote", "leave team", "delete team", "suspend"])
def test_an_editors_links_are_revoked_with_their_access(
    client, admin, sign_in, anonymous_client, finished_fit_job, access_change
):
    editor = sign_in("bo")
    path = f"/api/assessments/{finished_fit_job['assessment_id']}"
    team_path = f"/api/teams/{(team_id := client.post('/api/teams', json={'name': 'Maths'}).json()['id'])}"
    client.post(f"{team_path}/members", json={"email": editor.user.email}).raise_for_status()
    grantee = {"team_id": team_id} if "team" in access_change else {"email": editor.user.email}
    share = client.post(f"{path}/shares", json=grantee | {"role": "editor"}).json()
    urls = [
        creator.post(f"/api/fits/{finished_fit_job['fit_id']}/links", json={"student": STUDENT_ID}).json()[
            "url"
        ]
        for creator in (editor, client)
    ]
    assert [anonymous_client.get(url).status_code for url in urls] == [200, 200]

    user_path = f"/api/admin/users/{editor.user.id}"
    {
        "unshare": lambda: client.delete(f"{path}/shares/{share['id']}"),
        "demote": lambda: client.post(f"{path}/shares", json=grantee | {"role": "viewer"}),
        "leave team": lambda: editor.delete(f"{team_path}/members/{editor.user.id}"),
        "delete team": lambda: client.delete(team_path),
        "suspend": lambda: admin.patch(user_path, json={"active": False}),
    }[access_change]().raise_for_status()
    assert [anonymous_client.get(url).status_code for url in urls] == [404, 200]

    admin.patch(user_path, json={"active": True}).raise_for_status()
    client.post(f"{path}/shares", json={"email": editor.user.email, "role": "editor"}).raise_for_status()
    assert [anonymous_client.get(url).status_code for url in urls] == [404, 200]
    assert [link["creator_name"] for link in client.get(f"{path}/links").json()] == ["Ada"]


def test_resubmitted_link_form_returns_the_same_link(client, anonymous_client, finished_fit_job, db):
    action = f"/fits/{finished_fit_job['fit_id']}/links"
    fields = read_hidden_fields(client, f"/fits/{finished_fit_job['fit_id']}/student?id={STUDENT_ID}", action)

    (url,) = {re.search(r"/report/[\w-]+", client.post(action, data=fields).text)[0] for _ in range(2)}

    assert anonymous_client.get(url).status_code == 200
    link_id = db.scalars(select(StudentReportLink.id)).one()
    client.delete(f"/api/assessments/{finished_fit_job['assessment_id']}/links/{link_id}").raise_for_status()
    assert url not in client.post(action, data=fields).text
    assert db.scalars(select(StudentReportLink)).all() == []


def test_links_of_the_release_are_listed_by_student_name_and_creator(create_database):
    fixtures.upgrade_release_database(database := create_database("sqlite"))
    owner = create_client(database, "owner")
    path = f"/assessments/{RELEASE_IDS['assessments']['class']}"

    links = owner.get(f"/api{path}/links").json()

    assert {(link["student_name"], link["creator_name"]) for link in links} == {
        ("Pupil Nº001", "Owner"),
        ("Pupil Nº003", "Editor"),
    }
    page = owner.get(f"{path}/sharing").text
    for link in links:
        assert link["student_name"] in page
        assert f"<td>{link['creator_name']}" in page


def test_the_upgrade_revokes_the_links_of_a_former_editor(create_database):
    database = create_database("sqlite")
    Path(database.engine.url.database).write_bytes(fixtures.read_compressed("skillsight.sqlite.xz"))
    with database.engine.begin() as connection:
        connection.execute(text("UPDATE shares SET role = 'viewer'"))

    schema.migrate_database(database)

    with database.open_session() as db:
        assert sorted(db.scalars(select(StudentReportLink.student))) == ["id-001", "id-002"]
