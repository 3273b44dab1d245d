"""The cumulative view of a term, on pages, in the API and in downloads."""

import csv
import io
import re

import numpy as np
import pytest
from markupsafe import Markup
from playwright.sync_api import expect
from pypdf import PdfReader

from skillsight.reading.example_term import simulate_example_term
from skillsight.results.diagnosis import STATUS_LABELS
from skillsight.results.rate_intervals import RowSubsets
from skillsight.serialization.dataset import deserialize_dataset
from skillsight.teaching.sections import find_teacher_header
from skillsight.teaching.small_groups import DEFAULT_GROUP_COUNT
from skillsight_server.models import Fit
from skillsight_server.web.result_views import GROUP_COUNT_COOKIE
from tests.support.accessibility import assert_usable
from tests.support.school_fits import fit_school, fit_two_occasions
from tests.support.term_fits import (
    ABSENT_STUDENT,
    MOVED_STUDENT,
    PERFECT_STUDENT,
    build_term_dataset,
    fit_term,
)

pytestmark = pytest.mark.sqlite_only

QUANTIZATION_TOLERANCE = 1e-4
STATISTICAL_TERM_PATTERN = re.compile(
    r"\b(occasion|anchor|(re)?fit(s|ted)?\b|converge|deviance)", re.IGNORECASE
)
TEACHER_PAGES = ("", "/students", "/classes", "/questions", "/reports", "/downloads", "/score")


@pytest.fixture
def term_path(store_result):
    return store_result(fit_term())


def find_student_row(get_json, term_path, student, **query):
    (row,) = get_json(f"{term_path}/students", search=student, **query)["students"]
    return row


def list_assessed_rows(student, skill):
    result = fit_term()
    return np.flatnonzero(
        (np.array(result.data.students) == student) & result.diagnosis.is_assessed[:, skill]
    )


def test_default_view_has_current_mastery_and_evidence_of_every_skill(get_json, term_path):
    result = fit_term()
    expected_mastery = {record["student"]: record["mastery"] for record in result.to_dict()["current"]}
    for row in get_json(f"{term_path}/students", class_="7B")["students"]:
        for skill, name in enumerate(result.data.q.skills):
            expected_trend = {
                result.data.occasions[result.data.occasion[data_row]]: result.diagnosis.mastery[
                    data_row, skill
                ]
                for data_row in list_assessed_rows(row["student"], skill)
            }
            assert row["trends"][name] == pytest.approx(expected_trend, abs=QUANTIZATION_TOLERANCE)
            assert row["last_assessed"][name] == next(reversed(expected_trend), None)
            expected = expected_mastery[row["student"]][name] if expected_trend else None
            assert row["mastery"][name] == pytest.approx(expected, abs=QUANTIZATION_TOLERANCE)
    skills = get_json(f"{term_path}/dashboard")["skills"]
    assert [int(skill["last_assessed"].split()[1]) for skill in skills] == [
        4,
        6,
        4,
        8,
        10,
        6,
        7,
        9,
        10,
        9,
        9,
        10,
    ]
    assert all(skill["low"] <= skill["share"] <= skill["high"] for skill in skills)


def test_perfect_student_has_mastered_every_skill_in_cumulative_and_quiz_views(client, get_json, term_path):
    for query, expected_text in [({}, "12 of 12"), ({"occasion": "Week 10"}, "3 of 3")]:
        page = client.get(f"{term_path}/students", params={"search": PERFECT_STUDENT, **query})
        assert expected_text in Markup(page.text).striptags()
        assert "every skill" in get_json(f"{term_path}/student", id=PERFECT_STUDENT, **query)["headline"]


def test_absent_student_keeps_earlier_evidence(get_json, term_path):
    row = find_student_row(get_json, term_path, ABSENT_STUDENT)
    assert (row["assessed"], row["calls"]["Area"], row["last_assessed"]["Fractions"]) == (
        11,
        "not assessed",
        "Week 7",
    )
    assert not find_student_row(get_json, term_path, ABSENT_STUDENT, occasion="Week 10")["evidence"]


def test_report_describes_each_skill_from_its_last_quiz(client, get_json, term_path):
    report = get_json(f"{term_path}/student", id=ABSENT_STUDENT)
    row = find_student_row(get_json, term_path, ABSENT_STUDENT)
    assert {skill["skill"]: skill["call"] for skill in report["skills"]} == row["calls"]
    place_value, *_, area = report["skills"]
    assert place_value["last_assessed"] == "Week 4 (2 Oct), 6 quizzes ago"
    assert list(place_value["trend"]) == ["Week 1", "Week 2", "Week 4"]
    assert not any("–" in (skill["progress"] or "") for skill in report["skills"])
    assert sorted(re.findall(r"Q\d+", place_value["evidence"][0])) == ["Q12", "Q3", "Q6", "Q9"]
    assert area["evidence"] == ["You have had no question on this yet."]
    pdf = client.get(f"/api{term_path}/student.pdf", params={"id": ABSENT_STUDENT}).content
    (pdf_page,) = PdfReader(io.BytesIO(pdf)).pages
    assert place_value["last_assessed"] in pdf_page.extract_text()
    quiz_report = get_json(f"{term_path}/student", id=PERFECT_STUDENT, occasion="Week 1")
    assert [skill["skill"] for skill in quiz_report["skills"]] == ["Place value", "Negative numbers"]


def test_growth_counts_from_each_skills_first_assessment(get_json, term_path):
    result = fit_term()
    skill = result.data.q.skills.index("Fractions")
    statuses = STATUS_LABELS[result.diagnosis.classify_mastery()]
    expected_students = [
        record["student"]
        for record in result.to_dict()["current"]
        if statuses[list_assessed_rows(record["student"], skill)[0], skill] == "not yet"
        and record["mastery"]["Fractions"] >= 0.8
    ]
    growth = get_json(f"{term_path}/growth", change=f"gained-{skill + 1}")
    assert [row["student"] for row in growth["students"]] == expected_students
    assert len(expected_students) > 10
    assert growth["students"][0]["change"]["Fractions"] == ["not yet", "mastered"]
    assert growth["skills"][skill]["first_assessed"] == "Week 4"
    assert get_json(f"{term_path}/growth", since="Week 6")["skills"][skill]["first_assessed"] == "Week 7"
    assert get_json(f"{term_path}/growth", occasion="Week 4")["skills"][skill]["gained"]["count"] == 0


def test_comparison_matches_class_dashboards_and_library(get_json, term_path):
    cohorts = get_json(f"{term_path}/classes")["cohorts"]
    assert [(cohort["name"], cohort["students"]) for cohort in cohorts] == [
        ("7A", 23),
        ("7B", 24),
        ("7C", 25),
    ]
    assert get_json(f"{term_path}/student", id=MOVED_STUDENT)["details"].count("7C") == 1
    assert cohorts[2]["skills"]["Fractions"]["difference"] == "lower"
    for cohort in cohorts:
        for skill in get_json(f"{term_path}/dashboard", class_=cohort["name"])["skills"]:
            rate = cohort["skills"][skill["skill"]]
            assert [rate[key] for key in ("share", "low", "high")] == [
                skill["share"],
                skill["low"],
                skill["high"],
            ]

    data = build_term_dataset()
    rows = np.flatnonzero((np.array(data.roster["teacher"]) == "Mr Sample") & (data.occasion == 9))
    expected = fit_term().estimate_subset_rates(RowSubsets(rows, np.zeros_like(rows), 1))[0, -1]
    teacher = get_json(f"{term_path}/classes", by="teacher", occasion="Week 10")["cohorts"][0]
    assert [teacher["skills"]["Area"][key] for key in ("share", "low", "high")] == pytest.approx(expected)


def test_class_filter_selects_all_classes_of_a_teacher(client, get_json, term_path):
    teacher = "Ms Example"
    rows = [
        row for name in ("7A", "7B") for row in get_json(f"{term_path}/students", class_=name)["students"]
    ]
    content = client.get(f"/api{term_path}/tables/so_far.csv", params={"class": teacher}).content
    students = [row["student"] for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))]
    assert sorted(students) == sorted([MOVED_STUDENT, *(row["student"] for row in rows)])
    cohorts = {cohort["name"]: cohort for cohort in get_json(f"{term_path}/classes", by="teacher")["cohorts"]}
    for skill in get_json(f"{term_path}/dashboard", class_=teacher)["skills"]:
        assert skill["share"] == cohorts[teacher]["skills"][skill["skill"]]["share"]
    for page in (*TEACHER_PAGES, "/growth"):
        assert client.get(term_path + page, params={"class": teacher}).status_code == 200
    assert f'value="{teacher}" selected' in client.get(f"{term_path}/students?class={teacher}").text


def test_group_count_is_the_default_of_later_results_in_the_same_browser(
    client, sign_in, store_result, term_path
):
    def count_groups(browser_client, fit_path):
        groups = browser_client.get(f"/api{fit_path}/dashboard").json()["groups"]
        return sum(group["skill"] is not None for group in groups)

    client.get(term_path, params={"groups": 2})
    later_path = store_result(fit_term())
    assert count_groups(client, later_path) == 2
    other_client = sign_in("ada")
    other_client.cookies[GROUP_COUNT_COOKIE] = "0"
    assert count_groups(other_client, later_path) == DEFAULT_GROUP_COUNT


def test_group_count_applies_to_dashboard_student_list_and_download(client, get_json, term_path):
    query = {"class": "7A", "groups": 3}
    groups = get_json(f"{term_path}/dashboard", **query)["groups"]
    assert sum(group["skill"] is not None for group in groups) == 3
    content = client.get(f"/api{term_path}/tables/small_groups.csv", params=query).content
    labels = [row["group"] for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))]
    for group in groups:
        members = get_json(f"{term_path}/students", need=group["need"], **query)["students"]
        assert len(members) == group["size"] == labels.count(group["skill"] or group["need"])
        if group["need"] == "check":
            assert group["focus"] == {row["student"]: row["check_in"] for row in members}


@pytest.mark.parametrize(
    "create_result", [fit_term, lambda: fit_two_occasions(anchored=False), lambda: fit_school(iterations=2)]
)
def test_teacher_and_student_pages_have_no_statistical_terms(client, store_result, create_result):
    result = create_result()
    fit_path = store_result(result)
    student_query = f"?id={result.data.students[0]}"
    paths = [*TEACHER_PAGES, f"/student{student_query}"]
    if result.data.occasions:
        paths += ["/growth", f"?occasion={result.data.occasions[0]}"]
    for path in paths:
        html = client.get(fit_path + path).raise_for_status().text
        labels = re.findall(r'(?:aria-label|title|placeholder)="([^"]*)"', html)
        text = " ".join([Markup(html).striptags(), *labels])
        assert not STATISTICAL_TERM_PATTERN.findall(text), path
    pdf = client.get(f"/api{fit_path}/student.pdf{student_query}").content
    assert not STATISTICAL_TERM_PATTERN.findall(PdfReader(io.BytesIO(pdf)).pages[0].extract_text())
    assert STATISTICAL_TERM_PATTERN.search(Markup(client.get(f"{fit_path}/model").text).striptags())


def test_deleted_student_leaves_the_others_tracker_rows_unchanged(store_result, get_json, term_path):
    result = fit_term()
    subset_result = result.drop_rows(np.flatnonzero(np.array(result.data.students) == PERFECT_STUDENT))
    remaining_path = store_result(subset_result)
    rows, remaining_rows = (
        {
            row["student"]: (row["mastery"], row["trends"])
            for row in get_json(f"{path}/students", class_="7A")["students"]
        }
        for path in (term_path, remaining_path)
    )
    del rows[PERFECT_STUDENT]
    assert remaining_rows == rows
    assert get_json(f"{remaining_path}/classes")["cohorts"][0]["students"] == len(rows)


def test_example_term_is_queued_with_the_simulated_data(client, db):
    fit_id = client.post("/api/assessments/example?kind=term").raise_for_status().json()["id"]
    data = deserialize_dataset(db.get(Fit, fit_id).job.files["dataset"].content)
    expected = simulate_example_term().data
    assert (data.students, data.occasions) == (expected.students, expected.occasions)
    assert data.occasion_dates == expected.occasion_dates
    assert (data.scores == expected.scores).all()
    assert (data.q.required_levels == expected.q.required_levels).all()
    assert data.roster[find_teacher_header(data)] == expected.roster["teacher"]


def test_tracker_is_accessible_and_operable_by_keyboard(page, term_path):
    def press_link(name):
        page.get_by_role("link", name=name, exact=True).first.press("Enter")

    page.goto(f"{term_path}?class=7A")
    for name in ("Responses", "Skills", "Sharing"):
        expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()
    press_link("2")
    expect(page.locator(".groups .card:has(.tag.not-yet)").filter(has_not_text="On their own")).to_have_count(
        2
    )
    assert_usable(page)
    press_link("Students")
    expect(page.locator("td.cell")).to_have_count(23 * 12)
    assert_usable(page)
    press_link("Week 1")
    expect(page.locator("thead th.center")).to_have_count(2)
    press_link("So far")
    page.locator("tbody:not(.overview) th a").first.press("Enter")
    expect(page.locator(".report .sparkline")).to_have_count(12)
    assert_usable(page)
    for name in ("Growth", "Classes"):
        press_link(name)
        expect(page).to_have_title(re.compile(name))
        assert_usable(page)
    press_link("Teachers")
    expect(page.get_by_role("columnheader", name="Mr Sample")).to_be_visible()
