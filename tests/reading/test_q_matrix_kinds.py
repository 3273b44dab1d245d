"""Q-matrix formats of published research datasets."""

import pandas as pd
import pytest

from skillsight import InputError
from skillsight.reading import File, read
from tests.support.reading import build_xlsx

RESPONSES = File("responses.csv", "student,Q1,Q2,Q3,Q4\na,1,0,1,1\nb,0,0,1,0\nc,1,1,0,1\n")
REQUIRED_LEVELS = [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]]
CSV_ROWS = "1,0,0\n0,1,0\n1,1,0\n0,0,1\n"
Q_FILES = {
    "spaces": (CSV_ROWS.replace(",", "  "), "A1 A2 A3"),
    "R write.table": ('"a" "b" "c"\n"1" 1 0 0\n"2" 0 1 0\n"3" 1 1 0\n"4" 0 0 1\n', "a b c"),
    "numbered skills": ("1,2,3\n" + CSV_ROWS, "1 2 3"),
    "skills numbered from 0": ("0,1,2\n" + CSV_ROWS, "0 1 2"),
    "numbered skills and items": (",1,2,3\n1,1,0,0\n2,0,1,0\n3,1,1,0\n4,0,0,1\n", "1 2 3"),
    "numbered skills as rows": ("skill,Q1,Q2,Q3,Q4\n1,1,0,1,0\n2,0,1,1,0\n3,0,0,0,1\n", "1 2 3"),
    "a row for each skill id": ("item_id,skill_id\n1,0\n2,1\n3,0\n3,1\n4,2\n", "0 1 2"),
    "integer lists": ('item_id,knowledge_code\n1,[3]\n2,[17]\n3,"[3, 17]"\n4,[40]\n', "3 17 40"),
    "lists under unknown headings": ("exer,cpt\n1,[3]\n2,[17]\n3,[ 3 17]\n4,[40]\n", "3 17 40"),
    "string lists": ("item,tags\n1,['a']\n2,['b']\n3,\"['a', 'b']\"\n4,\"['c,d']\"\n", "a b c,d"),
    "R vectors": ('item,kcs\n1,3\n2,17\n3,"c(3, 17)"\n4,40\n', "3 17 40"),
    "comma lists": ('item,concept_ids\n1,3\n2,17\n3,"3,17"\n4,40\n', "3 17 40"),
    "float item ids": ('item_id,knowledge_code\n1.0,[3]\n2.0,[17]\n3.0,"[3, 17]"\n4.0,[40]\n', "3 17 40"),
    "underscores": ("problem_id,skill_id\n1,3\n2,17\n3,3_17\n4,40\n", "3 17 40"),
    "DataShop": ("item,KC (Default)\n1,a\n2,b\n3,a~~b\n4,c\n", "a b c"),
    "Parquet lists": (
        pd.DataFrame({"item_id": [1, 2, 3, 4], "knowledge_code": [[3], [17], [3, 17], [40]]}).to_parquet(),
        "3 17 40",
    ),
}


@pytest.mark.parametrize(("content", "skills"), Q_FILES.values(), ids=Q_FILES)
def test_q_matrix_is_read(content, skills):
    q = read(RESPONSES, File("q", content)).dataset().q
    assert (q.skills, q.required_levels.tolist()) == (tuple(skills.split()), REQUIRED_LEVELS)


def test_items_as_columns_without_skill_labels_are_refused():
    with pytest.raises(InputError, match="the items are columns"):
        read(RESPONSES, File("q", "1,2,3,4\n1,0,1,0\n0,1,1,0\n0,0,0,1\n"))


@pytest.mark.parametrize(
    ("worksheet_name", "other_value"), [("Q", 1), ("Q-Matrix", 1), ("final qmatrix", 1), ("Sheet2", -1.2)]
)
def test_q_matrix_worksheet_is_selected_by_name_or_cells(worksheet_name, other_value):
    rows = [["item", "a", "b", "c"], *([index, *row] for index, row in enumerate(REQUIRED_LEVELS, 1))]
    other_rows = [["item", "x", "y"], *([index, other_value, 1] for index in range(1, 5))]
    q = read(RESPONSES, build_xlsx(**{"parameters": other_rows, worksheet_name: rows})).dataset().q
    assert q.required_levels.tolist() == REQUIRED_LEVELS
