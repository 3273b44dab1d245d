import pytest

from skillsight.reading import File, read_q_matrix
from tests.support.reading import read_csv_text

# In each export the second of four questions is worth no points, and only the third is incorrect.
EXPORTS = {
    "Canvas": "name,id,50: A passage,0.0,51: a,1.0,52: b,0.0,53: c,1.0,54: d,1.0\n"
    "Ada,1,,0.0,x,1.0,x,0.0,x,0.0,x,1.0",
    "Gradescope": "Name,SID,0: Pledge (0.0 pts),1: a (1.0 pts),2: b (0.0 pts),3 (1.0 pts),4 (1.0 pts)\n"
    "Ada,1,0,1,0,0,1",
    "Moodle": "Surname,Email,Grade/3.00,Q. 1 /1.00,Q. 2 /0.00,Q. 3 /1.00,Q. 4 /1.00\n"
    "Elm,a@example.org,2,1,-,0,1",
    "Google": "Timestamp,Name,Name [Score],a,a [Score],b,b [Score],c,c [Score],d,d [Score]\n"
    "2026/03/02,Ada,-- / 0,x,1 / 1,x,-- / 0,x,0 / 1,x,1 / 1",
    "Microsoft": "ID,Name,a,Points - a,b,Points - b,c,Points - c,d,Points - d\n1,Ada,x,1,x,,x,0,x,1",
}


def build_q_file(*items):
    return File("q.csv", "item,add\n" + "".join(f"{item},1\n" for item in items))


@pytest.mark.parametrize("content", EXPORTS.values(), ids=EXPORTS)
def test_zero_point_question_does_not_renumber_later_ones(content):
    responses = read_csv_text(content)
    assert (responses.items, responses.scores.tolist()) == (("Q1", "Q3", "Q4"), [[1, 0, 1]])


@pytest.mark.parametrize(
    ("items", "expected_headers"),
    [
        (["Q1", "Q2", "Q3", "Q4"], {"Q1": "Q1", "Q3": "Q3", "Q4": "Q4"}),
        (["Q1", "Q3", "Q4"], {"Q1": "Q1", "Q3": "Q3", "Q4": "Q4"}),
        (["Q2", "Q3"], {"Q3": "Q3"}),
        (["Q1", "Q2", "Q3"], {"Q1": "Q1", "Q2": "Q3", "Q3": "Q4"}),
    ],
    ids=["paper's numbers", "scored questions", "subset", "consecutive numbers"],
)
def test_q_matrix_file_matches_the_intended_questions(items, expected_headers):
    responses = read_csv_text(EXPORTS["Moodle"], build_q_file(*items))
    assert responses.headings == expected_headers
    assert responses.dataset().scores.tolist() == [[int(name != "Q3") for name in expected_headers.values()]]


@pytest.mark.parametrize(
    ("items", "expected_scores"), [(["Q1", "Q2", "Q3"], [1, 0, 1]), (["Q2", "Q3"], [0, 1])]
)
def test_stored_q_matrix_with_consecutive_numbers_keeps_its_questions(items, expected_scores):
    stored_q = read_q_matrix(build_q_file(*items))[0]
    assert read_csv_text(EXPORTS["Moodle"], stored_q).scores.tolist() == [expected_scores]
