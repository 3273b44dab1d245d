import pytest

from skillsight_server.services import audit, visibility


@pytest.fixture
def second_user(sign_in):
    return sign_in("bo")


@pytest.fixture
def shares_url(assessment):
    return f"/api/assessments/{assessment.id}/shares"


@pytest.fixture
def team(client, second_user):
    team = client.post("/api/teams", json={"name": "Maths"}).json()
    client.post(f"/teams/{team['id']}/members", data={"email": second_user.user.email})
    return team["id"]


@pytest.fixture
def list_roles(db, assessment):
    return lambda user_client: [
        role
        for role in ("viewer", "editor", "owner")
        if visibility.has_role(db, user_client.user, assessment, role)
    ]


def test_unshared_assessment_grants_no_role_to_other_user_or_admin(client, second_user, admin, list_roles):
    assert (list_roles(client), list_roles(second_user), list_roles(admin)) == (
        ["viewer", "editor", "owner"],
        [],
        [],
    )


def test_share_grants_latest_role_until_deleted(client, second_user, shares_url, list_roles):
    client.post(shares_url, json={"email": "BO@example.edu", "role": "editor"})
    assert list_roles(second_user) == ["viewer", "editor"]
    client.post(shares_url, json={"email": "bo@example.edu"})
    assert list_roles(second_user) == ["viewer"]
    [grant] = client.get(shares_url).json()
    client.delete(f"{shares_url}/{grant['id']}")
    assert list_roles(second_user) == []


@pytest.mark.parametrize("removal_action", ["leaves", "is removed", "the team ends"])
def test_team_share_grants_access_only_to_current_members(
    client, second_user, shares_url, team, list_roles, removal_action
):
    client.post(shares_url, json={"team_id": team})
    assert list_roles(second_user) == ["viewer"]
    if removal_action == "the team ends":
        client.delete(f"/api/teams/{team}")
    else:
        (second_user if removal_action == "leaves" else client).delete(
            f"/api/teams/{team}/members/{second_user.user.id}"
        )
    assert list_roles(second_user) == []


def test_team_member_gets_403_when_adding_or_removing_other_members(client, second_user, team, sign_in):
    assert (
        second_user.post(f"/api/teams/{team}/members", json={"email": sign_in("cy").user.email}).status_code
        == 403
    )
    assert second_user.delete(f"/api/teams/{team}/members/{client.user.id}").status_code == 403


def test_share_returns_error_for_foreign_team_unknown_email_or_owner(client, second_user, shares_url):
    foreign_team_id = second_user.post("/api/teams", json={"name": "Bo's"}).json()["id"]
    assert "team that you are in" in client.post(shares_url, json={"team_id": foreign_team_id}).text
    assert "ask an admin to invite" in client.post(shares_url, json={"email": "typo@example.edu"}).text
    assert "own this" in client.post(shares_url, json={"email": client.user.email}).text


def test_audit_log_records_share_and_deduplicates_views(client, second_user, assessment, shares_url):
    client.post(shares_url, json={"email": second_user.user.email})
    client.get(shares_url)
    client.get(shares_url)
    entries = client.get(f"/api/assessments/{assessment.id}/audit").json()
    assert [(entry["who"], entry["action"], entry["what"]) for entry in entries] == [
        ("ada@example.edu", "viewed", "the assessment"),
        ("ada@example.edu", "shared", "with bo@example.edu as viewer"),
    ]


def test_audit_log_paginates_without_gaps(admin, db):
    for index in range(audit.PAGE_SIZE + 5):
        audit.record_action(db, admin.user, "exported", None, str(index))
    db.commit()
    first_page = admin.get("/api/admin/audit").json()
    second_page = admin.get("/api/admin/audit", params={"before": first_page[-1]["created_at"]}).json()
    assert [int(entry["what"]) for entry in first_page + second_page] == list(
        reversed(range(audit.PAGE_SIZE + 5))
    )
    assert "Older entries" in admin.get("/admin/audit").text


def test_nul_character_in_team_name_returns_422(client):
    assert client.post("/api/teams", json={"name": "a\0b"}).status_code == 422
