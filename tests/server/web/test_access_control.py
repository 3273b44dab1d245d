"""Requests every registered non-public route as clients with missing or limited permissions."""

import re

import pytest
from fastapi.routing import APIRoute, iter_route_contexts
from sqlalchemy import func, select

from skillsight_server.models import AuditEntry, Base
from skillsight_server.web.access import ACCESS_POLICIES

# The paths that need no authentication. Add only paths that expose no user data.
PUBLIC_PATH_PATTERN = (
    r"/(api/)?(sign-in|password)(/.*)?|/(help|vendor|oidc)(/.*)?|/(health|ready|docs|openapi\.json|static)"
)
POLICY_ORDER = ["public", "student link", "signed in", "viewer", "editor", "owner", "admin"]
SUBJECT_ID_PATTERN = r"\{(assessment|fit|job|team)_id\}"
STUDENT_ID, OTHER_STUDENT_ID = "pupil-000003-x", "pupil-000004-x"


def collect_policies(dependant):
    direct_policies = {ACCESS_POLICIES[dependant.call]} if dependant.call in ACCESS_POLICIES else set()
    return direct_policies.union(*map(collect_policies, dependant.dependencies))


def list_routes(app):
    """Yields each route's method, path and most restrictive access policy."""
    for route in iter_route_contexts(app.routes):
        is_application_route = isinstance(route.original_route, APIRoute) and route.path != app.openapi_url
        policies = collect_policies(route.dependant) if is_application_route else {"public"}
        for method in route.methods or ["GET"]:
            yield method, route.path, max(policies, key=POLICY_ORDER.index, default=None)


def remove_echoed_query(page):
    """Removes from `page` the request's query string, which the sign-in form includes for its redirect."""
    return page.replace(f"?id={OTHER_STUDENT_ID}&amp;student={OTHER_STUDENT_ID}", "")


@pytest.fixture
def request_every_route(app, client, finished_fit_job, sign_in):
    """Returns a function that yields (route, policy, response) per non-public route, on `client`'s data."""
    link = client.post(f"/api/fits/{finished_fit_job['fit_id']}/links", json={"student": STUDENT_ID}).json()
    team = client.post("/api/teams", json={"name": "Maths"}).json()
    viewer_email = sign_in("viewer").user.email
    client.post(f"/api/teams/{team['id']}/members", json={"email": viewer_email})
    grant = client.post(
        f"/api/assessments/{finished_fit_job['assessment_id']}/shares", json={"email": viewer_email}
    ).json()
    ids = {
        "assessment_id": finished_fit_job["assessment_id"],
        "fit_id": finished_fit_job["fit_id"],
        "job_id": finished_fit_job["id"],
    }
    ids |= {"team_id": team["id"], "share_id": grant["id"], "link_id": link["id"], "user_id": client.user.id}
    roster = client.get(
        f"/api/assessments/{ids['assessment_id']}/roster", params={"search": STUDENT_ID}
    ).json()
    ids["student_id"] = str(roster["students"][0]["student_id"])
    ids |= {"table": "students", "format": "csv", "name": "m2", "topic": "fit", "lms": "canvas"}

    def request_every_route(http_client, secret="wrong", headers=None, skip=None):
        for method, path, policy in list_routes(app):
            if policy not in ("public", skip) and not path.endswith("/sign-out"):
                url = re.sub(r"\{(\w+).*?\}", lambda name: (ids | {"secret": secret}).get(name[1], "1"), path)
                response = http_client.request(
                    method,
                    f"{url}?id={OTHER_STUDENT_ID}&student={OTHER_STUDENT_ID}",
                    headers=headers,
                    follow_redirects=False,
                )
                yield f"{method} {path}", policy, response

    request_every_route.secret = link["url"].rpartition("/")[2]
    return request_every_route


@pytest.fixture
def assert_rows_unchanged(request_every_route, client, finished_fit_job, db):
    """Fails at teardown if a row that existed at setup was updated or deleted. Ignores `credentials`."""

    def snapshot_rows():
        tables = [table for table in Base.metadata.sorted_tables if table.name != "credentials"]
        return {(table.name, repr(row)) for table in tables for row in db.execute(select(table))}

    initial_rows = snapshot_rows()
    yield
    assert initial_rows <= snapshot_rows()


@pytest.mark.sqlite_only
def test_every_route_has_an_access_policy_that_matches_its_path(app):
    for method, path, policy in list_routes(app):
        assert policy, f"{method} {path} has no access rule"
        assert (policy == "public") == bool(re.fullmatch(PUBLIC_PATH_PATTERN, path)), (
            f"{method} {path} is {policy}"
        )
        if re.search(SUBJECT_ID_PATTERN, path):
            assert policy in ("viewer", "editor", "owner", "admin"), (
                f"{method} {path} does not check its subject"
            )


def test_an_anonymous_client_is_denied_on_protected_routes(
    request_every_route, anonymous_client, assert_rows_unchanged
):
    for route, policy, response in request_every_route(anonymous_client):
        assert response.status_code == (
            404 if policy == "student link" else 200 if route == "GET /" else 401
        ), route
        assert "pupil-" not in remove_echoed_query(response.text), route


def test_a_student_link_authorizes_only_its_own_report(
    request_every_route, anonymous_client, assert_rows_unchanged
):
    auth_headers = {
        "authorization": f"Bearer {request_every_route.secret}",
        "cookie": f"skillsight={request_every_route.secret}",
    }
    routes_with_student = []
    for route, policy, response in request_every_route(
        anonymous_client, request_every_route.secret, auth_headers
    ):
        assert response.status_code == (200 if policy == "student link" or route == "GET /" else 401), route
        assert set(re.findall(r"pupil-\d+-x", remove_echoed_query(response.text))) <= {STUDENT_ID}, route
        routes_with_student += [route] * (STUDENT_ID in response.text)
    assert "GET /report/{secret}" in routes_with_student


def get_signed_in_status(route):
    """Returns the expected status of a "signed in" route for a request with no body and unknown ids."""
    exceptions = {
        "GET /account/password": 303,
        "POST /api/assessments/example": 202,
        "POST /assessments/example": 303,
        "PUT /api/mappings/{mapping_id}": 422,
    }
    if route in exceptions:
        return exceptions[route]
    if "_id}" in route:
        return 404
    return 200 if route.startswith("GET") else 422


# The "viewer" routes whose status is not 200 for the fixture's single-occasion EM fit and placeholder ids.
VIEWER_STATUSES = {
    "DELETE /api/teams/{team_id}/members/{user_id}": 403,
    "GET /api/assessments/{assessment_id}/matches": 404,
    "GET /api/fits/{fit_id}/analyses/{name}": 404,
    "GET /api/fits/{fit_id}/analyses/{name}/{table}.{format}": 404,
    "GET /api/fits/{fit_id}/convergence": 422,
    "GET /api/fits/{fit_id}/convergence/{number}": 422,
    "GET /api/fits/{fit_id}/growth": 422,
    "GET /api/fits/{fit_id}/jags/{name}": 404,
    "GET /api/fits/{fit_id}/reports/{file_id}": 404,
    "GET /api/fits/{fit_id}/sampled/{table}.{format}": 422,
    "GET /api/plans/{job_id}/{table}.{format}": 404,
    "GET /assessments/{assessment_id}": 303,
    "GET /fits/{fit_id}/growth": 422,
    "GET /fits/{fit_id}/progress": 303,
    "GET /jobs/{job_id}": 404,
    "GET /plans/{job_id}": 404,
    "POST /api/fits/{fit_id}/predictive": 422,
    "POST /api/fits/{fit_id}/reports": 202,
    "POST /teams/{team_id}/members/{user_id}/remove": 403,
}


@pytest.mark.parametrize("is_admin", [False, True])
def test_another_teacher_is_denied_access_even_as_an_admin(
    request_every_route, sign_in, finished_fit_job, assert_rows_unchanged, is_admin
):
    second_user = sign_in("bo", is_admin=is_admin)
    for route, policy, response in request_every_route(second_user, skip="admin" if is_admin else None):
        if policy == "signed in":
            assert response.status_code == get_signed_in_status(route), route
            assert finished_fit_job["assessment_id"] not in response.text, route
        else:
            assert response.status_code == (403 if policy == "admin" else 404), route
        assert "pupil-" not in response.text, route


def test_a_viewer_has_read_only_access(request_every_route, sign_in, assert_rows_unchanged):
    for route, policy, response in request_every_route(sign_in("viewer")):
        if policy in ("editor", "owner", "admin"):
            assert response.status_code == 403, route
        elif policy == "signed in":
            assert response.status_code == get_signed_in_status(route), route
        elif policy == "student link":
            assert response.status_code == 404, route
        else:
            assert response.status_code == VIEWER_STATUSES.get(route, 200), route


@pytest.mark.sqlite_only
def test_every_download_of_results_is_in_the_audit_log(request_every_route, sign_in, db):
    export_count_query = select(func.count()).where(AuditEntry.action == "exported")
    export_count = 0
    for route, _, response in request_every_route(sign_in("viewer")):
        previous_export_count, export_count = export_count, db.scalar(export_count_query)
        if "{fit_id}" in route and "attachment" in response.headers.get("content-disposition", ""):
            assert export_count == previous_export_count + 1, route
    assert export_count > 3
