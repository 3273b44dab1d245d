"""Adding a quiz to an assessment: the skipped workflow steps, and the text of the rendered pages."""

import html
import re

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import assert_usable
from tests.support.quiz_api import build_form_export

pytestmark = pytest.mark.sqlite_only

QUESTIONS = ["What is 1 + 2?", "Solve for x", "What is half of 8?", "What is double 3?"]
NEW_QUESTIONS = ["What is 5 + 2?", "What is 9 + 4?", "What is half of 6?"]
SCORES = {"ana": [1, 0, 0, 1], "bo": [0, 1, 1, 1], "cy": [0, 0, 1, 0]}
STATISTICAL_WORDS = re.compile(r"\b(occasions?|anchor\w*|(re)?fit(s|ted|ting)?|converge\w*|deviance)\b", re.I)


def build_table(students, pattern_offset=0):
    rows = (
        f"{student}," + ",".join(format((index + pattern_offset) % 16, "04b"))
        for index, student in enumerate(students)
    )
    return "\n".join(["student,Q1,Q2,Q3,Q4", *rows])


@pytest.fixture
def quiz_client(create_quizzes):
    quiz_client = create_quizzes({"week1.csv": build_table("abcdef")})
    quiz_client.assign_missing_skills("A", "A", "B", "B")
    return quiz_client


@pytest.fixture
def export_quiz_client(create_quizzes):
    quiz_client = create_quizzes({"week1.csv": build_form_export(QUESTIONS, SCORES)})
    quiz_client.assign_missing_skills("A", "A", "B", "B")
    return quiz_client


def test_items_with_equal_numbers_are_distinct_without_a_prompt(quiz_client):
    assert quiz_client.add_quiz(build_table("abcdeg", 3))["step"] == "skills"
    assert quiz_client.get_skills_by_item() == {"Q1": "A", "Q2": "A", "Q3": "B", "Q4": "B"} | {
        f"Q{number} (Quiz 2)": "" for number in range(1, 5)
    }
    assert (
        "All of its questions count as new" in quiz_client.client.get(f"{quiz_client.page_path}/skills").text
    )


@pytest.mark.parametrize(
    ("questions", "step", "anchors"),
    [
        ([*NEW_QUESTIONS, QUESTIONS[2]], "skills", {"Q4": "Q3"}),
        ([*NEW_QUESTIONS, "Solve for x"], "matches", None),
        (QUESTIONS, "matches", None),
    ],
)
def test_items_are_linked_without_a_prompt_only_if_few_share_a_specific_text(
    export_quiz_client, questions, step, anchors
):
    assert export_quiz_client.add_quiz(build_form_export(questions, SCORES, "2026/09/21"))["step"] == step
    confirmed_matches = export_quiz_client.client.get(f"{export_quiz_client.path}/matches").json()[
        "confirmed"
    ]
    assert (confirmed_matches and confirmed_matches["anchors"]) == anchors


def test_late_upload_is_ordered_by_its_export_date(export_quiz_client):
    outcome = export_quiz_client.add_quiz(
        build_form_export([*NEW_QUESTIONS, QUESTIONS[2]], SCORES, "2026/09/07")
    )
    assert (outcome["quiz"], outcome["step"]) == (1, "skills")
    export_quiz_client.assign_missing_skills("C", "C", "C")
    data = export_quiz_client.build_dataset()
    assert data.occasions == ("Quiz 2", "Quiz 1")
    assert list(map(str, data.occasion_dates)) == ["2026-09-07", "2026-09-14"]
    assert export_quiz_client.get_skills_by_item()["Q4"] == "B"


def test_same_file_is_rejected_as_a_new_quiz(quiz_client):
    job = quiz_client.upload("/responses", {"copy.csv": build_table("abcdef")}, advance=True)
    assert "copy.csv has been added already, as Quiz 1" in job["error"]


def test_answered_scoring_prompt_is_not_repeated(create_quizzes):
    quiz_client = create_quizzes({"week1.csv": "id,Q1,Q2,Q3\na,1,,0\nb,0,1,1\n"})
    quiz_client.client.patch(f"{quiz_client.path}/responses", json={"blanks": "wrong"})
    assert quiz_client.add_quiz("id,Q1,Q2,Q3\na,,1,1\nb,0,1,0\n")["step"] == "skills"
    assert quiz_client.client.get(f"{quiz_client.path}/responses?quiz=2").json()["first_students"][0][
        "scores"
    ] == [0, 1, 1]
    assert quiz_client.add_quiz("id,Q1,Q2,Q3\na,A,B,C\nb,C,B,A\n")["step"] == "responses"


def test_file_of_another_class_is_offered_to_the_previous_quiz(quiz_client):
    quiz_client.add_quiz(build_table("abc", 3))
    quiz_client.assign_missing_skills("C", "C", "B", "B")
    assert quiz_client.add_quiz(build_table("def", 7))["step"] == "matches"
    assert (
        "Most of these students did not take"
        in quiz_client.client.get(f"{quiz_client.page_path}/matches?quiz=3").text
    )
    form = {"target": quiz_client.list_quizzes()[1]["id"], "idempotency_key": "k" * 32}
    merge_path = f"{quiz_client.page_path}{quiz_client.get_route(3)}/merge"
    for _ in range(2):
        assert str(quiz_client.client.post(merge_path, data=form).url).endswith("/skills?quiz=2")
    assert [(quiz["students"], len(quiz["files"])) for quiz in quiz_client.list_quizzes()] == [(6, 1), (6, 2)]
    assert quiz_client.build_dataset().students == list("abcdef") * 2


def test_form_rendered_before_a_reordering_does_not_change_another_quiz(quiz_client):
    quiz_client.add_quiz(build_table("abcdef", 3))
    digest = re.search(
        r'"choices_digest" value="(\w+)"', quiz_client.client.get(f"{quiz_client.page_path}/responses").text
    )[1]
    quiz_id = quiz_client.list_quizzes()[1]["id"]
    quiz_client.send("PATCH", 2, number=1)
    form = {"choices_digest": digest, "questions": ["Q1"]}
    assert quiz_client.client.post(f"{quiz_client.page_path}/responses?quiz=1", data=form).status_code == 409
    assert (
        quiz_client.client.post(
            f"{quiz_client.page_path}/matches?quiz=2", data={"quiz_id": quiz_id}
        ).status_code
        == 409
    )


def test_teacher_pages_have_no_statistical_words_and_list_results_by_quiz(quiz_client, create_quizzes):
    long_rows = (f"{student},{week},1,0,1" for student in "abc" for week in ("autumn", "spring"))
    long_layout_client = create_quizzes({"long.csv": "\n".join(["student,wave,Q1,Q2,Q3", *long_rows])})
    quiz_client.fit()
    quiz_client.add_quiz(build_table("abcdef", 3), name="Fractions", date="2026-09-21")
    quiz_client.assign_missing_skills("A", "A", "B", "B")
    fit_id = quiz_client.client.post(f"{quiz_client.path}/fits", json={}).json()["id"]
    pages = [
        "/quizzes",
        quiz_client.get_route(2),
        "/later",
        "/responses?quiz=2",
        "/matches",
        "/skills",
        "/fits",
    ]
    paths = ["/", "/assessments/new", f"/fits/{fit_id}/progress", f"{long_layout_client.page_path}/responses"]
    for path in paths + [quiz_client.page_path + page for page in pages]:
        markup = quiz_client.client.get(path).raise_for_status().text
        text = html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]*>", " ", markup))
        assert not STATISTICAL_WORDS.findall(text), path
    assert re.findall(r'href="/fits/[^>]*>([^<]*)', markup) == ["Up to Fractions, 21 Sep 2026", "Quiz 1"]


def test_adding_a_quiz_takes_two_clicks_and_one_drop_besides_q_matrix_entry(quiz_client, page):
    page.add_init_script(
        "addEventListener('click', ({ isTrusted, target }) => {"
        "  if (isTrusted && !target.closest('#grid'))"
        "    sessionStorage.clicks = +(sessionStorage.clicks ?? 0) + 1"
        "}, true)"
    )
    page.goto(f"{quiz_client.page_path}/fits")
    page.get_by_role("link", name="Add a quiz").click()
    assert_usable(page)
    data_transfer = page.evaluate_handle(
        """(texts) => {
          const transfer = new DataTransfer();
          texts.forEach((text, index) => transfer.items.add(new File([text], `period${index + 1}.csv`)));
          return transfer;
        }""",
        [build_table("abc", 3), build_table("def", 7)],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": data_transfer})
    expect(page.locator("#tagged")).to_have_text("0 of 4 questions tagged", timeout=60_000)
    for number, skill in enumerate("ABBA", 1):
        page.get_by_label(f"Q{number} (Quiz 2) needs {skill}").check()
    assert_usable(page)
    page.get_by_role("button", name="Diagnose the class").click()
    page.wait_for_url(re.compile("/fits/"))
    assert page.evaluate("sessionStorage.clicks") == "2"
    assert "".join(quiz_client.get_skills_by_item().values()) == "AABBABBA"
    assert quiz_client.list_quizzes()[1]["students"] == 6


def test_quiz_and_file_are_edited_on_their_pages(quiz_client, page):
    quiz_client.add_quiz(build_table("abc", 3))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{quiz_client.page_path}/quizzes")
    page.get_by_role("button", name="Move Quiz 2 earlier").click()
    assert_usable(page)
    page.get_by_role("link", name="Edit or add a file").first.click()
    page.get_by_label("Name of the quiz").fill("Warm-up")
    page.get_by_role("button", name="Save").first.click()
    expect(page.get_by_role("heading", name="Warm-up")).to_be_visible()
    make_up_file = {"name": "make-up.csv", "mimeType": "text/csv", "buffer": build_table("de", 9).encode()}
    page.get_by_label("File of responses").set_input_files(make_up_file)
    expect(page.get_by_role("link", name="5 students and 4 questions")).to_be_visible(timeout=60_000)
    page.goto(quiz_client.page_path + quiz_client.get_route(1))
    assert_usable(page)
    page.get_by_role("button", name="Remove", exact=True).first.click()
    expect(page.get_by_text("2 students and 4 questions")).to_be_visible()
    assert [(quiz["name"], quiz["files"][0]["name"]) for quiz in quiz_client.list_quizzes()] == [
        ("Warm-up", "make-up.csv"),
        ("Quiz 1", "week1.csv"),
    ]
