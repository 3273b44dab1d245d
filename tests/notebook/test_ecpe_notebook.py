"""Runs the cells of docs/ecpe.ipynb."""

import ast
import json
from pathlib import Path

import pytest

from tests.support import shared_data

NOTEBOOK_PATH = Path(__file__).parents[2] / "docs/ecpe.ipynb"


def test_the_notebook_writes_a_papers_tables_and_figures(tmp_path, monkeypatch):
    (tmp_path / "ecpe").symlink_to(shared_data.get_path("data", "ecpe"))
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for cell in json.loads(NOTEBOOK_PATH.read_text())["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"], "the data are not ours to publish, so clear the outputs"
            *statements, last_expression = ast.parse("".join(cell["source"])).body
            exec(compile(ast.Module(statements), cell["id"], "exec"), namespace)
            assert repr(eval(ast.unparse(last_expression), namespace))

    expected_names = {"table1.csv", "table5.csv", "figure1.html", "figure2.html", "lcdm.skillsight"}
    assert expected_names <= {path.name for path in (tmp_path / "paper").iterdir()}
    assert len(namespace["models"]) == 7
    assert len(namespace["examinees"]) == 2_922
    profile_proportions = namespace["profiles"].set_index("profile")["share"]
    assert profile_proportions[["000", "001", "011", "111"]].tolist() == pytest.approx(
        [0.30, 0.13, 0.18, 0.35], abs=0.015
    )
    assert namespace["recovery"].min() > 0.82
