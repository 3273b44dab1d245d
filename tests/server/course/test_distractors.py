import csv
import io

import pytest

pytestmark = pytest.mark.sqlite_only


def test_distractors_follow_the_class_filter_and_student_deletion(create_course):
    answers = [("7A", "A,A,A,A")] * 5 + [("7A", "B,C,C,C")] * 4 + [("7B", "D,C,C,C")] * 3
    rows = (f"s{index},{class_name},{cells}" for index, (class_name, cells) in enumerate(answers))
    course = create_course("\n".join(["ID,Class,Q1,Q2,Q3,Q4", *rows]))
    course.request("PATCH", "/responses", json={"key": "AAAA"})
    course.request("PATCH", "/roster/teachers", json={"7A": "Roy", "7B": "Kim"})
    fit_path = f"/fits/{course.fit_single_skill()}"

    def get_distractor(query=""):
        return course.client.get(f"/api{fit_path}/dashboard{query}").json()["questions"][0]["distractor"]

    assert get_distractor() == {"options": ["B"], "count": 4, "total": 7}
    assert get_distractor("?class=7B") == {"options": ["D"], "count": 3, "total": 3}
    assert get_distractor("?class=Kim") == get_distractor("?class=7B")
    assert "“D”" in course.client.get(f"{fit_path}/questions?class=7B").text
    table = course.client.get(f"/api{fit_path}/tables/questions.csv?class=7B").text
    assert next(csv.DictReader(io.StringIO(table)))["wrong_option"] == "D"
    for student in ("s5", "s6"):
        course.request("POST", "/delete-student", 204, json={"student": student})
    assert get_distractor() == {"options": ["D"], "count": 3, "total": 5}
    assert get_distractor("?class=7A") == {"options": ["B"], "count": 2, "total": 2}
