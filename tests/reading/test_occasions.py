from dataclasses import replace

import pandas as pd
import pytest

import skillsight
from skillsight import InputError
from skillsight.data import MISSING
from skillsight.reading import File, add_occasion, propose_anchors, unmatched_students
from tests.support.reading import Q_FILE, has_notice, read_csv_text

FIRST_OCCASION = read_csv_text("id,name,class,Q1,Q2,Q3\n1,Ada,A,1,0,0\n2,Bo,B,0,0,1\n", Q_FILE).dataset()
SECOND_OCCASION = read_csv_text(
    "id,name,Q1,Q2\n2,Bo,1,1\n9,Ada,0,1\n", File("q.csv", "item,Carry,borrow\nQ1,0,1\nQ2,1,0\n")
).dataset()


@pytest.mark.parametrize(
    "names",
    [
        ("2", "10"),
        ("Week 9", "Week 10"),
        ("pre", "post"),
        ("2026-09-30", "2026-10-02"),
        ("30/9/2026", "13/10/2026"),
    ],
)
def test_occasions_are_sorted_chronologically(names):
    responses = read_csv_text(f"student,occasion,item,score\na,{names[1]},Q1,1\na,{names[0]},Q1,0\n")
    assert (responses.occasions, responses.occasion.tolist()) == (names, [1, 0])


def test_unsortable_occasions_use_file_order_unless_overridden():
    content = "student,occasion,Q1,Q2\na,spring,1,1\na,autumn,0,1\n"
    assert has_notice(read_csv_text(content), "file's order: spring and autumn")
    assert read_csv_text(content, occasions="autumn; spring").occasion.tolist() == [1, 0]


def test_add_occasion_renames_non_anchor_items():
    assert add_occasion(FIRST_OCCASION, SECOND_OCCASION, "May").q.items == (
        "Q1",
        "Q2",
        "Q3",
        "Q1 (May)",
        "Q2 (May)",
    )
    merged_dataset = add_occasion(FIRST_OCCASION, SECOND_OCCASION, "May", anchors={"Q2": "Q2"})
    assert merged_dataset.q.skills == ("add", "carry", "borrow")
    assert merged_dataset.q.required_levels.tolist() == [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert merged_dataset.scores.tolist() == [[1, 0, 0, -1], [0, 0, 1, -1], [-1, 1, -1, 1], [-1, 1, -1, 0]]
    assert (merged_dataset.occasions, merged_dataset.occasion.tolist()) == (("1", "May"), [0, 0, 1, 1])


def test_propose_anchors_matches_by_text_then_name_and_skills():
    assert propose_anchors(FIRST_OCCASION, SECOND_OCCASION) == {"Q2": "Q2"}
    labelled_datasets = (
        replace(FIRST_OCCASION, labels={"Q2": "2+2", "Q3": "9+9"}),
        replace(SECOND_OCCASION, labels={"Q1": "9+9", "Q2": "3+3"}),
    )
    assert propose_anchors(*labelled_datasets) == {"Q1": "Q3"}


def test_add_occasion_matches_students_by_id_and_only_proposes_name_matches():
    assert add_occasion(FIRST_OCCASION, SECOND_OCCASION, "May").students == ["1", "2", "2", "9"]
    assert unmatched_students(FIRST_OCCASION, SECOND_OCCASION) == {"9": ["1"]}
    merged_dataset = add_occasion(FIRST_OCCASION, SECOND_OCCASION, "May", students={"9": "1"})
    assert (merged_dataset.students, merged_dataset.roster["class"]) == (
        ["1", "2", "2", "1"],
        ["A", "B", "B", "A"],
    )
    with pytest.raises(InputError, match="Two later students"):
        add_occasion(FIRST_OCCASION, SECOND_OCCASION, "May", students={"9": "1", "2": "1"})


def test_add_occasion_does_not_match_rows_without_id():
    anonymous_dataset = read_csv_text("Q1,Q2,Q3\n1,0,1\n0,0,1\n", Q_FILE).dataset()
    assert len(set(add_occasion(anonymous_dataset, anonymous_dataset, "May").students)) == 4


def test_questions_of_other_occasions_are_not_blank_answers():
    rows = [("Ann", 1, "Q1", 1), ("Ben", 1, "Q1", None), ("Ann", 2, "Q2", 0), ("Ben", 2, "Q2", 1)]
    responses = pd.DataFrame(rows, columns=["student", "occasion", "item", "score"])
    data = skillsight.load(responses, pd.DataFrame({"item": ["Q1", "Q2"], "Add": 1}), blanks="wrong")
    assert data.scores.tolist() == [[1, MISSING], [0, MISSING], [MISSING, 0], [MISSING, 1]]
    assert "Counted as wrong: 1 empty answer." in data.notices
