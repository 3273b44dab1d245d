import csv
import io

import numpy as np
import pytest

from skillsight.exports import gradebooks
from tests.server.course.conftest import format_quiz

pytestmark = pytest.mark.sqlite_only

CANVAS_HEADERS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]


def download_rows(course, fit_id, lms, **query):
    response = course.client.get(f"/api/fits/{fit_id}/gradebook/{lms}.csv", params=query)
    assert response.status_code == 200, response.text
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_files_have_current_mastery_statuses_by_roster_identifier(create_course):
    names = ["Ann Ash", "Bob Birch", "Cy Cedar", "Di Elm", "Ed Fir"]
    course = create_course(format_quiz(*names), format_quiz(*names[1:]))
    q_matrix_draft = course.get_tagging()
    q_matrix_draft["skills"] = [{"name": "Adding"}, {"name": "Ratio"}]
    for index, row in enumerate(q_matrix_draft["rows"]):
        row["needs"] = {"Adding" if index < 3 else "Ratio": 1}
    course.request("PUT", "/skills", json=q_matrix_draft)
    fit_id = course.run_fit(model="auto", engine="auto")
    roster = (
        f"{name},{100 + index},S{index},s{index},7{'AB'[index % 2]}" for index, name in enumerate(names)
    )
    course.import_roster("\n".join([",".join(CANVAS_HEADERS), "Points Possible,,,,", *roster]))
    table = csv.DictReader(io.StringIO(course.client.get(f"/api/fits/{fit_id}/tables/so_far.csv").text))
    mastery_statuses = [[row["Adding call"], row["Ratio call"]] for row in table]
    assert mastery_statuses[0][1] == "not assessed" != mastery_statuses[0][0]

    header, points, *rows = download_rows(course, fit_id, "canvas")
    assert header == [*CANVAS_HEADERS, "Adding mastery", "Ratio mastery"]
    assert points == ["Points Possible", "", "", "", "", "2", "2"]
    assert rows[1][:5] == ["Bob Birch", "101", "S1", "s1", "7B"]
    grades = {"mastered": "2", "unsure": "1", "not yet": "0", "not assessed": ""}
    assert [row[5:] for row in rows] == [[grades[status] for status in row] for row in mastery_statuses]

    header, *rows = download_rows(course, fit_id, "moodle")
    assert header == ["ID number", "Name", "Adding mastery", "Ratio mastery"]
    assert rows[1][:2] == ["S1", "Bob Birch"]
    grades = {"mastered": "100", "unsure": "50", "not yet": "0", "not assessed": "-"}
    assert [row[2:] for row in rows] == [[grades[status] for status in row] for row in mastery_statuses]


def test_only_an_id_from_canvas_is_in_its_id_column(create_course):
    export = "\n".join(
        [
            "name,id,sis_id,section,section_id,submitted,attempt,51: One,1.0,52: Two,1.0,"
            "n correct,n incorrect,score",
            "Ann Ash,901,S1,7A,3,2026-09-14 09:00:00 UTC,1,a,1,b,0,1,1,1",
            "Bob Birch,902,S2,7A,3,2026-09-14 09:00:00 UTC,1,c,0,b,0,0,2,0",
        ]
    )
    course = create_course(export)
    assert download_rows(course, course.fit_single_skill(), "canvas")[2][:4] == ["Ann Ash", "901", "S1", ""]
    course = create_course(format_quiz("901,Ann Ash,7A", "902,Bob Birch,7B", header="ID,Name,Class"))
    rows = download_rows(course, course.fit_single_skill(), "canvas", **{"class": "7B"})
    assert [row[:5] for row in rows[2:]] == [["Bob Birch", "", "902", "", "7B"]]


@pytest.mark.parametrize("lms", ["canvas", "moodle"])
def test_students_without_a_unique_identifier_are_named_and_omitted_only_on_request(create_course, lms):
    course = create_course(format_quiz("Ann Ash", "Bob Birch", "Cy Cedar", "Di Elm"))
    fit_id = course.fit_single_skill()
    for name, email in {"Ann Ash": "ann@x.org", "Cy Cedar": "twins@x.org", "Di Elm": "twins@x.org"}.items():
        course.update_student(name, email=email)
    response = course.client.get(f"/api/fits/{fit_id}/gradebook/{lms}.csv")
    assert response.status_code == 422
    for text in (response.json()["detail"], course.client.get(f"/fits/{fit_id}/gradebook/{lms}").text):
        assert "email address: Bob Birch." in text
        assert "as another student: Cy Cedar and Di Elm." in text
    rows = download_rows(course, fit_id, lms, partial=True)
    assert len(rows) == (3 if lms == "canvas" else 2)
    assert {"Ann Ash", "ann@x.org"} <= set(rows[-1])


def test_the_page_downloads_a_complete_file_and_audits_only_that(create_course):
    course = create_course(format_quiz("Ann,a@x.org,7A", "Bob,,7B", header="Name,Email,Class"))
    path = f"/fits/{course.fit_single_skill()}/gradebook/moodle"
    assert "Content-Disposition" not in course.client.get(path).headers
    assert "Moodle gradebook" not in str(course.request("GET", "/audit"))
    response = course.client.get(f"{path}?class=7A")
    assert "Moodle gradebook" in str(course.request("GET", "/audit"))
    assert response.headers["Content-Disposition"].startswith("attachment")
    assert response.content == course.client.get(f"/api{path}.csv?class=7A").content


def test_students_paired_since_the_fit_are_named(create_course):
    quizzes = (format_quiz(f"{name}@x.org", "b@x.org", "c@x.org", header="Email") for name in "az")
    course = create_course(*quizzes)
    fit_id = course.fit_single_skill()
    course.pair_students("a@x.org", "z@x.org")
    (omitted_record,) = course.client.get(f"/api/fits/{fit_id}/gradebook/moodle").json()["omitted"]
    assert omitted_record["names"] == ["a@x.org", "z@x.org"]
    assert "diagnose again" in omitted_record["reason"]


def test_canvas_reads_no_skill_as_a_total_or_an_assignment_id():
    rows = gradebooks.GradeRows(
        ["Ann"], [""], ["Final Grade", "Ratio (7)", "Unused"], np.array([[2], [0], [3]])
    )
    table = gradebooks.build_canvas_table(rows, [gradebooks.CanvasAccount("1", "", "")])
    assert list(table)[5:] == ["Final_Grade mastery", "Ratio (7) mastery"]
