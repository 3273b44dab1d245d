from dataclasses import replace

import numpy as np
import pytest

from skillsight.data import QMatrix, QRow
from skillsight.reading import Choices, File
from skillsight.reading.occasions import add_occasion
from skillsight.reading.parsing import parse_upload
from skillsight.results.diagnosis import Diagnosis
from skillsight.serialization.dataset import deserialize_dataset, serialize_dataset
from skillsight.serialization.upload import deserialize_upload, serialize_upload
from skillsight.teaching.distractors import find_distractors

Q_MATRIX = QMatrix(("Adding",), (QRow("Q1", (1,)), QRow("Q2", (1,))))


def read_dataset(*texts, **read_options):
    upload = parse_upload([File(f"{number}.csv", text.encode()) for number, text in enumerate(texts)])
    responses = deserialize_upload(serialize_upload(upload)).read_responses(Choices(**read_options), Q_MATRIX)
    return deserialize_dataset(serialize_dataset(responses.dataset()))


def format_responses(*answers, header="Q1,Q2"):
    return "\n".join([f"ID,{header}", *(f"s{row},{cells}" for row, cells in enumerate(answers))])


def list_entries(data):
    answers = data.wrong_answers
    return sorted(
        (*answers.options[index], row)
        for row, index in zip(answers.rows, answers.option_indices, strict=True)
    )


def build_diagnosis(mastery):
    mastery = np.array(mastery, float)[:, None]
    is_true = np.ones(mastery.shape, bool)
    return Diagnosis(mastery, mastery.round().astype(np.int8), np.ones(len(mastery)), is_true, is_true)


def test_only_students_without_the_skill_are_counted():
    data = read_dataset(format_responses("B,A", "B,A", "B,A", "C,B", "c,B", "A,C", "-,C", ",D"), key="AA")
    diagnosis = build_diagnosis([0.9, 0.6, 0.1, 0.1, 0.4, 0.1, 0.1, 0.1])
    assert find_distractors(data, diagnosis) == {
        0: {
            "Q1": {"options": ["C"], "count": 2, "total": 6},
            "Q2": {"options": ["B", "C"], "count": 2, "total": 6},
        }
    }
    assert find_distractors(data, diagnosis, np.array([0, 0, 0, 0, 1, 1, 1, 1])) == {
        1: {"Q2": {"options": ["C"], "count": 2, "total": 4}}
    }


def test_an_item_that_requires_a_lower_level_uses_that_levels_probability():
    data = read_dataset(format_responses("B,B", "B,B", "A,A"), key="AA")
    data = replace(data, q=QMatrix(("Adding",), (QRow("Q1", (1,)), QRow("Q2", (2,)))))
    diagnosis = replace(build_diagnosis([0.1] * 3), levels=np.tile([0.1, 0.8, 0.1], (3, 1, 1)))
    assert list(find_distractors(data, diagnosis)[0]) == ["Q2"]


def test_subset_contains_only_the_answers_of_its_rows():
    data = read_dataset(format_responses("B,A", "B,C", "A,C", "D,A", "D,A"), key="AA")
    subset = data.take(np.array([2, 1, 1]))
    assert list_entries(subset) == [("Q1", "B", 1), ("Q1", "B", 2), *(("Q2", "C", row) for row in range(3))]
    assert len(subset.wrong_answers.options) == 2


def test_reordered_versions_contribute_to_the_same_question_separately():
    text = format_responses("A,B,A", "A,B,A", "B,A,C", "B,A,C", "A,A,A", header="Version,Q1,Q2")
    entries = list_entries(read_dataset(text, key="AA", order="B=2,1"))
    assert entries == [
        ("Q1", f"{option} (version {version})", row)
        for row, (option, version) in enumerate(["BA", "BA", "CB", "CB"])
    ]


@pytest.mark.parametrize(("later_key", "later_option"), [("AA", "B"), ("CA", "B (Week 2)")])
def test_a_repeated_question_pools_its_answers_only_under_the_same_key(later_key, later_option):
    first_dataset = read_dataset(format_responses("B,A", "B,A", "A,A"), key="AA")
    second_dataset = read_dataset(format_responses(f"{later_key[0]},A", "B,D", "B,D"), key=later_key)
    assert list_entries(add_occasion(first_dataset, second_dataset, "Week 2", {"Q1": "Q1"})) == [
        ("Q1", "B", 0),
        ("Q1", "B", 1),
        *(("Q1", later_option, row) for row in (4, 5)),
        *(("Q2 (Week 2)", "D", row) for row in (4, 5)),
    ]


def test_answers_in_a_scored_export_are_pooled_over_its_files():
    header = "Timestamp,Username,Total score" + "".join(
        f",{text},{text} [Score],{text} [Feedback]" for text in ("Half of 8?", "Twice 8?")
    )
    files = [
        f"{header}\n2026/09/14 9:00:00 AM GMT+1,{name}1@x.org,2.00 / 2,4,1.00 / 1,,16,1.00 / 1,\n"
        f"2026/09/14 9:00:00 AM GMT+1,{name}2@x.org,0.00 / 2,16,0.00 / 1,,,0.00 / 1,"
        for name in "ab"
    ]
    assert list_entries(read_dataset(*files)) == [("Q1", "16", 1), ("Q1", "16", 3)]
