"""A report uses the item numbers of its quiz's response file."""

from dataclasses import replace

import numpy as np
import pytest

import skillsight
from skillsight.reading import File, add_occasion
from tests.support.school_fits import build_school_dataset, fit_school

pytestmark = pytest.mark.sqlite_only


def load_quiz(texts):
    rows = np.random.default_rng(0).integers(0, 2, (20, 3)).tolist()
    lines = ["student,Q1,Q2,Q3", "ana,0,1,0", *(f"s{n},{a},{b},{c}" for n, (a, b, c) in enumerate(rows))]
    q = File("q.csv", b"item,Adding\nQ1,1\nQ2,1\nQ3,1")
    data = skillsight.load(File("quiz.csv", "\n".join(lines).encode()), q)
    return replace(data, labels=dict(zip(data.q.items, texts, strict=True)))


def test_report_uses_each_quizs_numbers_for_new_and_anchor_items(store_result, get_json):
    data = add_occasion(load_quiz("abc"), load_quiz("dea"), "June", {"Q3": "Q1"}, first="May")
    fit_path = store_result(skillsight.fit(data, chains=1, iterations=40))
    for occasion, expected in [("June", ["Q1: d", "Q2: e", "Q3: a"]), ("May", ["Q1: a", "Q2: b", "Q3: c"])]:
        report = get_json(f"{fit_path}/student", id="ana", occasion=occasion)
        assert [question["text"] for question in report["questions"]] == expected
        assert [question["mark"] for question in report["questions"]] == ["wrong", "right", "wrong"]
        assert report["skills"][0]["evidence"] == ["Right: Q2", "Missed: Q1, Q3"]


def test_report_of_a_reordered_retest_uses_the_retest_numbers(store_result, get_json):
    items, texts = build_school_dataset().q.items, list(build_school_dataset().labels.values())[::-1]
    rows = [["student", *items], ["", *texts], ["new", "0", *"1" * 11]]
    scoring_result = fit_school().score(File("new.csv", "\n".join(map(",".join, rows)).encode()))
    questions = get_json(f"{store_result(scoring_result)}/student", id="new")["questions"]
    assert questions[0] == {"mark": "wrong", "text": "I1: What is I12 of 12?"}
