import csv

import numpy as np
import pytest

import skillsight
from skillsight.reading import parse_upload, read
from skillsight.serialization.upload import deserialize_upload, serialize_upload
from tests.support import shared_data

LAYOUT_BY_EXPORT_FILE = {
    "answer_sheet.csv": "Answer sheet",
    "blackboard.xls": "Blackboard",
    "canvas_classic.csv": "Canvas Classic",
    "canvas_new_quizzes.csv": "Canvas New",
    "google_forms.csv": "Google Forms",
    "gradescope.csv": "Gradescope",
    "microsoft_forms.xlsx": "Microsoft Forms",
    "moodle_grades.csv": "Moodle quiz, Grades",
    "moodle_responses.csv": "Moodle quiz, Responses",
    "qualtrics.csv": "Qualtrics",
    "zipgrade.csv": "ZipGrade",
}


def read_rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


def parse_scores(rows):
    return [[int(cell or -1) for cell in row] for row in rows]


@pytest.mark.parametrize(("file", "layout"), LAYOUT_BY_EXPORT_FILE.items())
def test_each_export_matches_expected_csv(file, layout):
    path = shared_data.get_path("exports", file)
    header, *expected = read_rows(path.with_suffix(".expected.csv"))
    key = path.with_suffix(".key.csv") if file == "qualtrics.csv" else None

    responses = read(path, key=key)
    data = skillsight.load(path, shared_data.get_path("exports", "q.csv"), key=key)

    assert responses.layout.startswith(layout)
    assert list(responses.items) == header[1:]
    assert responses.names == data.names == [row[0] for row in expected]
    assert responses.scores.tolist() == data.scores.tolist() == parse_scores(row[1:] for row in expected)
    assert len(set(data.students)) == len(data)


@pytest.mark.parametrize("file", LAYOUT_BY_EXPORT_FILE)
def test_serialized_upload_round_trips_without_ip_address_or_location(file):
    upload = parse_upload(shared_data.get_path("exports", file))
    serialized_upload = serialize_upload(upload)
    original_responses, restored_responses = (
        upload.read_responses(),
        deserialize_upload(serialized_upload).read_responses(),
    )

    assert b"192.0.2" not in serialized_upload
    assert b"Latitude" not in serialized_upload
    assert (restored_responses.students, restored_responses.labels, restored_responses.notices) == (
        original_responses.students,
        original_responses.labels,
        original_responses.notices,
    )
    assert restored_responses.decisions == original_responses.decisions
    assert np.array_equal(restored_responses.scores, original_responses.scores)


@pytest.mark.parametrize("name", ["ecpe", "fraction15", "fraction20", "levels", "pisa00", "steps", "timss07"])
def test_wide_data_matches_source_cells_with_or_without_q_matrix(name):
    path = shared_data.get_path("data", name, "responses.csv")
    header, *rows = read_rows(path)
    data = shared_data.load_dataset(name)

    assert data.students == [row[0] for row in rows]
    assert data.scores.tolist() == parse_scores(
        [row[header.index(item)] for item in data.q.items] for row in rows
    )
    assert set(read(path).items) == set(data.q.items)


def test_long_data_has_one_row_per_student_and_occasion():
    data = shared_data.load_dataset("rotation")
    row_by_student_and_occasion = {
        (student, data.occasions[occasion]): row_index
        for row_index, (student, occasion) in enumerate(zip(data.students, data.occasion, strict=True))
    }
    _, *response_rows = read_rows(shared_data.get_path("data", "rotation", "responses.csv"))

    assert data.occasions == ("1", "2", "3", "4", "5")
    assert (data.scores >= 0).sum() == len(response_rows)
    assert all(
        data.scores[row_by_student_and_occasion[student, occasion], data.q.items.index(item)] == int(score)
        for student, occasion, item, score in response_rows
    )


def test_load_detects_strategies_steps_testlets_and_levels():
    assert shared_data.load_dataset("fraction15", "q_strategies.csv").q.strategies == ("A", "B")
    assert len(shared_data.load_dataset("steps").q.item_steps) == 39
    assert len(shared_data.load_dataset("pisa00", "q_testlets.csv").q.testlets) == 6
    assert shared_data.load_dataset("levels").q.required_levels.max() == 2
    assert list(shared_data.load_dataset("pisa00").roster) == ["female", "weight"]


def test_load_raises_on_partial_credit_without_marks_option():
    files = (
        shared_data.get_path("data", "pisa00", "responses_partial_credit.csv"),
        shared_data.get_path("data", "pisa00", "q.csv"),
    )
    with pytest.raises(skillsight.InputError, match=r'row 2, column R077Q03: "2" .* \(marks=full'):
        skillsight.load(*files)
    full_credit_data, step_data = (
        skillsight.load(*files, marks=scoring_mode) for scoring_mode in ("full", "steps")
    )

    assert np.array_equal(full_credit_data.scores, step_data.scores == step_data.scores.max(axis=0))
    assert len(step_data.q.item_steps) == step_data.scores.max(axis=0).sum() > 26
