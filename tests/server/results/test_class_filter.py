"""The class filter applies to downloads, and a page that ignores it shows a notice."""

import csv
import io

import pytest
from python_calamine import CalamineWorkbook

from tests.support.school_fits import build_school_dataset, fit_school

pytestmark = pytest.mark.sqlite_only

CLASS_ROWS = slice(1, None, 3)
QUERY = {"class": "7B"}


def download_rows(client, fit_path, table):
    response = client.get(f"/api{fit_path}/tables/{table}.csv", params=QUERY)
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_downloads_contain_only_the_selected_class(client, fit_path, get_json):
    expected_ids = build_school_dataset().students[CLASS_ROWS]
    for table in ("students", "small_groups"):
        assert [row["student"] for row in download_rows(client, fit_path, table)] == expected_ids
    assert [
        record["student"] for record in get_json(f"{fit_path}/result", class_="7B")["students"]
    ] == expected_ids
    response = client.get(f"/api{fit_path}/tables.xlsx", params=QUERY)
    assert "7B" in response.headers["content-disposition"]
    rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(response.content))
        .get_sheet_by_name("students", load_merged_cells=False)
        .to_python()
    )
    assert [row[0] for row in rows[1:]] == expected_ids


def test_proportions_are_those_of_the_selected_class(client, fit_path):
    skill = download_rows(client, fit_path, "skills")[1]
    expected_proportion = fit_school().diagnosis.mastery[CLASS_ROWS, 1].mean()
    assert float(skill["mastered_share"]) == pytest.approx(expected_proportion, abs=1e-6)
    question, scores = (
        download_rows(client, fit_path, "questions")[0],
        build_school_dataset().scores[CLASS_ROWS, 0],
    )
    assert int(question["answered"]) == (scores >= 0).sum()
    assert float(question["right_share"]) == pytest.approx(scores[scores >= 0].mean(), abs=1e-6)


def test_a_group_outside_the_selected_class_has_no_students(client, store_result):
    rows = download_rows(client, store_result(fit_school(group="class")), "groups")
    assert {row["group"]: row["students"] for row in rows} == {"7A": "0", "7B": "50", "7 & C": "0"}


def test_pages_label_unfiltered_content(client, fit_path):
    assert (
        "Guess and slip, with errors and intervals · All classes"
        in client.get(f"{fit_path}/tables?class=7B").text
    )
    statistics = client.get(f"{fit_path}/model?class=7B").text
    assert "cover all classes, not only 7B" in statistics
    assert f'href="/api{fit_path}/tables/skills.csv"' in statistics
