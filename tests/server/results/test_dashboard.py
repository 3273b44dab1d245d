import re

import numpy as np
import pytest

from skillsight.results.diagnosis import MasteryStatus, Thresholds
from skillsight_server.models import AssessmentShare, Fit
from tests.support import model_fits as every
from tests.support.school_fits import MARKUP, SKILLS, build_school_dataset, fit_school, fit_two_occasions

pytestmark = pytest.mark.sqlite_only

PAGE_PATHS = (
    "",
    "/students",
    "/questions",
    "/reports",
    "/downloads",
    "/classes",
    "/tables",
    "/model",
    "/items",
    "/profiles",
    "/groups",
)
REPRESENTATIVE_FIT_NAMES = (
    "every rule, higher-order, groups, em",
    "levels, em",
    "steps, em",
    "separate strategies, em",
    "kept strategies, em",
    "testlets, llm, higher-order, em",
    "weights, em",
    "hierarchy, em",
    "priors by item, groups, mcmc",
    "Long-DINA with testlets, mcmc",
    "17 skills, mcmc",
)


def list_all_students(get_json, fit_path, **query):
    page_numbers = range(1, get_json(f"{fit_path}/students", **query)["pages"] + 1)
    return [
        row
        for page in page_numbers
        for row in get_json(f"{fit_path}/students", page=page, **query)["students"]
    ]


@pytest.mark.parametrize("thresholds", [Thresholds(), Thresholds(0.5, 0.5), Thresholds(0.05, 0.95)])
def test_dashboard_counts_and_accuracy_match_library_at_given_thresholds(get_json, fit_path, thresholds):
    skills, diagnosis = (
        get_json(f"{fit_path}/dashboard", **vars(thresholds))["skills"],
        fit_school().diagnosis,
    )
    for mastery_status in MasteryStatus:
        assert [skill[mastery_status.name.lower()] for skill in skills] == (
            diagnosis.classify_mastery(thresholds) == mastery_status
        ).sum(0).tolist()
    expected_accuracy = diagnosis.compute_accuracy(thresholds).accuracy[:3]
    assert [skill["accuracy"] for skill in skills] == pytest.approx([*expected_accuracy, None], abs=1e-4)


def test_section_mastery_proportion_averages_only_assessed_students(get_json, fit_path):
    skills, section_diagnosis = (
        get_json(f"{fit_path}/dashboard", class_="7B")["skills"],
        fit_school().diagnosis.take(slice(1, None, 3)),
    )
    for skill_index, skill in enumerate(skills[:3]):
        assert skill["share"] == pytest.approx(
            section_diagnosis.mastery[section_diagnosis.is_assessed[:, skill_index], skill_index].mean(),
            abs=1e-4,
        )
        assert skill["low"] < skill["share"] < skill["high"]
    assert [skills[skill_index]["advice"] for skill_index in (2, 3)] == ["reteach", "not assessed"]


def test_teaching_groups_partition_students_by_unmastered_skill(get_json, fit_path):
    groups = get_json(f"{fit_path}/dashboard")["groups"]
    members = {group["need"]: list_all_students(get_json, fit_path, need=group["need"]) for group in groups}
    assert sorted(row["student"] for rows in members.values() for row in rows) == sorted(
        build_school_dataset().students
    )
    assert groups[0]["skill"] == SKILLS[2]
    assert {group["skill"] for group in groups[:3]} == set(SKILLS[:3])
    for group in groups[:3]:
        assert [row["calls"][group["skill"]] for row in members[group["need"]]] == ["not yet"] * group["size"]
    assert [row["name"] for row in members["no-evidence"]] == ["Nobody Answered"]


def test_students_endpoint_matches_library_records_in_input_order(get_json, fit_path):
    for row, record in zip(
        list_all_students(get_json, fit_path), fit_school().to_dict()["students"], strict=True
    ):
        compared_keys = [
            "student",
            "name",
            "evidence",
            *(["mastery", "calls", "profile"] * record["evidence"]),
        ]
        assert [row[key] for key in compared_keys] == [record[key] for key in compared_keys]


@pytest.mark.parametrize("sort", ["1", "-1"])
def test_sort_by_skill_orders_unassessed_students_last(get_json, fit_path, sort):
    rows = list_all_students(get_json, fit_path, sort=sort)
    assert [row["name"] for row in rows[-2:]] == ["Nobody Answered", "Pupil 7"]
    assert (int(sort) * np.diff([row["mastery"]["Adding"] for row in rows[:-2]]) > -1e-4).all()


def test_students_endpoint_combines_search_class_and_sort_parameters(get_json, fit_path):
    def list_student_names(**query):
        return [row["name"] for row in list_all_students(get_json, fit_path, **query)]

    assert list_student_names(search="angstrom ZOE") == ["Zoë Ångström"]
    assert list_student_names(search="007") == ["李明"]
    assert list_student_names(search="pupil", class_="7A", sort="-name")[-3:] == [
        "Pupil 15",
        "Pupil 12",
        "Pupil 9",
    ]
    assert list_student_names(search="%") == []
    assert (
        np.diff([row["mastered"] for row in list_all_students(get_json, fit_path, sort="-mastered")]).max()
        == 0
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("class=9Z", "There is no class '9Z'"),
        ("occasion=May", "There is no quiz 'May'"),
        ("mastered=0.1", "The cuts must lie"),
        ("mastered=nan", "mastered"),
        ("sort=9", "no skill 9"),
        ("sort=age", "sort"),
        ("page=0", "page"),
    ],
)
def test_invalid_query_parameter_returns_422_with_specific_message(client, fit_path, query, message):
    response = client.get(f"/api{fit_path}/students?{query}")
    assert (response.status_code, message in response.json()["detail"]) == (422, True)


def test_editor_saves_thresholds_and_viewer_can_only_preview_them(
    client, sign_in, db, assessment, fit_path, get_json
):
    viewer = sign_in("bo")
    db.add(AssessmentShare(assessment_id=assessment.id, user_id=viewer.user.id, role="viewer"))
    db.commit()
    update_response = client.post(
        f"{fit_path}/cuts", data={"not_yet": 0.1, "mastered": 0.95, "back": "//elsewhere"}
    )
    assert update_response.url.path == fit_path
    assert viewer.put(f"/api{fit_path}/cuts", json={"not_yet": 0.5, "mastered": 0.5}).status_code == 403
    assert "Mastered from 60%" in viewer.get(f"{fit_path}?mastered=0.6").text
    assert "95% or more" in get_json(f"{fit_path}/student", id="007")["notes"][0]


def test_every_result_page_escapes_user_supplied_html(client, fit_path):
    for page in (*PAGE_PATHS, "/student?id=S5"):
        text = client.get(fit_path + page).text
        assert MARKUP not in text and SKILLS[2] not in text
    assert "&lt;b&gt;Eve" in text


def test_unconverged_fit_warns_in_all_outputs_and_converges_when_extended(
    client, store_result, get_json, run_jobs
):
    stored_fit_path = store_result(fit_school(iterations=2))
    assert all("numbers had settled" in client.get(stored_fit_path + page).text for page in PAGE_PATHS)
    assert not get_json(f"{stored_fit_path}/dashboard")["converged"]
    assert "had not settled" in get_json(f"{stored_fit_path}/student", id="007")["warning"]
    for table in get_json(f"{stored_fit_path}/tables"):
        assert client.get(f"/api{stored_fit_path}/tables/{table['name']}.csv").text.endswith(
            ",not converged\r\n"
        )
    extended_fit_path = client.post(f"{stored_fit_path}/longer").url.path.removesuffix("/progress")
    run_jobs()
    assert get_json(f"{extended_fit_path}/dashboard")["converged"]


def test_fit_without_result_returns_404_or_redirects_to_progress(client, db, assessment):
    db.add(fit := Fit(assessment_id=assessment.id, options={}))
    db.commit()
    assert client.get(f"/fits/{fit.id}/students").status_code == 404
    assert client.get(f"/fits/{fit.id}", follow_redirects=False).headers["location"].endswith("/progress")


def test_growth_gained_filter_matches_diagnosis_and_student_report(client, store_result, get_json):
    result = fit_two_occasions(anchored=True)
    stored_fit_path, mastery_statuses = store_result(result), result.diagnosis.classify_mastery()
    gained_indices = np.flatnonzero(
        (mastery_statuses[1:40, 0] == MasteryStatus.NOT_YET)
        & (mastery_statuses[40:, 0] == MasteryStatus.MASTERED)
    )
    growth = get_json(f"{stored_fit_path}/growth", change="gained-1")
    assert growth["skills"][0]["gained"]["count"] == len(gained_indices) > 0
    assert [row["student"] for row in growth["students"]] == [f"S{row + 2}" for row in gained_indices]
    assert growth["students"][0]["calls"]["A1"] == ["not yet", "mastered"]
    assert get_json(f"{stored_fit_path}/student", id=f"S{gained_indices[0] + 2}")["skills"][0][
        "progress"
    ].endswith("(gained)")
    first_occasion, second_occasion = growth["skills"][0]["course"]
    assert (
        first_occasion["share"]
        < second_occasion["share"]
        == pytest.approx(result.diagnosis.mastery[40:, 0].mean(), abs=1e-4)
    )
    assert "No repeated questions" not in client.get(f"{stored_fit_path}/growth").text


def test_student_report_uses_earlier_occasion_when_latest_is_missing(store_result, get_json):
    stored_fit_path = store_result(fit_two_occasions(anchored=True))
    assert not get_json(f"{stored_fit_path}/students", occasion="Spring")["students"][0]["evidence"]
    assert get_json(f"{stored_fit_path}/students", occasion="Autumn")["students"][0]["evidence"]
    assert get_json(f"{stored_fit_path}/student", id="S1", occasion="Spring")["details"] == "Quiz: Autumn"


def test_growth_shows_notice_when_occasions_have_no_anchor_items(client, store_result, get_json):
    stored_fit_path = store_result(fit_two_occasions(anchored=False))
    assert "No repeated questions tie these quizzes" in client.get(f"{stored_fit_path}/growth").text
    assert "no question in common" in get_json(f"{stored_fit_path}/student", id="S2")["notes"][-1]


@pytest.mark.parametrize("name", REPRESENTATIVE_FIT_NAMES)
def test_all_pages_and_downloads_return_200_for_each_model_type(client, store_result, name):
    stored_fit_path = store_result(every.get_fit(name))
    for page in (*PAGE_PATHS, "/student?id=S1", "/student?id=S2"):
        response = client.get(stored_fit_path + page)
        assert response.status_code == 200, page
        assert not re.search(r"\b(nan|NaN|inf|None)\b(?!:)", response.text), page
    for download_path in ("/tables.xlsx", "/student.pdf?id=S2", "/result"):
        assert client.get(f"/api{stored_fit_path}{download_path}").status_code == 200, download_path
