import csv
import io
import zipfile

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from skillsight import InputError
from skillsight.exports import spreadsheets

TEXT_VALUES = ["007", "1e5", "=1+1", "@SUM(A1)", "<r><t>x</t></r>", "李明", 'a,"b"\nc', "2020-01-02"]


def read_csv(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_to_xlsx_preserves_text_and_numeric_types():
    content = spreadsheets.to_xlsx({"students": {"=id": TEXT_VALUES, "chance": np.linspace(0, 0.875, 8)}})
    rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(content))
        .get_sheet_by_name("students", load_merged_cells=False)
        .to_python()
    )
    assert rows == [["=id", "chance"], *([text, index / 8] for index, text in enumerate(TEXT_VALUES))]
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_to_csv_escapes_only_formulas():
    rows = read_csv(spreadsheets.to_csv({"=id": TEXT_VALUES, "effect": [-1.5] * 8}))
    assert rows[0] == ["'=id", "effect"]
    assert [row[0] for row in rows[1:]] == ["007", "1e5", "'=1+1", "'@SUM(A1)", *TEXT_VALUES[4:]]
    assert {row[1] for row in rows[1:]} == {"-1.5"}


def test_to_csv_writes_none_and_non_finite_values_as_empty_cells():
    table = {"array": np.array([np.nan, 0.5]), "list": [None, np.float32("inf")], "count": [np.int64(3), 4]}
    assert read_csv(spreadsheets.to_csv(table))[1:] == [["", "", "3"], ["0.5", "", "4"]]


def test_to_xlsx_raises_above_max_sheet_rows(monkeypatch):
    monkeypatch.setattr(spreadsheets, "MAX_SHEET_ROWS", 2)
    with pytest.raises(InputError, match="Download it as CSV"):
        spreadsheets.to_xlsx({"students": {"id": ["a", "b", "c"]}})
