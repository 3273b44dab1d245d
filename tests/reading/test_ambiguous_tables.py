"""Tables whose headers or labels are ambiguous."""

import json

import numpy as np
import pytest

from skillsight.data import MISSING
from skillsight.reading import File
from tests.support.reading import has_notice, read_csv_text

SCORES = [[1, 0, 1], [0, 0, 1], [1, 1, 1], [0, 1, 0], [1, 1, 0], [0, 0, 0]]
ITEMS = ("Q1", "Q2", "Q3")
TEXTS = ["What is 3 + 4?", "What is 3 - 4?", "Which is Ada’s share?"]


def format_csv(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def format_wide_csv(*leading_rows, factor=1):
    student_rows = ([f"Student {i}", *(factor * score for score in row)] for i, row in enumerate(SCORES))
    return format_csv(*leading_rows, *student_rows)


def format_long_csv(header, build_row):
    rows = (build_row(i, j, score) for i, row in enumerate(SCORES) for j, score in enumerate(row))
    return format_csv([header], *rows)


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        ("Prompt", TEXTS),
        ("Fragetext", TEXTS),
        ("question text", ["what is 3+4", "What is 3 – 4 ?", "Which is Ada's share."]),
    ],
)
def test_q_matrix_matches_reordered_questions_by_text(header, texts):
    q_rows = zip(ITEMS, [texts[1], texts[0], texts[2]], [0, 1, 1], [1, 0, 1], strict=True)
    q = File("q.csv", format_csv(["item", header, "add", "subtract"], *q_rows))
    responses = read_csv_text(format_wide_csv(["name", *ITEMS], ["", *TEXTS]), q)
    levels = {row.item: row.required_levels for row in responses.q.rows}
    assert levels == {"Q1": (1, 0), "Q2": (0, 1), "Q3": (1, 1)}


@pytest.mark.parametrize(
    "q_text", ["item,Kompetenz\nQ1,1\nQ2,2\nQ3,2\n", "item,a,b,max\nQ1,1,0,1\nQ2,0,1,1\nQ3,0,1,1\n"]
)
def test_skill_codes_and_maximums_are_not_skill_levels(q_text):
    responses = read_csv_text(format_wide_csv(["name", *ITEMS]), File("q.csv", q_text))
    assert [row.required_levels for row in responses.q.rows] == [(1, 0), (0, 1), (0, 1)]


LONG_LAYOUTS = {
    "id,user_id,question_id,correct": lambda i, j, score: [3 * i + j, 100 + i, j, score],
    "id,user_id,problem,correct": lambda i, j, score: [3 * i + j, 100 + i, j, score],
    "row_id,user_id,content_id,answered_correctly": lambda i, j, score: [3 * i + j, 100 + i, j, score],
    "student,question number,question text,score": lambda i, j, score: [i, (i + j) % 3, TEXTS[j], score],
    "student,question,question_id,score": lambda i, j, score: [i, (i + j) % 3, 900 + j, score],
    "student,question no,question,score": lambda i, j, score: [i, (i + j) % 3, ITEMS[j], score],
    "student,question,question text,score": lambda i, j, score: [i, j, f"What is {i} + {j}?", score],
    "student,score,question,correct": lambda i, j, score: [i, sum(SCORES[i]), j, score],
    "student,item,score,question_points": lambda i, j, score: [i, j, 2 + score, 3],
}


@pytest.mark.parametrize("header", LONG_LAYOUTS)
def test_long_table_with_ambiguous_columns_is_parsed(header):
    responses = read_csv_text(format_long_csv(header, LONG_LAYOUTS[header]))
    assert responses.scores.tolist() == SCORES
    assert not responses.problems


@pytest.mark.parametrize("name", [["Mark", "Smith"], ["Ann", "Worth"], ["Ann", "Marks"], ["Mark", ""]])
def test_student_name_is_not_a_maximum_label(name):
    other_rows = (
        [first_name, "Elm" * bool(name[1]), *row] for first_name, row in zip("ABCDEF", SCORES, strict=True)
    )
    responses = read_csv_text(format_csv(["First name", "Last name", *ITEMS], [*name, 1, 1, 1], *other_rows))
    assert responses.scores.tolist() == [[1, 1, 1], *SCORES]


@pytest.mark.parametrize(
    "leading_rows",
    [
        *(
            [["Name", *ITEMS], [label, 2, 2, 3]]
            for label in ("Max", "Mark", "Value", "Max Punkte", "Puntos posibles", "Pontuação máxima")
        ),
        [["Name", "Q1 - 2 pts", "Q2 - 2 pts", "Q3 - 3 pts"]],
    ],
)
def test_stated_maximum_applies_when_no_score_reaches_it(leading_rows):
    responses = read_csv_text(format_wide_csv(*leading_rows, factor=2))
    assert responses.items == ITEMS
    assert responses.scores.tolist() == [[*row[:2], 0] for row in SCORES]


def test_available_columns_are_maximums():
    rows = ([f"s{i}", 2 * row[0], 2, 2 * row[1], 3] for i, row in enumerate(SCORES))
    responses = read_csv_text(format_csv(["id,Q1 Points,Q1 Available,Q2 Points,Q2 Available"], *rows))
    assert responses.scores.tolist() == [[row[0], 0] for row in SCORES]


def test_subtotal_column_and_sum_row_are_excluded():
    rows = ([f"s{i}", *row[:2], sum(row[:2]), row[2]] for i, row in enumerate(SCORES))
    responses = read_csv_text(format_csv(["id,Q1,Q2,Part A,Q3"], *rows, ["Totaal", 3, 3, 6, 3]))
    assert responses.items == ITEMS
    assert responses.scores.tolist() == SCORES


@pytest.mark.parametrize(("repeats", "expected"), [("first", [0, 1]), ("last", [1, 0])])
@pytest.mark.parametrize("header", ["Submitted at", "Abgabe"])
def test_any_date_column_orders_attempts(header, repeats, expected):
    content = (
        f"id,Date of birth,{header},Q1,Q2\n"
        "a,2012-01-05,2026-03-19 09:00,1,0\n"
        "a,2012-01-05,2026-03-12 09:00,0,1\n"
        "b,2012-02-07,2026-03-12 09:00,1,1\n"
    )
    responses = read_csv_text(content, repeats=repeats)
    assert responses.scores.tolist() == [expected, [1, 1]]
    assert not responses.problems


@pytest.mark.parametrize(
    ("status", "channel"), [("Umfragevorschau", ""), ("Aperçu de l'enquête", ""), ("预览", "preview")]
)
def test_translated_qualtrics_preview_is_excluded(status, channel):
    import_ids = (
        json.dumps({"ImportId": name}) for name in ("status", "distributionChannel", "QID1", "QID2")
    )
    content = format_csv(
        ["Status,DistributionChannel,Q1,Q2"],
        ["Typ", "Kanal", *TEXTS[:2]],
        ['"' + cell.replace('"', '""') + '"' for cell in import_ids],
        [status, channel, "A", "A"],
        ["IP-Adresse,anonymous,A,B"],
        ["IP-Adresse,anonymous,B,A"],
    )
    assert read_csv_text(content, key="AA").scores.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("header", ["Nombre completo", "Vorname und Nachname", "Full name (first and last)"])
def test_name_question_of_a_form_is_not_scored(header):
    content = format_csv(
        ["Timestamp", "Score", header, *TEXTS[:2]],
        ["3/12/2026 9:00:00,2 / 2,Ada Alder,7,-1"],
        ["3/12/2026 9:01:00,1 / 2,Ben Birch,7,1"],
    )
    responses = read_csv_text(content, key=["7", "-1"])
    assert (responses.students, responses.scores.tolist()) == (["Ada Alder", "Ben Birch"], [[1, 1], [1, 0]])


@pytest.mark.parametrize("cells", [["absent"] * 3, ["Absent", "", ""], ["ABS", "abs", "krank"]])
def test_absence_marker_in_score_table_is_missing(cells):
    responses = read_csv_text(format_wide_csv(["Name", *ITEMS], ["Ada Alder", *cells]))
    assert not responses.problems
    np.testing.assert_array_equal(responses.scores, [[MISSING] * 3, *SCORES])
    assert has_notice(responses, "Read as absences")


def test_german_words_are_scores():
    responses = read_csv_text("id,Q1,Q2\na,richtig,falsch\nb,falsch,richtig\n")
    assert responses.scores.tolist() == [[1, 0], [0, 1]]
