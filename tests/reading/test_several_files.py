"""One quiz in several files."""

import csv
import datetime

import numpy as np
import pytest
from typer.testing import CliRunner

import skillsight
from skillsight.errors import InputError
from skillsight.reading import File, read
from skillsight.reading.export_dates import find_date
from skillsight.reading.parsing import load_tables
from skillsight_cli import app
from tests.support import shared_data

FIRST_SECTION_CSV = "id,name,Q1,Q2,Q3\n1,Ana,1,0,1\n2,Bo,0,1,1\n3,Cy,,,\n"
SECOND_SECTION_CSV = "Student ID,name,Q3,Q1,Q2\n4,Di,0,1,1\n5,Ed,1,0,0\n"


def read_files(*texts, **read_options):
    return read([File(f"{name}.csv", text) for name, text in zip("abc", texts, strict=False)], **read_options)


def get_scores(responses):
    return dict(zip(responses.students, responses.scores.tolist(), strict=True))


def build_form_export(questions, rows, timestamp="2026/09/14 9:00:00 AM GMT+1"):
    headers = "".join(f",{text},{text} [Score],{text} [Feedback]" for text in questions)
    lines = [f"Timestamp,Username,Total score{headers}"]
    for email, scores in rows.items():
        cells = "".join(f",x,{score}.00 / 1," for score in scores)
        lines.append(f"{timestamp},{email},{sum(scores)}.00 / {len(scores)}{cells}")
    return "\n".join(lines)


def test_columns_are_aligned_by_name_and_identity_columns_by_role():
    responses = read_files(FIRST_SECTION_CSV, SECOND_SECTION_CSV)
    assert get_scores(responses) == {
        "1": [1, 0, 1], "2": [0, 1, 1], "3": [-1, -1, -1], "4": [1, 1, 0], "5": [0, 0, 1],
    }  # fmt: skip
    assert responses.names == ["Ana", "Bo", "Cy", "Di", "Ed"] and not responses.roster


def test_reordered_export_questions_are_aligned_by_text():
    first_export = build_form_export(["Add 1 and 2", "Halve 8", "Double 3"], {"a@x.org": [1, 0, 0]})
    second_export = build_form_export(["Double 3", "Triple 5", "Add 1 and 2"], {"b@x.org": [1, 0, 0]})
    responses = read_files(first_export, second_export, blanks="wrong")
    assert list(responses.labels.values()) == ["Add 1 and 2", "Halve 8", "Double 3", "Triple 5"]
    assert get_scores(responses) == {"a@x.org": [1, 0, 0, -1], "b@x.org": [0, -1, 1, 0]}
    assert "Not in file 2, so not taken by its students: Q2." in responses.notices


def test_make_up_row_replaces_an_absence_without_a_prompt():
    responses = read_files(FIRST_SECTION_CSV, "id,name,Q1,Q2,Q3\n3,Cy,1,1,0\n")
    assert get_scores(responses) == {"1": [1, 0, 1], "2": [0, 1, 1], "3": [1, 1, 0]}
    assert not any(prompt.asks for prompt in responses.decisions)


def test_maximums_are_inferred_over_all_files():
    responses = read_files("id,Q1,Q2,Q3\na,2,2,0\nb,0,1,2\n", "id,Q1,Q2,Q3\nc,1,2,1\n", marks="full")
    assert get_scores(responses)["c"] == [0, 1, 0]


@pytest.mark.parametrize(("repeats", "expected"), [(None, [1, 0, 0]), ("last", [1, 1, 1])])
def test_attempts_in_two_files_are_ordered_by_the_dates_of_the_files(repeats, expected):
    questions = ["Add 1 and 2", "Halve 8", "Double 3"]
    retake_export = build_form_export(questions, {"a@x.org": [1, 1, 1]}, "2026/09/21 9:00:00 AM GMT+1")
    responses = read_files(
        retake_export, build_form_export(questions, {"a@x.org": [1, 0, 0]}), repeats=repeats
    )
    assert get_scores(responses) == {"a@x.org": expected}
    assert [prompt.key for prompt in responses.decisions if prompt.asks] == ([] if repeats else ["repeats"])


def test_duplicate_rows_in_a_second_file_are_deduplicated():
    responses = read_files(FIRST_SECTION_CSV, FIRST_SECTION_CSV + "4,Di,0,0,1\n")
    assert responses.students == ["1", "2", "3", "4"]
    assert "repeats" not in [prompt.key for prompt in responses.decisions]


def test_equal_ids_with_different_names_are_different_students():
    responses = read_files(FIRST_SECTION_CSV, "id,name,Q1,Q2,Q3\n1,Di,1,0,1\n")
    assert responses.students == ["1 (row 2)", "2", "3", "1 (row 2 of file 2)"]


@pytest.mark.parametrize(("name", "student_count"), [("Bo Ash", 2), ('"Ash, Ana"', 1), ("Ana", 1)])
def test_equal_surnames_do_not_merge_students(name, student_count):
    responses = read_files("id,name,Q1,Q2,Q3\n1,Ana Ash,1,0,1\n", f"id,name,Q1,Q2,Q3\n1,{name},1,0,1\n")
    assert len(responses.students) == student_count


def test_equal_names_without_ids_block_until_the_user_decides():
    texts = "name,Q1,Q2,Q3\nAna,1,0,1\nBo,0,0,1\n", "name,Q1,Q2,Q3\nAna,1,0,1\nCy,0,1,1\n"
    assert "Ana has answers in more than one file: a.csv and b.csv" in read_files(*texts).problems[0]
    assert len(read_files(*texts, repeats="all").students) == 4


def test_invalid_cell_is_located_in_its_own_file():
    assert (
        read_files(FIRST_SECTION_CSV, SECOND_SECTION_CSV + "6,Flo,1,99,0\n")
        .problems[0]
        .startswith("b.csv, row 4, column Q1")
    )


@pytest.mark.parametrize(
    ("second_file_text", "message"),
    [
        (FIRST_SECTION_CSV, "b.csv has the same responses as a.csv"),
        ("id,name,P1,P2,Q3\n4,Di,0,1,1\n5,Ed,1,0,0\n", "b.csv has 3 questions, and a.csv has 1 of them"),
        ("name,Q1,Q2,Q3\nDi,0,1,1\n", "b.csv knows its students by name, but a.csv by id"),
        (build_form_export(["a", "b", "c"], {"a@x.org": [1, 0, 0]}), "b.csv is an export of marks"),
    ],
)
def test_incompatible_file_is_rejected_with_the_cause(second_file_text, message):
    with pytest.raises(InputError, match=message):
        read_files(FIRST_SECTION_CSV, second_file_text)


def test_conflicting_keys_are_rejected():
    with pytest.raises(InputError, match=r"right answer to Q3 is D in b\.csv, but C in a\.csv"):
        read_files(
            "name,Q1,Q2,Q3\nKey,A,B,C\nAna,A,C,C\nBo,B,B,A\n",
            "name,Q1,Q2,Q3\nKey,A,B,D\nCy,A,B,D\nDi,C,A,D\n",
        )


def test_split_canvas_export_reads_as_the_whole_export(tmp_path):
    path = shared_data.get_path("exports", "canvas_classic.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    first_ids = {row[1] for row in rows[: len(rows) // 2]}
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    for part_path, is_first in zip(paths, (True, False), strict=True):
        with part_path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *(row for row in rows if (row[1] in first_ids) == is_first)])
    assert get_scores(read(paths)) == get_scores(read(path))


def test_load_and_the_command_take_several_files(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, text in zip(paths, (FIRST_SECTION_CSV, SECOND_SECTION_CSV), strict=True):
        path.write_text(text)
    assert skillsight.load(paths, np.array([[1, 0], [0, 1], [1, 1]])).students == list("12345")
    output = CliRunner().invoke(app, ["read", str(paths[0]), "--add-file", str(paths[1])]).stdout
    assert output.splitlines()[4:] == ["4,1,1,0", "5,0,0,1"]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("submitted", ["2026-09-15 08:00:00 UTC", "2026-09-14 23:10:00 UTC", "2026-09-14 09:00:00 UTC"], 14),
        ("Started on", ["14 September 2026 9:05 AM"], 14),
        ("Date", ["03/09/2026", "03/09/2026", "14/09/2026"], 3),
        ("Date", ["03/09/2026"], None),
        ("Date of birth", ["2012-09-14"], None),
        ("Date", ["3"], None),
    ],
)
def test_date_is_the_most_frequent_unambiguous_one(header, cells, expected):
    text = f"id,{header},Q1\n" + "".join(f"{index},{cell},1\n" for index, cell in enumerate(cells))
    assert find_date(load_tables(File("a.csv", text))[0]) == (expected and datetime.date(2026, 9, expected))
