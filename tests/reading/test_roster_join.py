"""`load(roster=)` joins roster rows to students by id."""

import io

import pandas
import pytest

import skillsight

Q = pandas.DataFrame({"item": ["Q1", "Q2"], "add": [1, 1]})


def load_with_roster(students, roster_text):
    responses = pandas.DataFrame({"student": students, "Q1": [0, 1, 1], "Q2": [1, 0, 1]})
    return skillsight.load(responses, Q, roster=io.StringIO(roster_text))


@pytest.mark.parametrize(
    ("students", "roster_text"),
    [
        ([1, 2, 3], '"",student,age\n1,3,13\n2,1,11\n3,2,12\n'),
        ([1, 2, 3], "rank,student,age\n1,3,13\n2,1,11\n3,2,12\n"),
        ([1, 2, 3], "student,age\n3.0,13\n1.0,11\n2.0,12\n"),
        (["009", "010", "100"], "student,age\n100,13\n9,11\n10,12\n"),
        (["07", "7", "007"], "student,age\n007,13\n07,11\n7,12\n"),
        (["a@x.org", "b@x.org", "c@x.org"], "email,age\nC@x.org,13\nA@x.org,11\nb@x.org,12\n"),
    ],
)
def test_roster_joins_on_its_id_column(students, roster_text):
    data = load_with_roster(students, roster_text)
    assert (data.roster["age"], data.notices) == (["11", "12", "13"], ())


def test_id_header_takes_precedence_over_row_numbers_with_more_matches():
    data = load_with_roster([1, 2, 3], "row,student,age\n1,3,13\n2,1,11\n3,9,19\n")
    assert data.roster["age"] == ["11", "", "13"]


def test_normalized_id_of_two_students_matches_neither():
    data = load_with_roster(["07", "007", "8"], "student,age\n7,11\n8,12\n")
    assert data.roster["age"] == ["", "", "12"]


def test_key_without_an_id_header_is_named_in_a_notice():
    data = load_with_roster([1, 2, 3], "badge,age\n3,13\n1,11\n2,12\n")
    assert data.roster["age"] == ["11", "12", "13"]
    assert 'joined by its column "badge"' in data.notices[0]


@pytest.mark.parametrize(
    ("roster_text", "message"),
    [
        ("id,student,age\n1,3,13\n2,1,11\n3,2,12\n", '"id" and "student" both contain'),
        ("grade,age\n1,13\n2,11\n2,12\n", "no column has the students' IDs"),
    ],
)
def test_ambiguous_or_missing_key_is_refused(roster_text, message):
    with pytest.raises(skillsight.InputError, match=message):
        load_with_roster([1, 2, 3], roster_text)
