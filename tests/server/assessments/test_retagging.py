import pytest

from skillsight.exports.spreadsheets import to_xlsx

TEXTS = ["What is 2 and 3 together?", "Share 12 among 4", "What is half of 18?"]
Q_MATRIX = "item,Adding,Sharing,Halving\nQ1,1,0,0\nQ2,0,1,0\nQ3,0,0,1\n"


def build_worksheet(texts):
    questions = {f"Q{number}": [text, 1, 0, number % 2] for number, text in enumerate(texts, 1)}
    return {"student": [None, "ana", "bo", "cy"]} | questions


@pytest.mark.sqlite_only
def test_q_entries_are_matched_by_item_text_in_a_reordered_worksheet(client, create_assessment, tmp_path):
    workbook = tmp_path / "quiz.xlsx"
    workbook.write_bytes(to_xlsx({"Monday": build_worksheet(TEXTS), "Friday": build_worksheet(TEXTS[::-1])}))
    path = f"/api{create_assessment(workbook, Q_MATRIX)}"
    for worksheet_name, expected in [
        ("Friday", ["Halving", "Sharing", "Adding"]),
        ("Monday", ["Adding", "Sharing", "Halving"]),
    ]:
        client.patch(f"{path}/responses", json={"tab": worksheet_name}).raise_for_status()
        rows = client.get(f"{path}/skills").json()["tagging"]["rows"]
        assert [row["needs"] for row in rows] == [{skill: 1} for skill in expected]
