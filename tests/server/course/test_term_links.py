import csv
import io
import re
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from skillsight_server.models import Assessment, Base, TermLink, get_utc_now
from skillsight_server.services.course import roster_views
from skillsight_server.services.publishing import link_listing, term_links
from skillsight_server.services.publishing.linked_reports import NO_REPORT_MESSAGE
from tests.server.course.conftest import CourseClient, format_quiz

STUDENT_NAMES = ["Ann Ash", "Bob Birch", "Cy Cedar", "Di Elm"]
IDEMPOTENCY_KEY = "k" * 32
sqlite_only = pytest.mark.sqlite_only


@pytest.fixture
def course(create_course):
    return create_course(format_quiz(*STUDENT_NAMES))


@pytest.fixture
def open_links(anonymous_client):
    """Returns a function that maps each link to its report's name, "not ready" or "invalid"."""

    def open_link(path):
        report = anonymous_client.get(path).json()
        return report.get("name") or ("not ready" if report["detail"] == NO_REPORT_MESSAGE else "invalid")

    return lambda links: {name: open_link(path) for name, path in links.items()}


def build_expected_reports(names=STUDENT_NAMES):
    return {name: name for name in names}


def assert_listing_matches_snapshots(course):
    """The SQL listing of the page must equal the result of resolving every link's snapshot."""
    with course.database.open_session() as db:
        assessment = db.get_one(Assessment, course.path.rpartition("/")[2])
        directory = term_links.LinkDirectory(db, assessment)
        listing = link_listing.LinkListing(db, assessment)
        students = roster_views.list_students(db, assessment).students
        assert listing.list_statuses(students) == list(map(directory.get_status, directory.students))
        names = [student.name or student.label for student in directory.list_unlinked_students()]
        assert listing.get_coverage() == (len(students), len(names), names)


def read_csv(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_a_link_shows_only_the_last_published_fit(course, open_links, anonymous_client):
    first_fit_id = course.fit_single_skill()
    links = course.create_links()
    assert set(open_links(links).values()) == {"not ready"}
    page_path = links["Ann Ash"].removeprefix("/api")
    assert "not ready yet" in anonymous_client.get(page_path).text

    course.publish_fit(first_fit_id)
    first_report = anonymous_client.get(links["Ann Ash"]).json()
    assert open_links(links) == build_expected_reports()
    course.add_quiz(format_quiz(*reversed(STUDENT_NAMES)))
    quiz_id = course.request("GET", "/quizzes")[1]["id"]
    course.request("PATCH", f"/quizzes/{quiz_id}", json={"name": "Week 2", "date": "2026-10-07"})
    second_fit_id = course.fit_single_skill()
    assert anonymous_client.get(links["Ann Ash"]).json() == first_report
    assert "These results are not published" in course.client.get(f"/fits/{second_fit_id}").text

    course.publish_fit(second_fit_id)
    assert course.request("GET", "/publication")["fit_id"] == second_fit_id
    assert open_links(links) == build_expected_reports()
    page_text = anonymous_client.get(page_path).text
    assert "as of Week 2, 7 October 2026" in page_text
    assert not re.search(r"\b(occasion|anchor|fit|converged|deviance)\b", re.sub("<[^>]*>", "", page_text))
    assert anonymous_client.get(links["Ann Ash"] + "/pdf").content.startswith(b"%PDF")

    course.client.post(f"/fits/{second_fit_id}/delete")
    assert course.request("GET", "/publication") is None
    assert set(open_links(links).values()) == {"not ready"}
    course.publish_fit(first_fit_id)
    assert open_links(links) == build_expected_reports()
    course.request("DELETE", "/publication", 204)
    assert set(open_links(links).values()) == {"not ready"}


@sqlite_only
def test_an_unfinished_fit_cannot_be_published(course):
    course.assign_skills("Adding")
    fit_id = course.request("POST", "/fits", 202, json={})["job"]["fit_id"]
    assert course.client.post(f"/api/fits/{fit_id}/publish").status_code == 404


@sqlite_only
def test_the_mail_merge_file_escapes_formulas_and_is_idempotent(create_course, db):
    course = create_course(format_quiz("=1+1,a@x.org,7A", "Bob,b@x.org,7B", header="Name,Email,Class"))
    first_response, repeated_response = (
        course.client.post(
            f"/api{course.path}/term-links?format=csv", json={"idempotency_key": IDEMPOTENCY_KEY}
        )
        for _ in range(2)
    )
    rows = read_csv(first_response)
    assert [list(row.values())[:3] for row in rows] == [["'=1+1", "a@x.org", "7A"], ["Bob", "b@x.org", "7B"]]
    assert list(rows[0]) == ["name", "email", "class", "link"]
    assert repeated_response.content == first_response.content
    stored_text = repr([db.execute(select(table)).all() for table in Base.metadata.sorted_tables])
    assert rows[0]["link"].rpartition("/")[2] not in stored_text
    assert list(course.create_links(students="all", class_name="7B")) == ["Bob"]
    for body in ({"class_name": "7C"}, {"days": 0}, {"student": "Bob"}):
        course.request("POST", "/term-links", 422, json=body)


@sqlite_only
def test_a_repeated_form_submission_returns_the_same_links(course, db):
    form = {"idempotency_key": IDEMPOTENCY_KEY, "students": "all"}
    for _ in range(2):
        assert "4 links are ready" in course.client.post(f"{course.path}/term-links", data=form).text
    download_path = f"{course.path}/term-links?download=true"
    assert [row["name"] for row in read_csv(course.client.post(download_path, data=form))] == STUDENT_NAMES
    assert db.scalar(select(func.count(TermLink.id))) == 4
    course.request("POST", "/delete-student", 204, json={"student": "Bob Birch"})
    assert "Bob" not in course.client.post(download_path, data=form).text


@sqlite_only
def test_existing_links_stay_valid_until_expiry_or_revocation(course, open_links, db):
    links = course.create_links()
    course.publish_fit()
    course.add_quiz(format_quiz(*STUDENT_NAMES, "Ed Fir"))
    new_student_links = course.create_links()
    assert open_links(new_student_links) == {"Ed Fir": "not ready"}
    assert course.create_links() == {}
    course.publish_fit()
    second_links = course.create_links(students="all")
    assert (
        open_links(links | new_student_links)
        == open_links(second_links)
        == build_expected_reports([*STUDENT_NAMES, "Ed Fir"])
    )

    student_ids = course.get_values("student_id")
    course.request("DELETE", f"/term-links/{student_ids['Ann Ash']}", 204)
    expiry_statement = update(TermLink).filter_by(student_id=student_ids["Bob Birch"])
    db.execute(expiry_statement.values(expires_at=get_utc_now() - timedelta(seconds=1)))
    db.commit()
    for batch in (links, second_links):
        assert list(open_links(batch).values())[:3] == ["invalid", "invalid", "Cy Cedar"]
    assert [len(status["link_ids"]) for status in course.request("GET", "/term-links")] == [0, 0, 2, 2, 2]
    assert_listing_matches_snapshots(course)
    assert list(course.create_links()) == STUDENT_NAMES[:2]
    course.request("DELETE", "/term-links", 204)
    assert set(open_links(second_links).values()) == {"invalid"}
    audit_text = str(course.request("GET", "/audit"))
    assert "by 4 term links" in audit_text and "by all term links" in audit_text
    assert not any(name in audit_text for name in STUDENT_NAMES)


@sqlite_only
def test_link_stays_valid_after_name_and_section_change(course, open_links):
    links = course.create_links()
    course.publish_fit()
    course.update_student("Ann Ash", name="Ann Oak", class_name="7B")
    assert open_links(links) == build_expected_reports()
    course.publish_fit()
    assert open_links(links) == build_expected_reports() | {"Ann Ash": "Ann Oak"}


@sqlite_only
@pytest.mark.parametrize("unpaired_quiz_number", [1, 2])
def test_a_mistaken_pairing_exposes_no_report_before_publication_or_after_unpairing(
    course, open_links, unpaired_quiz_number
):
    course.add_quiz(format_quiz("Zoe Yew", *STUDENT_NAMES[1:]))
    links = course.create_links()
    course.publish_fit()
    course.pair_students("Ann Ash", "Zoe Yew")
    assert_listing_matches_snapshots(course)
    assert open_links(links) == build_expected_reports(links)
    course.publish_fit()
    assert open_links(links)["Zoe Yew"] == open_links(links)["Ann Ash"] != "not ready"
    paired_link = course.create_links(students="all", student_id=course.get_values("student_id")["Ann Ash"])

    course.unpair_rows("Ann Ash", unpaired_quiz_number)
    assert_listing_matches_snapshots(course)
    # Unpairing quiz 1 assigns Ann's student id to Zoe's records.
    revoked_states = {"Ann Ash": "invalid"} if unpaired_quiz_number == 1 else {}
    pending_states = {"Ann Ash": "not ready", "Zoe Yew": "not ready"}
    assert open_links(links) == build_expected_reports() | pending_states | revoked_states
    course.publish_fit()
    assert open_links(links) == build_expected_reports(links) | revoked_states
    assert open_links(paired_link) == {"Ann Ash": "invalid"}


@sqlite_only
def test_file_replacement_preserves_a_link_only_for_the_same_student(create_course, open_links):
    course = create_course(format_quiz("1,Ann Ash", "2,Bob Birch", "3,Cy Cedar", header="ID,Name"))
    links = course.create_links()
    course.publish_fit()
    quiz_id = course.request("GET", "/quizzes")[0]["id"]
    replacement = format_quiz("1,Zoe Yew", "3,Cy Cedar", "2,Bob Birch", header="ID,Name")
    course.upload_file(f"/quizzes/{quiz_id}/replace", replacement)
    assert_listing_matches_snapshots(course)
    new_links = course.create_links()
    assert open_links(new_links) == {"Zoe Yew": "not ready"}
    course.publish_fit()
    assert open_links(links | new_links) == build_expected_reports(links | new_links) | {"Ann Ash": "invalid"}


@sqlite_only
def test_deleting_a_student_deletes_the_links_of_all_their_names(course, open_links, db):
    course.add_quiz(format_quiz("Annie Ash", *STUDENT_NAMES[1:]))
    links = course.create_links()
    course.pair_students("Ann Ash", "Annie Ash")
    course.publish_fit()
    course.request("POST", "/delete-student", 204, json={"student": "Ann Ash"})
    assert_listing_matches_snapshots(course)
    assert open_links(links) == build_expected_reports() | {"Ann Ash": "invalid", "Annie Ash": "invalid"}
    assert db.scalar(select(func.count(TermLink.id))) == 3


def test_listing_follows_pairing_and_quiz_removal(course):
    course.add_quiz(format_quiz("Annie Ash", *STUDENT_NAMES[1:], "Ed Fir"))
    for name in ("Annie Ash", "Ed Fir"):
        course.create_links(student_id=course.get_values("student_id")[name])
    course.pair_students("Ann Ash", "Annie Ash")
    assert_listing_matches_snapshots(course)
    assert "2 of 5 students with a link" in course.client.get(f"{course.path}/term-links").text
    course.request("DELETE", f"/quizzes/{course.request('GET', '/quizzes')[1]['id']}", 204)
    assert_listing_matches_snapshots(course)


@sqlite_only
def test_listing_follows_removal_of_the_only_quiz(course):
    course.create_links()
    course.update_student("Ann Ash", name="Ann Oak")
    course.request("DELETE", f"/quizzes/{course.request('GET', '/quizzes')[0]['id']}", 204)
    assert_listing_matches_snapshots(course)


@sqlite_only
def test_links_are_created_for_one_teacher_and_the_page_counts_the_other_students(create_course):
    rows = [f"Student {index},7{'ABC'[min(index, 2)]}" for index in range(12)]
    course = create_course(format_quiz(*rows, header="Name,Class"))
    teachers = {"7A": "Adler", "7B": "Adler", "7C": "7A"}
    course.client.patch(f"/api{course.path}/roster/teachers", json=teachers).raise_for_status()
    assert list(course.create_links(class_name="Adler")) == ["Student 0", "Student 1"]
    assert list(course.create_links(class_name="7A", students="all")) == ["Student 0"]
    page_text = course.client.get(f"{course.path}/term-links").text
    assert re.search("<optgroup.*Adler.*</optgroup>", page_text, re.DOTALL)
    assert "10 students without a link" in page_text
    assert "Student 8, Student 9 and 2 more" in page_text


def test_editor_links_are_revoked_with_the_editor_role(course, open_links, sign_in):
    editor = CourseClient(sign_in("bo"), course.run_jobs, course.database)
    editor.path = course.path
    grant = {"email": "bo@example.edu", "role": "editor"}
    course.request("POST", "/shares", 201, json=grant)
    editor_links, owner_links = editor.create_links(), course.create_links(students="all")
    fit_id = editor.publish_fit()
    assert open_links(editor_links) == build_expected_reports()
    course.request("POST", "/shares", 201, json=grant | {"role": "viewer"})
    assert editor.request("GET", "/publication")["fit_id"] == fit_id
    editor.request("GET", "/term-links", 403)
    course.request("POST", "/shares", 201, json=grant)
    assert set(open_links(editor_links).values()) == {"invalid"}
    assert open_links(owner_links) == build_expected_reports()
