import re

import numpy as np
import pytest

from skillsight import InputError, load
from skillsight.data import QMatrix
from skillsight.exports.spreadsheets import to_csv, to_xlsx
from skillsight.reading import File, build_q_table, example, read_q_matrix, review_q_matrix
from tests.support import shared_data
from tests.support.reading import Q_FILE, has_notice

RESPONSES = File("quiz.csv", "student,Q1,Q2,Q3\na,1,0,1\nb,0,1,1\n")
Q_FORMAT_VARIANTS = {
    "ticks": "Question;add;carry\nQ1;x;\nQ2;;X\nQ3;✓;x",
    "title and totals": "Skills\n\nitem,add,carry,Total\nQ1,1,0,1\nQ2,0,1,1\nQ3,1,1,2\nTotal,2,2,4",
    "texts": "item,text,add,carry\nQ1,What is 1+1?,TRUE,FALSE\nQ2,Carry the one,FALSE,TRUE\nQ3,9+9,TRUE,TRUE",
    "turned": ",Q1,Q2,Q3\nadd,1,0,1\ncarry,0,1,1",
    "listed": 'item,skills\nQ1,add\nQ2,carry\nQ3,"Add, carry"',
    "numbered lists": "item,Skill 1,Skill 2\nQ1,add,\nQ2,carry,\nQ3,add,carry",
    "objectives": "item,Learning objective\nQ1,add\nQ2,carry\nQ3,add; carry",
    "difficulty": "item,add,carry,Difficulty\nQ1,1,0,2\nQ2,0,1,1\nQ3,1,1,3",
    "German": "Aufgabe;add;carry\nQ1;ja;nein\nQ2;nein;ja\nQ3;ja;ja",
    "legend": "item,add,carry\nQ1,x,\nQ2,,x\nQ3,x,x\nx = needed,blank = not needed",
    "a row for each tick": "item,skill\nQ1,add\nQ2,carry\nQ3,add\nQ3,carry",
    "no item names": "add,carry\n1,0\n0,1\n1,1",
}


@pytest.mark.parametrize("content", Q_FORMAT_VARIANTS.values(), ids=Q_FORMAT_VARIANTS)
def test_q_matrix_format_variants_equal_canonical_form(content):
    assert load(RESPONSES, File("q.csv", content)).q == read_q_matrix(Q_FILE)[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,0,1\n0,1,1", "skills as rows: turn it"),
        ("Q1,Q2,Q3\n1,0,1\n0,1,1", "the items are columns"),
        (RESPONSES.content, "Give the responses first"),
        ("item,add\nQ1,1\nQ2,0.5\nQ3,1", 'row 3, column "add": "0.5" is not understood'),
        ("item,add,Add\nQ1,1,0", "two skills have this name"),
        ("item,add,carry\nQ1,1,0\nQ1,0,1", "row 3: Q1 has two rows that differ"),
        ("item,step,add\nQ1,1,1\nQ1,3,1", "steps of Q1 have a gap"),
        ("item,testlet,step,add\nQ1,a,1,1\nQ1,b,2,1", "two testlets"),
        ("item," + ",".join(f"s{n}" for n in range(101)) + "\nQ1" + ",1" * 101, "101 skills"),
    ],
    ids=range(9),
)
def test_load_raises_with_cause_on_invalid_q_matrix(content, message):
    with pytest.raises(InputError, match=f"^q.csv.*{message}"):
        load(RESPONSES, File("q.csv", content))


def test_keyword_names_are_read_as_items_and_skills():
    q = File("q.csv", "item,Strategy,Mean\nmedian,1,1\nrange,0,1")
    data = load(File("quiz.csv", "student,median,range\na,1,0"), q)
    assert (data.q.items, data.q.skills) == (("median", "range"), ("Strategy", "Mean"))


def test_load_drops_item_without_skills_and_retains_unused_skill():
    data = load(RESPONSES, File("q.csv", "item,add,spare\nQ1,1,0\nQ2,0,0\nQ3,1,0"))
    assert (data.q.items, data.q.skills, data.scores.tolist()) == (
        ("Q1", "Q3"),
        ("add", "spare"),
        [[1, 1], [0, 1]],
    )
    assert has_notice(data, "need no skill: Q2")


@pytest.mark.parametrize(
    "file", ["steps/q.csv", "levels/q.csv", "pisa00/q_testlets.csv", "fraction15/q_strategies.csv"]
)
def test_q_table_round_trips_through_csv_and_xlsx(file):
    q = read_q_matrix(shared_data.get_path("data", file))[0]
    q = QMatrix(("+ and −", *q.skills[1:]), q.rows)
    table = build_q_table(q.items, {item: f"The text of {item}" for item in q.items}, q)
    actual, notices = read_q_matrix(File("q.csv", to_csv(table)))
    assert actual == q
    assert ["read as levels" in notice for notice in notices] == [True] * file.startswith("levels")
    assert read_q_matrix(File("q.xlsx", to_xlsx({"skills": table}))) == (q, notices)


def test_empty_template_columns_are_not_read_as_skills():
    table = build_q_table(["Q1", "Q2"], {"Q1": "1", "Q2": "2"}) | {"Skill 1": ["x", "x"]}
    assert read_q_matrix(File("q.csv", to_csv(table)))[0].skills == ("Skill 1",)


def review_q_rows(*rows):
    required_levels = np.array([[skill in row for skill in "abcd"] for row in rows])
    return review_q_matrix(
        QMatrix.from_array(required_levels, [f"Q{n + 1}" for n in range(len(rows))], "abcd")
    )


def test_review_q_matrix_reports_affected_skills_and_items():
    actual = {
        (advice.level, advice.skills, advice.items) for advice in review_q_rows("ab", "ab", "ab", "c", "")
    }
    assert actual >= {
        ("problem", ("a", "b"), ()),
        ("warning", ("c",), ()),
        ("warning", ("d",), ()),
        ("warning", (), ("Q5",)),
    }


def test_review_q_matrix_detects_skill_only_measured_with_another():
    first_advice, *_ = review_q_rows(*["a", "ab", "c", "d"] * 3)
    assert "“b” is only asked together with “a”" in first_advice.text


def test_review_q_matrix_reports_published_distinguishable_profile_counts():
    for file, expected_pattern in [
        ("q.csv", "32 combinations.* only 10 "),
        ("q_strategies.csv", "128 combinations.* only 23 "),
    ]:
        assert re.search(
            expected_pattern, review_q_matrix(shared_data.load_dataset("fraction15", file).q)[-1].text
        )


def test_example_dataset_passes_q_matrix_review():
    example_data = example()
    data = example_data.dataset()
    assert (data.scores.shape, data.labels, review_q_matrix(data.q)) == ((30, 20), example_data.labels, [])
    assert list(example_data.skills) == list(data.q.skills)


def test_q_matrix_accepts_skill_codes_with_item_lists():
    q = load(RESPONSES, File("q.csv", 'Standard,Questions\n5.1,1-3\n5.2,"1, 3"\n5.3,Q2')).q
    assert (q.skills, q.required_levels.tolist()) == (
        ("5.1", "5.2", "5.3"),
        [[1, 1, 0], [1, 0, 1], [1, 1, 0]],
    )


def test_load_raises_on_unrecognized_text_in_skill_column():
    with pytest.raises(InputError, match='row 3, column "carry": "needed" is not understood'):
        load(RESPONSES, File("q.csv", "item,add,carry\nQ1,1,0\nQ2,0,needed\nQ3,1,needed"))
