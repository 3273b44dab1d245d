"""The list of skills, and the copy of a course."""

import pytest

from tests.server.course.conftest import format_quiz
from tests.support.forms import read_hidden_fields
from tests.support.stored_bytes import find_tables_containing
from tests.support.tagging_api import rename_skill

pytestmark = pytest.mark.sqlite_only

STUDENTS = ("Ana Alder", "Bo Birch", "Cy Cedar", "Di Damson")
ITEM_TEXTS = "What is one half of 12?,What is the sum of 3 and 9?,What is one third of 27?"


def list_skill_names(course):
    return [skill["name"] for skill in course.get_tagging()["skills"]]


def test_import_updates_and_orders_skills_and_preserves_q_entries(create_course):
    course = create_course(format_quiz(*STUDENTS))
    course.assign_skills("Adding", "Sharing", "Other")
    skills_by_item = course.get_skills_by_item()

    course.upload_file(
        "/skills/list", "Skill,Description,Next step\nArea,,\nsharing,Shares,Page 4\nAdding,,\n"
    )
    course.upload_file("/skills/list", "Skill,Description,Next step\nSharing,Shares fairly,\n")

    assert list_skill_names(course) == ["Area", "Sharing", "Other", "Adding"]
    skill = course.get_tagging()["skills"][1]
    assert (skill["description"], skill["next_step"]) == ("Shares fairly", "Page 4")
    assert course.get_skills_by_item() == skills_by_item


def test_a_diagnosis_follows_the_order_and_allows_unassessed_skills(create_course, client):
    course = create_course(format_quiz(*STUDENTS), format_quiz(*reversed(STUDENTS)))
    course.upload_file("/skills/list", "Skill\n" + "".join(f"Skill {index}\n" for index in range(40)))
    course.assign_skills("Skill 3", "Skill 1")
    names = list_skill_names(course)[::-1]
    course.request("PUT", "/skills/order", 409, json=names[1:])
    course.request("PUT", "/skills/order", json=names)

    fit_id = course.run_fit(model="auto", engine="auto")

    mastery_statuses = client.get(f"/api/fits/{fit_id}/students").json()["students"][0]["calls"]
    assert list(mastery_statuses) == names
    assert [name for name, status in mastery_statuses.items() if status != "not assessed"] == [
        "Skill 3",
        "Skill 1",
    ]
    assert client.get(f"/fits/{fit_id}").status_code == 200


def test_a_copy_has_the_skills_and_no_student(create_course, client, db):
    course = create_course(format_quiz(*STUDENTS))
    course.import_roster("Name,Class,Teacher\nAna Alder,7A,Ms Kimura\n")
    course.upload_file("/skills/list", "Skill,Description\nAdding,Adds\n")
    course.assign_skills("Adding")
    skills = course.get_tagging()["skills"]

    copied_course = course.copy_course()
    course.request("DELETE", "", 204)

    assert copied_course.get_tagging()["skills"] == skills
    assert find_tables_containing(db, "Alder", "Kimura") == set()
    for page in (
        "",
        "/roster",
        "/skills",
        "/skills/list",
        "/responses",
        "/fit",
        "/fits",
        "/sharing",
        "/copy",
    ):
        assert client.get(copied_course.path + page).status_code == 200, page


@pytest.mark.parametrize("items", [ITEM_TEXTS, "I0009,I0010,I0011"])
def test_known_items_get_their_q_entries_after_two_course_copies(create_course, client, items):
    course = create_course(format_quiz(*STUDENTS), format_quiz(*STUDENTS, items=items))
    course.assign_skills("Adding", "Sharing")
    copied_course = course.copy_course().copy_course()
    rename_skill(client, copied_course.path, "Sharing", "Dividing")
    first_item, second_item, third_item = items.split(",")

    copied_course.add_quiz(format_quiz("Ed Elm", "Flo Fir", items=f"{second_item},{first_item},{third_item}"))

    assert list(copied_course.get_skills_by_item().values()) == [["Adding"], ["Dividing"], ["Dividing"]]


@pytest.mark.parametrize("items", ["Q1,Q2,Q3", "Question 1,Question 2,Question 3"])
def test_q_entries_of_numbered_columns_are_copied_only_on_request(create_course, client, items):
    course = create_course(*[format_quiz(*students, items=items) for students in (STUDENTS, STUDENTS[::-1])])
    course.assign_skills("Adding", "Sharing")
    copied_course = course.copy_course()

    copied_course.add_quiz(format_quiz("Ed Elm", "Flo Fir", items=items))

    assert list(copied_course.get_skills_by_item().values()) == [[], [], []]
    offer = {"quiz": 1, "quiz_name": "Quiz 1", "sources": {"1": "Quiz 1", "2": "Quiz 2"}}
    assert copied_course.request("GET", "/skills/offers") == [offer]
    action = f"{copied_course.path}/skills/offers"
    client.post(
        action, data=read_hidden_fields(client, f"{copied_course.path}/skills", action) | {"source": 2}
    )
    assert list(copied_course.get_skills_by_item().values()) == [["Sharing"], ["Adding"], ["Sharing"]]
    assert copied_course.request("GET", "/skills/offers") == []


def test_copy_form_is_idempotent(create_course, client):
    course = create_course(format_quiz(*STUDENTS))
    action = f"{course.path}/copy"
    fields = read_hidden_fields(client, action, action) | {"name": "Spring"}

    assert len({client.post(action, data=fields).url for _ in range(2)}) == 1
