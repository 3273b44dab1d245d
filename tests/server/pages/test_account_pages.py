"""Tests of the account, admin and sharing pages in Chromium."""

import pytest

from tests.support.accessibility import assert_usable

PAGE_PATHS = ["/account", "/account/tokens", "/teams", "/admin", "/admin/users", "/admin/audit", "/docs"]


@pytest.fixture
def client(sign_in):
    return sign_in("ada", is_admin=True)


def test_invited_team_member_signs_in_and_sees_shared_assessment(page, assessment):
    page.goto("/admin/users")
    page.get_by_label("Email address").fill("bo@example.edu")
    page.get_by_role("button", name="Make an invitation link").click()
    invitation_url = page.get_by_label("The link for bo@example.edu").input_value()
    assert_usable(page)

    page.goto("/teams")
    page.get_by_label("The team's name").fill("Year 7 maths")
    page.get_by_role("button", name="Make the team").click()
    page.get_by_label("A colleague's email address").fill("bo@example.edu")
    page.get_by_role("button", name="Add").click()
    page.get_by_text("bo@example.edu").wait_for()

    page.goto(f"/assessments/{assessment.id}/sharing")
    page.get_by_role("button", name="Share with the team").click()
    page.get_by_text("Team of 2").wait_for()
    assert_usable(page)
    for path in PAGE_PATHS:
        page.goto(path)
        assert_usable(page)

    page.goto("/account")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("heading", name="Sign in", exact=True).wait_for()
    assert_usable(page)
    page.goto(invitation_url)
    assert_usable(page)
    page.get_by_label("Password").fill("four plain words here")
    page.get_by_role("button", name="Save and sign in").click()
    page.get_by_role("link", name=assessment.name).wait_for()
