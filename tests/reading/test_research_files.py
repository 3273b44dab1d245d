"""Response files written by Mplus, R, SPSS, Stata and pandas."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from skillsight import InputError
from skillsight.reading import File, limits, read
from tests.support.reading import Q_FILE, build_zip

SCORES = [[1, 0, 1], [0, -1, 1], [1, 1, 0]]
ROW_NAMES = ["Row 1", "Row 2", "Row 3"]
IDS = ["101", "102", "103"]
SPACE_SEPARATED_CASES = {
    "single spaces": ("1 0 1\n0 NA 1\n1 1 0\n", ROW_NAMES),
    "Mplus SAVEDATA": (
        "  1.000   .000  1.000 \r\n   .000      *  1.000 \r\n  1.000  1.000   .000 \r\n",
        ROW_NAMES,
    ),
    "Mplus ids": ("101.000 1.000 0.000 1.000\n102.000 0.000 * 1.000\n103.000 1.000 1.000 0.000\n\x1a", IDS),
    "a tab after the id": ("101\t1 0 1\n102\t0 NA 1\n103\t1 1 0\n", IDS),
    "header": ("# wave 1\nid   Q1 Q2 Q3\n101   1  0  1\n102   0  .  1\n\n103   1  1  0", IDS),
    "R row names": ('"Q1" "Q2" "Q3"\n"101" 1 0 1\n"102" 0 NA 1\n"103" 1 1 0\n', IDS),
    "R row names and ids": ('"id" "Q1" "Q2" "Q3"\n"1" 101 1 0 1\n"2" 102 0 NA 1\n"3" 103 1 1 0\n', IDS),
    "R quoted names": (
        '"name" "Q1" "Q2" "Q3"\n"Elm, Al" 1 0 1\n"Oak, Bo" 0 NA 1\n"Ash, \\"Cy\\"" 1 1 0\n',
        ["Elm, Al", "Oak, Bo", 'Ash, "Cy"'],
    ),
}
WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}


@pytest.fixture
def frame():
    return pd.DataFrame({"id": [101, 102, 103], "Q1": [1, 0, 1], "Q2": [0, np.nan, 1], "Q3": [1, 1, 0]})


@pytest.mark.parametrize("q", [Q_FILE, None], ids=["with Q", "alone"])
@pytest.mark.parametrize(("content", "students"), SPACE_SEPARATED_CASES.values(), ids=SPACE_SEPARATED_CASES)
def test_space_separated_text_is_read(content, students, q):
    responses = read(File("data.dat", content.encode()), q)
    assert (responses.students, responses.scores.tolist()) == (students, SCORES)


def test_a_first_row_with_a_missing_code_is_not_a_header():
    responses = read(File("data.dat", "1 0 -99\n0 0 1\n"), missing=["-99"])
    assert responses.scores.tolist() == [[1, 0, -1], [0, 0, 1]]


@pytest.mark.parametrize("content", ["1 0 1\n0 1\n1 1 0\n", "id Q1 Q2\nAl Elm 1 0\nBo 0 1\nCy 1 1\n"])
def test_a_space_separated_row_of_another_length_is_refused(content):
    with pytest.raises(InputError, match=r"row 2: it has \d space-separated values, and most rows have 3"):
        read(File("data.dat", content))


@pytest.mark.parametrize(
    "content",
    [
        "name\tQ1\tQ2\tQ3\nElm, Al\t1\t0\t1\nOak, Bo\t0\nAsh, Cy\t1\t1\n",
        'name,Q1,Q2,Q3\n"a;b;c",1,0,1\n"d;e;f",0,,\n"g;h;i",1,1,\n',
        "name,Q1,Q2,Q3\nAl B C,1,0,1\nBo D E,0\nCy F G,1,1\n",
        "Quiz 1, Monday\nname;Q1;Q2;Q3\nAl;1,0;0,0;1,0\nBo;0,0;;\nCy;1,0;1,0;\n",
    ],
)
def test_a_delimiter_inside_cells_is_not_selected(content):
    assert read(File("quiz.csv", content), Q_FILE).scores.tolist() == [[1, 0, 1], [0, -1, -1], [1, 1, -1]]


@pytest.mark.parametrize("options", [{}, {"compress": True}, {"row_compress": True}])
def test_spss_user_missing_values_are_read_as_missing(tmp_path, frame, options):
    frame["Q2"] = [0, 9, 1]
    frame.loc[3] = [104, 97, 9, 99]
    missing_ranges = {"Q2": [9], "Q1": [{"lo": 90, "hi": 99}], "Q3": [{"lo": 90, "hi": 99}]}
    labels = {"Q2": {0: "No credit", 1: "Full credit", 9: "Omitted"}}
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(frame, path, missing_ranges=missing_ranges, variable_value_labels=labels, **options)
    responses = read(path, Q_FILE)
    assert (responses.students, responses.scores.tolist()) == ([*IDS, "104"], [*SCORES, [-1, -1, -1]])


@pytest.mark.parametrize("version", [8, 12, 13, 15])
def test_stata_extended_missing_values_are_read_as_missing(tmp_path, frame, version):
    frame["Q2"] = [0, "a", 1]
    path = tmp_path / "data.dta"
    pyreadstat.write_dta(frame, path, version=version, missing_user_values={"Q2": ["a"]})
    responses = read(path, Q_FILE)
    assert (responses.students, responses.scores.tolist()) == (IDS, SCORES)


@pytest.mark.parametrize("extension", WRITERS)
def test_value_labels_replace_codes_that_are_not_scores(tmp_path, frame, extension):
    frame = frame.assign(Q1=[1, 2, 1], section=[0, 1, 0], date=pd.Timestamp("2026-03-01"))
    labels = {
        "Q1": {1: "Correct", 2: "Incorrect"},
        "Q2": {1: "Solved"},
        "Q3": {0: "Wrong answer", 1: "Right answer"},
        "section": {0: "7A", 1: "7B"},
    }
    WRITERS[extension](frame, path := tmp_path / f"data.{extension}", variable_value_labels=labels)
    responses = read(path, Q_FILE)
    assert responses.scores.tolist() == SCORES
    assert responses.roster["section"] == ["7A", "7B", "7A"]


@pytest.mark.parametrize("first_code", [0, 1])
def test_labelled_options_are_scored_by_a_key_of_letters(tmp_path, first_code):
    frame = pd.DataFrame({"Q1": [0, 1, 0], "Q2": [1, 2, 1], "Q3": [2, 2, 0]}) + first_code
    labels = {item: dict(enumerate("ABC", first_code)) for item in frame}
    pyreadstat.write_sav(frame, path := tmp_path / "data.sav", variable_value_labels=labels)
    assert read(path, Q_FILE, key="ABC").scores.tolist() == [[1, 1, 1], [0, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize(
    "transform",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes().astype({"Q1": bool, "Q3": "category"}),
        lambda frame: frame.set_index("id"),
        lambda frame: frame.drop(columns="id").set_index(pd.RangeIndex(101, 104, name="id")),
        lambda frame: frame.drop(columns="id").set_index(pd.Index(IDS)),
        lambda frame: frame.set_index(pd.Index([7, 2, 9])),
    ],
    ids=["plain", "nullable types", "named index", "range index", "unnamed index", "leftover index"],
)
def test_parquet_is_read_with_its_pandas_index(frame, transform):
    responses = read(File("data.parquet", transform(frame).to_parquet()))
    assert (responses.students, responses.scores.tolist()) == (IDS, SCORES)


def test_parquet_ids_and_single_precision_values_are_exact(tmp_path):
    ids = [2**60 + 1, 2**60 + 2]
    table = pa.table({"id": ids, "weight": pa.array([0.1, 1.7], pa.float32()), "Q1": [1, 0]})
    parquet.write_table(table, path := tmp_path / "data.parquet")
    responses = read(path)
    assert (responses.students, responses.roster) == (list(map(str, ids)), {"weight": ["0.1", "1.7"]})


@pytest.mark.parametrize(
    ("extension", "format_name"), [("sav", "SPSS"), ("dta", "Stata"), ("parquet", "Parquet")]
)
def test_binary_files_are_unzipped_and_refused_when_damaged_or_too_large(
    tmp_path, monkeypatch, frame, extension, format_name
):
    WRITERS.get(extension, pd.DataFrame.to_parquet)(frame, path := tmp_path / f"data.{extension}")
    assert read(File("data.zip", build_zip({path.name: path.read_bytes()}))).scores.tolist() == SCORES
    with pytest.raises(InputError, match=f"damaged or unsupported {format_name} file"):
        read(File(path.name, path.read_bytes()[:300]))
    monkeypatch.setattr(limits, "MAX_CELLS", 11)
    with pytest.raises(InputError, match="has 12 cells"):
        read(path)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("header", [b"RDX2\nX\n\0\0\0\2", b"RDX3\nX\n\0\0\0\3", b"X\n\0\0\0\3"])
def test_r_data_file_error_names_the_format(compress, header):
    with pytest.raises(InputError, match=r"is an R data file.*write\.csv"):
        read(File("data", compress(header + b"\0\4\4\1\0\3\5\0")))


def test_compressed_text_is_read_but_nested_archives_are_refused(frame):
    content = gzip.compress(frame.to_csv(index=False).encode())
    assert read(File("data.csv.gz", content)).scores.tolist() == SCORES
    with pytest.raises(InputError, match="not a table"):
        read(File("data.csv.gz", gzip.compress(content)))
