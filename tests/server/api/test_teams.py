from skillsight_server.models import Assessment


def create_team(owner, name, *members):
    team = owner.post("/api/teams", json={"name": name}).json()
    for member in members:
        owner.post(f"/api/teams/{team['id']}/members", json={"email": member.user.email}).raise_for_status()
    return team


def test_deleting_an_owner_transfers_the_team_and_keeps_its_shares(admin, sign_in, db):
    owner, suspended_member, viewer_client, grantor_client = map(
        sign_in, ("owner", "suspended", "reader", "sharer")
    )
    team = create_team(owner, "Maths", suspended_member, viewer_client, grantor_client)
    create_team(owner, "Science", suspended_member, viewer_client)
    create_team(owner, "Private")
    db.add(assessment := Assessment(owner_id=grantor_client.user.id, name="Fractions"))
    db.commit()
    grantor_client.post(
        f"/api/assessments/{assessment.id}/shares", json={"team_id": team["id"]}
    ).raise_for_status()
    for client in (owner, suspended_member):
        admin.patch(f"/api/admin/users/{client.user.id}", json={"active": False})

    assert admin.delete(f"/api/admin/users/{owner.user.id}").status_code == 204
    assert viewer_client.get(f"/api/assessments/{assessment.id}").status_code == 200
    owner_ids = {team["name"]: team["owner_id"] for team in viewer_client.get("/api/teams").json()}
    assert owner_ids == {"Maths": grantor_client.user.id, "Science": viewer_client.user.id}
    assert (
        "passed the team Maths from owner@example.edu to sharer@example.edu" in admin.get("/admin/audit").text
    )


def test_teams_with_one_name_have_distinct_labels(client, sign_in, assessment):
    create_team(client, "Maths")
    create_team(client, "Maths")
    create_team(sign_in("bo"), "Maths", client)
    expected = {"Maths (ada@example.edu)", "Maths #2 (ada@example.edu)", "Maths (bo@example.edu)"}
    teams = client.get("/api/teams").json()
    assert {team["label"] for team in teams} == expected
    assert all(label in client.get("/teams").text for label in expected)
    for team in teams:
        client.post(f"/api/assessments/{assessment.id}/shares", json={"team_id": team["id"]})
    # Each label occurs in the list of shares and in the select element of teams.
    sharing_page = client.get(f"/assessments/{assessment.id}/sharing").text
    assert [sharing_page.count(label) for label in expected] == [2, 2, 2]
