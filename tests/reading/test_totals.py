import pytest

from skillsight.reading import File, read
from tests.support import shared_data
from tests.support.reading import get_prompt, read_csv_text

GRADESCOPE_TEMPLATE = (
    "Name,SID,Total Score,1: a (1.0 pts),2: b (2.0 pts)\nAda,1,3.0,1.0,2.0\nBo,2,{},0.0,1.0\n"
)
TOTALS_TEMPLATE = "student,Q1,Q2,Q3,Total\na,1,1,0,{}\nb,0,1,0,{}\nc,1,1,1,{}\n"
LETTERS_TEMPLATE = "name,Q1,Q2,Q3,Score\nAda,A,B,C,{}\nBo,A,C,C,{}\nCy,B,B,A,{}\nDi,A,A,A,{}\nEd,C,B,C,{}\n"
MOODLE_TEMPLATE = (
    "Surname,First name,Email,Started,Grade/10.00,Response 1,Right answer 1,Response 2,Right answer 2\n"
    "Elm,Ada,a@example.org,2 March 2026 9:02 AM,{},colour,color,4,4\n"
)


def list_pending_prompt_keys(responses):
    return [prompt.key for prompt in responses.decisions if prompt.asks]


@pytest.mark.parametrize(
    ("template", "matching_totals", "mismatching_totals", "key"),
    [
        (GRADESCOPE_TEMPLATE, [1], [2], None),
        (TOTALS_TEMPLATE, [2, 1, 3], [2, 2, 3], None),
        (TOTALS_TEMPLATE, [67, 33, 100], [67, 50, 100], None),
        (LETTERS_TEMPLATE, [3, 2, 1, 1, 2], [2, 3, 0, 1, 1], "ABC"),
        (LETTERS_TEMPLATE, [6, 4, 2, 1, 5], [6, 4, 2, 1, 1], "ABC"),
        (MOODLE_TEMPLATE, ["7.50"], ["10.00"], None),
    ],
    ids=["export", "sum", "percentage", "key", "weighted key", "unstated weights"],
)
def test_only_disagreeing_totals_raise_a_prompt(template, matching_totals, mismatching_totals, key):
    assert "totals" not in list_pending_prompt_keys(read_csv_text(template.format(*matching_totals), key=key))
    assert "totals" in list_pending_prompt_keys(read_csv_text(template.format(*mismatching_totals), key=key))
    assert "totals" not in list_pending_prompt_keys(
        read_csv_text(template.format(*mismatching_totals), key=key, totals="ignore")
    )


def test_totals_prompt_names_the_row_and_both_values():
    assert (
        "Row 3 has 2 there, but its questions give 1."
        in get_prompt(read_csv_text(GRADESCOPE_TEMPLATE.format(2)), "totals").hint
    )


def test_totals_include_questions_outside_the_q_matrix():
    assert "totals" not in list_pending_prompt_keys(
        read_csv_text(GRADESCOPE_TEMPLATE.format(1), File("q.csv", "item,a\nQ1,1"))
    )


@pytest.mark.parametrize(
    "name",
    ["canvas_classic.csv", "canvas_new_quizzes.csv", "google_forms.csv", "gradescope.csv", "zipgrade.csv",
     "moodle_grades.csv", "moodle_responses.csv", "microsoft_forms.xlsx"],
)  # fmt: skip
def test_sample_exports_agree_with_their_totals(name):
    assert "totals" not in list_pending_prompt_keys(read(shared_data.get_path("exports", name)))


@pytest.mark.parametrize(("scores", "expects_prompt"), [((1, 0), False), ((2, 0), True), ((1, 0.5), True)])
def test_unstated_maximum_raises_a_prompt_unless_scores_are_binary(scores, expects_prompt):
    content = "ID,Name,One,Points - One\n1,Ada,x,{}\n2,Bo,y,{}\n".format(*scores)
    assert ("maximums" in list_pending_prompt_keys(read_csv_text(content))) == expects_prompt
    assert "maximums" not in list_pending_prompt_keys(read_csv_text(content, maximums=3))


@pytest.mark.parametrize(("points_possible", "expects_prompt"), [(2, False), (3, True)])
def test_new_quizzes_points_possible_confirms_the_maximum_scores(points_possible, expects_prompt):
    content = "Name,ID,ItemID,ItemType,One,EarnedPoints,Status,PointsPossible\n"
    content += f"Ada,1,7,essay,x,2,Graded,{points_possible}"
    assert ("maximums" in list_pending_prompt_keys(read_csv_text(content))) == expects_prompt
