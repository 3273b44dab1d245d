import numpy as np
import pytest

from skillsight.data import QMatrix
from skillsight.reading import File, Upload, parse_upload
from skillsight.reading.source_rows import remove_rows
from skillsight.serialization import archive
from skillsight.serialization.dataset import deserialize_dataset, serialize_dataset
from skillsight.serialization.upload import deserialize_upload, serialize_upload
from skillsight.serialization.versions import NewerFormatError


def build_long_file(student_count, item_count, responses_per_student):
    rng = np.random.default_rng(1)
    rows = [
        f"s{student},Q{item},{rng.integers(2)}"
        for student in range(student_count)
        for item in rng.choice(item_count, responses_per_student, replace=False)
    ]
    return File("long.csv", "\n".join(["student,item,score", *rows]).encode())


def test_a_sparse_file_is_stored_in_proportion_to_its_answers():
    file = build_long_file(student_count=4000, item_count=200, responses_per_student=10)
    upload = parse_upload(file)
    expected = upload.read_responses()
    stored_upload = serialize_upload(upload)
    assert len(stored_upload) < len(file.content)
    np.testing.assert_array_equal(deserialize_upload(stored_upload).read_responses().scores, expected.scores)

    dataset = upload.read_responses(
        q=QMatrix.from_array(np.ones((200, 1)), expected.items, ["skill"])
    ).dataset()
    stored_dataset = serialize_dataset(dataset)
    assert len(stored_dataset) < len(file.content) / 2
    assert archive.get_unpacked_size(stored_dataset) > dataset.scores.size
    np.testing.assert_array_equal(deserialize_dataset(stored_dataset).scores, dataset.scores)


def test_deserialized_long_file_reports_the_row_of_an_invalid_score():
    file = File("long.csv", "student,item,score\nana,Q1,1\nbo,Q2,1\ncy,Q1,0\ndi,Q2,0\ncy,Q2,99\n")
    upload = parse_upload(file)
    source_rows = upload.read_responses().source_rows
    table = remove_rows(upload.sheets[0], source_rows.labels.map_to_array("bo".__eq__), source_rows)
    upload = deserialize_upload(serialize_upload(Upload((table,))))
    assert "row 6, item Q2" in upload.read_responses().problems[0]


def test_an_archive_of_a_newer_version_is_refused():
    content = archive.pack_archive({"version": archive.VERSION + 1}, {})
    with pytest.raises(NewerFormatError, match="Upgrade Skillsight"):
        archive.unpack_archive(content)
