import io

import pytest
import xlsxwriter

from skillsight.errors import InputError
from skillsight.reading import File
from skillsight.reading.roster_file import MAX_ROSTER_SIZE, RosterRow, read_roster


def read_text(text, encoding="utf-8"):
    return read_roster(File("roster.csv", text.encode(encoding)))


def test_a_spreadsheet_with_a_title_and_a_footer_is_read():
    roster = read_text(
        "Year 7 roster;;;;;\nTeacher:;Ms Kim;;;;\n\nStudent ID;Surname;First name;E-mail;Class;Teacher\n"
        "007;Møller;Søren;SM@example.edu;7A;Ms Kim\n008;Li;Na;N/A;7a;\n\nTotal: 2;;;;;\n",
        "utf-16",
    )
    assert roster.rows == [
        RosterRow("Søren Møller", "sm@example.edu", {"Student ID": "007"}, "7A", "Ms Kim"),
        RosterRow("Na Li", "", {"Student ID": "008"}, "7A", ""),
    ]
    assert roster.notices == ["Rows left out, as they name no student: 8."]


def test_a_canvas_gradebook_keeps_every_id_and_no_grade():
    roster = read_text(
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (55)\n    Points Possible,,,,,8\n"
        '"Lee, Ana",101,S9,alee,Period 1,7\n"Student, Test",999,,abc123,Period 1,\n'
    )
    identifiers = {"ID": "101", "SIS User ID": "S9", "SIS Login ID": "alee"}
    assert roster.rows == [RosterRow("Lee, Ana", "", identifiers, "Period 1")]


def test_a_moodle_list_of_participants_is_read():
    rows = read_text(
        '"First name","Last name","ID number","Email address",Groups\nAna,Lee,9,a@example.edu,7A\n'
    ).rows
    assert rows == [RosterRow("Ana Lee", "a@example.edu", {"ID number": "9"}, "7A")]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("S00001", RosterRow(identifiers={"student": "S00001"}, class_name="A")),
        ("Ana Lee", RosterRow(name="Ana Lee", class_name="A")),
        ("a1@example.edu", RosterRow(email="a1@example.edu", class_name="A")),
    ],
)
def test_a_student_column_is_classified_by_its_cells(cell, expected):
    assert read_text(f"student,section\n{cell},A\n").rows == [expected]


def test_classes_with_one_name_and_different_teachers_are_distinct():
    rows = read_text("Name,Period,Teacher\nAna,1,Kim\nBo,1,Roy\nCy,2,Roy\nCy,2,Roy\nCy,3,Roy\n").rows
    assert [row.class_name for row in rows] == ["1 (Kim)", "1 (Roy)", "2", "3"]


def test_each_worksheet_is_a_section():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as workbook:
        for worksheet_name, cells in {
            "7A": ["Name", "Ana"],
            "Notes": ["Printed in May"],
            "7B": ["Name", "Bo"],
        }.items():
            workbook.add_worksheet(worksheet_name).write_column(0, 0, cells)
    rows = read_roster(File("roster.xlsx", content.getvalue())).rows
    assert [(row.name, row.class_name) for row in rows] == [("Ana", "7A"), ("Bo", "7B")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ana,7A\nBo,7B\n", "no heading such as Name"),
        ("Name,Class\n", "no students below"),
        ("Name,Class\nAna,7A\nLee, Bo,7B\n", 'row 3: "7B" has no heading'),
        ("ID,Name\n1.23457E+11,Ana\n", "rounded this id"),
        ("ID\n" + "7\n" * (MAX_ROSTER_SIZE + 1), "reads up to 20,000"),
    ],
    ids=["no header", "no rows", "unquoted comma", "rounded id", "limit"],
)
def test_an_invalid_roster_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)
