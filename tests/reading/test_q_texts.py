"""A Q-matrix with question texts is matched to the responses by text."""

import pytest

import skillsight
from skillsight import InputError
from skillsight.data import QMatrix, QRow
from skillsight.exports.spreadsheets import to_csv
from skillsight.reading import File, build_q_table

TEXTS = {"add": "What is 2 and 3 together?", "negate": "-4 is the opposite of what?", "halve": "Halve 18"}
SKILLS = tuple(TEXTS)


def build_responses(skills):
    """Build a Canvas export with one item per skill, in the order of `skills`."""
    questions = ",".join(f"{100 + SKILLS.index(skill)}: {TEXTS[skill]},1.0" for skill in skills)
    rows = [
        f"name,id,section,submitted,attempt,{questions},n correct,n incorrect,score",
        "Ana,1,7A,2026-01-05 10:00:00 UTC,1,5,1.0,4,0.0,9,0.0,1,2,1.0",
        "Bo,2,7A,2026-01-05 10:00:00 UTC,1,5,0.0,4,1.0,9,1.0,2,1,2.0",
    ]
    return File("canvas.csv", "\n".join(rows).encode())


def build_template(texts):
    rows = tuple(QRow(f"Q{n + 1}", tuple(int(k == n) for k in range(3))) for n in range(3))
    q = QMatrix(SKILLS, rows)
    return File("q.csv", to_csv(build_q_table(q.items, dict(zip(q.items, texts, strict=True)), q)))


def get_skill_by_item(data):
    return {row.item: SKILLS[row.required_levels.index(1)] for row in data.q.rows}


def test_template_q_matrix_matches_an_export_with_reordered_items():
    data = skillsight.load(build_responses(["negate", "halve", "add"]), build_template(TEXTS.values()))
    assert get_skill_by_item(data) == {"Q1": "negate", "Q2": "halve", "Q3": "add"}
    assert data.scores[0, data.q.items.index("Q1")] == 1
    assert any("by question text: Q1 is Q3" in notice for notice in data.notices)


def test_a_reworded_question_matches_by_name_only_while_the_numbering_is_unchanged():
    template = build_template([TEXTS["add"], TEXTS["negate"], "Half of 18"])
    data = skillsight.load(build_responses(SKILLS), template)
    assert get_skill_by_item(data) == {"Q1": "add", "Q2": "negate", "Q3": "halve"}
    assert any("different texts for Q3" in notice for notice in data.notices)
    with pytest.raises(InputError, match="none has the text of Q3"):
        skillsight.load(build_responses(["halve", "negate", "add"]), template)
