"""Parsing of response tables across file formats, encodings and layouts."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsight import InputError, load
from skillsight.reading import File, limits, read, read_q_matrix
from tests.support.reading import Q_FILE, build_ods, build_xlsx, build_zip, has_notice, read_csv_text

CANONICAL_CSV = "student,Q1,Q2,Q3\nZoë Müller,1,0,1\nJosé François,0,,1\nRenée O'Oak,1,1,0\n"
STUDENT_NAMES = ["Zoë Müller", "José François", "Renée O'Oak"]
SCORES = [[1, 0, 1], [0, -1, 1], [1, 1, 0]]
HEADER, BODY = CANONICAL_CSV.split("\n", 1)
MARKDOWN_LINES = [HEADER, "---,---,---,---", *BODY.splitlines()]
ROWS = [
    [int(cell) if cell.isdigit() else cell for cell in line.split(",")] for line in CANONICAL_CSV.splitlines()
]


def build_csv_text(correct, incorrect, blank="", separator=","):
    cell_text_by_score = {1: correct, 0: incorrect, "": blank}
    return "\n".join(separator.join(cell_text_by_score.get(cell, cell) for cell in row) for row in ROWS)


FORMAT_VARIANTS = {
    "semicolons and decimal commas": build_csv_text("1,0", "0,0", separator=";"),
    "pasted": CANONICAL_CSV.replace(",", "\t"),
    "markdown": "```\n" + "".join(f"| {line.replace(',', ' | ')} |\n" for line in MARKDOWN_LINES) + "```",
    "Windows": CANONICAL_CSV.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CANONICAL_CSV.replace("\n", "\r"),
    "UTF-16": CANONICAL_CSV.encode("utf-16"),
    "byte-order mark": CANONICAL_CSV.encode("utf-8-sig"),
    "separator line": "sep=;\n" + CANONICAL_CSV.replace(",", ";"),
    "title": "Class 7B, fractions\n\n" + CANONICAL_CSV,
    "padded title": "Class:,7B,Monday,\n,,,\n" + CANONICAL_CSV,
    "empty rows and columns": "\n\n" + "".join(f",{line},,\n\n" for line in CANONICAL_CSV.splitlines()),
    "letter case": HEADER.swapcase() + "\n" + BODY,
    "padding": CANONICAL_CSV.replace(",", " ,\u00a0"),
    "decomposed accents": CANONICAL_CSV.replace("é", "e\u0301"),
    "TRUE and FALSE": build_csv_text("TRUE", "false", "NA"),
    "ticks": build_csv_text("✓", "✗", "-"),
    "total column": "".join(
        f"{line},{n}\n" for line, n in zip(CANONICAL_CSV.splitlines(), ["Total", 2, 1, 2], strict=True)
    ),
    "summary rows": CANONICAL_CSV + "Total,2,1,2\nClass average,0.67,0.5,0.67\n",
    "footnote": CANONICAL_CSV + "\nMarked on Monday\n",
    "note with no gap": CANONICAL_CSV + "Marked on Monday, by Ms Elm\n1 = right,,,\n",
    "titles of classes": HEADER + "\nPeriod 1\n" + BODY.replace("\n", "\nPeriod 2\n", 1),
    "zipped": build_zip({"Quiz 1.csv": CANONICAL_CSV, "__MACOSX/._Quiz 1.csv": ""}),
    "long, with the points possible": "student,item,points,score\n"
    + "".join(f"{row[0]},{'Qq'[row[1] == 0]}{n},1,{row[n]}\n" for row in ROWS[1:] for n in (1, 2, 3)),
    "joined files": HEADER + "\n" + BODY.replace("\n", f"\n{HEADER}\n", 1),
    "turned": "item,Zoë Müller,José François,Renée O'Oak\nQ1,1,0,1\nQ2,0,,1\nQ3,1,1,0\n",
    "long": "Item,Student,Score\n"
    + "".join(f"Q{n},{row[0]},{row[n]}\n" for row in ROWS[1:] for n in (1, 2, 3)),
}


@pytest.mark.parametrize("q", [Q_FILE, None], ids=["with Q", "alone"])
@pytest.mark.parametrize("content", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_read_parses_format_variant_same_as_clean_csv(content, q):
    responses = read_csv_text(content, q)
    assert (responses.students, responses.scores.tolist(), responses.problems) == (STUDENT_NAMES, SCORES, [])


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("title", "Class 7B"),
        ("total column", "Total"),
        ("summary rows", "Class average"),
        ("footnote", "Monday"),
        ("note with no gap", "Monday"),
    ],
)
def test_read_reports_ignored_rows_and_columns_in_notice(name, expected_message):
    assert has_notice(read_csv_text(FORMAT_VARIANTS[name], Q_FILE), expected_message)


@pytest.mark.parametrize(
    "source",
    [
        build_xlsx(Scores=[["Quiz 1"], [], *ROWS], Notes=[["Retake on Friday"]]),
        build_ods(ROWS),
        Path(__file__).with_name("excel_97.xls"),
        ROWS,
        [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]],
        pd.read_csv(io.StringIO(CANONICAL_CSV)),
        pd.read_csv(io.StringIO(CANONICAL_CSV), index_col=0).convert_dtypes(),
        pa.Table.from_pandas(pd.read_csv(io.StringIO(CANONICAL_CSV))),
        {"student": STUDENT_NAMES, "Q3": [True, True, False], "Q2": [0, None, 1], "Q1": [1.0, 0.0, 1.0]},
    ],
    ids=["xlsx", "ods", "xls", "rows", "records", "pandas", "pandas with an index", "arrow", "dict"],
)
def test_load_parses_workbooks_and_data_frames_same_as_csv(source):
    data = load(source, Q_FILE)
    assert (data.students, data.scores.tolist()) == (STUDENT_NAMES, SCORES)


def test_load_matches_unlabeled_input_by_index_and_adds_notice():
    scores, q_entries = np.where(np.array(SCORES) < 0, np.nan, SCORES), [[1, 0], [0, 1], [1, 1]]
    for responses, q in [
        (scores, q_entries),
        (scores, Q_FILE),
        (File("r", "1,0,1\n0,,1\n1,1,0"), File("q", "1,0\n0,1\n1,1")),
    ]:
        data = load(responses, q)
        assert data.scores.tolist() == SCORES
        assert data.q.required_levels.tolist() == q_entries
        assert has_notice(data, "order")
    with pytest.raises(InputError, match="2 columns of scores, but the Q-matrix has 3 items"):
        load(scores[:, :2], Q_FILE)


def test_load_selects_response_and_q_matrix_sheets_from_one_workbook():
    workbook = build_xlsx(skills=[["item", "add"], ["Q1", 1], ["Q2", 1], ["Q3", 1]], A=ROWS, B=ROWS[:2])
    assert load(workbook, workbook).students == STUDENT_NAMES
    assert has_notice(load(workbook, workbook), "The tab A was read, and not skills and B")
    assert load(workbook, workbook, tab="b").students == STUDENT_NAMES[:1]


def test_load_preserves_numeric_student_and_item_ids_as_strings():
    ids = ["007", "00592", "1e5", "7"]
    responses = File("r.csv", f"student,{','.join(ids)}\n" + "".join(f"{id_},1,0,1,0\n" for id_ in ids))
    data = load(responses, File("q.csv", "item,a\n" + "".join(f"{id_},1\n" for id_ in reversed(ids))))
    assert (data.students, data.q.items, data.scores[0].tolist()) == (ids, tuple(ids[::-1]), [0, 1, 0, 1])


def test_read_retains_students_with_keyword_names_or_no_responses():
    responses = read_csv_text(
        "first name,surname,Q1,Q2,Q3\nMax,,1,1,1\nAl,Key,0,1,0\nSum,Wong,1,0,0\nBo,Away,,,\n", Q_FILE
    )
    assert responses.students == ["Max", "Al Key", "Sum Wong", "Bo Away"]
    assert has_notice(responses, "no evidence: row 5")


def test_read_excludes_ip_address_and_latitude_columns_from_roster():
    responses = read_csv_text("id,from,Latitude,class,Q1\na,192.0.2.7,51.5,7B,1\nb,2001:db8::1,51.6,7A,0\n")
    assert responses.roster == {"class": ["7B", "7A"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows below"),
        (build_xlsx(a=ROWS[:1]).content, "no rows below"),
        ("<html><table><tr><td>Q1</td></tr></table></html>", "holds HTML"),
        (build_zip({"a.csv": CANONICAL_CSV, "b.csv": CANONICAL_CSV}), "several files: a.csv and b.csv"),
        (build_zip({"a.csv": CANONICAL_CSV}).replace(b"Oak", b"Elm"), "damaged"),
        (b"%PDF-1.7\n\x00\x01\x02", "not a table"),
        (build_xlsx(a=ROWS).content[:900], "damaged"),
        (CANONICAL_CSV.replace("José", '"José'), "row 3: a quotation mark"),
        (CANONICAL_CSV.replace("0,,1", "0,0,1,1"), "row 3: there are more cells than headings"),
        (CANONICAL_CSV.replace("Q3", "Q2"), 'column "Q2": two columns have this heading'),
        (CANONICAL_CSV.replace("Q3", "Q4"), "no column for the Q-matrix's Q3. Its other questions are Q4"),
        (CANONICAL_CSV.replace("0,,1", "0,O,1"), 'row 3, column Q2: "O" is not a score'),
        ("Student,ID,Quiz 1 (881),Current Score\nAda,1,9,75\nBo,2,4,33\n", "gradebook.*Student Analysis"),
        ("name,total\nAda,9\nBo,4\n", "export with a mark for each question"),
        ("student,item,score\na,Q1,1\na,Q1,0\n", 'row 2: .* another score for "Q1" in row 3'),
    ],
    ids=range(16),
)
def test_load_raises_with_filename_and_cause_for_invalid_input(content, message):
    with pytest.raises(InputError, match=f"^quiz.csv.*{message}"):
        load(File("quiz.csv", content), Q_FILE)


def test_read_raises_when_file_exceeds_limits_or_is_missing(tmp_path):
    with (oversized_path := tmp_path / "big.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="bytes; Skillsight reads up to"):
        read(oversized_path)
    with pytest.raises(InputError, match="stray cells"):
        read(build_xlsx(a={0: ROWS[0], 1: ROWS[1], 1_000_000: [None] * 16_000 + ["x"]}))
    with pytest.raises(InputError, match="cannot be opened"):
        read(tmp_path / "absent.csv")


CELL_VALUES = ',0,1,2,-,A,x,",KEY,Total,student,name,item,score,occasion,step,version,Q1,Q2,Q3'.split(",")  # noqa: SIM905


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(CELL_VALUES), max_size=5), max_size=6), st.booleans())
def test_read_returns_responses_or_raises_input_error_for_arbitrary_table(rows, is_q_matrix):
    file = File("any.csv", "\n".join(map(",".join, rows)))
    try:
        responses = read(File("quiz.csv", CANONICAL_CSV), file) if is_q_matrix else read(file)
    except InputError as error:
        assert ".csv" in str(error)
    else:
        assert responses.scores.shape == (len(responses.students), len(responses.items))


def test_read_and_load_treat_row_labels_without_header_as_ids():
    assert read_csv_text('"Q1","Q2","Q3"\n"1",1,0,1\n"2",0,0,1\n', Q_FILE).scores.tolist() == [
        [1, 0, 1],
        [0, 0, 1],
    ]
    frame = pd.DataFrame([[1, 0, 1], [0, 0, 1], [1, 1, 0]], index=[101, 205, 300])
    data = load(frame, File("q.csv", ",item,add\n1,Q1,1\n2,Q2,1\n3,Q3,1"))
    assert (data.students, data.scores.tolist()) == (["101", "205", "300"], frame.to_numpy().tolist())


def test_read_raises_when_columns_are_zero_based_and_items_are_one_based():
    with pytest.raises(InputError, match="no column for the Q-matrix's Q1"):
        read_csv_text("student,0,1,2\na,1,0,1\n", read_q_matrix(Q_FILE)[0])


@pytest.mark.parametrize(
    "name", ["Maria de la Cruz", "Jan van der Berg", "bo van larch", "Al Elm (absent)", "李明"]
)
def test_read_retains_last_row_student_with_no_responses(name):
    assert read_csv_text(f"{CANONICAL_CSV}{name},,,\n", Q_FILE).students == [*STUDENT_NAMES, name]


def test_read_parses_section_title_rows_into_roster_class():
    assert read_csv_text(FORMAT_VARIANTS["titles of classes"]).roster == {
        "class": ["Period 1", "Period 2", "Period 2"]
    }
    assert read_csv_text(f"{HEADER}\nGroup 1,,,\nGroup 2,1,0,1\n").students == ["Group 1", "Group 2"]


def test_read_preserves_16_digit_ids_in_workbook():
    ids = [4000123412341231, 4000123412341232]
    assert read(build_xlsx(a=[["id", "Q1"], *([student_id, 1] for student_id in ids)])).students == list(
        map(str, ids)
    )


def test_read_aligns_series_by_index():
    responses = read({"Q1": pd.Series([1, 0], ["a", "b"]), "Q2": pd.Series([1, 0], ["b", "a"])})
    assert (responses.students, responses.scores.tolist()) == (["a", "b"], [[1, 0], [0, 1]])
